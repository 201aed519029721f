/* Output boxes that hold only some orderings of a stored element. Random cases are in box_properties.c. */
#include "harness/check_error.h"
#include "harness/parallel.h"
#include "reference/conversion.h"

#include <math.h>

static const label_extents *const EXTENT_TABLE = EXTENTS(['p' ... 's'] = 7, ['i' ... 'j'] = 2, ['a' ... 'b'] = 5);

static void assign_off_diagonal_blocks(MPI_Comm comm, weft_world *world)
{
    static const char *const specs[][2] = {
        {"(pq)", "ia"}, {"[pq]", "ia"}, {"[pq][rs]", "iajb"}, {"((pq)|(rs))", "iajb"}};
    const weft_selection occupied = weft_between(0, 2), virtual = weft_between(2, 7);
    const weft_selection box[] = {occupied, virtual, occupied, virtual};
    for (size_t index = 0; index < sizeof specs / sizeof *specs; index++) {
        reference_tensor initial = reference_create_random(WEFT_F64, specs[index][0], EXTENT_TABLE, 1);
        reference_tensor source =
            reference_create_random(WEFT_F64, index == 3 ? "(ia|jb)" : specs[index][1], EXTENT_TABLE, 2);
        weft_tensor *target = create_tensor_from_reference(comm, world, &initial, NULL),
                    *input = create_tensor_from_reference(comm, world, &source, NULL),
                    *actual = create_zero_tensor(world, &source, NULL);
        CHECK_ERROR(ARGUMENT, weft_slice(1, input, NULL, 0, target, box), "use weft_assign_slice");
        CHECK_OK(weft_assign_slice(1, target, box, target, box));
        expect_tensor_equals(comm, target, &initial, "the tensor after assigning its box to itself");
        CHECK_OK(weft_slice(NAN, input, NULL, 1, target, box));
        CHECK_OK(weft_assign_slice(1, input, NULL, target, box));
        CHECK_OK(weft_slice(1, target, box, 0, actual, NULL));
        expect_tensor_equals(comm, actual, &source, "the box that held NaNs");
        reference_destroy(&initial);
        reference_destroy(&source);
    }
}

PARALLEL_TEST(assign_slice, an_assigned_box_does_not_depend_on_its_previous_values, 1, 3)
{
    run_in_every_configuration(comm, assign_off_diagonal_blocks);
}

PARALLEL_TEST(assign_slice, a_permuted_list_is_not_a_partial_box, 2)
{
    weft_world *world = create_world(comm, NULL);
    reference_tensor values = reference_create_random(WEFT_F64, "(pq)", EXTENT_TABLE, 1);
    weft_tensor *tensor = create_tensor_from_reference(comm, world, &values, NULL);
    const weft_selection box[] = {weft_between(1, 4), weft_among(3, (const int64_t[]){3, 1, 2})};
    CHECK_OK(weft_slice(3, tensor, box, -2, tensor, box));
    reference_tensor actual = read_reference(comm, tensor, &values);
    expect_close(&actual, &values, 1e-14, "3 B - 2 B");
    reference_destroy(&actual);
    reference_destroy(&values);
    weft_world_destroy(world);
}
