/* Fuzzes every parser with mutations of valid inputs. None may crash or fail without a message, and accepted
 * inputs must satisfy the invariants. WEFT_FUZZ_SEED and WEFT_FUZZ_COUNT set the first seed and the count. */
#include "../../tools/cases.h"
#include "../../tools/subscripts.h"
#include "base/file.h"
#include "base/options.h"
#include "harness/rng.h"
#include "io/npy_format.h"
#include "mapping/notation.h"
#include "plan/einsum/contraction_path.h"
#include "plan/store/store.h"

#include <criterion/criterion.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { DEFAULT_COUNT = 5000, MAX_TEXT_LENGTH = 1 << 14, MAX_SUBSTRING_LENGTH = 40 };

typedef struct {
    size_t length;
    char bytes[MAX_TEXT_LENGTH];
} fuzz_input;

static char replay_command[128];

#define REQUIRE(condition) ((condition) ? (void)0 : abort())

static void print_replay(int signal_number)
{
    _Exit(write(STDERR_FILENO, replay_command, strlen(replay_command)) > 0 ? 128 + signal_number : EXIT_FAILURE);
}

static void splice_bytes(fuzz_input *input, size_t offset, size_t removed, const char *added, size_t length)
{
    if (input->length - removed + length > MAX_TEXT_LENGTH)
        return;
    memmove(input->bytes + offset + length, input->bytes + offset + removed, input->length - offset - removed);
    memcpy(input->bytes + offset, added, length);
    input->length += length - removed;
}

static void mutate_input(rng_state *rng, fuzz_input *input)
{
    static const char *const tokens[] = {"0",
                                         "1",
                                         "-1",
                                         "64",
                                         "65",
                                         "65536",
                                         "2147483647",
                                         "2147483648",
                                         "1e308",
                                         "nan",
                                         "9223372036854775807",
                                         "99999999999999999999",
                                         "->",
                                         "...",
                                         "\r\n",
                                         "%s%n",
                                         "%FF"};
    static const char punctuation[] = " \t\n,=:x*/-#()[]{}'\"%.";
    const size_t offset = (size_t)random_int(rng, 0, (int)input->length), remaining_length = input->length - offset;
    const size_t from = (size_t)random_int(rng, 0, (int)input->length);
    char substring[MAX_SUBSTRING_LENGTH];
    const size_t length = (size_t)weft_min(random_int(rng, 1, MAX_SUBSTRING_LENGTH), (int64_t)(input->length - from));
    memcpy(substring, input->bytes + from, length);
    const char *token = RANDOM_CHOICE(rng, tokens),
               byte = (char)(random_bool(rng, 70) ? RANDOM_CHOICE(rng, punctuation) : random_int(rng, 0, 255));
    const size_t digit = strcspn(input->bytes + offset, "0123456789");
    const int kind = random_int(rng, 0, 6);
    if (kind == 0)
        splice_bytes(input, offset, remaining_length > 0 && random_bool(rng, 50), &byte, 1);
    else if (kind == 1)
        splice_bytes(input, offset, remaining_length > 0, substring, length > 0);
    else if (kind == 2)
        splice_bytes(
            input, offset,
            (size_t)weft_min(random_bool(rng, 10) ? MAX_TEXT_LENGTH : random_int(rng, 1, 8), (int64_t)remaining_length),
            "", 0);
    else if (kind == 3)
        for (int copies = random_bool(rng, 20) ? 300 : 1; copies > 0; copies--)
            splice_bytes(input, from, 0, substring, length);
    else if (kind == 4 || digit >= remaining_length)
        splice_bytes(input, offset, 0, token, strlen(token));
    else
        splice_bytes(input, offset + digit, 1, token, strlen(token));
}

static uint64_t get_env_integer(const char *name, uint64_t default_value)
{
    const char *text = getenv(name);
    return text ? strtoull(text, NULL, 10) : default_value;
}

/* The text is a copy of exactly its length and a zero byte, so that a sanitizer sees a read past it. */
static void run_fuzzer(bool (*accepts)(char *text, size_t length), const char *valid_text, size_t length)
{
    const uint64_t first = get_env_integer("WEFT_FUZZ_SEED", 0),
                   count = get_env_integer("WEFT_FUZZ_COUNT", DEFAULT_COUNT);
    const int crash_signals[] = {SIGSEGV, SIGABRT, SIGFPE, SIGBUS};
    for (int f = 0; f < WEFT_COUNT_OF(crash_signals); f++)
        signal(crash_signals[f], print_replay);
    uint64_t accepted_count = 0;
    for (uint64_t seed = first; seed < first + count; seed++) {
        snprintf(replay_command, sizeof replay_command, "replay: WEFT_FUZZ_SEED=%" PRIu64 " WEFT_FUZZ_COUNT=1\n", seed);
        static fuzz_input input;
        memset(input.bytes, 0, sizeof input.bytes);
        memcpy(input.bytes, valid_text, input.length = length);
        rng_state rng = rng_init(seed, 0);
        for (int changes = random_int(&rng, 1, 3); changes > 0; changes--)
            mutate_input(&rng, &input);
        char *text = calloc(input.length + 1, 1);
        REQUIRE(text);
        memcpy(text, input.bytes, input.length);
        weft_set_error("%s", "");
        set_error("%s", "");
        const bool is_accepted = accepts(text, input.length);
        REQUIRE(is_accepted || *weft_last_error() || *get_error_message());
        accepted_count += is_accepted;
        free(text);
    }
    cr_assert(count < DEFAULT_COUNT || (accepted_count > 0 && accepted_count < count), "%" PRIu64 " accepted",
              accepted_count);
}

#define FUZZ(accepts, literal) run_fuzzer(accepts, literal, sizeof(literal) - 1)

static void fuzz_file(bool (*accepts)(char *, size_t), const char *path)
{
    char *text;
    cr_assert_eq(weft_file_read(path, MAX_TEXT_LENGTH, &text), WEFT_OK);
    run_fuzzer(accepts, text, strlen(text));
    free(text);
}

/* Every input and every intermediate is consumed exactly once. */
static void check_contraction_path(const weft_einsum_expression *expression)
{
    weft_order *path;
    REQUIRE(weft_find_contraction_path(expression, (weft_memory_model){8, 1, 0}, WEFT_SATURATED_SIZE, &path) ==
                WEFT_OK ||
            strstr(weft_last_error(), "modes"));
    weft_bitset unused = weft_bitset_first_n(expression->input_count);
    for (int step = 0; path && step < path->step_count; step++) {
        for (int i = 0; i < path->steps[step].input_count; i++) {
            REQUIRE(weft_bitset_test(unused, path->steps[step].inputs[i]));
            unused &= ~weft_bitset_single(path->steps[step].inputs[i]);
        }
        unused |= weft_bitset_single(expression->input_count + step);
    }
    REQUIRE(!path || weft_bitset_count(unused) == 1);
    weft_order_destroy(path);
}

static bool accepts_expression(char *text, size_t length)
{
    enum { COUNT = 4 };
    weft_einsum_expression expression;
    weft_shape shapes[COUNT + 1];
    (void)length;
    bool is_valid = weft_einsum_init(&expression, COUNT) == WEFT_OK && weft_einsum_parse(&expression, text) == WEFT_OK;
    for (int operand = 0; is_valid && operand <= COUNT; operand++) {
        const char *labels = expression.operands[operand].labels;
        int64_t extents[WEFT_MAX_ORDER];
        for (int mode = 0; labels[mode]; mode++)
            extents[mode] = 1 + (unsigned char)labels[mode] % 3;
        is_valid = weft_shape_init(&shapes[operand], (int)strlen(labels), extents, NULL) == WEFT_OK;
        expression.operands[operand].shape = &shapes[operand];
    }
    if (is_valid) {
        REQUIRE(weft_einsum_check(&expression) == WEFT_OK);
        check_contraction_path(&expression);
    }
    free(expression.operands);
    return is_valid;
}

Test(run_fuzzer, expressions)
{
    FUZZ(accepts_expression, "abij,jkc, kl,iil->abc");
}

/* The library must accept every expression that translate_subscripts produces. */
static bool accepts_subscripts(char *text, size_t length)
{
    static const array_shape inputs[] = {{"A", 4, {2, 1, 3, 3}}, {"B", 3, {5, 3, 3}}};
    static char expression[EXPRESSION_SIZE];
    array_shape output;
    (void)length;
    if (!translate_subscripts(text, 2, inputs, expression, &output))
        return false;
    weft_einsum_expression parsed;
    weft_shape shapes[3];
    REQUIRE(weft_einsum_init(&parsed, 2) == WEFT_OK && weft_einsum_parse(&parsed, expression) == WEFT_OK);
    bool has_valid_shapes = true;
    for (int operand = 0; operand < 3; operand++) {
        const array_shape *array = operand < 2 ? &inputs[operand] : &output;
        has_valid_shapes &= weft_shape_init(&shapes[operand], array->order, array->extents, NULL) == WEFT_OK;
        parsed.operands[operand].shape = &shapes[operand];
    }
    REQUIRE(!has_valid_shapes || weft_einsum_check(&parsed) == WEFT_OK);
    free(parsed.operands);
    return true;
}

Test(run_fuzzer, subscripts)
{
    FUZZ(accepts_subscripts, "...ij, ...jk -> ...ik");
}

static weft_status init_shape(weft_shape *shape, const char *symmetry)
{
    return weft_shape_init(shape, 6, (const int64_t[]){4, 4, 4, 4, 4, 4}, symmetry);
}

static bool accepts_symmetry(char *text, size_t length)
{
    weft_shape shape;
    (void)length;
    if (init_shape(&shape, text) != WEFT_OK)
        return false;
    weft_layout layout;
    weft_layout_init(&layout, &shape);
    REQUIRE(weft_layout_normalize(&layout) && layout.local_size >= weft_shape_get_unique_size(&shape));
    return true;
}

Test(run_fuzzer, symmetries)
{
    FUZZ(accepts_symmetry, "[ab]c(ijk)");
    FUZZ(accepts_symmetry, "([ab]i|[cd]j)");
}

static bool accepts_mapping(char *text, size_t length)
{
    weft_shape shape;
    weft_layout layout, reparsed;
    (void)length;
    REQUIRE(init_shape(&shape, "[ab]cijk") == WEFT_OK);
    if (weft_layout_parse(&layout, &shape, 1 << 20, text) != WEFT_OK)
        return false;
    char printed[WEFT_MAPPING_SIZE];
    weft_string_buffer out = weft_string_init(printed, sizeof printed);
    weft_layout_print(&layout, &out);
    REQUIRE(weft_layout_parse(&reparsed, &shape, 1 << 20, printed) == WEFT_OK && weft_layout_equal(&layout, &reparsed));
    return true;
}

Test(run_fuzzer, mappings)
{
    FUZZ(accepts_mapping, "2x3x4x5: p0, v3, p1*p3*v2/2, -, p2/16, v7");
}

/* Printing, parsing and printing again gives the same text. */
static bool accepts_options(char *text, size_t length)
{
    char printed[2][4 * WEFT_MESSAGE_SIZE];
    (void)length;
    for (int iteration = 0; iteration < 2; iteration++) {
        weft_options options = weft_options_get_defaults();
        if (weft_options_parse(&options, iteration == 0 ? text : printed[0]) != WEFT_OK) {
            REQUIRE(iteration == 0);
            return false;
        }
        weft_string_buffer out = weft_string_init(printed[iteration], sizeof printed[iteration]);
        weft_options_print(&options, &out);
    }
    REQUIRE(strcmp(printed[0], printed[1]) == 0);
    return true;
}

Test(run_fuzzer, options)
{
    FUZZ(accepts_options, "memory_limit=1.5G shared_memory = off\tbcast=shared,chain threads=2 # a comment\n"
                          "network=torus:4x4x2 send_cycles=0.4,2.5 trace=run.json ranks_per_node=4");
}

static bool accepts_rules(char *text, size_t length)
{
    const int file = memfd_create("rules", 0);
    REQUIRE(write(file, text, length) == (ssize_t)length);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    weft_options options = weft_options_get_defaults();
    const bool is_valid = weft_options_load(&options, path) == WEFT_OK;
    close(file);
    for (int collective = 0; is_valid && collective < WEFT_COLLECTIVE_COUNT; collective++) {
        const weft_tuning tuning = weft_tuning_table_lookup(&options.tuning_table, collective, 4, 2048);
        REQUIRE((uint64_t)tuning.algorithms[collective][WEFT_NODE_LEVEL] < WEFT_ALGORITHM_COUNT);
    }
    return is_valid;
}

Test(run_fuzzer, rules)
{
    fuzz_file(accepts_rules, SOURCE_DIRECTORY "/test/data/rules.conf");
}

static bool accepts_strategies(char *text, size_t length)
{
    weft_store store;
    (void)length;
    const weft_status status = weft_store_parse(&store, "plans", text);
    REQUIRE(status == WEFT_OK || strstr(weft_last_error(), "plans, line "));
    weft_store_finalize(&store);
    return status == WEFT_OK;
}

Test(run_fuzzer, strategies)
{
    fuzz_file(accepts_strategies, SOURCE_DIRECTORY "/test/data/strategies-1.txt");
}

static bool accepts_cases(char *text, size_t length)
{
    static case_list list;
    (void)length;
    list.count = 0;
    return parse_table(text, "cases", read_case, &list);
}

Test(run_fuzzer, tables_of_cases)
{
    fuzz_file(accepts_cases, SOURCE_DIRECTORY "/test/data/cases.tsv");
}

static bool accepts_npy(char *bytes, size_t length)
{
    /* Most mutations get past the preamble only if it has their length. */
    if (length >= 12 && bytes[length - 1] == '\n')
        memcpy(bytes + 8, (const char[]){(char)((length - 10) & 0xFF), (char)((length - 10) >> 8)}, 2);
    weft_npy_header header;
    if (weft_npy_parse(&header, bytes, (int64_t)length) != WEFT_OK)
        return false;
    REQUIRE(header.data_start + weft_shape_get_full_size(&header.shape) * header.element.size <= (int64_t)length);
    return true;
}

Test(run_fuzzer, npy_headers)
{
    FUZZ(accepts_npy, "\x93NUMPY\1\0\0\0{'descr': '<f8', 'fortran_order': False, 'shape': (7, 0, 3), }\n");
    FUZZ(accepts_npy, "\x93NUMPY\2\0\x31\0\0\0{'shape':(2,),'descr':'>u2','fortran_order':True}....");
}
