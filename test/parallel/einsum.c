/* Products of many inputs, against the naive reference. */
#include "harness/parallel.h"
#include "harness/resource_limits.h"
#include "harness/rng.h"
#include "reference/conversion.h"
#include "tensor/storage/dense.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_INPUTS = 15, NETWORK_LABEL_COUNT = 6 };

typedef struct {
    weft_type type;
    int input_count;
    char specs[MAX_INPUTS + 1][24]; /* the inputs, and then the output */
    label_extents extents;
    double alpha, beta;
} network;

/* Symmetric groups and the first modes of bundles use the first three labels, whose extents are equal. */
static void generate_spec(rng_state *d, char *spec, int mode_count)
{
    if (mode_count >= 4 && random_bool(d, 50)) {
        const int other = random_int(d, 0, NETWORK_LABEL_COUNT - 1), shift = random_int(d, 0, 2);
        sprintf(spec, random_bool(d, 50) ? "(%c%c|%c%c)" : "[%c%c|%c%c]", 'a' + shift, 'a' + other,
                'a' + (shift + 1) % 3, 'a' + (other < 3 ? random_int(d, 0, 2) : other));
        return;
    }
    const bool has_group = mode_count >= 2 && random_bool(d, 50);
    const char *brackets = random_bool(d, 50) ? "()" : "[]";
    const int group_size = has_group ? random_int(d, 2, mode_count < 3 ? 2 : 3) : 0,
              first = random_int(d, 0, mode_count - group_size);
    int members[] = {0, 1, 2};
    random_shuffle(d, members, 3);
    for (int mode = 0; mode < mode_count; mode++) {
        const bool is_member = mode >= first && mode < first + group_size;
        if (is_member && mode == first)
            *spec++ = brackets[0];
        *spec++ = (char)('a' + (is_member ? members[mode - first] : random_int(d, 0, NETWORK_LABEL_COUNT - 1)));
        if (is_member && mode == first + group_size - 1)
            *spec++ = brackets[1];
    }
}

static network generate_network(uint64_t seed)
{
    rng_state d = rng_init(seed, 0);
    network n = {(weft_type)random_int(&d, 0, 3),
                 .input_count = random_bool(&d, 10) ? MAX_INPUTS : random_int(&d, 1, 5)};
    n.alpha = random_real(&d);
    n.beta = random_bool(&d, 50) ? 0 : random_real(&d);
    for (int label = 0; label < NETWORK_LABEL_COUNT; label++)
        n.extents.by_label['a' + label] = label == 1 || label == 2 ? n.extents.by_label['a']
                                          : random_bool(&d, 2)     ? 0
                                                                   : random_int(&d, 1, 4);
    for (int operand = 0; operand <= n.input_count; operand++)
        generate_spec(&d, n.specs[operand], random_int(&d, 0, 4));
    return n;
}

/* The inputs are multiplied one by one into a tensor that has every label. */
static void evaluate_naively(const network *n, const reference_tensor *inputs, reference_tensor *output)
{
    char labels[NETWORK_LABEL_COUNT + 1] = "";
    for (int input = 0; input < n->input_count; input++)
        for (const char *label = inputs[input].labels; *label; label++)
            if (!strchr(labels, *label))
                *strchrnul(labels, '\0') = *label;
    reference_tensor product = reference_create(n->type, labels, &n->extents);
    reference_accumulate(1, inputs, 1, 0, &product);
    for (int input = 1; input < n->input_count; input++) {
        reference_tensor factors[] = {reference_copy(&product), inputs[input]};
        reference_accumulate(1, factors, 2, 0, &product);
        reference_destroy(&factors[0]);
    }
    reference_accumulate(n->alpha, &product, 1, n->beta, output);
    reference_project(output);
    reference_destroy(&product);
}

static void check_network(MPI_Comm comm, weft_world *world, uint64_t seed)
{
    const network n = generate_network(seed);
    reference_tensor references[MAX_INPUTS + 1] = {0};
    weft_tensor *tensors[MAX_INPUTS + 1] = {0};
    char expression[256], *end = expression;
    for (int o = 0; o <= n.input_count; o++) {
        references[o] = reference_create_random(n.type, n.specs[o], &n.extents, seed + o);
        tensors[o] = create_tensor_from_reference(comm, world, &references[o], NULL);
        end += sprintf(end, "%s%s", o == 0 ? "" : o < n.input_count ? ", " : "->", references[o].labels);
    }
    set_check_context("generate_network(%d): %s", (int)seed, expression);
    CHECK_OK(
        weft_einsum(expression, n.alpha, n.input_count, (const weft_tensor **)tensors, n.beta, tensors[n.input_count]));
    evaluate_naively(&n, references, &references[n.input_count]);
    reference_tensor actual = read_reference(comm, tensors[n.input_count], &references[n.input_count]);
    const double precision = n.type == WEFT_F64 || n.type == WEFT_C128 ? 1e-12 : 1e-4;
    expect_close(&actual, &references[n.input_count],
                 precision * (1 + reference_get_max_abs(&references[n.input_count])), "the output");
    reference_destroy(&actual);
    for (int o = 0; o <= n.input_count; o++) {
        reference_destroy(&references[o]);
        weft_tensor_destroy(tensors[o]);
    }
    CHECK(get_world_info(world).tensor_bytes == 0);
}

static void check_networks(MPI_Comm comm, weft_world *world)
{
    static uint64_t seed;
    MPI_Bcast(&seed, 1, MPI_UINT64_T, 0, comm);
    for (int remaining = get_rank_count(comm) == 1 ? 150 : 20; remaining > 0; remaining--)
        check_network(comm, world, seed++);
}

PARALLEL_TEST(einsum, random_networks_match_the_reference, 1, 2, 3)
{
    run_in_every_configuration(comm, check_networks);
}

static void fill_with_constant(const weft_fiber *fiber, void *value)
{
    for (int64_t k = 0; k < fiber->count; k++)
        ((double *)fiber->values)[k] = *(const double *)value;
}

static weft_tensor *create_constant_tensor(weft_world *world, double value, int order, const int64_t *extents)
{
    weft_tensor *tensor;
    CHECK_OK(weft_tensor_create(world, WEFT_F64, order, extents, NULL, &tensor));
    CHECK_OK(weft_tensor_fill(tensor, fill_with_constant, &value));
    return tensor;
}

static void expect_constant(const weft_tensor *tensor, double value)
{
    double min_value, max_value;
    CHECK_OK(weft_tensor_min(tensor, &min_value));
    CHECK_OK(weft_tensor_max(tensor, &max_value));
    CHECK_THAT(min_value == value && max_value == value, "values range from %g to %g, expected %g", min_value,
               max_value, value);
}

PARALLEL_TEST(einsum, the_output_may_be_every_one_of_hundreds_of_inputs, 2)
{
    enum { COUNT = 200, FIRST_LABEL = '?' - 8 };
    weft_world *world = create_world(comm, "replicate_below=0");
    weft_tensor *a = create_constant_tensor(world, 1, 2, (const int64_t[]){2, 2});
    const weft_tensor *inputs[COUNT];
    char expression[3 * COUNT + 8], *end = expression;
    int label = FIRST_LABEL;
    for (int input = 0; input < COUNT; input++) {
        const int next = label + 1 + (label + 1 == '>');
        end += sprintf(end, "%s%c%c", input > 0 ? "," : "", label, next > 255 ? '!' : next);
        inputs[input] = a;
        label = next;
    }
    sprintf(end, "->%c!", FIRST_LABEL);
    CHECK_OK(weft_einsum(expression, 1, COUNT, inputs, 0, a));
    expect_constant(a, ldexp(1, COUNT - 1));
    weft_world_destroy(world);
}

/* The path with the fewest flops creates the intermediate ik; the next best creates jkl, which is 15 times
 * smaller. The third limit fits ik, but no additional workspace. */
PARALLEL_TEST(einsum, a_memory_limit_changes_the_path_or_fails_and_preserves_state, 1, 2)
{
    const int64_t i = 600, j = 20, k = 300, l = 2, bytes = 8 / get_rank_count(comm);
    const int64_t operand_bytes = bytes * (i * j + j * k + i * k * l + l), ik_bytes = bytes * i * k;
    const int64_t extra_bytes[] = {ik_bytes / 16, ik_bytes / 2, ik_bytes + 8 + WEFT_TENSOR_METADATA_BYTES,
                                   3 * ik_bytes};
    for (int s = 0; s < WEFT_COUNT_OF(extra_bytes); s++) {
        char options[128];
        sprintf(options, "replicate_below=0 memory_limit=%d",
                (int)(operand_bytes + extra_bytes[s]) + 4 * WEFT_TENSOR_METADATA_BYTES);
        set_check_context("%s", options);
        weft_world *world = create_world(comm, options);
        const weft_tensor *inputs[] = {create_constant_tensor(world, 1, 2, (const int64_t[]){i, j}),
                                       create_constant_tensor(world, 1, 2, (const int64_t[]){j, k}),
                                       create_constant_tensor(world, 1, 3, (const int64_t[]){i, k, l})};
        weft_tensor *output = create_constant_tensor(world, 7, 1, &l);
        const int64_t initial_bytes = get_world_info(world).tensor_bytes;
        const weft_status status = weft_einsum("ij,jk,ikl->l", 1, 3, inputs, 1, output);
        if (s == 0)
            expect_failure(comm, status, WEFT_ERROR_MEMORY, "no contraction path fits");
        else
            CHECK_OK(status);
        expect_constant(output, (double)(s == 0 ? 7 : 7 + i * j * k));
        CHECK(get_world_info(world).tensor_bytes == initial_bytes);
        CHECK((get_world_info(world).peak_bytes >= initial_bytes + ik_bytes) == (s >= 2));
        weft_world_destroy(world);
    }
}

PARALLEL_TEST(einsum, an_invalid_argument_fails_collectively_and_preserves_state, 3)
{
    static const char *const error_cases[][2] = {
        {NULL, "expression is NULL"},
        {"ij,jk,kl", "there is no \"->\""},
        {"ij,jk->il", "labels for 2 inputs, but count is 3"},
        {"ij,jk,kl->i,l", "',' at character 12 is out of place"},
        {"ij,jk,kl->il->", "'-' at character 13 is out of place"},
        {"ij,...k,kl->il", "ellipsis at character 4"},
        {"ij,jk,klm->il", "inputs[2] has order 2, but 3 labels"},
        {"ij,jk,kl->", "output has order 2, but 0 labels"},
        {"ij,jk,lk->il", "label 'k' has extent 2 in inputs[1] (\"jk\"), but 3 in inputs[2] (\"lk\")"},
    };
    weft_world *world = create_world(comm, NULL), *other = create_world(comm, NULL);
    const int64_t square[] = {2, 2}, rectangular[] = {2, 3};
    const weft_tensor *a = create_constant_tensor(world, 1, 2, square),
                      *b = create_constant_tensor(world, 1, 2, rectangular);
    weft_tensor *output = create_constant_tensor(world, 7, 2, rectangular), *single;
    CHECK_OK(weft_tensor_create(world, WEFT_F32, 2, square, NULL, &single));
    const weft_tensor *inputs[] = {a, a, b};
    for (int m = 0; m < WEFT_COUNT_OF(error_cases); m++)
        expect_failure(comm, weft_einsum(error_cases[m][0], 1, 3, inputs, 0, output), WEFT_ERROR_ARGUMENT,
                       error_cases[m][1]);
    const char *valid_expression = "ij,jk,kl->il";
    expect_failure(comm, weft_einsum(valid_expression, 1, 0, inputs, 0, output), WEFT_ERROR_ARGUMENT, "from 1 to 1024");
    expect_failure(comm, weft_einsum(valid_expression, 1, 3, NULL, 0, output), WEFT_ERROR_ARGUMENT, "inputs is NULL");
    expect_failure(comm, weft_einsum(valid_expression, 1, 3, inputs, 0, NULL), WEFT_ERROR_ARGUMENT, "output is NULL");
    const weft_tensor *invalid_inputs[] = {NULL, single, create_constant_tensor(other, 1, 2, square),
                                           create_constant_tensor(world, 1, 2, square)};
    static const char *const messages[] = {"inputs[0] is NULL (on rank 1)", "inputs[0] has type f32", "another world",
                                           "ranks disagree on the numbers of the inputs"};
    for (int s = 0; s < WEFT_COUNT_OF(messages); s++) {
        inputs[0] = get_rank(comm) == 1 ? invalid_inputs[s] : a;
        expect_failure(comm, weft_einsum(valid_expression, 1, 3, inputs, 0, output),
                       s < 3 ? WEFT_ERROR_ARGUMENT : WEFT_ERROR_DISAGREEMENT, messages[s]);
    }
    expect_constant(output, 7);
    CHECK_OK(weft_einsum(valid_expression, 1, 3, (const weft_tensor *[]){a, a, b}, 0, output));
    expect_constant(output, 4);
    weft_world_destroy(other);
    weft_world_destroy(world);
}
