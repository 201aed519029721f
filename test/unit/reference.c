/* The reference against literal expected values, and the coverage of the problem generator. */
#include "reference/generate.h"

#include <criterion/criterion.h>
#include <math.h>
#include <string.h>

#define VALUES(...) ((double complex[]){__VA_ARGS__})

/* Every extent is 2, but that of z is 0 and those of p, q and r are 3. */
static reference_tensor wrap_values(const char *spec, double complex *values)
{
    reference_tensor tensor = reference_create_shape(WEFT_C128, spec, EXTENTS(['a' ... 'l'] = 2, ['p' ... 'r'] = 3));
    tensor.values = values;
    return tensor;
}

static void expect_values(const reference_tensor *tensor, const double complex *values)
{
    for (int64_t key = 0; key < tensor->size; key++)
        cr_assert(tensor->values[key] == values[key], "key %ld is %g%+gi", key, creal(tensor->values[key]),
                  cimag(tensor->values[key]));
}

Test(reference, a_label_in_both_inputs_only_is_contracted)
{
    const reference_tensor inputs[] = {wrap_values("ik", VALUES(1, 2, 3, 4)), wrap_values("kj", VALUES(5, 6, 7, 8))};
    reference_tensor c = wrap_values("ij", VALUES(1, 1, 1, 1));
    cr_assert_eq(reference_accumulate(2, inputs, 2, I, &c), 2);
    expect_values(&c, VALUES(46 + I, 68 + I, 62 + I, 92 + I));
}

Test(reference, other_labels_are_batched_summed_or_broadcast)
{
    const reference_tensor inputs[] = {wrap_values("bk", VALUES(1, 2, 3, 4)), wrap_values("b", VALUES(10, I))};
    reference_tensor c = wrap_values("jb", VALUES(NAN, NAN, NAN, NAN));
    reference_accumulate(1, inputs, 2, 0, &c);
    expect_values(&c, VALUES(40, 40, 6 * I, 6 * I));
}

Test(reference, repeated_label_reads_or_updates_only_the_diagonal)
{
    const reference_tensor a = wrap_values("ii", VALUES(1, 2, 3, 4));
    reference_tensor b = wrap_values("ii", VALUES(5, 6, 7, 8));
    reference_accumulate(1, &a, 1, 10, &b);
    expect_values(&b, VALUES(51, 6, 7, 84));
}

Test(reference, an_empty_sum_is_zero_and_beta_still_applies)
{
    const reference_tensor a = wrap_values("iz", NULL);
    reference_tensor b = wrap_values("i", VALUES(1, 2));
    cr_assert_eq(reference_accumulate(1, &a, 1, 10, &b), 0);
    expect_values(&b, VALUES(10, 20));
}

Test(reference, projection_is_the_signed_average)
{
    reference_tensor symmetric = wrap_values("(ab)", VALUES(1, 2, 6, 8)),
                     antisymmetric = wrap_values("[ab]", VALUES(1, 2, 6, 8));
    reference_project(&symmetric);
    reference_project(&antisymmetric);
    expect_values(&symmetric, VALUES(1, 4, 4, 8));
    expect_values(&antisymmetric, VALUES(0, -2, 2, 0));

    reference_tensor triple = wrap_values("(abc)", VALUES(1, 3, 0, 6, 0, 0, 3, 5));
    reference_project(&triple);
    expect_values(&triple, VALUES(1, 1, 1, 3, 1, 3, 3, 5));

    /* The Levi-Civita symbol: key 21 is (0, 1, 2). */
    reference_tensor epsilon = wrap_values("[pqr]", (double complex[27]){[21] = 6, [13] = 9});
    reference_project(&epsilon);
    expect_values(&epsilon, (double complex[27]){[21] = 1, [7] = 1, [11] = 1, [15] = -1, [19] = -1, [5] = -1});
}

Test(reference, random_values_have_the_declared_symmetry)
{
    reference_tensor tensor =
        reference_create_random(WEFT_C64, "[abcd]e(fg)", EXTENTS(['a' ... 'd'] = 5, ['e' ... 'g'] = 2), 7);
    reference_tensor projected = reference_copy(&tensor);
    reference_project(&projected);
    expect_values(&projected, tensor.values);
    cr_assert_gt(reference_get_max_abs(&tensor), 1);
    reference_destroy(&tensor);
    reference_destroy(&projected);
}

static bool has_repeated_label(const reference_tensor *tensor)
{
    for (int mode = 0; mode < tensor->order; mode++)
        if (tensor->extents[mode] > 1 && strchr(&tensor->labels[mode + 1], tensor->labels[mode]))
            return true;
    return false;
}

/* With enough indices that antisymmetry leaves several elements. */
static bool has_group_of_size(const reference_tensor *tensor, int size)
{
    for (int mode = 0; mode < tensor->order; mode++)
        if (mode - tensor->group_starts[mode] + 1 >= size && tensor->extents[mode] > size)
            return true;
    return false;
}

Test(reference, generator_covers_every_kind_of_problem_in_1000_seeds)
{
    enum { KIND_COUNT = 18 };
    int counts[KIND_COUNT] = {0};
    for (uint64_t seed = 0; seed < 1000; seed++) {
        const problem test_case = generate_problem(seed, (generator_limits){.rank_count = 6});
        const operand *output = &test_case.operands[test_case.input_count];
        const reference_tensor a =
            reference_create_shape(test_case.type, test_case.operands[0].spec, &test_case.extents);
        const reference_tensor c = reference_create_shape(test_case.type, output->spec, &test_case.extents);
        const bool kinds[KIND_COUNT] = {a.size == 0,
                                        a.size > 20000,
                                        a.order >= 30,
                                        c.order == WEFT_MAX_ORDER,
                                        c.order == 0,
                                        has_repeated_label(&a),
                                        has_repeated_label(&c),
                                        has_group_of_size(&a, 3),
                                        has_group_of_size(&c, 4),
                                        strstr(a.symmetry, "x|x") && strstr(c.symmetry, "xx|"),
                                        strstr(c.symmetry, "]|["),
                                        output->tensor_index != test_case.input_count,
                                        test_case.has_nan_output,
                                        test_case.alpha == 0,
                                        cimag(test_case.beta) != 0,
                                        strstr(output->mapping, "*p"),
                                        strstr(output->mapping, "*v"),
                                        strchr(output->mapping, '/')};
        for (int kind = 0; kind < KIND_COUNT; kind++)
            counts[kind] += kinds[kind];
    }
    for (int kind = 0; kind < KIND_COUNT; kind++)
        cr_expect_geq(counts[kind], 5, "kind %d occurred %d times", kind, counts[kind]);
}
