/* Evaluates a problem with the library, and compares with the reference. */
#include "reference/problem.h"

#include "base/element.h"
#include "harness/check.h"
#include "harness/rng.h"
#include "reference/conversion.h"
#include "world/world.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

problem parse_problem(const char *expression, const label_extents *extents)
{
    problem test_case = {.type = WEFT_F64, .extents = *extents, .alpha = 1.5, .beta = -0.25, .seed = 1};
    for (const char *next = expression;; test_case.input_count++) {
        const size_t length = strcspn(next, ",-");
        memcpy(test_case.operands[test_case.input_count].spec, next, length);
        test_case.operands[test_case.input_count].tensor_index = test_case.input_count;
        if (!next[length])
            return test_case;
        next += length + (next[length] == ',' ? strlen(",") : strlen("->"));
    }
}

static void print_operand(const problem *test_case, int operand_index, weft_string_buffer *text)
{
    const operand *current = &test_case->operands[operand_index];
    weft_string_append(text, "  %s \"", operand_index < test_case->input_count ? "input " : "output");
    for (const unsigned char *byte = (const unsigned char *)current->spec; *byte; byte++)
        weft_string_append(text, *byte < 128 ? "%c" : "\\%o", *byte);
    weft_string_append(text, "\"");
    const reference_tensor shape = reference_create_shape(test_case->type, current->spec, &test_case->extents);
    for (int mode = 0; mode < shape.order; mode++)
        weft_string_append(text, "%s%" PRId64, mode ? "x" : " ", shape.extents[mode]);
    if (current->conjugate)
        weft_string_append(text, ", conjugated");
    if (current->tensor_index != operand_index)
        weft_string_append(text, ", the same tensor as input %d", current->tensor_index);
    else if (*current->mapping)
        weft_string_append(text, ", mapping \"%s\"", current->mapping);
    weft_string_append(text, "\n");
}

void format_problem(const problem *test_case, weft_string_buffer *text)
{
    static const char *const api_names[API_COUNT] = {"the shortest call", "weft_evaluate", "a plan",
                                                     "a plan created from other tensors"};
    for (int operand_index = 0; operand_index <= test_case->input_count; operand_index++)
        print_operand(test_case, operand_index, text);
    weft_string_append(text, "  %s, alpha %g%+gi, beta %g%+gi%s, through %s\n", weft_type_get_name(test_case->type),
                       creal(test_case->alpha), cimag(test_case->alpha), creal(test_case->beta), cimag(test_case->beta),
                       test_case->has_nan_output ? ", NaN in the old output" : "", api_names[test_case->api]);
}

/* State shared by the runs of one problem. Only one rank stores the expected values. */
typedef struct {
    MPI_Comm comm;
    weft_world *world;
    reference_tensor initial[MAX_OPERANDS], expected;
    double tolerance;
} problem_fixture;

static uint64_t get_operand_seed(const problem *test_case, int operand_index)
{
    return test_case->seed * MAX_OPERANDS + (uint64_t)test_case->operands[operand_index].tensor_index;
}

static void fill_operands(problem_fixture *fixture, const problem *test_case)
{
    for (int operand_index = 0; operand_index <= test_case->input_count; operand_index++)
        fixture->initial[operand_index] =
            reference_create_random(test_case->type, test_case->operands[operand_index].spec, &test_case->extents,
                                    get_operand_seed(test_case, operand_index));
    const reference_tensor *output = &fixture->initial[test_case->input_count];
    for (int64_t key = 0; test_case->has_nan_output && key < output->size; key++)
        if (output->values[key] != 0)
            output->values[key] = NAN;
}

/* Rounding errors add up like a random walk, on partial sums that are random walks or at most the result.
 * In an average of equal elements they add up in one direction. */
static void compute_expected(problem_fixture *fixture, const problem *test_case)
{
    reference_tensor inputs[2];
    for (int i = 0; i < test_case->input_count; i++) {
        inputs[i] = reference_copy(&fixture->initial[i]);
        if (test_case->operands[i].conjugate)
            reference_conjugate(&inputs[i]);
    }
    fixture->expected = reference_copy(&fixture->initial[test_case->input_count]);
    const double sqrt_term_count = sqrt((double)reference_accumulate(test_case->alpha, inputs, test_case->input_count,
                                                                     test_case->beta, &fixture->expected));
    const double scale =
        reference_get_max_abs(&fixture->expected) + cabs(test_case->alpha) * sqrt_term_count + cabs(test_case->beta);
    const double orbit_size = (double)reference_project(&fixture->expected);
    fixture->tolerance = (weft_type_is_double(test_case->type) ? DBL_EPSILON : FLT_EPSILON) *
                         (32 + 4 * sqrt_term_count + orbit_size) * scale;
    for (int i = 0; i < test_case->input_count; i++)
        reference_destroy(&inputs[i]);
}

/* The tensors of one run. */
typedef struct {
    const problem *problem;
    weft_tensor *tensors[MAX_OPERANDS];
    char mappings[MAX_OPERANDS][MAPPING_SIZE];
    weft_expression expression;
} problem_run;

static weft_scalar convert_to_scalar(double complex value)
{
    return (weft_scalar){creal(value), cimag(value)};
}

/* The tensors are still zero. */
static problem_run create_tensors(const problem_fixture *fixture, const problem *test_case)
{
    problem_run run = {test_case, .expression = {convert_to_scalar(test_case->alpha), test_case->input_count,
                                                 .beta = convert_to_scalar(test_case->beta)}};
    for (int operand_index = 0; operand_index <= test_case->input_count; operand_index++) {
        const operand *current = &test_case->operands[operand_index];
        const reference_tensor shape = reference_create_shape(test_case->type, current->spec, &test_case->extents);
        run.tensors[operand_index] = current->tensor_index == operand_index
                                         ? create_zero_tensor(fixture->world, &shape, current->mapping)
                                         : run.tensors[current->tensor_index];
        snprintf(run.mappings[operand_index], MAPPING_SIZE, "%s", weft_tensor_get_mapping(run.tensors[operand_index]));
        if (operand_index < test_case->input_count)
            run.expression.inputs[operand_index] = (weft_input){
                run.tensors[operand_index], fixture->initial[operand_index].labels, current->conjugate, NULL};
    }
    run.expression.output = run.tensors[test_case->input_count];
    run.expression.output_labels = fixture->initial[test_case->input_count].labels;
    return run;
}

static problem_run init_run(const problem_fixture *fixture, const problem *test_case)
{
    const problem_run run = create_tensors(fixture, test_case);
    for (int operand_index = 0; operand_index <= test_case->input_count; operand_index++) {
        reference_tensor stored =
            reference_create_shape(test_case->type, test_case->operands[operand_index].spec, &test_case->extents);
        stored.values = fixture->initial[operand_index].values;
        if (test_case->operands[operand_index].tensor_index == operand_index)
            write_reference(fixture->comm, run.tensors[operand_index], &stored);
    }
    return run;
}

static void finalize_run(problem_run *run)
{
    for (int operand_index = 0; operand_index <= run->problem->input_count; operand_index++)
        if (run->problem->operands[operand_index].tensor_index == operand_index)
            weft_tensor_destroy(run->tensors[operand_index]);
}

static weft_status evaluate_run(const problem_run *run, weft_plan *plan)
{
    const weft_expression *expression = &run->expression;
    const weft_input a = expression->inputs[0], b = expression->inputs[1];
    if (plan)
        return weft_plan_execute(plan, expression->alpha, (const weft_tensor *[]){a.tensor, b.tensor}, expression->beta,
                                 expression->output);
    if (run->problem->api != API_SHORTHAND || expression->alpha.imag != 0 || expression->beta.imag != 0 ||
        a.conjugate || b.conjugate)
        return weft_evaluate(expression);
    if (expression->input_count == 1)
        return weft_sum(expression->alpha.real, a.tensor, a.labels, expression->beta.real, expression->output,
                        expression->output_labels);
    return weft_contract(expression->alpha.real, a.tensor, a.labels, b.tensor, b.labels, expression->beta.real,
                         expression->output, expression->output_labels);
}

static reference_tensor evaluate_and_check(const problem_fixture *fixture, const problem_run *run, weft_plan *plan,
                                           const char *description)
{
    CHECK_OK(evaluate_run(run, plan));
    reference_tensor result =
        read_reference(fixture->comm, run->expression.output, &fixture->initial[run->problem->input_count]);
    if (fixture->expected.values)
        expect_close(&result, &fixture->expected, fixture->tolerance, description);
    return result;
}

static void expect_only_the_output_changed(const problem_fixture *fixture, const problem_run *run)
{
    const problem *test_case = run->problem;
    for (int operand_index = 0; operand_index <= test_case->input_count; operand_index++) {
        if (test_case->operands[operand_index].tensor_index != operand_index)
            continue;
        const bool is_output = run->tensors[operand_index] == run->expression.output;
        if (!is_output)
            expect_tensor_equals(fixture->comm, run->tensors[operand_index], &fixture->initial[operand_index],
                                 "an input afterwards");
        const char *mapping = weft_tensor_get_mapping(run->tensors[operand_index]);
        if (!is_output || *test_case->operands[operand_index].mapping)
            CHECK_THAT(strcmp(mapping, run->mappings[operand_index]) == 0,
                       "operand %d changed from mapping \"%s\" to \"%s\"", operand_index, run->mappings[operand_index],
                       mapping);
    }
}

/* Returns a copy with distinct tensors and default mappings. */
static problem remove_aliases_and_mappings(const problem *test_case)
{
    problem plain = *test_case;
    for (int operand_index = 0; operand_index <= test_case->input_count; operand_index++) {
        plain.operands[operand_index].tensor_index = operand_index;
        plain.operands[operand_index].mapping[0] = '\0';
    }
    return plain;
}

static weft_plan *create_plan(const problem_fixture *fixture, const problem_run *run)
{
    weft_plan *plan = NULL;
    if (run->problem->api == API_PLAN)
        CHECK_OK(weft_plan_create(&run->expression, &plan));
    if (run->problem->api == API_REUSED_PLAN) {
        problem other = remove_aliases_and_mappings(run->problem);
        other.alpha = other.beta = 0;
        problem_run template_run = create_tensors(fixture, &other);
        CHECK_OK(weft_plan_create(&template_run.expression, &plan));
        finalize_run(&template_run);
    }
    return plan;
}

static void check_with_dense_inputs(const problem_fixture *fixture, const problem *test_case)
{
    problem dense = remove_aliases_and_mappings(test_case);
    bool differs = false;
    for (int i = 0; i < test_case->input_count; i++) {
        differs |= strcmp(dense.operands[i].spec, fixture->initial[i].labels) != 0;
        memcpy(dense.operands[i].spec, fixture->initial[i].labels, sizeof fixture->initial[i].labels);
    }
    if (!differs)
        return;
    problem_run run = init_run(fixture, &dense);
    reference_tensor result =
        evaluate_and_check(fixture, &run, NULL, "the output from dense inputs with no imposed mappings");
    reference_destroy(&result);
    finalize_run(&run);
}

static void finalize_fixture(problem_fixture *fixture)
{
    reference_destroy(&fixture->expected);
    for (int operand_index = 0; operand_index < MAX_OPERANDS; operand_index++)
        reference_destroy(&fixture->initial[operand_index]);
}

void check_problem(MPI_Comm comm, weft_world *world, const problem *test_case)
{
    problem_fixture fixture = {.comm = comm, .world = world};
    fill_operands(&fixture, test_case);
    if (get_rank(comm) == 0)
        compute_expected(&fixture, test_case);

    problem_run run = init_run(&fixture, test_case);
    weft_plan *plan = create_plan(&fixture, &run);
    reference_tensor first = evaluate_and_check(&fixture, &run, plan, "the output");
    expect_only_the_output_changed(&fixture, &run);
    write_reference(comm, run.expression.output, &fixture.initial[test_case->input_count]);
    reference_tensor second =
        evaluate_and_check(&fixture, &run, plan, "the output of a second call on the same tensors");
    finalize_run(&run);

    run = init_run(&fixture, test_case);
    CHECK_OK(evaluate_run(&run, plan));
    expect_tensor_equals(comm, run.expression.output, &first, "the output of a rerun");
    finalize_run(&run);
    weft_plan_destroy(plan);

    check_with_dense_inputs(&fixture, test_case);
    reference_destroy(&first);
    reference_destroy(&second);
    finalize_fixture(&fixture);
}

/* Limits memory to the tensors plus `extra_bytes`, which is quadrupled after each WEFT_ERROR_MEMORY. */
static void evaluate_with_low_memory(const problem_fixture *fixture, const problem_run *run, int64_t extra_bytes)
{
    weft_memory_budget *budget = &fixture->world->pool.budget;
    const int64_t limit = budget->limit;
    weft_world_release_workspace(fixture->world);
    weft_status status = WEFT_ERROR_MEMORY;
    for (; status == WEFT_ERROR_MEMORY && extra_bytes < limit; extra_bytes *= 4) {
        budget->limit = weft_world_get_tensor_bytes(fixture->world) + extra_bytes;
        status = evaluate_run(run, NULL);
    }
    budget->limit = limit;
    CHECK_OK(status);
}

/* The verifying rank is random, so that over many seeds every replica of an output is read. */
void check_problem_once(MPI_Comm comm, weft_world *world, const problem *test_case)
{
    rng_state rng = rng_init(test_case->seed, 4);
    const bool is_verifier = get_rank(comm) == random_int(&rng, 0, get_rank_count(comm) - 1);
    problem_fixture fixture = {.comm = comm, .world = world};
    for (int operand_index = 0; operand_index <= test_case->input_count; operand_index++)
        fixture.initial[operand_index] =
            reference_create_shape(test_case->type, test_case->operands[operand_index].spec, &test_case->extents);
    problem_run run = create_tensors(&fixture, test_case);
    for (int operand_index = 0; operand_index <= test_case->input_count; operand_index++)
        if (test_case->operands[operand_index].tensor_index == operand_index)
            fill_random_like_reference(run.tensors[operand_index], &fixture.initial[operand_index],
                                       get_operand_seed(test_case, operand_index));
    if (test_case->has_nan_output)
        CHECK_OK(weft_tensor_divide(run.expression.output, NAN, (const double *[WEFT_MAX_ORDER]){NULL}));
    if (test_case->api == API_EVALUATE && random_bool(&rng, 60)) {
        evaluate_with_low_memory(&fixture, &run, random_int(&rng, 1 << 10, 16 << 10));
    } else {
        weft_plan *plan = create_plan(&fixture, &run);
        CHECK_OK(evaluate_run(&run, plan));
        weft_plan_destroy(plan);
    }
    reference_tensor result =
        read_reference_if(run.expression.output, &fixture.initial[test_case->input_count], is_verifier);
    finalize_run(&run);
    if (is_verifier) {
        fill_operands(&fixture, test_case);
        compute_expected(&fixture, test_case);
        expect_close(&result, &fixture.expected, fixture.tolerance, "the output");
    }
    reference_destroy(&result);
    finalize_fixture(&fixture);
}
