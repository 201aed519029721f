/* Device planning, memory management and error handling, on the mock device. */
#include "device/controls.h"
#include "harness/parallel.h"
#include "harness/resource_limits.h"
#include "harness/temp_file.h"
#include "reference/batch.h"
#include "reference/conversion.h"
#include "reference/generate.h"
#include "world/world.h"

#include <dlfcn.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <weft/planning.h>

#define PLUGIN BUILD_DIRECTORY "/test/.libs/device.so"
#define TEST_DEVICE "device_plugin=\"" PLUGIN "\" "
#define FORCE_DEVICE TEST_DEVICE "device=cuda "

/* Restores the default controls, and checks that no earlier world leaked memory. */
static test_controls *reset_controls(void)
{
    test_controls *controls = dlsym(dlopen(PLUGIN, RTLD_NOW), "weft_test_controls");
    CHECK(controls && controls->allocated_bytes == 0 && controls->pinned_bytes == 0);
    *controls = (test_controls)DEFAULT_CONTROLS;
    return controls;
}

static weft_device_info get_device_info(const weft_world *world)
{
    weft_device_info info;
    CHECK_OK(weft_world_get_device(world, &info));
    return info;
}

static weft_tensor *create_random_matrix(weft_world *world, int64_t extent, uint64_t seed)
{
    weft_tensor *matrix;
    CHECK_OK(weft_tensor_create(world, WEFT_F64, 2, (int64_t[]){extent, extent}, NULL, &matrix));
    CHECK_OK(weft_tensor_fill_random(matrix, seed));
    return matrix;
}

static double read_element(const weft_tensor *tensor, int64_t key)
{
    double value;
    CHECK_OK(weft_tensor_read(tensor, 1, &key, &value));
    return value;
}

static void check_random_problems(MPI_Comm comm, uint64_t count, const char *property_name)
{
    const batch_config s = {700000 + (uint64_t)get_rank_count(comm) * 1000, count, FORCE_DEVICE "threads=1",
                            .property = property_name};
    CHECK(run_batch(comm, &s) == count);
}

PARALLEL_TEST(device, random_expressions_agree, 1, 2, 4)
{
    const test_controls *controls = reset_controls();
    check_random_problems(comm, get_rank_count(comm) == 1 ? 200 : 60, NULL);
    CHECK(controls->launch_count > 0 && controls->gemm_count > 0);
    reset_controls();
}

PARALLEL_TEST(device, random_expressions_agree_with_device_aware_mpi, 3)
{
    reset_controls()->is_mpi_accessible = true;
    check_random_problems(comm, 60, NULL);
}

PARALLEL_TEST(device, every_operation_keeps_host_and_device_coherent, 1, 2)
{
    static const char *const property_names[] = {"slice",  "boxed_expression", "get_and_put",  "accumulate",
                                                 "copy",   "reshape",          "subworld",     "elementwise",
                                                 "borrow", "reductions",       "denominators", "against_host"};
    reset_controls();
    for (int t = 0; t < WEFT_COUNT_OF(property_names); t++)
        check_random_problems(comm, 20, property_names[t]);
}

PARALLEL_TEST(device, ranks_with_and_without_a_device_interoperate, 2, 3)
{
    test_controls *controls = reset_controls();
    controls->device_count = get_rank(comm) != 1;
    weft_world *world = create_world(comm, TEST_DEVICE "device_memory=64K");
    CHECK(get_device_info(world).is_used == (get_rank(comm) != 1));
    world->settings.devices.are_forced = true; /* otherwise problems this small run on the host */
    for (uint64_t seed = 0; seed < 60; seed++) {
        const problem p = generate_problem(seed, (generator_limits){.rank_count = get_rank_count(comm)});
        set_check_context("seed %d", (int)seed);
        check_problem(comm, world, &p);
    }
    CHECK((controls->launch_count > 0) == (get_rank(comm) != 1));
    weft_world_destroy(world);
}

PARALLEL_TEST(device, reports_why_no_device_is_used, 1, 2)
{
    reset_controls()->device_count = 0;
    static const char *const cases[][2] = {{TEST_DEVICE, "the test has no devices"},
                                           {"device_plugin=/no/such/plugin.so", "the plugin does not load"},
                                           {"device_plugin=libm.so.6", "weft_device_backend"}};
    for (int c = 0; c < WEFT_COUNT_OF(cases); c++) {
        weft_world *world = create_world(comm, cases[c][0]);
        CHECK(!get_device_info(world).is_used && strstr(get_device_info(world).why_not, cases[c][1]));
        weft_world_destroy(world);
        char options[1024];
        snprintf(options, sizeof options, "%s device=cuda", cases[c][0]);
        expect_failure(comm, weft_world_create(comm, options, &world), WEFT_ERROR_UNSUPPORTED, cases[c][1]);
    }
}

PARALLEL_TEST(device, falls_back_to_the_host_if_it_does_not_open, 1, 2)
{
    reset_controls()->fails_to_open = get_rank(comm) == 0;
    weft_world *world = create_world(comm, TEST_DEVICE), *host = create_world(comm, "device=cpu");
    CHECK(read_element(create_random_matrix(world, 600, 1), 7) == read_element(create_random_matrix(host, 600, 1), 7));
    CHECK(get_rank(comm) > 0 ? get_device_info(world).is_used
                             : strstr(get_device_info(world).why_not, "forbids") != NULL);
    weft_world_destroy(world);
    weft_world_destroy(host);
    expect_failure(comm, weft_world_create(comm, FORCE_DEVICE, &world), WEFT_ERROR_UNSUPPORTED, "forbids");
}

static bool is_planned_on_device(weft_world *world, int64_t extent, const char *labels)
{
    weft_tensor *t[3];
    for (int n = 0; n < 3; n++)
        CHECK_OK(weft_tensor_create(world, WEFT_F64, 2, (int64_t[]){extent, extent}, NULL, &t[n]));
    weft_plan *plan;
    CHECK_OK(weft_plan_create(&(weft_expression){{1, 0},
                                                 2,
                                                 {{t[0], .labels = labels}, {t[1], .labels = "kj"}},
                                                 .output = t[2],
                                                 labels[1] == 'k' ? "ij" : "kj"},
                              &plan));
    return strstr(weft_plan_describe(plan), "on the GPU") != NULL;
}

PARALLEL_TEST(device, is_used_only_when_estimated_faster, 1, 2)
{
    const test_controls *controls = reset_controls();
    weft_world *world = create_world(comm, TEST_DEVICE);
    CHECK(is_planned_on_device(world, 1000, "ik"));
    CHECK(!is_planned_on_device(world, 100, "ik"));
    CHECK(!is_planned_on_device(world, 1000, "kj")); /* a Hadamard product of tensors on the host */
    CHECK_OK(weft_sum(1, create_random_matrix(world, 100, 1), "ij", 1, create_random_matrix(world, 100, 2), "ji"));
    CHECK(controls->allocated_bytes == 0 && controls->launch_count == 0);
    weft_world_destroy(world);
}

PARALLEL_TEST(device, tensors_stay_resident_until_the_host_accesses_them, 1)
{
    enum { N = 400, BYTES = N * N * sizeof(double) };
    reset_controls();
    weft_world *world = create_world(comm, TEST_DEVICE);
    weft_tensor *a = create_random_matrix(world, N, 1), *b;
    CHECK_OK(weft_tensor_create_like(a, &b));
    CHECK_OK(weft_sum(2, a, "ij", 1, b, "ji"));
    CHECK_OK(weft_tensor_scale(b, 3));
    double norms[2];
    CHECK_OK(weft_tensor_norm(a, WEFT_NORM_MAX, &norms[0]));
    CHECK_OK(weft_tensor_norm(b, WEFT_NORM_MAX, &norms[1]));
    CHECK(norms[1] == 6 * norms[0]);
    CHECK(get_device_info(world).bytes_to_device == 0 && get_device_info(world).bytes_to_host == 0);

    CHECK(read_element(b, 1) == 6 * read_element(a, N) && read_element(b, N) == 6 * read_element(a, 1));
    CHECK(get_device_info(world).bytes_to_host == 2 * BYTES);
    CHECK_OK(weft_sum(1, a, "ij", 1, b, "ij"));
    CHECK(get_device_info(world).bytes_to_device == 0); /* both copies are still valid after a read */

    CHECK_OK(weft_tensor_write(a, 1, &(int64_t){5}, &(double){42}));
    CHECK_OK(weft_sum(1, a, "ij", 0, b, "ij"));
    CHECK(get_device_info(world).bytes_to_device == BYTES && read_element(b, 5) == 42);
    weft_world_destroy(world);
}

PARALLEL_TEST(device, evicts_in_lru_order, 1)
{
    enum { N = 20, BYTES = N * N * sizeof(double) };
    reset_controls();
    weft_world *world = create_world(comm, FORCE_DEVICE "device_memory=10K"), *host = create_world(comm, "device=cpu");
    weft_tensor *t[4];
    for (int n = 0; n < 3; n++)
        t[n] = create_random_matrix(world, N, (uint64_t)n);
    CHECK_OK(weft_tensor_scale(t[0], 1));
    t[3] = create_random_matrix(world, N, 3);
    CHECK(get_device_info(world).bytes_to_host == BYTES && get_device_info(world).peak_bytes == 3 * BYTES);
    CHECK(read_element(t[1], 9) == read_element(create_random_matrix(host, N, 1), 9));
    CHECK(get_device_info(world).bytes_to_host == BYTES);
    weft_world_destroy(world);
    weft_world_destroy(host);
}

PARALLEL_TEST(device, runs_out_of_core_when_operands_do_not_fit, 1, 2)
{
    const test_controls *controls = reset_controls();
    weft_world *world = create_world(comm, FORCE_DEVICE "device_memory=16K replicate_below=0 blas=on");
    const problem p = parse_problem("ik,kj->ij", EXTENTS(['i'] = 70, ['j'] = 60, ['k'] = 50));
    check_problem(comm, world, &p);
    CHECK(controls->gemm_count > 20 && get_device_info(world).peak_bytes <= 16 << 10);
    weft_world_destroy(world);
}

static int64_t count_gemms(MPI_Comm comm, const char *options, const char *expression, int64_t extent)
{
    const test_controls *controls = reset_controls();
    weft_world *world = create_world(comm, options);
    const problem p = parse_problem(expression, EXTENTS(['i'] = extent, ['j'] = extent, ['r'] = 2));
    check_problem(comm, world, &p);
    weft_world_destroy(world);
    return controls->gemm_count;
}

PARALLEL_TEST(device, cublas_multiplies_large_matrices_by_vectors_without_packing, 1)
{
    static const char *const suitable[] = {"ij,j->i", "ji,j->i", "j,ij->i", "ijr,jr->ir"};
    for (int e = 0; e < WEFT_COUNT_OF(suitable); e++)
        CHECK_THAT(count_gemms(comm, FORCE_DEVICE, suitable[e], 260) > 0, "%s", suitable[e]);
    CHECK(count_gemms(comm, FORCE_DEVICE, "rij,rj->ri", 260) == 0);
    CHECK(count_gemms(comm, FORCE_DEVICE, "ij,ij->", 260) == 0);
    CHECK(count_gemms(comm, FORCE_DEVICE, "ij,j->i", 20) == 0);
    CHECK(count_gemms(comm, FORCE_DEVICE "blas=off", "ij,j->i", 260) == 0);
}

/* Three matrices use 3/4 of memory_limit, and the product's message buffers would use the rest. */
PARALLEL_TEST(device, pinned_buffers_count_against_the_memory_limit, 2)
{
    enum { N = 256, TENSOR_BYTES = 3 * N * N * sizeof(double) / 2, LIMIT = 1 << 20 };
    test_controls *controls = reset_controls();
    weft_world *worlds[] = {create_world(comm, FORCE_DEVICE "memory_limit=1M"), create_world(comm, "device=cpu")};
    const int64_t initial_pinned_bytes = controls->pinned_bytes;
    weft_world_info info;
    CHECK_OK(weft_world_get_info(worlds[0], &info));
    CHECK(initial_pinned_bytes > 0 && info.peak_bytes == initial_pinned_bytes);
    weft_tensor *c[2];
    for (int w = 0; w < 2; w++) {
        c[w] = create_random_matrix(worlds[w], N, 3);
        CHECK_OK(weft_contract(1, create_random_matrix(worlds[w], N, 1), "ik", create_random_matrix(worlds[w], N, 2),
                               "jk", 1, c[w], "ij"));
    }
    CHECK_OK(weft_world_get_info(worlds[0], &info));
    CHECK(controls->peak_pinned_bytes > initial_pinned_bytes);
    CHECK(TENSOR_BYTES + controls->peak_pinned_bytes <= info.peak_bytes && info.peak_bytes <= LIMIT);
    CHECK(controls->pinned_bytes <= initial_pinned_bytes + LIMIT / 32);
    CHECK(fabs(read_element(c[0], 77) - read_element(c[1], 77)) < 1e-12);
    weft_world_destroy(worlds[0]);
    weft_world_destroy(worlds[1]);
}

PARALLEL_TEST(device, defers_pinning_until_memory_is_available, 1)
{
    enum { N = 512 }; /* two N x N matrices and their metadata fill memory_limit */
    const test_controls *controls = reset_controls();
    weft_world *world = create_world(comm, TEST_DEVICE "memory_limit=4108K");
    weft_tensor *a, *b;
    CHECK_OK(weft_tensor_create(world, WEFT_F64, 2, (int64_t[]){N, N}, NULL, &a));
    CHECK_OK(weft_tensor_create_like(a, &b));
    CHECK_OK(weft_tensor_fill_random(a, 1));
    CHECK(controls->peak_pinned_bytes == 0);
    weft_tensor_destroy(b);
    CHECK_OK(weft_tensor_fill_random(a, 1));
    CHECK(controls->launch_count > 0);
    weft_world_destroy(world);
}

PARALLEL_TEST(device, pinned_buffers_are_freed_to_fit_a_tensor, 1, 2)
{
    enum { N = 512 }; /* two N x N matrices and their metadata fill memory_limit */
    const test_controls *controls = reset_controls();
    weft_world *world = create_world(comm, get_rank_count(comm) == 1 ? TEST_DEVICE "memory_limit=4108K"
                                                                     : TEST_DEVICE "memory_limit=2060K");
    weft_world *host = create_world(comm, "device=cpu");
    weft_tensor *a = create_random_matrix(world, N, 1), *b;
    CHECK(controls->pinned_bytes > 0);
    CHECK_OK(weft_tensor_create_like(a, &b));
    CHECK(controls->pinned_bytes == 0);
    CHECK(read_element(a, N * N - 1) == read_element(create_random_matrix(host, N, 1), N * N - 1));
    weft_tensor_destroy(b);
    CHECK_OK(weft_tensor_fill_random(a, 2));
    CHECK(controls->pinned_bytes > 0);
    CHECK(read_element(a, 77) == read_element(create_random_matrix(host, N, 2), 77));
    weft_world_destroy(host);
    weft_world_destroy(world);
}

PARALLEL_TEST(device, pair_symmetric_operands_are_copied_by_triangle_region, 1, 2)
{
    static const char *const expressions[] = {
        "(ai|bj)->aibj",     "aibj->[ai|bj]",       "[ai|bj]->(aj|bi)",         "(ai|bj)->ab",
        "([ab]|[cd])->cabd", "(ai|ej),be->(ai|bj)", "(ae|bf),(ei|fj)->(ai|bj)", "((ab)|(cd)),(cd)->(ab)"};
    static const char *const options[] = {FORCE_DEVICE "replicate_below=0",
                                          FORCE_DEVICE "replicate_below=0 device_memory=64K",
                                          FORCE_DEVICE "replicate_below=0 device_memory=2K"};
    reset_controls();
    for (int o = 0; o < WEFT_COUNT_OF(options); o++) {
        weft_world *world = create_world(comm, options[o]);
        for (int e = 0; e < WEFT_COUNT_OF(expressions); e++) {
            const problem p = parse_problem(
                expressions[e],
                EXTENTS(['a'] = 5, ['b'] = 5, ['c'] = 5, ['d'] = 5, ['e'] = 5, ['f'] = 5, ['i'] = 4, ['j'] = 4));
            set_check_context("%s with %s", expressions[e], options[o]);
            check_problem(comm, world, &p);
        }
        weft_world_destroy(world);
    }
}

PARALLEL_TEST(device, pair_symmetry_scatter_vectors_are_smaller_than_the_tensor, 1)
{
    enum { N = 16 };
    reset_controls();
    weft_world *world = create_world(comm, FORCE_DEVICE);
    weft_tensor *packed, *dense;
    CHECK_OK(weft_tensor_create(world, WEFT_F64, 4, (int64_t[]){N, N, N, N}, "(ai|bj)", &packed));
    CHECK_OK(weft_tensor_create(world, WEFT_F64, 4, (int64_t[]){N, N, N, N}, NULL, &dense));
    CHECK_OK(weft_sum(1, packed, "aibj", 0, dense, "aibj"));
    const int64_t bytes = get_device_info(world).bytes_to_device;
    CHECK(bytes > 0 && bytes < N * N * N * N);
    weft_world_destroy(world);
}

PARALLEL_TEST(device, scales_a_dense_box_in_one_launch, 1, 2)
{
    const test_controls *controls = reset_controls();
    weft_world *world = create_world(comm, FORCE_DEVICE "replicate_below=0");
    weft_tensor *a = create_random_matrix(world, 40, 1), *b = create_random_matrix(world, 40, 1);
    const weft_selection box[] = {weft_between(3, 9), weft_stepping(1, 40, 2)};
    const int64_t before = controls->launch_count;
    CHECK_OK(weft_slice(0, a, box, 2, b, box));
    CHECK(controls->launch_count == before + 1);
    CHECK(read_element(b, 39 * 40 + 8) == 2 * read_element(a, 39 * 40 + 8) &&
          read_element(b, 49) == read_element(a, 49));
    weft_world_destroy(world);
}

/* Simulates another process exhausting the memory of the last rank's device. */
PARALLEL_TEST(device, exhausted_memory_is_an_error_or_falls_back_to_the_host, 1, 2)
{
    enum { N = 600 };
    for (int is_forced = 0; is_forced < 2; is_forced++) {
        test_controls *controls = reset_controls();
        weft_world *world = create_world(comm, is_forced ? FORCE_DEVICE : TEST_DEVICE);
        weft_tensor *a = create_random_matrix(world, N, 1), *b;
        CHECK_OK(weft_tensor_create_like(a, &b));
        CHECK_OK(weft_tensor_write(b, 1, &(int64_t){N}, &(double){42}));
        if (get_rank(comm) == get_rank_count(comm) - 1)
            controls->capacity = controls->allocated_bytes;
        const weft_status status = weft_sum(1, a, "ij", 0, b, "ji");
        if (is_forced)
            expect_failure(comm, status, WEFT_ERROR_MEMORY, "which is full");
        CHECK(is_forced || status == WEFT_OK);
        CHECK(read_element(b, N) == (is_forced ? 42 : read_element(a, 1)));
        weft_world_destroy(world);
    }
}

enum { FAULT_EXTENT = 12 };

/* `tensor` must match `host_tensor`, or its read must report lost data. Returns whether it matches. */
static bool is_intact(MPI_Comm comm, const weft_tensor *tensor, const weft_tensor *host_tensor)
{
    double actual[FAULT_EXTENT * FAULT_EXTENT], expected[FAULT_EXTENT * FAULT_EXTENT];
    const weft_status status = weft_tensor_read_all(tensor, actual);
    if (status != WEFT_OK) {
        expect_failure(comm, status, WEFT_ERROR_DEVICE, "lost");
        return false;
    }
    CHECK_OK(weft_tensor_read_all(host_tensor, expected));
    for (int key = 0; key < WEFT_COUNT_OF(actual); key++)
        CHECK(fabs(actual[key] - expected[key]) < 1e-12);
    return true;
}

/* A is valid on host and device, B only on the device, and C is the output. Returns whether the fault triggered. */
static bool check_injected_fault(MPI_Comm comm, const char *options, int64_t step_count)
{
    test_controls *controls = reset_controls();
    weft_world *worlds[2] = {create_world(comm, options), create_world(comm, "device=cpu")};
    weft_tensor *t[2][3];
    for (int n = 0; n < 6; n++)
        t[n / 3][n % 3] = create_random_matrix(worlds[n / 3], FAULT_EXTENT, (uint64_t)n % 3);
    CHECK(is_intact(comm, t[0][0], t[1][0]));
    controls->operations_until_fault = get_rank(comm) == 0 ? step_count : -1;
    const weft_status status = weft_contract(1, t[0][0], "ik", t[0][1], "jk", 1, t[0][2], "ji");
    if (status != WEFT_OK)
        expect_failure(comm, status, WEFT_ERROR_DEVICE, "a planted fault");
    else
        CHECK_OK(weft_contract(1, t[1][0], "ik", t[1][1], "jk", 1, t[1][2], "ji"));
    const bool are_intact[3] = {is_intact(comm, t[0][0], t[1][0]), is_intact(comm, t[0][1], t[1][1]),
                                is_intact(comm, t[0][2], t[1][2])};
    CHECK(are_intact[0]);
    const bool has_triggered = status != WEFT_OK || !are_intact[1] || !are_intact[2];
    CHECK(get_rank(comm) > 0 || get_device_info(worlds[0]).is_used != has_triggered);
    if (!are_intact[1])
        expect_failure(comm, weft_sum(1, t[0][1], "ij", 1, t[0][0], "ij"), WEFT_ERROR_DEVICE, "lost");
    controls->operations_until_fault = -1;
    for (int w = 0; w < 2; w++) {
        CHECK_OK(weft_tensor_fill_random(t[w][1], 9));
        CHECK_OK(weft_contract(1, t[w][0], "ik", t[w][1], "kj", 0, t[w][2], "ij"));
    }
    CHECK(is_intact(comm, t[0][2], t[1][2]));
    weft_world_destroy(worlds[0]);
    weft_world_destroy(worlds[1]);
    return has_triggered;
}

PARALLEL_TEST(device, a_fault_at_any_step_never_gives_wrong_values, 1, 2)
{
    static const char *const options[] = {FORCE_DEVICE "replicate_below=0",
                                          FORCE_DEVICE "replicate_below=0 device_memory=1500"};
    for (int o = 0; o < WEFT_COUNT_OF(options); o++) {
        int64_t step_count = 0;
        while (check_injected_fault(comm, options[o], step_count))
            step_count += 1 + step_count / 2;
        CHECK(step_count >= 2);
    }
    reset_controls();
}

PARALLEL_TEST(device, ranks_that_share_a_device_divide_its_memory, 4)
{
    reset_controls()->device_count = 2;
    weft_world *world = create_world(comm, TEST_DEVICE);
    const weft_device_info info = get_device_info(world);
    CHECK(info.sharers == 2 && info.memory_limit > INT64_C(6) << 30 && info.memory_limit < INT64_C(8) << 30);
    CHECK(strcmp(info.bus, get_rank(comm) % 2 ? "ffff:01:00.0" : "ffff:00:00.0") == 0);
    weft_world_destroy(world);
}

PARALLEL_TEST(device, a_stored_strategy_records_its_device, 1, 2)
{
    const test_controls *controls = reset_controls();
    const temp_file file = temp_file_init(comm);
    static const char *const options[] = {FORCE_DEVICE "replicate_below=0", TEST_DEVICE "replicate_below=0",
                                          "device=cpu replicate_below=0"};
    double results[3];
    for (int o = 0; o < 3; o++) {
        weft_world *world = create_world(comm, options[o]);
        if (o > 0)
            CHECK_OK(weft_strategies_import(world, file.path));
        weft_tensor *a = create_random_matrix(world, 10, 1), *c = create_random_matrix(world, 10, 2);
        const int64_t before = controls->launch_count + controls->gemm_count;
        CHECK_OK(weft_contract(1, a, "ik", a, "kj", 1, c, "ij"));
        CHECK((controls->launch_count + controls->gemm_count > before) == (o < 2));
        results[o] = read_element(c, 3);
        CHECK_THAT(fabs(results[o] - results[0]) < 1e-13, "%s: %g, expected %g", options[o], results[o], results[0]);
        if (o == 0)
            CHECK_OK(weft_strategies_export(world, file.path));
        weft_world_destroy(world);
    }
    temp_file_finalize(comm, &file);
}
