/* Property tests of the operations that have device kernels. */
#include "base/element.h"
#include "harness/check.h"
#include "reference/generate.h"
#include "reference/properties.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

void test_denominators(property_fixture *fixture)
{
    reference_tensor reference = generate_reference(fixture);
    weft_tensor *tensor = generate_tensor(fixture, &reference);
    double *terms[WEFT_MAX_ORDER] = {NULL};
    int mode;
    for (mode = 0; mode < reference.order; mode++) {
        const int group = reference_get_leading_mode(&reference, mode);
        if ((fixture->seed + (uint64_t)group) % 4 > 0)
            terms[mode] = calloc((size_t)reference.extents[mode] + 1, sizeof(double));
        for (int64_t i = 0; terms[mode] && i < reference.extents[mode]; i++)
            terms[mode][i] = (double)((i * 7 + group) % 11) / 4;
    }
    CHECK_OK(weft_tensor_divide(tensor, 0.5, (const double *const *)terms));
    for (int64_t key = 0; key < reference.size; key++) {
        double denominator = 0.5;
        int64_t remaining_key = key;
        for (mode = 0; mode < reference.order; remaining_key /= reference.extents[mode++])
            denominator += terms[mode] ? terms[mode][remaining_key % reference.extents[mode]] : 0;
        reference.values[key] /= denominator;
    }
    expect_tensor_near(fixture, tensor, &reference, 4, "the divided tensor");
    for (mode = 0; mode < reference.order; mode++)
        free(terms[mode]);
    weft_tensor_destroy(tensor);
    reference_destroy(&reference);
}

/* Stores the first input in results[0], and the output in results[1]. */
static void evaluate_in_world(MPI_Comm comm, weft_world *world, const problem *test_case, reference_tensor results[2])
{
    weft_tensor *tensors[MAX_OPERANDS] = {NULL};
    reference_tensor shapes[MAX_OPERANDS];
    const int last = test_case->input_count;
    weft_expression expression = {{creal(test_case->alpha), cimag(test_case->alpha)},
                                  last,
                                  .beta = {creal(test_case->beta), cimag(test_case->beta)}};
    for (int index = 0; index <= last; index++) {
        shapes[index] = reference_create_shape(test_case->type, test_case->operands[index].spec, &test_case->extents);
        tensors[index] = create_zero_tensor(world, &shapes[index], test_case->operands[index].mapping);
        CHECK_OK(weft_tensor_fill_random(tensors[index], test_case->seed + (uint64_t)index));
        if (index < last)
            expression.inputs[index] =
                (weft_input){tensors[index], shapes[index].labels, test_case->operands[index].conjugate, NULL};
    }
    expression.output = tensors[last];
    expression.output_labels = shapes[last].labels;
    CHECK_OK(weft_evaluate(&expression));
    results[0] = read_reference(comm, tensors[0], &shapes[0]);
    results[1] = read_reference(comm, tensors[last], &shapes[last]);
    for (int index = 0; index <= last; index++)
        weft_tensor_destroy(tensors[index]);
}

static double count_terms(const problem *test_case, const reference_tensor *output)
{
    double terms = 1;
    for (int label = 0; label < LABEL_COUNT; label++)
        terms *= (double)weft_max(1, test_case->extents.by_label[label]);
    return terms / (double)weft_max(1, output->size);
}

static void compare_with_host(property_fixture *fixture, int scale)
{
    const problem test_case =
        generate_problem(fixture->seed, (generator_limits){get_rank_count(fixture->comm), .scale = scale});
    char description[8192];
    weft_string_buffer text = weft_string_init(description, sizeof description);
    format_problem(&test_case, &text);
    weft_world *host = create_world(fixture->comm, "device=cpu");
    reference_tensor actual[2], expected[2];
    evaluate_in_world(fixture->comm, fixture->world, &test_case, actual);
    evaluate_in_world(fixture->comm, host, &test_case, expected);
    weft_world_destroy(host);
    expect_close(&actual[0], &expected[0], 0, "a random input");
    /* Rounding errors accumulate like a random walk, as do the terms themselves. */
    const double epsilon = weft_type_is_double(test_case.type) ? DBL_EPSILON : FLT_EPSILON;
    const double size = sqrt(count_terms(&test_case, &expected[1]));
    expect_close(&actual[1], &expected[1], 16 * epsilon * size * (size + reference_get_max_abs(&expected[1])),
                 description);
    for (int n = 0; n < 2; n++) {
        reference_destroy(&actual[n]);
        reference_destroy(&expected[n]);
    }
}

void test_against_host(property_fixture *fixture)
{
    compare_with_host(fixture, 0);
}

/* Too large for the naive reference, and large enough for many GPU thread blocks. */
void test_large_against_host(property_fixture *fixture)
{
    compare_with_host(fixture, 5);
}
