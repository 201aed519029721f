/* Box calls on arrays with negative and zero strides. */
#include "harness/parallel.h"
#include "reference/conversion.h"

#include <stdlib.h>

enum { ORDER = 3 };

typedef struct {
    int64_t strides[ORDER];
    int64_t origin; /* the offset of the box's first element */
} array_layout;

/* Base-3 digit m of `variant` makes the stride of mode m positive, negative or zero. */
static array_layout get_array_layout(const reference_tensor *shape, int variant, bool is_row_major)
{
    array_layout layout = {{0}, 0};
    int64_t stride = 1;
    for (int position = 0; position < ORDER; position++, variant /= 3) {
        const int mode = is_row_major ? ORDER - 1 - position : position;
        layout.strides[mode] = (int[]){1, -1, 0}[variant % 3] * stride;
        layout.origin += variant % 3 == 1 ? stride * (shape->extents[mode] - 1) : 0;
        stride *= shape->extents[mode];
    }
    return layout;
}

static int64_t get_offset(const reference_tensor *shape, const array_layout *layout, int64_t key)
{
    int64_t offset = layout->origin;
    for (int mode = 0; mode < ORDER; key /= shape->extents[mode++])
        offset += key % shape->extents[mode] * layout->strides[mode];
    return offset;
}

static void check_array_layout(MPI_Comm comm, weft_tensor *tensor, reference_tensor *expected, array_layout layout)
{
    double *array = checked_calloc(expected->size, sizeof *array), *first = array + layout.origin;
    for (int64_t offset = 0; offset < expected->size; offset++)
        array[offset] = (double)offset;
    for (int64_t key = 0; key < expected->size; key++)
        expected->values[key] = (1 + get_rank_count(comm)) * array[get_offset(expected, &layout, key)];
    CHECK_OK(weft_tensor_put_box(tensor, NULL, get_rank(comm) == 0 ? first : NULL, layout.strides));
    CHECK_OK(weft_tensor_accumulate_box(tensor, NULL, first, layout.strides));
    expect_tensor_equals(comm, tensor, expected, "the tensor after a put and an accumulate");
    const bool has_zero_stride = layout.strides[0] == 0 || layout.strides[1] == 0 || layout.strides[2] == 0;
    CHECK(weft_tensor_get_box(tensor, NULL, first, layout.strides) ==
          (has_zero_stride ? WEFT_ERROR_ARGUMENT : WEFT_OK));
    for (int64_t offset = 0; offset < expected->size; offset++)
        CHECK(array[offset] == (double)offset * (has_zero_stride ? 1 : 1 + get_rank_count(comm)));
    free(array);
}

static void check_dense_tensors(MPI_Comm comm, weft_world *world)
{
    for (int extent = 3; extent <= 37; extent += 34) {
        reference_tensor expected =
            reference_create_random(WEFT_F64, "ijk", EXTENTS(['i'] = extent, ['j'] = 5, ['k'] = extent + 1), 1);
        weft_tensor *tensor = create_zero_tensor(world, &expected, NULL);
        for (int variant = 0; variant < 2 * 27; variant++) {
            set_check_context("extent %d, variant %d", extent, variant);
            check_array_layout(comm, tensor, &expected, get_array_layout(&expected, variant / 2, variant % 2));
        }
        reference_destroy(&expected);
    }
}

PARALLEL_TEST(strides, may_be_negative_and_zero_only_in_an_array_that_is_read, 1, 3)
{
    run_in_every_configuration(comm, check_dense_tensors);
}

static void check_packed_tensor(MPI_Comm comm, weft_world *world)
{
    reference_tensor expected = reference_create_random(WEFT_F64, "[ij]k", EXTENTS(['i' ... 'j'] = 70, ['k'] = 2), 1);
    weft_tensor *source = create_tensor_from_reference(comm, world, &expected, NULL);
    double *array = checked_calloc(expected.size, sizeof *array);
    for (int variant = 1; variant <= 4; variant += variant == 1 ? 2 : 1) {
        const array_layout layout = get_array_layout(&expected, variant, false);
        CHECK_OK(weft_tensor_get_box(source, NULL, array + layout.origin, layout.strides));
        for (int64_t key = 0; key < expected.size; key++)
            CHECK(array[get_offset(&expected, &layout, key)] == expected.values[key]);
        weft_tensor *target = create_zero_tensor(world, &expected, NULL);
        CHECK_OK(weft_tensor_put_box(target, NULL, get_rank(comm) == 0 ? array + layout.origin : NULL, layout.strides));
        expect_tensor_equals(comm, target, &expected, "the packed tensor after a put");
    }
    free(array);
    reference_destroy(&expected);
}

PARALLEL_TEST(strides, may_be_negative_for_a_packed_tensor, 1, 3)
{
    run_in_every_configuration(comm, check_packed_tensor);
}

static void check_put_of_all_orderings(MPI_Comm comm, weft_world *world)
{
    static const char *const symmetries[] = {"(ij)", "(ijk)", "(ij)k", "(ij|kl)"};
    for (int extent = 2; extent <= 4; extent++)
        for (size_t index = 0; index < sizeof symmetries / sizeof *symmetries; index++) {
            reference_tensor expected =
                reference_create_random(WEFT_F64, symmetries[index], EXTENTS(['i' ... 'l'] = extent), 1);
            weft_tensor *tensor = create_zero_tensor(world, &expected, NULL);
            /* The real parts of complex elements. */
            const int64_t strides[] = {2, 2 * extent, 2 * extent * extent, 2 * extent * extent * extent};
            CHECK_OK(weft_tensor_put_box(tensor, NULL, get_rank(comm) == 0 ? expected.values : NULL, strides));
            expect_tensor_equals(comm, tensor, &expected, symmetries[index]);
            reference_destroy(&expected);
        }
}

PARALLEL_TEST(strides, a_put_of_several_orderings_of_an_element_does_not_add_them, 1, 4, 6)
{
    run_in_every_configuration(comm, check_put_of_all_orderings);
}
