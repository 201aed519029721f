/* Resource usage stays bounded in long runs and with many live tensors. */
#include "harness/parallel.h"
#include "harness/rng.h"
#include "harness/temp_file.h"
#include "plan/cache.h"
#include "reference/conversion.h"
#include "stress/resource_usage.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/resource.h>
#include <weft/coll.h>
#include <weft/io.h>
#include <weft/linalg.h>

enum { MIB = 1 << 20 };

/* One world of a mixed workload. Each matrix lives until its slot is selected again. */
enum { LIVE_MATRIX_COUNT = 24, MAX_EXTENT = 160 };

typedef struct {
    MPI_Comm comm;
    const char *options;
    weft_world *world;
    rng_state rng;
    temp_file file;
    weft_tensor *matrices[LIVE_MATRIX_COUNT];
} workload;

static weft_tensor *create_random_matrix(workload *load, int64_t rows, int64_t columns)
{
    weft_tensor *tensor;
    const char *symmetry = rows == columns && random_bool(&load->rng, 50) ? "(ij)" : NULL;
    CHECK_OK(weft_tensor_create(load->world, WEFT_F64, 2, (int64_t[]){rows, columns}, symmetry, &tensor));
    CHECK_OK(weft_tensor_fill_random(tensor, random_uint64(&load->rng)));
    return tensor;
}

static int64_t generate_extent(workload *load)
{
    return random_int(&load->rng, 1, random_bool(&load->rng, 90) ? MAX_EXTENT / 8 : MAX_EXTENT);
}

static void replace_random_matrix(workload *load, weft_tensor *tensor)
{
    weft_tensor **slot = &load->matrices[random_int(&load->rng, 0, LIVE_MATRIX_COUNT - 1)];
    weft_tensor_destroy(*slot);
    *slot = tensor;
}

typedef struct {
    weft_tensor *tensor;
    int64_t rows, columns;
} matrix;

/* Computes a new tensor from `a`. */
typedef weft_tensor *matrix_operation(workload *load, matrix a);

static weft_tensor *multiply_matrix(workload *load, matrix a)
{
    const int64_t width = random_bool(&load->rng, 30) ? a.rows : generate_extent(load);
    weft_tensor *b = create_random_matrix(load, width, a.columns), *c = create_random_matrix(load, a.rows, width);
    if (random_bool(&load->rng, 70))
        CHECK_OK(weft_contract(0.1, a.tensor, "ik", b, "jk", 1, c, "ij"));
    else
        CHECK_OK(weft_einsum("ik,lk,lm,jm->ij", 1e-3, 4, (const weft_tensor *[]){a.tensor, b, b, b}, 1, c));
    weft_tensor_destroy(b);
    return c;
}

static weft_tensor *transpose_with_plan(workload *load, matrix a)
{
    weft_tensor *b = create_random_matrix(load, a.columns, a.rows);
    weft_plan *plan;
    CHECK_OK(weft_plan_create(
        &(weft_expression){{1, 0}, 1, {{a.tensor, .labels = "ij"}}, .output = b, .output_labels = "ji"}, &plan));
    CHECK_OK(weft_plan_execute(plan, (weft_scalar){1, 0}, (const weft_tensor *[]){a.tensor}, (weft_scalar){0}, b));
    weft_plan_destroy(plan);
    return b;
}

static weft_tensor *slice_matrix(workload *load, matrix a)
{
    const int64_t first = random_int(&load->rng, 0, (int)a.rows - 1), list[] = {a.columns - 1, 0, a.columns / 2};
    weft_tensor *b = create_random_matrix(load, a.rows - first, WEFT_COUNT_OF(list));
    CHECK_OK(weft_slice(1, a.tensor, (weft_selection[]){weft_between(first, a.rows), weft_among(3, list)}, 0, b, NULL));
    return b;
}

static weft_tensor *remap_matrix(workload *load, matrix a)
{
    weft_tensor *b;
    char mapping[32];
    snprintf(mapping, sizeof mapping, "%d: p0, v%d", get_rank_count(load->comm), random_int(&load->rng, 1, 2));
    CHECK_OK(weft_tensor_clone(a.tensor, &b));
    CHECK_OK(weft_tensor_set_mapping(b, mapping));
    return b;
}

static weft_tensor *copy_through_arrays(workload *load, matrix a)
{
    static double values[MAX_EXTENT * MAX_EXTENT];
    const int64_t rows = random_int(&load->rng, 1, MAX_EXTENT / 2), columns = random_int(&load->rng, 1, MAX_EXTENT / 2);
    weft_tensor *b = create_random_matrix(load, rows, columns);
    double norm;
    CHECK_OK(weft_tensor_get_box(a.tensor, NULL, values, NULL));
    CHECK_OK(weft_allreduce(load->world, values, a.rows * a.columns, WEFT_F64));
    CHECK_OK(weft_tensor_write(b, 1, (int64_t[]){rows * columns - 1}, values));
    CHECK_OK(weft_tensor_read_all(b, values));
    CHECK_OK(weft_tensor_norm(b, WEFT_NORM_2, &norm));
    CHECK(isfinite(norm));
    return b;
}

static weft_tensor *make_failing_calls(workload *load, matrix a)
{
    weft_tensor *b = create_random_matrix(load, a.rows + 1, a.columns), *unused;
    CHECK(weft_sum(1, a.tensor, "ij", 0, b, "ij") == WEFT_ERROR_ARGUMENT);
    CHECK(weft_tensor_create(load->world, WEFT_F64, 1, (int64_t[]){a.rows << 40}, NULL, &unused) == WEFT_ERROR_MEMORY);
    CHECK(weft_npy_read(load->world, load->file.directory, &unused) == WEFT_ERROR_FILE);
    weft_tensor_destroy(b);
    return create_random_matrix(load, generate_extent(load), generate_extent(load));
}

/* In a build without ScaLAPACK, weft_world_set_solver fails and the solver is unchanged. */
static weft_tensor *decompose_matrix(workload *load, matrix a)
{
    weft_tensor *q;
    weft_world_set_solver(load->world, random_bool(&load->rng, 50) ? WEFT_SOLVER_SCALAPACK : WEFT_SOLVER_LAPACK, 0);
    CHECK_OK(weft_qr(a.tensor, "ij", &q, "ik", NULL, "kj"));
    return q;
}

static weft_tensor *copy_through_file(workload *load, matrix a)
{
    weft_tensor *b;
    const char *name = "a";
    if (random_bool(&load->rng, 20) && supports_checkpoints(load->world)) {
        CHECK_OK(weft_checkpoint_write(load->world, load->file.path, 1, &name, (const weft_tensor *[]){a.tensor}));
        CHECK_OK(weft_checkpoint_read(load->world, load->file.path, 1, &name, &b));
        return b;
    }
    CHECK_OK(weft_npy_write(a.tensor, load->file.path, WEFT_NPY_C_ORDER));
    CHECK_OK(weft_npy_read(load->world, load->file.path, &b));
    return b;
}

static weft_tensor *copy_through_world(workload *load, matrix a)
{
    workload other = {.world = create_world(load->comm, load->options), .rng = load->rng};
    weft_tensor *other_tensor = create_random_matrix(&other, a.rows, a.columns),
                *b = create_random_matrix(load, a.rows, a.columns);
    CHECK_OK(weft_tensor_copy_to_world(a.tensor, other_tensor));
    CHECK_OK(weft_tensor_add_from_world(1, other_tensor, 0, b));
    weft_world_destroy(other.world);
    return b;
}

static void run_random_operation(workload *load)
{
    static matrix_operation *const fast_operations[] = {multiply_matrix,     multiply_matrix,   multiply_matrix,
                                                        transpose_with_plan, slice_matrix,      remap_matrix,
                                                        copy_through_arrays, make_failing_calls};
    static matrix_operation *const slow_operations[] = {decompose_matrix, decompose_matrix, decompose_matrix,
                                                        copy_through_file, copy_through_world};
    matrix_operation *operation = random_bool(&load->rng, 97) ? RANDOM_CHOICE(&load->rng, fast_operations)
                                                              : RANDOM_CHOICE(&load->rng, slow_operations);
    weft_tensor *a = load->matrices[random_int(&load->rng, 0, LIVE_MATRIX_COUNT - 1)];
    weft_tensor_info info;
    CHECK_OK(weft_tensor_get_info(a, &info));
    replace_random_matrix(load, operation(load, (matrix){a, info.extents[0], info.extents[1]}));
}

static void init_workload(workload *load)
{
    load->world = create_world(load->comm, load->options);
    load->rng = rng_init((uint64_t)get_rank_count(load->comm), strlen(load->options));
    load->file = temp_file_init(load->comm);
    for (int k = 0; k < LIVE_MATRIX_COUNT; k++)
        load->matrices[k] = create_random_matrix(load, generate_extent(load), generate_extent(load));
}

static void finalize_workload(const workload *load)
{
    weft_world_destroy(load->world);
    temp_file_finalize(load->comm, &load->file);
}

static void run_interleaved(workload *workloads, int count, int iteration_count)
{
    for (int iteration = 0; iteration < iteration_count; iteration++)
        for (int index = 0; index < count; index++)
            run_random_operation(&workloads[index]);
}

/* Two worlds span all three ranks, and two span a pair each. The first half of a long run fills the plan
 * caches; in a short run they keep growing. */
static void run_workloads(MPI_Comm comm, MPI_Comm pairs[2], int iteration_count, bool is_long)
{
    workload workloads[4] = {{comm, .options = "replicate_below=2K"},
                             {comm, .options = "replicate_below=0 shared_memory=off"}};
    int count = 2;
    for (int p = 0; p < 2; p++)
        if (pairs[p] != MPI_COMM_NULL)
            workloads[count++] = (workload){pairs[p], .options = p ? "replicate_below=0 ranks_per_node=1" : ""};
    const resource_usage initial = get_resource_usage();
    for (int index = 0; index < count; index++)
        init_workload(&workloads[index]);
    run_interleaved(workloads, count, iteration_count / 2);
    const resource_usage after_warmup = get_resource_usage();
    CHECK(after_warmup.communicators > initial.communicators && after_warmup.shared_segments > initial.shared_segments);
    run_interleaved(workloads, count, iteration_count / 2);
    const int64_t bytes = is_long ? 8 * MIB : (int64_t)count * WEFT_CACHED_BYTES;
    expect_no_growth(after_warmup, (resource_usage){2 * bytes, bytes, .mappings = 32, .shared_segments = 4});
    for (int index = 0; index < count; index++)
        finalize_workload(&workloads[index]);
}

/* An operation makes four or five calls. The first run is a warm-up for the permanent allocations of MPI,
 * BLAS and HDF5. */
PARALLEL_TEST(endurance, mixed_calls_in_overlapping_worlds_do_not_leak, 3)
{
    const int rank = get_rank(comm);
    MPI_Comm pairs[2];
    MPI_Comm_split(comm, rank < 2 ? 0 : MPI_UNDEFINED, rank, &pairs[0]);
    MPI_Comm_split(comm, rank > 0 ? 0 : MPI_UNDEFINED, -rank, &pairs[1]);
    run_workloads(comm, pairs, 200, false);
    const resource_usage before = get_resource_usage();
    run_workloads(comm, pairs, is_full_size() ? 12000 : 200, is_full_size());
    expect_no_growth(before, (resource_usage){32 * MIB, is_full_size() ? 4 * MIB : MIB, .mappings = 16});
    for (int p = 0; p < 2; p++)
        if (pairs[p] != MPI_COMM_NULL)
            MPI_Comm_free(&pairs[p]);
}

typedef struct {
    weft_tensor *tensor;
    int64_t last_key;
    double tag;
} tagged_vector;

/* Each large vector would need its own memory mapping if tensors did not share segments. */
static tagged_vector create_tagged_vector(weft_world *world, rng_state *d)
{
    const int64_t extent =
        random_bool(d, is_full_size() ? 50 : 4) ? random_int(d, 33000, 50000) : random_int(d, 1, 300);
    tagged_vector vector = {.last_key = extent - 1, .tag = random_real(d)};
    CHECK_OK(weft_tensor_create(world, WEFT_F64, 1, &extent, NULL, &vector.tensor));
    double actual;
    CHECK_OK(weft_tensor_read(vector.tensor, 1, &vector.last_key, &actual));
    CHECK(actual == 0);
    CHECK_OK(weft_tensor_write(vector.tensor, 1, &vector.last_key, &vector.tag));
    return vector;
}

static void check_and_destroy_vector(tagged_vector vector)
{
    weft_scalar sum;
    CHECK_OK(weft_tensor_sum(vector.tensor, &sum));
    CHECK(sum.real == vector.tag);
    weft_tensor_destroy(vector.tensor);
}

static void churn_many_tensors(MPI_Comm comm, const char *options)
{
    enum { LIVE_VECTOR_COUNT = 5000 };
    static tagged_vector vectors[LIVE_VECTOR_COUNT];
    static int permutation[LIVE_VECTOR_COUNT];
    rng_state d = rng_init(0, 0);
    weft_world *world = create_world(comm, options);
    const resource_usage before = get_resource_usage();
    for (int k = 0; k < LIVE_VECTOR_COUNT; k++)
        vectors[permutation[k] = k] = create_tagged_vector(world, &d);
    for (int iteration = 0; iteration < (is_full_size() ? 4 * LIVE_VECTOR_COUNT : LIVE_VECTOR_COUNT / 5); iteration++) {
        tagged_vector *vector = &RANDOM_CHOICE(&d, vectors);
        check_and_destroy_vector(*vector);
        *vector = create_tagged_vector(world, &d);
    }
    const int64_t bytes = get_world_info(world).tensor_bytes * get_rank_count(comm);
    expect_no_growth(before, (resource_usage){bytes + bytes / 4 + 64 * MIB, 64 * MIB, .mappings = LIVE_VECTOR_COUNT / 5,
                                              .shared_segments = LIVE_VECTOR_COUNT / 10});
    random_shuffle(&d, permutation, LIVE_VECTOR_COUNT);
    for (int k = 0; k < LIVE_VECTOR_COUNT; k++)
        check_and_destroy_vector(vectors[permutation[k]]);
    CHECK(get_world_info(world).tensor_bytes == 0);
    weft_world_destroy(world);
}

PARALLEL_TEST(endurance, five_thousand_tensors_use_no_descriptors_and_few_mappings, 2)
{
    struct rlimit limit;
    CHECK(getrlimit(RLIMIT_NOFILE, &limit) == 0);
    limit.rlim_cur = weft_min(1024, (int64_t)limit.rlim_cur);
    CHECK(setrlimit(RLIMIT_NOFILE, &limit) == 0);
    churn_many_tensors(comm, "replicate_below=0");
    churn_many_tensors(comm, "shared_memory=off");
}
