/* The table of property tests, and their generators. */
#include "reference/properties.h"

#include "base/element.h"
#include "harness/check.h"
#include "reference/generate.h"

#include <float.h>
#include <string.h>

property_test *find_property_test(const char *name)
{
    static const struct {
        const char *name;
        property_test *function;
    } property_tests[] = {{"slice", test_slice},
                          {"boxed_expression", test_boxed_expression},
                          {"get_and_put", test_get_and_put},
                          {"accumulate", test_accumulate},
                          {"copy", test_copy},
                          {"reshape", test_reshape},
                          {"subworld", test_subworld},
                          {"elementwise", test_elementwise},
                          {"borrow", test_borrow},
                          {"reductions", test_reductions},
                          {"denominators", test_denominators},
                          {"long_sum", test_long_sum},
                          {"extreme_factors", test_extreme_factors},
                          {"extreme_dot", test_extreme_dot},
                          {"wide_range", test_wide_range},
                          {"against_host", test_against_host},
                          {"large_against_host", test_large_against_host}};
    for (int t = 0; t < WEFT_COUNT_OF(property_tests); t++)
        if (strcmp(property_tests[t].name, name) == 0)
            return property_tests[t].function;
    return NULL;
}

/* Simple groups over some modes, in letters from the first mode's on. */
static void generate_groups(rng_state *rng, const int64_t *extents, int mode, int order, weft_string_buffer *text)
{
    while (mode < order) {
        int end = mode + 1;
        while (end < order && extents[end] == extents[mode] && random_bool(rng, 65))
            end++;
        const char *brackets = end - mode == 1 ? "" : random_bool(rng, 50) ? "[]" : "()";
        weft_string_append(text, "%.1s", brackets);
        for (; mode < end; mode++)
            weft_string_append(text, "%c", 'a' + mode);
        weft_string_append(text, "%s", brackets + (*brackets != 0));
    }
}

/* A pair symmetry if the extents allow one; otherwise an empty one, with first = order. */
static struct reference_pair_symmetry generate_pair_symmetry(rng_state *rng, int order, const int64_t *extents)
{
    for (int width = order / 2; width > 1; width--)
        for (int first = 0; first + 2 * width <= order; first++)
            if (memcmp(extents + first, extents + first + width, (size_t)width * sizeof *extents) == 0 &&
                random_bool(rng, 65))
                return (struct reference_pair_symmetry){random_bool(rng, 30) ? '[' : '(', first, width};
    return (struct reference_pair_symmetry){.first = order};
}

reference_tensor generate_reference_with_extents(property_fixture *fixture, weft_type type, int order,
                                                 const int64_t *extents)
{
    char spec[SPEC_SIZE];
    weft_string_buffer text = weft_string_init(spec, sizeof spec);
    label_extents label_sizes = {{0}};
    memcpy(&label_sizes.by_label['a'], extents, (size_t)order * sizeof *extents);
    const struct reference_pair_symmetry symmetry = generate_pair_symmetry(&fixture->rng, order, extents);
    const int second = symmetry.first + symmetry.width;
    generate_groups(&fixture->rng, extents, 0, symmetry.first, &text);
    if (symmetry.bracket) {
        rng_state saved_rng = fixture->rng;
        weft_string_append(&text, "%c", symmetry.bracket);
        generate_groups(&fixture->rng, extents, symmetry.first, second, &text);
        weft_string_append(&text, "|");
        generate_groups(&saved_rng, extents, second, second + symmetry.width, &text);
        weft_string_append(&text, symmetry.bracket == '[' ? "]" : ")");
    }
    generate_groups(&fixture->rng, extents, second + symmetry.width, order, &text);
    return reference_create_random(type, spec, &label_sizes, random_uint64(&fixture->rng));
}

reference_tensor generate_reference(property_fixture *fixture)
{
    static const int max_extents[] = {0, 2000, 60, 14, 8, 5, 4};
    rng_state *rng = &fixture->rng;
    int64_t extents[WEFT_COUNT_OF(max_extents)];
    const int order = random_bool(rng, 4) ? 0 : random_int(rng, 1, WEFT_COUNT_OF(max_extents) - 1);
    for (int mode = 0; mode < order; mode++)
        extents[mode] = mode > 0 && random_bool(rng, 55) ? extents[mode - 1]
                        : random_bool(rng, 12)           ? random_int(rng, random_bool(rng, 75), 2)
                                                         : random_int(rng, 2, max_extents[order]);
    if (order >= 4 && random_bool(rng, 60)) {
        const int width = random_int(rng, 2, order / 2), first = random_int(rng, 0, order - 2 * width);
        memcpy(extents + first + width, extents + first, (size_t)width * sizeof *extents);
    }
    return generate_reference_with_extents(fixture, (weft_type)random_int(rng, 0, WEFT_TYPE_COUNT - 1), order, extents);
}

reference_tensor generate_reference_like(property_fixture *fixture, const reference_tensor *other)
{
    return generate_reference_with_extents(fixture, other->type, other->order, other->extents);
}

weft_tensor *generate_tensor(property_fixture *fixture, const reference_tensor *reference)
{
    char mapping[MAPPING_SIZE] = "";
    if (random_bool(&fixture->rng, 55))
        generate_mapping(&fixture->rng, reference, get_rank_count(fixture->comm), mapping);
    return create_tensor_from_reference(fixture->comm, fixture->world, reference, mapping);
}

void expect_tensor_near(const property_fixture *fixture, const weft_tensor *tensor, const reference_tensor *expected,
                        double epsilon_count, const char *description)
{
    const double epsilon = weft_type_is_double(expected->type) ? DBL_EPSILON : FLT_EPSILON;
    reference_tensor actual = read_reference(fixture->comm, tensor, expected);
    expect_close(&actual, expected, epsilon * epsilon_count * (1 + reference_get_max_abs(expected)), description);
    reference_destroy(&actual);
}
