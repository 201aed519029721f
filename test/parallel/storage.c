/* The storage interface, exercised by a mock storage kind that implements no operation, and dense views. */
#include "harness/check_error.h"
#include "harness/parallel.h"
#include "tensor/storage/dense.h"

#include <weft/io.h>
#include <weft/linalg.h>

typedef struct {
    weft_tensor tensor;
    weft_shape shape;
    int destroy_count;
} mock_tensor;

static const int64_t extents[] = {4, 4};

static void destroy_mock(weft_tensor *tensor)
{
    ((mock_tensor *)tensor)->destroy_count++;
}

static int64_t count_diagonal_elements(const weft_tensor *tensor)
{
    return tensor->shape->extents[0];
}

static const char *get_mock_mapping(const weft_tensor *tensor)
{
    return tensor->ops->name;
}

static weft_tensor *init_mock(mock_tensor *mock, weft_world *world)
{
    static const weft_storage_ops ops = {WEFT_STORAGE_KIND_COUNT, "mock", destroy_mock, count_diagonal_elements,
                                         get_mock_mapping};
    *mock = (mock_tensor){.tensor = {world, WEFT_F64, &mock->shape, .ops = &ops}};
    CHECK_OK(weft_shape_init(&mock->shape, 2, extents, NULL));
    weft_tensor_register(&mock->tensor);
    return &mock->tensor;
}

PARALLEL_TEST(storage, queries_and_destruction_use_the_storage_ops, 1, 2)
{
    weft_world *world;
    CHECK_OK(weft_world_create(comm, NULL, &world));
    mock_tensor destroyed, leaked;
    weft_tensor *tensor = init_mock(&destroyed, world);
    CHECK(init_mock(&leaked, world)->serial == tensor->serial + 1);
    weft_tensor_info info;
    CHECK_OK(weft_tensor_get_info(tensor, &info));
    CHECK(info.order == 2 && info.size == 16 && info.unique_size == 4);
    CHECK(weft_tensor_get_mapping(tensor) == tensor->ops->name);
    weft_tensor_destroy(tensor);
    CHECK(destroyed.destroy_count == 1 && leaked.destroy_count == 0);
    weft_world_destroy(world);
    CHECK(destroyed.destroy_count == 1 && leaked.destroy_count == 1);
}

static void ignore_fiber(const weft_fiber *fiber, void *context)
{
    (void)fiber, (void)context;
}

#define CHECK_UNSUPPORTED(call) CHECK_ERROR(UNSUPPORTED, call, "not implemented for mock storage")

/* The mock's `dense` is NULL, so a call that reached the dense code would crash. */
PARALLEL_TEST(storage, unimplemented_operations_fail_collectively, 1, 3)
{
    weft_world *world;
    weft_tensor *dense, *clone;
    CHECK_OK(weft_world_create(comm, NULL, &world));
    CHECK_OK(weft_tensor_create(world, WEFT_F64, 2, extents, NULL, &dense));
    mock_tensor mock;
    weft_tensor *tensor = init_mock(&mock, world);
    double values[16] = {0};
    weft_scalar scalar;
    CHECK_UNSUPPORTED(weft_tensor_clone(tensor, &clone));
    CHECK_UNSUPPORTED(weft_tensor_scale(tensor, 2));
    CHECK_UNSUPPORTED(weft_tensor_fill_random(tensor, 1));
    CHECK_UNSUPPORTED(weft_tensor_map(tensor, ignore_fiber, NULL));
    CHECK_UNSUPPORTED(weft_tensor_divide(tensor, 1, (const double *[]){NULL, NULL}));
    CHECK_UNSUPPORTED(weft_tensor_norm(tensor, WEFT_NORM_2, values));
    CHECK_UNSUPPORTED(weft_tensor_sum(tensor, &scalar));
    CHECK_UNSUPPORTED(weft_tensor_max(tensor, values));
    CHECK_UNSUPPORTED(weft_tensor_borrow(tensor, &(weft_block){0}));
    CHECK_UNSUPPORTED(weft_tensor_read(tensor, 1, (int64_t[]){0}, values));
    CHECK_UNSUPPORTED(weft_tensor_read_all(tensor, values));
    CHECK_UNSUPPORTED(weft_tensor_get_box(tensor, NULL, values, NULL));
    CHECK_UNSUPPORTED(weft_tensor_set_mapping(tensor, "1: -, -"));
    CHECK_UNSUPPORTED(weft_qr(tensor, "ij", &clone, "ik", NULL, "kj"));
    CHECK_UNSUPPORTED(weft_npy_write(tensor, "never-written.npy", WEFT_NPY_C_ORDER));
    CHECK(weft_tensor_local_index(tensor, 0, 0) == -1);
    for (int is_swapped = 0; is_swapped < 2; is_swapped++) {
        weft_tensor *a = is_swapped ? tensor : dense, *b = is_swapped ? dense : tensor;
        CHECK_UNSUPPORTED(weft_tensor_copy(a, b));
        CHECK_UNSUPPORTED(weft_tensor_reshape(a, b));
        CHECK_UNSUPPORTED(weft_tensor_combine(a, b, ignore_fiber, NULL));
        CHECK_UNSUPPORTED(weft_tensor_dot(a, b, &scalar));
        CHECK_UNSUPPORTED(weft_sum(1, a, "ij", 0, b, "ji"));
        CHECK_UNSUPPORTED(weft_solve(a, "ij", b, "ir", &clone, "jr"));
        CHECK_UNSUPPORTED(weft_tensor_copy_to_world(a, b));
        CHECK_UNSUPPORTED(weft_slice(1, a, NULL, 0, b, NULL));
        CHECK_UNSUPPORTED(weft_einsum("ij,jk->ik", 1, 2, (const weft_tensor *[]){a, a}, 0, b));
    }
    CHECK_ERROR(ARGUMENT, weft_tensor_norm(tensor, WEFT_NORM_2, NULL), "norm is NULL");
    CHECK_OK(weft_tensor_fill_random(dense, 1));
    weft_world_destroy(world);
}

PARALLEL_TEST(storage, a_view_aliases_the_data_of_its_tensor, 1, 3)
{
    weft_world *world;
    weft_tensor *tensor;
    CHECK_OK(weft_world_create(comm, "replicate_below=0", &world));
    CHECK_OK(weft_tensor_create(world, WEFT_F64, 2, extents, NULL, &tensor));
    weft_tensor_view view;
    weft_view_init_from_tensor(&view, tensor, &tensor->dense->layout);
    CHECK_OK(weft_tensor_fill_random(&view.tensor, 1));
    double view_norm, tensor_norm;
    CHECK_OK(weft_tensor_norm(&view.tensor, WEFT_NORM_1, &view_norm));
    CHECK_OK(weft_tensor_norm(tensor, WEFT_NORM_1, &tensor_norm));
    CHECK(tensor_norm > 0 && tensor_norm == view_norm);
    weft_world_destroy(world);
}
