/* Matrices of more than 2^31 elements, of which only one fits in memory at a time. Values are small integers,
 * so every result is exact. Without WEFT_TEST_LARGE, the matrices are small. */
#include "harness/parallel.h"
#include "harness/temp_file.h"
#include "mapping/notation.h"
#include "reference/conversion.h"
#include "stress/resource_usage.h"
#include "tensor/storage/dense.h"

#include <inttypes.h>
#include <math.h>
#include <weft/io.h>

enum { SAMPLE_COUNT = 1000, STRIP_WIDTH = 5, INNER_EXTENT = 3 };

typedef struct {
    int64_t rows, columns;
    const char *symmetry;
    weft_world *world;
    weft_tensor *tensor;
} matrix;

static matrix describe_square_matrix(void)
{
    const int64_t extent = is_full_size() ? 46400 : 300;
    return (matrix){extent, .columns = extent};
}

static matrix describe_packed_matrix(void)
{
    const int64_t extent = is_full_size() ? 65600 : 400;
    return (matrix){extent, extent, .symmetry = "(ij)"};
}

static matrix describe_column_matrix(void)
{
    return (matrix){is_full_size() ? (INT64_C(1) << 31) + 100003 : 100003, .columns = 1};
}

static weft_tensor *create_zero_matrix(const matrix *m, int64_t rows, int64_t columns)
{
    weft_tensor *tensor;
    CHECK_OK(weft_tensor_create(m->world, WEFT_F32, 2, (int64_t[]){rows, columns}, NULL, &tensor));
    return tensor;
}

/* weft_tensor_set_mapping would need memory for two matrices. */
static void create_on_rank_0(matrix *m)
{
    weft_shape shape;
    weft_layout layout;
    weft_call call;
    CHECK_OK(weft_shape_init(&shape, 2, (int64_t[]){m->rows, m->columns}, m->symmetry));
    CHECK_OK(weft_layout_parse(&layout, &shape, 1, "1: -, -"));
    weft_call_init(&call, &m->world->comm, "create_on_rank_0");
    CHECK_OK(weft_tensor_allocate(m->world, &call, WEFT_F32, &layout, &m->tensor));
}

/* Symmetric, and different at offsets that are 2^31 or 2^32 apart. */
static float get_pattern_value(int64_t row, int64_t column)
{
    return (float)((row + column) % 251);
}

static void fill_with_pattern(const weft_fiber *fiber, void *context)
{
    (void)context;
    for (int64_t k = 0; k < fiber->count; k++)
        ((float *)fiber->values)[k] = get_pattern_value(weft_fiber_index(fiber, 0, k), weft_fiber_index(fiber, 1, k));
}

/* Odd samples are among the last SAMPLE_COUNT keys, and even samples are pseudorandom. */
static int64_t get_sample_key(const matrix *m, int sample)
{
    const int64_t size = m->rows * m->columns;
    return sample % 2 ? size - sample : (int64_t)(weft_mix_bits((uint64_t)sample) % (uint64_t)size);
}

static void expect_pattern(const matrix *m, float factor, float shift, const char *description)
{
    int64_t keys[SAMPLE_COUNT];
    float values[SAMPLE_COUNT];
    for (int s = 0; s < SAMPLE_COUNT; s++)
        keys[s] = get_sample_key(m, s);
    CHECK_OK(weft_tensor_read(m->tensor, SAMPLE_COUNT, keys, values));
    for (int s = 0; s < SAMPLE_COUNT; s++)
        CHECK_THAT(values[s] == factor * get_pattern_value(keys[s] % m->rows, keys[s] / m->rows) + shift,
                   "%s: key %" PRId64 " has value %g", description, keys[s], values[s]);
}

static float read_element(const weft_tensor *tensor, int64_t key)
{
    float value;
    CHECK_OK(weft_tensor_read(tensor, 1, &key, &value));
    return value;
}

/* The matrix is zero except for 3 in its first element and 4 in its last. */
static void reduce_two_elements(const matrix *m)
{
    const int64_t last = m->rows * m->columns - 1;
    CHECK_OK(weft_tensor_write(m->tensor, 2, (int64_t[]){0, last}, (float[]){3, 4}));
    double norm, max_value;
    weft_scalar sum;
    CHECK_OK(weft_tensor_norm(m->tensor, WEFT_NORM_2, &norm));
    CHECK_OK(weft_tensor_max(m->tensor, &max_value));
    CHECK_OK(weft_tensor_sum(m->tensor, &sum));
    CHECK(fabs(norm - 5) < 1e-12 && max_value == 4 && sum.real == 7);

    weft_tensor *total = create_zero_matrix(m, 1, 1);
    CHECK_OK(weft_contract(1, m->tensor, "ij", m->tensor, "ij", 0, total, "xy"));
    CHECK(read_element(total, 0) == 25);
    weft_tensor *sums = create_zero_matrix(m, m->columns, 1);
    CHECK_OK(weft_sum(1, m->tensor, "ij", 0, sums, "jx"));
    CHECK(read_element(sums, m->columns - 1) == (m->columns == 1 ? 7 : 4));
}

/* The last rows span the full address range of the local array. */
static void transpose_last_rows(const matrix *m)
{
    const int64_t first = m->rows - STRIP_WIDTH;
    const weft_selection box[] = {weft_between(first, m->rows), weft_all()};
    weft_tensor *strip = create_zero_matrix(m, m->columns, STRIP_WIDTH);
    CHECK_OK(weft_evaluate(&(weft_expression){
        {1, 0}, 1, {{m->tensor, .labels = "ij", .box = box}}, .output = strip, .output_labels = "ji"}));
    float *sliced = checked_calloc(m->columns * STRIP_WIDTH, sizeof *sliced);
    float *fetched = checked_calloc(m->columns * STRIP_WIDTH, sizeof *fetched);
    CHECK_OK(weft_tensor_read_all(strip, sliced));
    CHECK_OK(weft_tensor_get_box(m->tensor, box, fetched, (int64_t[]){m->columns, 1}));
    for (int64_t key = 0; key < m->columns * STRIP_WIDTH; key++)
        CHECK(sliced[key] == get_pattern_value(first + key / m->columns, key % m->columns) &&
              fetched[key] == sliced[key]);
    free(sliced);
    free(fetched);
}

static void write_last_corner(const matrix *m)
{
    const int64_t width = weft_min(STRIP_WIDTH, m->columns), last = m->rows * m->columns - 1;
    const weft_selection box[] = {weft_between(m->rows - STRIP_WIDTH, m->rows),
                                  weft_between(m->columns - width, m->columns)};
    weft_tensor *corner = create_zero_matrix(m, STRIP_WIDTH, width);
    CHECK_OK(weft_slice(1, m->tensor, box, 0, corner, NULL));
    CHECK_OK(weft_slice(1, corner, NULL, 1, m->tensor, box));
    CHECK(read_element(m->tensor, last) == 2 * get_pattern_value(m->rows - 1, m->columns - 1));
    float values[STRIP_WIDTH * STRIP_WIDTH];
    CHECK_OK(weft_tensor_read_all(corner, values));
    CHECK_OK(weft_tensor_put_box(m->tensor, box, values, NULL));
    expect_pattern(m, 1, 0, "after restoring the corner");
}

static void fill_with_ones(const weft_fiber *fiber, void *context)
{
    (void)context;
    for (int64_t k = 0; k < fiber->count; k++)
        ((float *)fiber->values)[k] = 1;
}

/* For a single column, a factor of the same length does not fit in memory, so the rows are broadcast. */
static void multiply_thin_factors(const matrix *m)
{
    weft_tensor *thin = create_zero_matrix(m, m->columns, INNER_EXTENT),
                *product = create_zero_matrix(m, m->columns, INNER_EXTENT);
    CHECK_OK(weft_tensor_fill(thin, fill_with_ones, NULL));
    if (m->columns > 1) {
        CHECK_OK(weft_contract(1, m->tensor, "ij", thin, "jk", 0, product, "ik"));
        double sum = 0;
        for (int64_t column = 0; column < m->columns; column++)
            sum += get_pattern_value(m->rows - 1, column);
        CHECK(read_element(product, m->rows * INNER_EXTENT - 1) == sum);
    }
    CHECK_OK(weft_contract(1, thin, m->columns > 1 ? "ik" : "xk", thin, "jk", 2, m->tensor, "ij"));
    expect_pattern(m, 2, INNER_EXTENT, "as an output");
}

static void check_operations(const matrix *m)
{
    set_check_context("%" PRId64 " x %" PRId64 " as %s", m->rows, m->columns, weft_tensor_get_mapping(m->tensor));
    reduce_two_elements(m);
    CHECK_OK(weft_tensor_fill(m->tensor, fill_with_pattern, NULL));
    expect_pattern(m, 1, 0, "as filled");
    transpose_last_rows(m);
    write_last_corner(m);
    multiply_thin_factors(m);
    CHECK_OK(weft_tensor_fill_random(m->tensor, 1));
    CHECK(fabsf(read_element(m->tensor, m->rows * m->columns - 1)) <= 1);
    CHECK(get_world_info(m->world).workspace_peak < 256 << 20);
}

/* First with the matrix on rank 0, accessed by messages; then distributed, in shared memory. */
static void check_matrix(MPI_Comm comm, matrix m)
{
    m.world = create_world(comm, "memory_limit=10G shared_memory=off");
    create_on_rank_0(&m);
    check_operations(&m);
    weft_world_destroy(m.world);
    if (get_rank_count(comm) == 1)
        return;
    m.world = create_world(comm, "memory_limit=10G");
    CHECK_OK(weft_tensor_create(m.world, WEFT_F32, 2, (int64_t[]){m.rows, m.columns}, m.symmetry, &m.tensor));
    check_operations(&m);
    weft_world_destroy(m.world);
}

PARALLEL_TEST(huge, a_dense_matrix_works_to_its_last_element, 1, 2)
{
    check_matrix(comm, describe_square_matrix());
}

PARALLEL_TEST(huge, a_packed_matrix_works_to_its_last_element, 1, 2)
{
    check_matrix(comm, describe_packed_matrix());
}

PARALLEL_TEST(huge, a_single_mode_works_to_its_last_index, 1, 2)
{
    check_matrix(comm, describe_column_matrix());
}

PARALLEL_TEST(huge, a_matrix_round_trips_through_files, 1)
{
    matrix m = describe_square_matrix();
    m.world = create_world(comm, "memory_limit=10G");
    m.tensor = create_zero_matrix(&m, m.rows, m.columns);
    CHECK_OK(weft_tensor_fill(m.tensor, fill_with_pattern, NULL));
    const temp_file file = temp_file_init(comm);
    CHECK_OK(weft_npy_write(m.tensor, file.path, WEFT_NPY_C_ORDER));
    weft_tensor_destroy(m.tensor);
    CHECK_OK(weft_npy_read(m.world, file.path, &m.tensor));
    expect_pattern(&m, 1, 0, "from a NumPy file");
    if (supports_checkpoints(m.world)) {
        const char *name = "matrix";
        CHECK_OK(weft_checkpoint_write(m.world, file.path, 1, &name, (const weft_tensor *[]){m.tensor}));
        weft_tensor_destroy(m.tensor);
        CHECK_OK(weft_checkpoint_read(m.world, file.path, 1, &name, &m.tensor));
        expect_pattern(&m, 1, 0, "from a checkpoint");
    }
    temp_file_finalize(comm, &file);
    weft_world_destroy(m.world);
}
