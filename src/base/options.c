/* The table of options, and their parser. */
#include "base/options.h"

#include "base/file.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAX_THREADS = 1024, MAX_FILE_BYTES = 1 << 20, FILE_VERSION = 1 };

#define KEY_OF(type, key) .name = #key, .field_offset = offsetof(type, key)
#define KEY(key) KEY_OF(weft_options, key)
#define TUNING_KEY(key)                                                                                                \
    KEY_OF(weft_tuning, key),                                                                                          \
    {                                                                                                                  \
        "auto"                                                                                                         \
    }
#define CYCLES {"auto"}, WEFT_OPTION_DECIMAL, .min = 1, .max = INT64_C(1000000000) * WEFT_DECIMAL_UNIT

static const weft_option_spec keys[] = {
    {KEY(shared_memory), {"off", "on"}, .default_value = 1},
    {KEY(replicate_below), .kind = WEFT_OPTION_BYTES, .max = WEFT_SATURATED_SIZE - 1, .default_value = 64 << 10},
    {KEY(ranks_per_node), {"auto"}, WEFT_OPTION_INTEGER, .min = 1, .max = INT_MAX},
    {KEY(memory_limit), {"auto"}, WEFT_OPTION_BYTES, .min = 1, .max = WEFT_SATURATED_SIZE - 1},
    {KEY(device), {"auto", "cpu", "cuda"}},
    {KEY(device_memory), {"auto"}, WEFT_OPTION_BYTES, .min = 1, .max = WEFT_SATURATED_SIZE - 1},
    {KEY(device_messages), {"auto", "pinned"}},
    {KEY(device_plugin), .kind = WEFT_OPTION_FILE_NAME},
    {KEY(profile), {"off", "on"}},
    {KEY(trace), .kind = WEFT_OPTION_FILE_NAME},
    {KEY(import_strategies), .kind = WEFT_OPTION_FILE_NAME},
    {KEY(export_strategies), .kind = WEFT_OPTION_FILE_NAME},
    {KEY(search), {"off"}, WEFT_OPTION_INTEGER, .min = 2, .max = WEFT_MAX_SEARCH_CANDIDATES},
    {KEY(threads), {"auto"}, WEFT_OPTION_INTEGER, .min = 1, .max = MAX_THREADS},
    {KEY(kernels), {"auto", "portable", "avx2", "avx512"}},
    {KEY(blas), {"auto", "on", "off"}},
    {KEY(cache_size), {"auto"}, WEFT_OPTION_BYTES, .min = 1 << 10, .max = 1 << 30},
    {KEY(panel_size), {"auto"}, WEFT_OPTION_BYTES, .max = WEFT_SATURATED_SIZE - 1},
    {KEY(queue), {"fifo", "lifo"}},
    {KEY(send_cycles), CYCLES, .is_per_level = true},
    {KEY(message_cycles), CYCLES, .is_per_level = true},
    {KEY(copy_cycles), CYCLES},
    {KEY(domain_cycles), CYCLES},
    {KEY(socket_cycles), CYCLES},
    {KEY(hop_cycles), CYCLES},
    {KEY(taper), CYCLES},
    {KEY(topology), {"off", "on"}, .default_value = 1},
    {KEY(network), .kind = WEFT_OPTION_NETWORK},
};

#define BIT_RANGE(first, last) ((UINT64_C(2) << (last)) - (UINT64_C(1) << (first)))
#define ALGORITHM_KEY(key, collective, first, last)                                                                    \
    .name = #key, .field_offset = offsetof(weft_tuning, algorithms[collective]), .is_per_level = true,                 \
    .algorithms = BIT_RANGE(WEFT_ANY_ALGORITHM, WEFT_SHARED) | BIT_RANGE(first, last)

/* The options that a tuning rule can set too. */
static const weft_option_spec tuning_keys[] = {
    {ALGORITHM_KEY(bcast, WEFT_BCAST, WEFT_LINEAR, WEFT_CLASSIC)},
    {TUNING_KEY(bcast_segment), WEFT_OPTION_BYTES, .min = 1, .max = WEFT_SATURATED_SIZE - 1},
    {TUNING_KEY(bcast_fanout), WEFT_OPTION_INTEGER, .min = 1, .max = INT_MAX},
    {ALGORITHM_KEY(allreduce, WEFT_ALLREDUCE, WEFT_RING, WEFT_DOUBLE_BINARY_TREE)},
    {ALGORITHM_KEY(reduce_scatter, WEFT_REDUCE_SCATTER, WEFT_RING, WEFT_HALVING_DOUBLING)},
    {ALGORITHM_KEY(allgather, WEFT_ALLGATHER, WEFT_RING, WEFT_HALVING_DOUBLING)},
    {ALGORITHM_KEY(alltoall, WEFT_ALLTOALL, WEFT_RING, WEFT_HALVING_DOUBLING)},
    {TUNING_KEY(direct_peers), WEFT_OPTION_INTEGER, .min = 1, .max = INT_MAX},
    {TUNING_KEY(chunk_size), WEFT_OPTION_BYTES, .min = 1, .max = 1 << 30},
    {KEY_OF(weft_tuning, composition), {"auto", "baseline", "local-bandwidth"}},
};

static const weft_option_spec rule_keys[] = {
    {KEY_OF(weft_tuning_rule, ranks), .kind = WEFT_OPTION_INTEGER, .min = 1, .max = INT_MAX},
    {KEY_OF(weft_tuning_rule, bytes), .kind = WEFT_OPTION_BYTES, .max = WEFT_SATURATED_SIZE - 1},
};

weft_options weft_options_get_defaults(void)
{
    weft_options options = {0};
    for (const weft_option_spec *key = keys; key < keys + WEFT_COUNT_OF(keys); key++)
        if (key->default_value != 0)
            memcpy((char *)&options + key->field_offset, &key->default_value, sizeof key->default_value);
    return options;
}

/* A key prints its name, and a number or keyword per level; file names are counted separately. */
enum { MAX_KEY_TEXT_SIZE = 32 + 24 * WEFT_LEVEL_COUNT, FILE_NAME_KEY_COUNT = 4 };
_Static_assert((WEFT_COUNT_OF(keys) + WEFT_COUNT_OF(tuning_keys)) * MAX_KEY_TEXT_SIZE +
                       FILE_NAME_KEY_COUNT * WEFT_FILE_NAME_SIZE + (int)sizeof(weft_token) <
                   WEFT_OPTIONS_TEXT_SIZE,
               "ranks would compare truncated options");

void weft_options_print(const weft_options *options, weft_string_buffer *text)
{
    for (int k = 0; k < WEFT_COUNT_OF(keys); k++)
        weft_option_print(&keys[k], options, text);
    for (int k = 0; k < WEFT_COUNT_OF(tuning_keys); k++)
        weft_option_print(&tuning_keys[k], &options->tuning_table.forced, text);
}

static void set_decimal(double *rate, int64_t option)
{
    if (option != WEFT_AUTO)
        *rate = (double)option / WEFT_DECIMAL_UNIT;
}

weft_rates weft_options_get_rates(const weft_options *options)
{
    weft_rates rates = weft_default_costs.rates;
    set_decimal(&rates.byte_sent, options->send_cycles[WEFT_NODE_LEVEL]);
    set_decimal(&rates.network_byte, options->send_cycles[WEFT_NETWORK_LEVEL]);
    set_decimal(&rates.message_sent, options->message_cycles[WEFT_NODE_LEVEL]);
    set_decimal(&rates.network_message, options->message_cycles[WEFT_NETWORK_LEVEL]);
    set_decimal(&rates.byte_copied, options->copy_cycles);
    set_decimal(&rates.domain_byte, options->domain_cycles);
    set_decimal(&rates.socket_byte, options->socket_cycles);
    set_decimal(&rates.hop, options->hop_cycles);
    set_decimal(&rates.taper, options->taper);
    return rates;
}

/* The target of key=value pairs: the options, or one rule. Each has its own keys, plus tuning_keys. */
typedef struct {
    const weft_option_spec *keys;
    int key_count;
    void *fields;
    weft_tuning *tuning;
} option_scope;

static const weft_option_spec *get_spec(option_scope scope, int index)
{
    return index < scope.key_count ? &scope.keys[index] : &tuning_keys[index - scope.key_count];
}

static weft_status parse_pair(option_scope scope, const char *name, const char **next)
{
    const int count = scope.key_count + WEFT_COUNT_OF(tuning_keys);
    for (int k = 0; k < count; k++)
        if (strcasecmp(name, get_spec(scope, k)->name) == 0)
            return weft_option_parse(get_spec(scope, k), next, k < scope.key_count ? scope.fields : scope.tuning);
    char valid_names[WEFT_MESSAGE_SIZE * 3 / 4];
    weft_string_buffer text = weft_string_init(valid_names, sizeof valid_names);
    for (int k = 0; k < count; k++)
        weft_string_append(&text, "%s%s", k > 0 ? ", " : "", get_spec(scope, k)->name);
    return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "unknown option \"%s\"; the options %sare %s", name,
                     scope.keys == rule_keys ? "of a rule " : "", valid_names);
}

typedef struct {
    const char *next;
    int line;
    bool is_file;
    int64_t version; /* 0 until version= is parsed */
} option_parser;

static weft_token read_name(option_parser *parser)
{
    return weft_read_token(&parser->next, "=#" WEFT_BLANKS WEFT_LINE_ENDS);
}

static weft_status parse_version(option_parser *parser)
{
    static const weft_option_spec key = {KEY_OF(option_parser, version), .kind = WEFT_OPTION_INTEGER, .min = 1,
                                         .max = INT_MAX};
    WEFT_TRY(weft_option_parse(&key, &parser->next, parser));
    if (parser->version <= FILE_VERSION)
        return WEFT_OK;
    return WEFT_FAIL(WEFT_ERROR_UNSUPPORTED,
                     "the file's format has version %" PRId64
                     ", but this Weft reads up to version %d; run weft tune again, or use a newer Weft",
                     parser->version, FILE_VERSION);
}

/* A rule takes the rest of its line. */
static weft_status parse_rule(option_parser *parser, weft_tuning_table *table)
{
    if (!parser->is_file)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "a rule is allowed only in the file that WEFT_CONFIG names");
    if (parser->version == 0)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "write version=%d before the first rule", FILE_VERSION);
    if (table->rule_count == WEFT_MAX_RULES)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "there are more than %d rules", WEFT_MAX_RULES);
    weft_tuning_rule rule = {.ranks = 1};
    const option_scope scope = {rule_keys, WEFT_COUNT_OF(rule_keys), &rule, &rule.tuning};
    while (parser->next += strspn(parser->next, WEFT_BLANKS), strcspn(parser->next, "#" WEFT_LINE_ENDS) > 0)
        WEFT_TRY(parse_pair(scope, read_name(parser).text, &parser->next));
    if (!weft_tuning_get_collectives(&rule.tuning))
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "the rule names no algorithm, for any of bcast, allreduce, "
                                              "reduce_scatter, allgather and alltoall");
    table->rules[table->rule_count++] = rule;
    return WEFT_OK;
}

static weft_status parse_entry(option_parser *parser, weft_options *options)
{
    const weft_token name = read_name(parser);
    if (parser->is_file && strcasecmp(name.text, "version") == 0)
        return parse_version(parser);
    if (strcasecmp(name.text, "rule") == 0)
        return parse_rule(parser, &options->tuning_table);
    return parse_pair((option_scope){keys, WEFT_COUNT_OF(keys), options, &options->tuning_table.forced}, name.text,
                      &parser->next);
}

/* Stops on the line of the first error. */
static weft_status parse_lines(option_parser *parser, weft_options *options)
{
    for (parser->line = 1; *parser->next;) {
        if (*parser->next == '#')
            parser->next += strcspn(parser->next, WEFT_LINE_ENDS);
        else if (!strchr(WEFT_BLANKS WEFT_LINE_ENDS, *parser->next))
            WEFT_TRY(parse_entry(parser, options));
        else if (*parser->next++ == '\n' || (parser->next[-1] == '\r' && *parser->next != '\n'))
            parser->line++;
    }
    return WEFT_OK;
}

weft_status weft_options_parse(weft_options *options, const char *text)
{
    return text ? parse_lines(&(option_parser){.next = text}, options) : WEFT_OK;
}

weft_status weft_options_load(weft_options *options, const char *path)
{
    if (!path || !*path)
        return WEFT_OK;
    char *text;
    weft_status status = weft_file_read(path, MAX_FILE_BYTES, &text);
    option_parser parser = {text, .is_file = true};
    if (status == WEFT_OK && (status = parse_lines(&parser, options)) != WEFT_OK)
        weft_set_error("%s, line %d: %s", path, parser.line, weft_last_error());
    free(text);
    return status;
}

weft_status weft_options_load_environment(weft_options *options)
{
    weft_status status = weft_options_load(options, getenv("WEFT_CONFIG"));
    if (status != WEFT_OK)
        return WEFT_FAIL(status, "WEFT_CONFIG: %s", weft_last_error());
    status = weft_options_parse(options, getenv("WEFT_OPTIONS"));
    return status == WEFT_OK ? status : WEFT_FAIL(status, "WEFT_OPTIONS: %s", weft_last_error());
}
