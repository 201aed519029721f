/* Operations other than contraction, on edge cases that the random tests rarely generate. */
#include "contract/planner.h"
#include "harness/parallel.h"
#include "reference/conversion.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define PATH_TEST(name, ...)                                                                                           \
    static void name(MPI_Comm comm, weft_world *world);                                                                \
    PARALLEL_TEST(operations, name, __VA_ARGS__)                                                                       \
    {                                                                                                                  \
        run_in_every_configuration(comm, name);                                                                        \
    }                                                                                                                  \
    static void name(MPI_Comm comm, weft_world *world)

static weft_tensor *create_zeros(weft_world *world, weft_type type, const char *spec, const label_extents *extents)
{
    const reference_tensor shape = reference_create_shape(type, spec, extents);
    return create_zero_tensor(world, &shape, NULL);
}

static double read_element(const weft_tensor *tensor, int64_t key)
{
    double value;
    CHECK_OK(weft_tensor_read(tensor, 1, &key, &value));
    return value;
}

PATH_TEST(a_slice_may_leave_most_ranks_empty, 2, 4, 6)
{
    reference_tensor vector = reference_create_random(WEFT_F64, "i", EXTENTS(['i'] = 7), 1);
    weft_tensor *a = create_tensor_from_reference(comm, world, &vector, NULL),
                *b = create_zeros(world, WEFT_F64, "i", EXTENTS(['i'] = 2));
    CHECK_OK(weft_slice(1, a, (weft_selection[]){weft_between(0, 2)}, 0, b, NULL));
    CHECK(read_element(b, 0) == vector.values[0] && read_element(b, 1) == vector.values[1]);

    reference_tensor square = reference_create_random(WEFT_F64, "ii", EXTENTS(['i'] = 3), 2);
    a = create_tensor_from_reference(comm, world, &square, NULL);
    b = create_zeros(world, WEFT_F64, "ii", EXTENTS(['i'] = 1));
    CHECK_OK(weft_slice(1, a, (weft_selection[]){weft_between(1, 2), weft_between(2, 3)}, 0, b, NULL));
    CHECK(read_element(b, 0) == square.values[7]);
    reference_destroy(&vector);
    reference_destroy(&square);
}

PATH_TEST(a_vector_is_reshaped_on_more_ranks_than_any_extent, 7)
{
    reference_tensor flat = reference_create_random(WEFT_F64, "i", EXTENTS(['i'] = 576), 1);
    reference_tensor reshaped = reference_create_shape(WEFT_F64, "aabb", EXTENTS(['a'] = 4, ['b'] = 6));
    reshaped.values = flat.values;
    weft_tensor *b = create_zero_tensor(world, &reshaped, NULL);
    CHECK_OK(weft_tensor_reshape(create_tensor_from_reference(comm, world, &flat, NULL), b));
    expect_tensor_equals(comm, b, &reshaped, "the reshaped tensor");
    reference_destroy(&flat);
}

PATH_TEST(a_slice_into_one_ordering_is_projected_but_a_put_is_not, 1, 3)
{
    weft_tensor *packed = create_zeros(world, WEFT_F64, "[ii]", EXTENTS(['i'] = 4)),
                *scalar = create_zeros(world, WEFT_F64, "", EXTENTS());
    const weft_selection box[] = {weft_at(3), weft_at(1)};
    const double *six = get_rank(comm) == 0 ? (double[]){6} : NULL;
    CHECK_OK(weft_tensor_put_box(scalar, NULL, six, NULL));
    CHECK_OK(weft_slice(1, scalar, NULL, 1, packed, box));
    CHECK(read_element(packed, 3 + 4 * 1) == 3 && read_element(packed, 1 + 4 * 3) == -3);
    CHECK_OK(weft_tensor_put_box(packed, box, six, NULL));
    CHECK(read_element(packed, 3 + 4 * 1) == 6 && read_element(packed, 1 + 4 * 3) == -6);
}

/* The box contains all orderings of an element, each with a different value. */
PARALLEL_TEST(operations, replicas_agree_after_a_put_that_lacks_the_symmetry, 3)
{
    weft_world *world = create_world(comm, "shared_memory=off");
    for (int iteration = 0; iteration < 2 * 6 * 6; iteration++) {
        const label_extents *extents = EXTENTS(['a'] = 2 + iteration / 2 % 6, ['i'] = 2 + iteration / 12);
        const reference_tensor shape = reference_create_shape(WEFT_F64, "[aa](ii)", extents);
        reference_tensor nonsymmetric = reference_create_random(WEFT_F64, "aaii", extents, 1);
        double *array = checked_calloc(shape.size, sizeof *array);
        for (int64_t key = 0, canonical; key < shape.size; key++)
            array[key] = reference_get_canonical_key(&shape, key, &canonical) * creal(nonsymmetric.values[key]) / 3;
        weft_tensor *tensor = create_zero_tensor(world, &shape, NULL);
        CHECK_OK((iteration % 2 ? weft_tensor_put_box
                                : weft_tensor_accumulate_box)(tensor, NULL, get_rank(comm) == 1 ? array : NULL, NULL));
        reference_tensor actual = read_reference(comm, tensor, &shape);
        reference_destroy(&actual);
        reference_destroy(&nonsymmetric);
        free(array);
    }
    weft_world_destroy(world);
}

PATH_TEST(beta_zero_clears_a_nan_only_inside_the_box, 1, 3)
{
    (void)comm;
    weft_tensor *a = create_zeros(world, WEFT_F64, "i", EXTENTS(['i'] = 2)),
                *b = create_zeros(world, WEFT_F64, "i", EXTENTS(['i'] = 9));
    CHECK_OK(weft_tensor_scale(b, NAN));
    CHECK_OK(weft_slice(1, a, NULL, 0, b, (weft_selection[]){weft_stepping(2, 9, 5)}));
    for (int key = 0; key < 9; key++)
        CHECK(key == 2 || key == 7 ? read_element(b, key) == 0 : isnan(read_element(b, key)));
}

PATH_TEST(reductions_find_a_nan_anywhere, 1, 3)
{
    static const char *const specs[] = {"ii", "(ii)", "[ii]"};
    for (int iteration = 0; iteration < 3 * 20; iteration++) {
        const int64_t key = iteration / 3 + iteration / 3 / 5 + 1;
        weft_tensor *tensor = create_zeros(world, WEFT_F64, specs[iteration % 3], EXTENTS(['i'] = 5));
        CHECK_OK(weft_tensor_write(tensor, get_rank(comm) == 0, &key, (double[]){iteration % 2 ? NAN : -NAN}));
        weft_scalar dot, sum;
        double min_value, max_value, norm;
        CHECK_OK(weft_tensor_dot(tensor, tensor, &dot));
        CHECK_OK(weft_tensor_sum(tensor, &sum));
        CHECK_OK(weft_tensor_min(tensor, &min_value));
        CHECK_OK(weft_tensor_max(tensor, &max_value));
        CHECK(isnan(dot.real) && isnan(sum.real) && isnan(min_value) && isnan(max_value));
        for (weft_norm kind = WEFT_NORM_1; kind <= WEFT_NORM_MAX; kind++) {
            CHECK_OK(weft_tensor_norm(tensor, kind, &norm));
            CHECK(isnan(norm));
        }
    }
}

static void expect_norms(const weft_tensor *tensor, double unit, const double *expected)
{
    for (weft_norm kind = WEFT_NORM_1; kind <= WEFT_NORM_MAX; kind++) {
        double norm;
        CHECK_OK(weft_tensor_norm(tensor, kind, &norm));
        CHECK_THAT(norm == expected[kind] * unit, "norm %d is %g, in units of %g", kind, norm, unit);
    }
}

PATH_TEST(norms_neither_overflow_nor_underflow, 1, 3)
{
    static const double units[] = {0x1p-1074, 0x1p-600, 1, 0x1p520, 0x1p1019, INFINITY};
    weft_tensor *reals = create_zeros(world, WEFT_F64, "i", EXTENTS(['i'] = 7)),
                *complexes = create_zeros(world, WEFT_C128, "i", EXTENTS(['i'] = 7));
    const int64_t keys[] = {0, 6}, count = get_rank(comm) == 0 ? 2 : 0;
    for (const double *unit = units; unit < units + WEFT_COUNT_OF(units); unit++) {
        const double values[] = {3 * *unit, -4 * *unit, 0, 12 * *unit};
        CHECK_OK(weft_tensor_write(reals, count, keys, values));
        CHECK_OK(weft_tensor_write(complexes, count, keys, values));
        expect_norms(reals, *unit, (double[]){7, 5, 4});
        expect_norms(complexes, *unit, (double[]){17, 13, 12});
    }
}

static int count_cached_plans(const weft_world *world, weft_cache_class cache_class)
{
    return weft_world_get_planner(world)->cache.classes[cache_class].count;
}

PARALLEL_TEST(operations, slices_leave_contractions_in_the_cache, 2)
{
    enum { LENGTH = 2 * WEFT_CACHED_BYTES / sizeof(weft_execution_plan) };
    weft_world *world = create_world(comm, "");
    weft_tensor *a = create_zeros(world, WEFT_F64, "i", EXTENTS(['i'] = LENGTH)),
                *b = create_zeros(world, WEFT_F64, "i", EXTENTS(['i'] = LENGTH));
    CHECK_OK(weft_contract(1, a, "i", a, "i", 0, b, "i"));
    for (int first = 0; first < LENGTH; first++)
        CHECK_OK(weft_slice(1, a, (weft_selection[]){weft_at(first)}, 0, b, (weft_selection[]){weft_at(0)}));
    CHECK(count_cached_plans(world, WEFT_FULL_TENSOR_PLANS) == 1 && count_cached_plans(world, WEFT_BOX_PLANS) == 1);
    for (int end = 0; end < LENGTH; end++) {
        const weft_selection box[] = {weft_between(0, end)};
        CHECK_OK(weft_slice(1, a, box, 0, b, box));
    }
    CHECK(count_cached_plans(world, WEFT_FULL_TENSOR_PLANS) == 1 &&
          count_cached_plans(world, WEFT_BOX_PLANS) < LENGTH / 2);
    weft_world_destroy(world);
}

PARALLEL_TEST(operations, a_slice_between_separate_parts_of_a_tensor_needs_no_copy, 1)
{
    weft_world *world = create_world(comm, "memory_limit=12M");
    weft_tensor *tensor = create_zeros(world, WEFT_F64, "ii", EXTENTS(['i'] = 1000));
    CHECK_OK(weft_tensor_fill_random(tensor, 1));
    const double expected = read_element(tensor, 5);
    CHECK_OK(weft_slice(1, tensor, (weft_selection[]){weft_all(), weft_at(0)}, 0, tensor,
                        (weft_selection[]){weft_all(), weft_at(1)}));
    CHECK(read_element(tensor, 1005) == expected);
    weft_world_destroy(world);
}

PATH_TEST(a_slice_between_overlapping_parts_of_a_tensor_copies_only_the_box, 1, 3)
{
    (void)comm;
    weft_tensor *tensor = create_zeros(world, WEFT_F64, "ii", EXTENTS(['i'] = 300));
    CHECK_OK(weft_tensor_fill_random(tensor, 1));
    const double first = read_element(tensor, 5), second = read_element(tensor, 305);
    world->pool.budget.limit = weft_world_get_tensor_bytes(world) + (160 << 10);
    CHECK_OK(weft_slice(1, tensor, (weft_selection[]){weft_all(), weft_between(0, 2)}, 0, tensor,
                        (weft_selection[]){weft_all(), weft_between(1, 3)}));
    CHECK(read_element(tensor, 5) == first && read_element(tensor, 305) == first &&
          read_element(tensor, 605) == second);
}

PATH_TEST(both_factors_may_be_boxes_of_the_output, 1, 3)
{
    reference_tensor packed = reference_create_random(WEFT_F64, "[ii]i", EXTENTS(['i'] = 6), 1);
    weft_tensor *a = create_tensor_from_reference(comm, world, &packed, NULL),
                *b = create_tensor_from_reference(comm, world, &packed, NULL);
    const weft_selection low = weft_between(0, 3), high = weft_between(2, 5),
                         group_preserving[] = {low, low, weft_at(1)}, group_splitting[] = {high, weft_at(3), low},
                         target[] = {weft_between(1, 4), low, weft_at(1)};
    weft_expression product = {weft_scalar_from_real(1),
                               2,
                               {{a, "ik", .box = group_preserving}, {a, "kj", .box = group_splitting}},
                               .beta = weft_scalar_from_real(1),
                               b,
                               "ij",
                               target};
    CHECK_OK(weft_evaluate(&product));
    reference_tensor expected = read_reference(comm, b, &packed);
    product.output = a;
    weft_plan *plan;
    CHECK_OK(weft_plan_create(&product, &plan));
    CHECK_OK(weft_plan_execute(plan, product.alpha, (const weft_tensor *[]){a, a}, product.beta, a));
    reference_tensor actual = read_reference(comm, a, &packed);
    expect_close(&actual, &expected, 1e-14, "the output");
    reference_destroy(&actual);
    reference_destroy(&expected);
    reference_destroy(&packed);
}

PATH_TEST(box_transfers_use_more_rounds_when_memory_is_low, 1, 3)
{
    enum { EXTENT = 200, SIZE = EXTENT * EXTENT, AVAILABLE_BYTES = 192 << 10 };
    const int64_t row_major_strides[] = {EXTENT, 1};
    weft_tensor *tensor = create_zeros(world, WEFT_F64, "ii", EXTENTS(['i'] = EXTENT));
    double *sent = checked_calloc(2 * SIZE, sizeof *sent), *received = sent + SIZE;
    for (int k = 0; k < SIZE; k++)
        sent[k] = k;
    world->pool.budget.limit = weft_world_get_tensor_bytes(world) + AVAILABLE_BYTES;
    CHECK_OK(weft_tensor_put_box(tensor, NULL, sent, row_major_strides));
    CHECK_OK(weft_tensor_accumulate_box(tensor, NULL, sent, row_major_strides));
    CHECK_OK(weft_tensor_get_box(tensor, NULL, received, row_major_strides));
    for (int k = 0; k < SIZE; k++)
        CHECK(received[k] == k * (1 + get_rank_count(comm)));
    CHECK(read_element(tensor, 1) == EXTENT * (1 + get_rank_count(comm)) &&
          get_world_info(world).workspace_peak <= AVAILABLE_BYTES);
    free(sent);
}

PARALLEL_TEST(operations, tensor_info_returns_the_creation_arguments, 2)
{
    weft_world *world = create_world(comm, "");
    weft_tensor_info info;
    CHECK_OK(weft_tensor_get_info(create_zeros(world, WEFT_C64, "[ii]j(kkk)", EXTENTS(['i'] = 4, ['j'] = 5, ['k'] = 2)),
                                  &info));
    CHECK(info.world == world && info.type == WEFT_C64 && info.order == 6 && info.extents[2] == 5);
    CHECK(strcmp(info.symmetry, "[ab]c(def)") == 0 && info.size == 640 && info.unique_size == 120);
    weft_world_destroy(world);
}

/* Pair symmetry halves the work depending on whether the fixed indices are equal, so the two boxes need
 * different plans. */
PARALLEL_TEST(operations, the_plan_for_a_box_of_structural_zeros_is_not_reused_for_another_box, 1, 2)
{
    weft_world *world = create_world(comm, NULL);
    const int64_t extents[] = {4, 4, 4, 14, 12, 14, 12};
    weft_tensor *packed, *dense, *part, *expected;
    CHECK_OK(weft_tensor_create(world, WEFT_F64, 7, extents, "[abc](xi|yj)", &packed));
    CHECK_OK(weft_tensor_create(world, WEFT_F64, 7, extents, NULL, &dense));
    CHECK_OK(weft_tensor_create(world, WEFT_F64, 5, extents + 2, "c(xi|yj)", &part));
    CHECK_OK(weft_tensor_create(world, WEFT_F64, 5, extents + 2, NULL, &expected));
    CHECK_OK(weft_tensor_fill_random(packed, 1));
    CHECK_OK(weft_tensor_copy(packed, dense));
    for (int b = 0; b < 2; b++) {
        const weft_selection box[] = {weft_at(0), weft_at(b), weft_all(), weft_all(),
                                      weft_all(), weft_all(), weft_all()};
        CHECK_OK(weft_slice(1, packed, box, 0, part, NULL));
        CHECK_OK(weft_slice(1, dense, box, 0, expected, NULL));
        CHECK_OK(weft_sum(-1, part, "cxiyj", 1, expected, "cxiyj"));
        double error;
        CHECK_OK(weft_tensor_norm(expected, WEFT_NORM_MAX, &error));
        CHECK(error < 1e-15);
    }
    weft_world_destroy(world);
}

PATH_TEST(read_all_is_planned_once_for_the_same_receivers, 1, 3)
{
    reference_tensor m = reference_create_random(WEFT_F64, "[ab]i", EXTENTS(['a' ... 'i'] = 5), 1);
    weft_tensor *tensor = create_tensor_from_reference(comm, world, &m, NULL);
    const double factors[] = {1, 2, -3};
    for (int iteration = 0; iteration < 3; iteration++) {
        CHECK_OK(weft_tensor_scale(tensor, factors[iteration]));
        for (int64_t key = 0; key < m.size; key++)
            m.values[key] *= factors[iteration];
        expect_tensor_equals(comm, tensor, &m, "a tensor that is read again");
        CHECK(count_cached_plans(world, WEFT_READ_ALL_PLANS) == 1);
    }
    reference_destroy(&m);
}

#ifdef _OPENMP
/* Compares by value: the sign of an unpacked zero depends on the tiling. */
static void expect_zeros(const weft_tensor *tensor)
{
    double max_value;
    CHECK_OK(weft_tensor_norm(tensor, WEFT_NORM_MAX, &max_value));
    CHECK(max_value == 0);
}

/* Returns the concatenated results of the multithreaded elementwise operations. */
static char *run_elementwise_operations(MPI_Comm comm, const char *options, const char *symmetry, size_t *bytes)
{
    enum { N = 83, SIZE = N * N * N, RESULT_COUNT = 2 };
    weft_world *world = create_world(comm, options);
    weft_tensor *wide, *narrow;
    const int64_t extents[] = {N, N, N};
    CHECK_OK(weft_tensor_create(world, WEFT_C128, 3, extents, symmetry, &wide));
    CHECK_OK(weft_tensor_create(world, WEFT_F32, 3, extents, symmetry, &narrow));
    double terms[N];
    for (int index = 0; index < N; index++)
        terms[index] = index + 0.1;
    *bytes = (size_t)RESULT_COUNT * SIZE * sizeof(double complex);
    double complex(*results)[SIZE] = checked_calloc(1, *bytes);
    CHECK_OK(weft_tensor_fill_random(wide, 7));
    CHECK_OK(weft_tensor_scale(wide, 0.3));
    CHECK_OK(weft_tensor_divide(wide, 1, (const double *[]){terms, terms, terms}));
    CHECK_OK(weft_tensor_read_all(wide, results[0]));
    CHECK_OK(weft_tensor_copy(wide, narrow));
    CHECK_OK(weft_tensor_read_all(narrow, results[1]));
    CHECK_OK(weft_tensor_zero(narrow));
    expect_zeros(narrow);
    weft_tensor_destroy(wide);
    CHECK_OK(weft_tensor_create(world, WEFT_C128, 3, extents, symmetry, &wide));
    expect_zeros(wide);
    weft_world_destroy(world);
    return (char *)results;
}

PARALLEL_TEST(operations, elementwise_operations_are_bitwise_identical_for_any_thread_count, 1, 2)
{
    for (int packed = 0; packed < 2; packed++) {
        size_t bytes;
        char *serial = run_elementwise_operations(comm, "threads=1", packed ? "[ab]c" : NULL, &bytes),
             *threaded = run_elementwise_operations(comm, "threads=3", packed ? "[ab]c" : NULL, &bytes);
        CHECK(memcmp(serial, threaded, bytes) == 0);
        free(serial);
        free(threaded);
    }
}
#endif
