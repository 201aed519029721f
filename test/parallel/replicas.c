/* Replicas stay identical whatever user code writes, and a borrowed tensor takes part in no collective call. */
#include "harness/parallel.h"
#include "reference/conversion.h"

#include <stdio.h>
#include <string.h>
#include <weft/linalg.h>

static void add_rank_dependent_value(const weft_fiber *fiber, void *context)
{
    double *values = fiber->values;
    for (int64_t k = 0; k < fiber->count; k++)
        values[k] += *(const double *)context;
}

static void set_rank_dependent_value(const weft_fiber *fiber, void *context)
{
    memset(fiber->values, 0, (size_t)fiber->count * sizeof(double));
    add_rank_dependent_value(fiber, context);
}

static void expect_constant(MPI_Comm comm, const weft_tensor *tensor, reference_tensor *expected, double value)
{
    for (int64_t key = 0; key < expected->size; key++)
        expected->values[key] = value;
    expect_tensor_equals(comm, tensor, expected, "the tensor after the callback");
}

static void check_callbacks(MPI_Comm comm, weft_world *world)
{
    reference_tensor expected = reference_create_random(WEFT_F64, "(ij)k", EXTENTS(['i' ... 'j'] = 5, ['k'] = 3), 1);
    char mapping[32];
    snprintf(mapping, sizeof mapping, "%d: -, -, -", get_rank_count(comm));
    weft_tensor *tensor = create_zero_tensor(world, &expected, mapping);
    const weft_tensor *input = create_zero_tensor(world, &expected, NULL);
    double value = 1 + get_world_info(world).machine_rank;
    CHECK_OK(weft_tensor_fill(tensor, set_rank_dependent_value, &value));
    expect_constant(comm, tensor, &expected, 1);
    CHECK_OK(weft_tensor_map(tensor, add_rank_dependent_value, &value));
    expect_constant(comm, tensor, &expected, 2);
    CHECK_OK(weft_tensor_combine(input, tensor, add_rank_dependent_value, &value));
    expect_constant(comm, tensor, &expected, 3);

    /* A partly replicated tensor, on a grid that may leave a rank idle. */
    snprintf(mapping, sizeof mapping, "%dx2: -, -, p1", get_rank_count(comm) / 2);
    CHECK_OK(weft_tensor_set_mapping(tensor, mapping));
    CHECK_OK(weft_tensor_map(tensor, add_rank_dependent_value, &value));
    reference_tensor actual = read_reference(comm, tensor, &expected);
    CHECK(actual.values[0] == 4);
    reference_destroy(&actual);
    reference_destroy(&expected);
}

PARALLEL_TEST(replicas, take_the_values_of_the_primary_after_a_callback, 2, 3, 7)
{
    run_in_every_configuration(comm, check_callbacks);
}

#define EXPECT_BORROWED_ERROR(call)                                                                                    \
    CHECK_THAT((call) == WEFT_ERROR_ARGUMENT && strstr(weft_last_error(), "is borrowed"), "%s: %s", #call,             \
               weft_last_error())

static void check_borrowed_arguments(MPI_Comm comm, weft_world *world)
{
    reference_tensor expected = reference_create_random(WEFT_F64, "ij", EXTENTS(['i' ... 'j'] = 4), 1);
    weft_tensor *borrowed = create_tensor_from_reference(comm, world, &expected, NULL);
    weft_tensor *other = create_tensor_from_reference(comm, world, &expected, NULL), *result;
    weft_plan *plan;
    CHECK_OK(weft_plan_create(&(weft_expression){{1, 0}, 1, {{.tensor = other, "ij"}}, .output = other, "ji"}, &plan));
    weft_block block;
    double values[16] = {0};
    CHECK_OK(weft_tensor_borrow(borrowed, &block));
    EXPECT_BORROWED_ERROR(weft_tensor_scale(borrowed, 2));
    EXPECT_BORROWED_ERROR(weft_tensor_norm(borrowed, WEFT_NORM_2, values));
    EXPECT_BORROWED_ERROR(weft_tensor_read_all(borrowed, values));
    EXPECT_BORROWED_ERROR(weft_tensor_write(borrowed, 1, (int64_t[]){0}, values));
    EXPECT_BORROWED_ERROR(weft_tensor_put_box(borrowed, NULL, values, NULL));
    EXPECT_BORROWED_ERROR(weft_tensor_fill(borrowed, set_rank_dependent_value, values));
    EXPECT_BORROWED_ERROR(weft_tensor_clone(borrowed, &result));
    EXPECT_BORROWED_ERROR(weft_tensor_copy(borrowed, other));
    EXPECT_BORROWED_ERROR(weft_tensor_copy_to_world(other, borrowed));
    EXPECT_BORROWED_ERROR(weft_slice(1, borrowed, NULL, 0, other, NULL));
    EXPECT_BORROWED_ERROR(weft_contract(1, other, "ik", borrowed, "kj", 0, other, "ij"));
    EXPECT_BORROWED_ERROR(weft_sum(1, other, "ij", 0, borrowed, "ji"));
    EXPECT_BORROWED_ERROR(
        weft_plan_execute(plan, (weft_scalar){1, 0}, (const weft_tensor *[]){borrowed}, (weft_scalar){0, 0}, other));
    EXPECT_BORROWED_ERROR(weft_einsum("ik,kl,lj->ij", 1, 3, (const weft_tensor *[]){other, other, borrowed}, 0, other));
    EXPECT_BORROWED_ERROR(weft_qr(borrowed, "ij", &result, "ik", NULL, "kj"));
    CHECK_OK(weft_tensor_return(borrowed));
    expect_tensor_equals(comm, borrowed, &expected, "the borrowed tensor");
    expect_tensor_equals(comm, other, &expected, "the other tensor");
    reference_destroy(&expected);
}

PARALLEL_TEST(replicas, collective_calls_reject_a_borrowed_tensor, 1, 2)
{
    run_in_every_configuration(comm, check_borrowed_arguments);
}

PARALLEL_TEST(replicas, a_scalar_has_no_local_element_on_a_rank_outside_its_grid, 3)
{
    weft_world *world = create_world(comm, "");
    weft_tensor *scalar;
    CHECK_OK(weft_tensor_create(world, WEFT_F64, 0, NULL, NULL, &scalar));
    CHECK(weft_tensor_local_element(scalar, NULL) == 0);
    CHECK_OK(weft_tensor_set_mapping(scalar, "2:"));
    CHECK(weft_tensor_local_element(scalar, NULL) == (get_world_info(world).machine_rank < 2 ? 0 : -1));
    weft_world_destroy(world);
}
