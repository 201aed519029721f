/* Resident memory, memory_limit and resource limits, as the system reports them. */
#include "contract/planner.h"
#include "harness/check_error.h"
#include "harness/parallel.h"
#include "reference/conversion.h"
#include "system/cgroup.h"
#include "tensor/storage/dense.h"

#include <inttypes.h>
#include <math.h>
#include <sys/resource.h>

static const int64_t MIB = 1 << 20;

static int64_t get_resident_bytes(void)
{
    return 1024 * weft_read_statistic("/proc/self", "status", "VmRSS:", 0);
}

static weft_status create_vector(weft_world *world, int64_t bytes_per_rank, weft_tensor **tensor)
{
    const int64_t extent = bytes_per_rank / 8 * world->comm.size;
    return weft_tensor_create(world, WEFT_F64, 1, &extent, NULL, tensor);
}

static void check_resident_growth(int64_t initial_bytes, int64_t max_growth)
{
    const int64_t growth = get_resident_bytes() - initial_bytes;
    CHECK_THAT(growth <= max_growth, "resident memory grew by %" PRId64 " bytes, expected at most %" PRId64, growth,
               max_growth);
}

PARALLEL_TEST(memory, destroying_tensors_returns_their_pages, 1, 2)
{
    enum { MAX_COUNT = 128 };
    for (int shared = 0; shared < 2; shared++)
        for (int count = 1; count <= MAX_COUNT; count *= MAX_COUNT) {
            weft_world *world = create_world(comm, shared ? "shared_memory=on" : "shared_memory=off");
            weft_tensor *tensors[MAX_COUNT], *scalar;
            const int64_t initial_bytes = get_resident_bytes();
            for (int i = 0; i < count; i++)
                CHECK_OK(create_vector(world, 64 * MIB / count + 8, &tensors[i]));
            CHECK_OK(weft_tensor_create(world, WEFT_F64, 0, NULL, NULL, &scalar));
            CHECK(get_resident_bytes() - initial_bytes > 60 * MIB);
            for (int i = 0; i < count; i++)
                weft_tensor_destroy(tensors[get_rank(comm) == 0 ? i : count - 1 - i]);
            check_resident_growth(initial_bytes, 12 * MIB);
            CHECK_OK(create_vector(world, MIB, &tensors[0]));
            weft_world_destroy(world);
        }
}

PARALLEL_TEST(memory, a_loop_reuses_its_pages_which_decay_after_it_ends, 1, 2)
{
    for (int shared = 0; shared < 2; shared++) {
        weft_world *world = create_world(comm, shared ? "shared_memory=on" : "shared_memory=off");
        weft_tensor *tensor;
        const int64_t initial_bytes = get_resident_bytes();
        for (int iteration = 0; iteration < 6; iteration++) {
            CHECK_OK(create_vector(world, 32 * MIB, &tensor));
            weft_tensor_destroy(tensor);
            world->pool.decay_time = INFINITY;
        }
        CHECK_OK(create_vector(world, MIB, &tensor));
        CHECK(world->pool.shared_arena.created_slab_count + world->pool.private_arena.created_slab_count == 2);
        CHECK_OK(weft_tensor_fill_random(tensor, 1));
        double expected, actual;
        CHECK_OK(weft_tensor_norm(tensor, WEFT_NORM_2, &expected));
        for (int period = 0; period < 2; period++) {
            if (get_rank(comm) == get_rank_count(comm) - 1)
                world->pool.decay_time = -1;
            CHECK_OK(weft_tensor_norm(tensor, WEFT_NORM_2, &actual));
            CHECK(actual == expected);
        }
        check_resident_growth(initial_bytes, 12 * MIB);
        weft_world_destroy(world);
    }
}

PARALLEL_TEST(memory, the_limit_counts_the_metadata_of_small_tensors, 1, 2)
{
    weft_world *world = create_world(comm, "memory_limit=16M");
    const int64_t initial_bytes = get_resident_bytes();
    weft_tensor *tensor;
    for (int iteration = 0; iteration < 2; iteration++) { /* leaves a retained segment */
        CHECK_OK(create_vector(world, 15 * MIB, &tensor));
        weft_tensor_destroy(tensor);
    }
    int count = 0;
    weft_status status;
    while ((status = create_vector(world, 8, &tensor)) == WEFT_OK)
        count++;
    CHECK_ERROR(MEMORY, status, "memory_limit");
    CHECK(count > 2000 && get_world_info(world).tensor_bytes == (int64_t)count * 8 * get_rank_count(comm));
    check_resident_growth(initial_bytes, (is_sanitized() ? 64 : 24) * MIB);
    while (!LIST_EMPTY(&world->late_cleanup_hooks))
        weft_tensor_destroy(LIST_FIRST(&world->late_cleanup_hooks)->object);
    CHECK(world->pool.budget.used == 0);
    weft_world_destroy(world);
}

static weft_expression create_transposition(weft_world *world, int64_t row_count, int64_t column_count)
{
    weft_tensor *a, *b;
    CHECK_OK(weft_tensor_create(world, WEFT_F64, 2, (int64_t[]){row_count, column_count}, NULL, &a));
    CHECK_OK(weft_tensor_create(world, WEFT_F64, 2, (int64_t[]){column_count, row_count}, NULL, &b));
    CHECK_OK(weft_tensor_fill_random(a, 1));
    return (weft_expression){{1, 0}, 1, {{a, .labels = "ij"}}, .output = b, .output_labels = "ji"};
}

static void check_transposition(const weft_expression *expression)
{
    double expected, actual;
    CHECK_OK(weft_tensor_norm(expression->inputs[0].tensor, WEFT_NORM_MAX, &expected));
    CHECK_OK(weft_tensor_norm(expression->output, WEFT_NORM_MAX, &actual));
    CHECK(actual == expected && actual > 0);
}

static int64_t get_counted_bytes(const weft_world *world)
{
    return world->pool.budget.used + weft_cache_get_bytes(&weft_world_get_planner(world)->cache);
}

PARALLEL_TEST(memory, cached_strategies_are_evicted_to_stay_within_the_limit, 1, 3)
{
    for (int shared = 0; shared < 2; shared++) {
        weft_world *world = create_world(comm, shared ? "memory_limit=1M replicate_below=0"
                                                      : "memory_limit=1M replicate_below=0 shared_memory=off");
        for (int64_t extent = 2; extent < 42; extent++) {
            const weft_expression expression = create_transposition(world, extent, 5);
            double dense[42 * 5];
            CHECK_OK(weft_evaluate(&expression));
            CHECK_OK(weft_tensor_read_all(expression.output, dense));
            check_transposition(&expression);
            CHECK(get_counted_bytes(world) <= MIB);
        }
        const weft_lru_cache *classes = weft_world_get_planner(world)->cache.classes;
        CHECK(classes[WEFT_FULL_TENSOR_PLANS].count + classes[WEFT_READ_ALL_PLANS].count > 1);
        int64_t available_bytes = weft_world_get_available_bytes(world) - WEFT_TENSOR_METADATA_BYTES;
        MPI_Allreduce(MPI_IN_PLACE, &available_bytes, 1, MPI_INT64_T, MPI_MIN, comm);
        weft_tensor *tensor;
        CHECK_OK(create_vector(world, available_bytes, &tensor));
        CHECK(get_counted_bytes(world) <= MIB);
        weft_world_destroy(world);
    }
}

/* On one rank only, so that the others must follow it. */
static void fill_with_workspace(weft_world *world)
{
    weft_call call;
    weft_call_init(&call, &world->comm, "test");
    weft_world_release_workspace(world);
    const int64_t bytes = world->comm.rank == world->comm.size - 1 ? weft_world_get_available_bytes(world) : 0;
    CHECK_OK(weft_world_agree(world, &call, WEFT_OK, (weft_workspace_size){.private_bytes = bytes}));
}

PARALLEL_TEST(memory, plans_count_against_the_limit_and_displace_idle_workspace, 1, 3)
{
    enum { MAX_PLAN_COUNT = 100 };
    weft_world *world = create_world(comm, "memory_limit=2M replicate_below=0 shared_memory=off");
    const weft_expression expression = create_transposition(world, 20, 30);
    const int64_t initial_available_bytes = weft_world_get_available_bytes(world);
    fill_with_workspace(world);
    CHECK_OK(weft_evaluate(&expression));
    check_transposition(&expression);

    fill_with_workspace(world);
    weft_plan *plans[MAX_PLAN_COUNT];
    int count = 0;
    weft_status status;
    while ((status = weft_plan_create(&expression, &plans[count])) == WEFT_OK)
        CHECK(++count < MAX_PLAN_COUNT);
    CHECK_ERROR(MEMORY, status, "memory_limit");
    CHECK(count > 10 && !plans[count]);
    while (count > 1)
        weft_plan_destroy(plans[--count]);

    CHECK_OK(weft_tensor_zero(expression.output));
    CHECK_OK(weft_tensor_set_mapping(expression.output, "1: -, -"));
    fill_with_workspace(world);
    CHECK_OK(weft_plan_execute(plans[0], weft_scalar_from_real(1), &expression.inputs[0].tensor,
                               weft_scalar_from_real(0), expression.output));
    check_transposition(&expression);
    weft_plan_destroy(plans[0]);
    weft_tensor_destroy(expression.output);
    CHECK(weft_world_get_available_bytes(world) > initial_available_bytes);
    weft_world_destroy(world);
}

/* Returns the previous soft limit. */
static rlim_t set_soft_limit(int resource, rlim_t value)
{
    struct rlimit limit;
    CHECK(getrlimit(resource, &limit) == 0);
    CHECK(setrlimit(resource, &(struct rlimit){value, limit.rlim_max}) == 0);
    return limit.rlim_cur;
}

PARALLEL_TEST(memory, tensors_that_fit_the_address_space_are_created, 3)
{
    const int64_t mapped_bytes = 1024 * weft_read_statistic("/proc/self", "status", "VmSize:", 0);
    const rlim_t previous_limit = set_soft_limit(RLIMIT_AS, (rlim_t)(mapped_bytes + 256 * MIB));
    for (int64_t bytes = MIB / 2; bytes <= 32 * MIB; bytes *= 64) {
        weft_world *world = create_world(comm, NULL);
        CHECK(get_world_info(world).memory_limit > 160 * MIB && get_world_info(world).memory_limit < 210 * MIB);
        weft_tensor *tensor;
        weft_status status;
        while ((status = create_vector(world, bytes, &tensor)) == WEFT_OK)
            continue;
        CHECK_ERROR(MEMORY, status, "memory_limit");
        CHECK(get_world_info(world).tensor_bytes >= 160 * MIB);
        weft_world_destroy(world);
    }
    set_soft_limit(RLIMIT_AS, previous_limit);
}

PARALLEL_TEST(memory, a_file_size_limit_only_prevents_sharing, 2)
{
    for (int64_t limit = 512; limit <= 4 * MIB; limit *= 2) {
        set_check_context("RLIMIT_FSIZE %" PRId64, limit);
        const rlim_t previous_limit = set_soft_limit(RLIMIT_FSIZE, (rlim_t)limit);
        weft_world *world = create_world(comm, "replicate_below=0");
        for (int64_t extent = 1000; extent <= 1000000; extent *= 10) {
            weft_tensor *vector, *dot;
            double norm, value;
            CHECK_OK(weft_tensor_create(world, WEFT_F64, 1, &extent, NULL, &vector));
            CHECK_OK(weft_tensor_create(world, WEFT_F64, 0, NULL, NULL, &dot));
            CHECK_OK(weft_tensor_fill_random(vector, 1));
            CHECK_OK(weft_contract(1, vector, "i", vector, "i", 0, dot, ""));
            CHECK_OK(weft_tensor_read_all(dot, &value));
            CHECK_OK(weft_tensor_norm(vector, WEFT_NORM_2, &norm));
            CHECK(fabs(value - norm * norm) < 1e-10 * value);
        }
        weft_world_destroy(world);
        set_soft_limit(RLIMIT_FSIZE, previous_limit);
    }
}
