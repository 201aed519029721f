/* Long single-precision sums, and factors at the ends of a type's range. All inputs are constant tensors. */
#include "base/element.h"
#include "harness/check.h"
#include "reference/conversion.h"
#include "reference/properties.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    const char *operands[3]; /* labels with their symmetry; a sum has no second input */
    label_extents extents;
    double term_count; /* of each output element */
} constant_problem;

typedef struct {
    weft_type type;
    double alpha, inputs[2];
} constant_factors;

static weft_tensor *create_constant_tensor(weft_world *world, const reference_tensor *shape, double value)
{
    double complex element;
    set_element(shape->type, &element, 0, value);
    weft_tensor *tensor = create_zero_tensor(world, shape, NULL);
    CHECK_OK(weft_tensor_put_box(tensor, NULL, get_world_info(world).rank == 0 ? &element : NULL,
                                 (int64_t[WEFT_MAX_ORDER]){0}));
    return tensor;
}

/* Evaluates output = alpha A B + 2 output, where the output starts at a tenth of the first summand. */
static void check_constant_problem(const property_fixture *fixture, const constant_problem *problem,
                                   constant_factors factors)
{
    const bool is_product = problem->operands[1] != NULL;
    const double product =
        (double)((long double)factors.alpha * factors.inputs[0] * (is_product ? factors.inputs[1] : 1)) *
        problem->term_count;
    reference_tensor shapes[3];
    weft_tensor *tensors[3] = {NULL};
    for (int operand = 0; operand < 3; operand += is_product ? 1 : 2) {
        shapes[operand] = reference_create_shape(factors.type, problem->operands[operand], &problem->extents);
        tensors[operand] = create_constant_tensor(fixture->world, &shapes[operand],
                                                  operand < 2 ? factors.inputs[operand] : product / 10);
    }
    CHECK_OK(is_product ? weft_contract(factors.alpha, tensors[0], shapes[0].labels, tensors[1], shapes[1].labels, 2,
                                        tensors[2], shapes[2].labels)
                        : weft_sum(factors.alpha, tensors[0], shapes[0].labels, 2, tensors[2], shapes[2].labels));
    reference_tensor actual = read_reference(fixture->comm, tensors[2], &shapes[2]);
    for (int64_t key = 0; key < actual.size; key++)
        CHECK_THAT(cabs(actual.values[key] / (1.2 * product) - 1) < 1e-4,
                   "%s,%s->%s in %s with alpha %g: expected %.9g, got %.9g", problem->operands[0],
                   is_product ? problem->operands[1] : "", problem->operands[2], weft_type_get_name(factors.type),
                   factors.alpha, 1.2 * product, creal(actual.values[key]));
    reference_destroy(&actual);
    for (int operand = 0; operand < 3; operand++)
        weft_tensor_destroy(tensors[operand]);
}

/* The seed selects the problem, so that consecutive seeds cover all of them. */
void test_long_sum(property_fixture *fixture)
{
    enum { LONG = 10000000, SIDE = 3162 };
    static const constant_problem problems[] = {
        {{"ij", NULL, "i"}, {{['i'] = 4, ['j'] = LONG}}, LONG},
        {{"ji", NULL, "i"}, {{['i'] = 2, ['j'] = LONG}}, LONG},
        {{"j", NULL, ""}, {{['j'] = LONG}}, LONG},
        {{"kij", NULL, "i"}, {{['i'] = 2, ['j'] = LONG / 5, ['k'] = 5}}, LONG},
        {{"(jk)", NULL, ""}, {{['j' ... 'k'] = SIDE}}, SIDE * SIDE},
        {{"(ab)j", NULL, "(ab)"}, {{['a' ... 'b'] = 2, ['j'] = LONG}}, LONG},
        {{"j", "j", ""}, {{['j'] = LONG}}, LONG},
        {{"ij", "j", "i"}, {{['i'] = 3, ['j'] = LONG}}, LONG},
        {{"ij", "j", "i"}, {{['i'] = 40, ['j'] = LONG / 20}}, LONG / 20.0},
        {{"ji", "j", "i"}, {{['i'] = 2, ['j'] = LONG}}, LONG},
        {{"ij", "ij", "i"}, {{['i'] = 2, ['j'] = LONG}}, LONG},
        {{"ij", "i", "i"}, {{['i'] = 2, ['j'] = LONG}}, LONG},
        {{"aj", "bj", "ab"}, {{['a'] = 3, ['b'] = 2, ['j'] = LONG}}, LONG},
        {{"aj", "bj", "(ab)"}, {{['a' ... 'b'] = 2, ['j'] = LONG}}, LONG},
        {{"ajk", "kjb", "ab"}, {{['a' ... 'b'] = 2, ['j' ... 'k'] = SIDE}}, SIDE * SIDE},
        {{"aj", "jb", "ab"}, {{['a' ... 'b'] = 24, ['j'] = LONG / 20}}, LONG / 20.0},
        {{"(jk)", "(jk)", ""}, {{['j' ... 'k'] = SIDE}}, SIDE * SIDE}};
    const int count = WEFT_COUNT_OF(problems);
    const weft_type type = fixture->seed / count % 2 ? WEFT_C64 : WEFT_F32;
    check_constant_problem(fixture, &problems[fixture->seed % count], (constant_factors){type, 1, {0.1, 0.7}});
}

/* The result is representable, but the product of some two of the factors, or alpha itself, is not. */
void test_extreme_factors(property_fixture *fixture)
{
    static const char *const expressions[][3] = {{"ik", "kj", "ij"}, {"ik", "k", "i"},   {"ki", "k", "i"},
                                                 {"ik", "ik", "i"},  {"ik", "ik", "ik"}, {"(ik)", "kj", "ij"},
                                                 {"ik", NULL, "i"}};
    static const int powers[][3] = {{1, -1, 1},  {1, 1, -1},  {-1, 1, 1},  {1, -1, -1},
                                    {-1, -1, 1}, {-1, 1, -1}, {2, -1, -1}, {-2, 1, 1}};
    const weft_type type = (weft_type)random_int(&fixture->rng, 0, WEFT_TYPE_COUNT - 1);
    const double base = weft_type_is_double(type) ? 1e200 : 1e25;
    const int extent =
        random_bool(&fixture->rng, 50) ? random_int(&fixture->rng, 1, 4) : random_int(&fixture->rng, 5, 100);
    const char *const *operands = expressions[fixture->seed % WEFT_COUNT_OF(expressions)];
    const constant_problem problem = {
        {operands[0], operands[1], operands[2]}, {{['i' ... 'k'] = extent}}, operands[2][1] == 'k' ? 1 : extent};
    for (int row = 0; row < WEFT_COUNT_OF(powers); row++) {
        const int *power = powers[row];
        const constant_factors factors = {type, pow(base, power[0]), {pow(base, power[1]), pow(base, power[2])}};
        if (isnormal(factors.alpha) && (operands[1] || abs(power[0] + power[1]) <= 1))
            check_constant_problem(fixture, &problem, factors);
    }
    if (operands[1] && !weft_type_is_double(type)) {
        check_constant_problem(fixture, &problem, (constant_factors){type, 1e-9, {1e22, 1e22}});
        check_constant_problem(fixture, &problem, (constant_factors){type, 1e9, {1e-23, 1e-22}});
    }
}

void test_extreme_dot(property_fixture *fixture)
{
    const weft_type type = random_bool(&fixture->rng, 50) ? WEFT_F32 : WEFT_C64;
    const float value = random_bool(&fixture->rng, 50) ? 1e-30F : 1e30F;
    const int extent = random_int(&fixture->rng, 2, 40);
    const label_extents extents = {{['i' ... 'j'] = extent}};
    const reference_tensor dense = reference_create_shape(type, "ij", &extents);
    const reference_tensor other =
        reference_create_shape(type, random_bool(&fixture->rng, 50) ? "ij" : "(ij)", &extents);
    weft_tensor *a = create_constant_tensor(fixture->world, &dense, value),
                *b = create_constant_tensor(fixture->world, &other, value);
    CHECK_OK(weft_tensor_set_mapping(b, "1: v2, v2"));
    weft_scalar dot;
    CHECK_OK(random_bool(&fixture->rng, 50) ? weft_tensor_dot(a, b, &dot) : weft_tensor_dot(b, a, &dot));
    const double expected = (double)value * value * extent * extent;
    CHECK_THAT(fabs(dot.real / expected - 1) < 1e-6 && dot.imag == 0, "expected %g, got %g", expected, dot.real);
    weft_tensor_destroy(a);
    weft_tensor_destroy(b);
}

/* Factors beyond the range of float, and an input whose elements span most of that range. */
void test_wide_range(property_fixture *fixture)
{
    const reference_tensor shape =
        reference_create_shape(WEFT_F32, "i", EXTENTS(['i'] = random_int(&fixture->rng, 2, 50)));
    weft_tensor *a = create_constant_tensor(fixture->world, &shape, 1e25),
                *c = create_constant_tensor(fixture->world, &shape, 1e-30);
    CHECK_OK(weft_tensor_scale(a, 1e-50));
    CHECK_OK(weft_tensor_write(a, 1, (int64_t[]){0}, (float[]){1}));
    CHECK_OK(weft_contract(1e25, a, "i", a, "i", 1e5, c, "i"));
    CHECK_OK(weft_tensor_write(c, 1, (int64_t[]){0}, (float[]){2e-25F}));
    CHECK_OK(weft_sum(1, a, "i", 1e50, c, "i"));
    reference_tensor actual = read_reference(fixture->comm, c, &shape);
    for (int64_t key = 0; key < actual.size; key++)
        CHECK_THAT(cabs(actual.values[key] / 2e25 - 1) < 1e-5, "expected 2e25, got %g", creal(actual.values[key]));
    reference_destroy(&actual);
    weft_tensor_destroy(a);
    weft_tensor_destroy(c);
}
