/* Memory, traffic and the allreduce count must grow at most linearly with the problem size. At full size each
 * test also prints its CPU time, which is not checked. */
#include "harness/parallel.h"
#include "harness/rng.h"
#include "harness/temp_file.h"
#include "reference/conversion.h"
#include "stress/resource_usage.h"
#include "world/world.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <time.h>
#include <weft/io.h>
#include <weft/linalg.h>
#include <weft/planning.h>

enum { SCALE_FACTOR = 10, MAX_GROWTH = 13, QUICK_RUN_DIVISOR = 25 };

/* Does O(size) work, and may leave its objects in `world`. */
typedef void workload(weft_world *world, int64_t size);

static weft_tensor *create_random_matrix(weft_world *world, int64_t rows, int64_t columns, const char *symmetry)
{
    weft_tensor *tensor;
    CHECK_OK(weft_tensor_create(world, WEFT_F64, 2, (int64_t[]){rows, columns}, symmetry, &tensor));
    CHECK_OK(weft_tensor_fill_random(tensor, 1));
    return tensor;
}

static int64_t *generate_indices(int64_t count, int64_t extent)
{
    int64_t *indices = checked_calloc(count, sizeof *indices);
    for (int64_t k = 0; k < count; k++)
        indices[k] = (int64_t)(weft_mix_bits((uint64_t)k) % (uint64_t)extent);
    return indices;
}

/* Half of the keys are 0. */
static void access_by_keys(weft_world *world, int64_t size)
{
    weft_tensor *tensor = create_random_matrix(world, size, 1, NULL);
    int64_t *list = generate_indices(size, size);
    memset(list, 0, (size_t)(size / 2) * sizeof *list);
    double *values = checked_calloc(size, sizeof *values);
    CHECK_OK(weft_tensor_read(tensor, size, list, values));
    CHECK_OK(weft_tensor_write(tensor, size, list, values));
    CHECK_OK(weft_tensor_accumulate(tensor, size, list, values));
    free(list);
    free(values);
}

static void slice_by_index_list(weft_world *world, int64_t size)
{
    int64_t *list = generate_indices(size, size);
    weft_tensor *full = create_random_matrix(world, 4, size, NULL), *part = create_random_matrix(world, 4, size, NULL);
    const weft_selection box[] = {weft_all(), weft_among(size, list)};
    CHECK_OK(weft_slice(1, full, box, 0, part, NULL));
    for (int64_t k = 0; k < size; k++)
        list[k] = k * 7919 % size;
    CHECK_OK(weft_slice(1, part, NULL, 1, full, box));
    free(list);
}

static void multiply_tall_matrices(weft_world *world, int64_t size)
{
    weft_tensor *tall = create_random_matrix(world, size, 24, NULL),
                *wide = create_random_matrix(world, 24, size, NULL);
    weft_tensor *small = create_random_matrix(world, 24, 24, NULL);
    CHECK_OK(weft_sum(1, tall, "ij", 1, wide, "ji"));
    CHECK_OK(weft_contract(1, wide, "ik", tall, "kj", 0, small, "ij"));
    CHECK_OK(weft_contract(1, tall, "ik", small, "kj", 1, wide, "ji"));
    CHECK_OK(weft_tensor_set_mapping(tall, "2: p0/3, -"));
    CHECK_OK(weft_tensor_reshape(tall, wide));
}

static void transpose_packed_matrix(weft_world *world, int64_t size)
{
    const int64_t extent = (int64_t)sqrt((double)size);
    weft_tensor *packed = create_random_matrix(world, extent, extent, "[ij]");
    weft_tensor *dense = create_random_matrix(world, extent, extent, NULL);
    CHECK_OK(weft_sum(1, packed, "ij", 1, dense, "ji"));
    CHECK_OK(weft_sum(1, dense, "ij", 1, packed, "ij"));
}

/* Fragments the pool with free ranges of many sizes, and reuses them. */
static void churn_tensors(weft_world *world, int64_t size)
{
    weft_tensor **tensors = checked_calloc(size, sizeof(weft_tensor *));
    rng_state d = rng_init(0, 0);
    for (int64_t iteration = 0; iteration < 3 * size; iteration++) {
        const int64_t slot = iteration < size ? iteration : random_int(&d, 0, (int)size - 1);
        weft_tensor_destroy(tensors[slot]);
        CHECK_OK(weft_tensor_create(world, WEFT_F64, 1, (int64_t[]){random_int(&d, 1, 500)}, NULL, &tensors[slot]));
    }
    for (int64_t k = 0; k < size; k++)
        weft_tensor_destroy(tensors[k * 7919 % size]);
    free(tensors);
}

static void create_plans(weft_world *world, int64_t size)
{
    for (int64_t k = 0; k < size; k++) {
        const int64_t i = 1 + k % 71, j = 1 + k / 71;
        weft_tensor *a = create_random_matrix(world, i, j, NULL), *b = create_random_matrix(world, j, i, NULL);
        weft_plan *plan;
        CHECK_OK(weft_plan_create(
            &(weft_expression){{1, 0}, 1, {{a, .labels = "ij"}}, .output = b, .output_labels = "ji"}, &plan));
        weft_tensor_destroy(a);
        weft_tensor_destroy(b);
    }
}

/* A ring of `size` matrices, whose labels repeat with period LABELS. */
static void contract_ring(weft_world *world, int64_t size)
{
    enum { LABELS = 120, FIRST_LABEL = 128 };
    const weft_tensor *inputs[WEFT_MAX_INPUTS];
    char expression[3 * WEFT_MAX_INPUTS + 8], *end = expression;
    for (int k = 0; k < size; k++) {
        inputs[k] = create_random_matrix(world, 2, 2, NULL);
        end += sprintf(end, "%s%c%c", k ? "," : "", FIRST_LABEL + k % LABELS, FIRST_LABEL + (k + 1) % LABELS);
    }
    sprintf(end, "->ij");
    CHECK_OK(weft_einsum(expression, 1, (int)size, inputs, 0, create_random_matrix(world, 1, 1, NULL)));
}

static void decompose_tall_matrix(weft_world *world, int64_t size)
{
    weft_tensor *a = create_random_matrix(world, size, 16, NULL), *q, *r, *s;
    CHECK_OK(weft_qr(a, "ij", &q, "ik", &r, "kj"));
    CHECK_OK(weft_svd(a, "ij", &q, "ik", &s, &r, "kj", NULL, NULL));
}

static void round_trip_npy(weft_world *world, int64_t size)
{
    const temp_file file = temp_file_init(world->comm.mpi);
    weft_tensor *tensor = create_random_matrix(world, size, 7, NULL);
    CHECK_OK(weft_npy_write(tensor, file.path, WEFT_NPY_C_ORDER));
    CHECK_OK(weft_npy_read(world, file.path, &tensor));
    temp_file_finalize(world->comm.mpi, &file);
}

static void round_trip_checkpoint(weft_world *world, int64_t size)
{
    if (!supports_checkpoints(world))
        return;
    const temp_file file = temp_file_init(world->comm.mpi);
    char **names = checked_calloc(size, sizeof *names);
    weft_tensor **tensors = checked_calloc(size, sizeof(weft_tensor *));
    for (int k = 0; k < size; k++) {
        CHECK(asprintf(&names[k], "tensor %d", k) > 0);
        tensors[k] = create_random_matrix(world, 3, 3, k % 2 ? "(ij)" : NULL);
    }
    CHECK_OK(weft_checkpoint_write(world, file.path, (int)size, (const char *const *)names,
                                   (const weft_tensor *const *)tensors));
    CHECK_OK(weft_checkpoint_read(world, file.path, (int)size, (const char *const *)names, tensors));
    temp_file_finalize(world->comm.mpi, &file);
    for (int k = 0; k < size; k++)
        free(names[k]);
    free(names);
    free(tensors);
}

enum { PEAK_BYTES, HEAP_BYTES, BYTES_RECEIVED, ALLREDUCE_COUNT, METRIC_COUNT };

typedef struct {
    int64_t counts[METRIC_COUNT];
    double seconds;
} cost;

static cost measure_cost(MPI_Comm comm, const char *options, workload *work, int64_t size)
{
    weft_world *world = create_world(comm, options);
    const int64_t heap_bytes = get_resource_usage().heap_bytes;
    const clock_t start = clock();
    work(world, size);
    cost measured = {{[PEAK_BYTES] = get_world_info(world).peak_bytes,
                      [HEAP_BYTES] = get_resource_usage().heap_bytes - heap_bytes,
                      [BYTES_RECEIVED] = get_world_info(world).bytes_received,
                      [ALLREDUCE_COUNT] = (int64_t)world->comm.allreduce_count},
                     (double)(clock() - start) / CLOCKS_PER_SEC};
    weft_world_destroy(world);
    MPI_Allreduce(MPI_IN_PLACE, measured.counts, METRIC_COUNT, MPI_INT64_T, MPI_MAX, comm);
    return measured;
}

static void expect_linear_growth(MPI_Comm comm, const char *name, workload *work, int64_t base_size)
{
    static const char *const paths[] = {"replicate_below=0", "replicate_below=0 shared_memory=off",
                                        "replicate_below=0 shared_memory=off panel_size=16K"};
    static const char *const metric_names[] = {"peak bytes", "heap bytes", "bytes received", "allreduces"};
    const int64_t size = is_full_size() ? base_size : base_size / QUICK_RUN_DIVISOR;
    const int64_t noise_floors[] = {1 << 16, 1 << 20, (1 << 16) + 8 * size, 10};
    for (int path = 0; path < WEFT_COUNT_OF(paths); path++) {
        set_check_context("%s with options '%s'", name, paths[path]);
        const cost base = measure_cost(comm, paths[path], work, size);
        const cost large = measure_cost(comm, paths[path], work, SCALE_FACTOR * size);
        if (is_full_size() && get_rank(comm) == 0)
            printf("%-20s %8" PRId64 ": %6.3f s, at ten times the size: %6.3f s with '%s'\n", name, size, base.seconds,
                   large.seconds, paths[path]);
        for (int m = 0; m < METRIC_COUNT; m++)
            CHECK_THAT(large.counts[m] <= MAX_GROWTH * weft_max(base.counts[m], noise_floors[m]),
                       "%s grew from %" PRId64 " to %" PRId64, metric_names[m], base.counts[m], large.counts[m]);
    }
}

#define EXPECT_LINEAR_GROWTH(work, base_size) expect_linear_growth(comm, #work, work, base_size)

PARALLEL_TEST(growth, costs_are_linear_in_the_element_count, 2)
{
    EXPECT_LINEAR_GROWTH(access_by_keys, 1000000);
    EXPECT_LINEAR_GROWTH(slice_by_index_list, 100000);
    EXPECT_LINEAR_GROWTH(multiply_tall_matrices, 100000);
    EXPECT_LINEAR_GROWTH(transpose_packed_matrix, 2000000);
    EXPECT_LINEAR_GROWTH(decompose_tall_matrix, 20000);
    EXPECT_LINEAR_GROWTH(round_trip_npy, 100000);
}

PARALLEL_TEST(growth, costs_are_linear_in_the_object_count, 2)
{
    EXPECT_LINEAR_GROWTH(churn_tensors, 5000);
    EXPECT_LINEAR_GROWTH(create_plans, 500);
    EXPECT_LINEAR_GROWTH(contract_ring, 100);
    EXPECT_LINEAR_GROWTH(round_trip_checkpoint, 500);
}
