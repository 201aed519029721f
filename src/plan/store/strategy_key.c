/* Writes and reads the key of a record. */
#include "plan/store/strategy_key.h"

#include "base/element.h"
#include "mapping/notation.h"
#include "plan/analysis/term_symmetry.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>

enum { RANKS, NODES, NETWORK, THREADS, KERNELS, BLAS, CACHE_SIZE, SHARED_MEMORY, PROPERTY_COUNT };
static const char *const PROPERTY_NAMES[PROPERTY_COUNT] = {"ranks",   "nodes", "network",    "threads",
                                                           "kernels", "blas",  "cache_size", "shared_memory"};
static const char *const BOOLEAN_NAMES[] = {"off", "on"};

/* Workers are counted in an int. */
enum { MAX_THREADS = 1024, MAX_RANKS = INT_MAX / MAX_THREADS };

void weft_machine_print(const weft_machine *machine, const weft_topology *topology, weft_string_buffer *text)
{
    static const char *const blas[] = {
        [WEFT_BLAS_WHERE_FASTER] = "auto", [WEFT_BLAS_ALWAYS] = "on", [WEFT_BLAS_NEVER] = "off"};
    weft_string_append(text, "ranks=%d nodes=%d network=", machine->ranks, topology->unit_counts[WEFT_UNIT_NODE]);
    weft_network_print(&topology->network, text);
    weft_string_append(text, " threads=%d kernels=%s blas=%s cache_size=%" PRId64, machine->threads,
                       weft_isa_get_name(machine->processor.isa), blas[machine->processor.blas],
                       machine->processor.cache_size);
}

static void print_labels(const weft_signature *signature, int operand, weft_string_buffer *text)
{
    weft_shape_format_symmetry(&signature->layouts[operand]->shape, signature->labels[operand], weft_label_print, text);
    if (operand != WEFT_OUTPUT && signature->conjugate[operand])
        weft_string_append(text, "*");
}

static void print_operand(const weft_layout *layout, weft_string_buffer *text)
{
    for (int mode = 0; mode < layout->shape.order; mode++)
        weft_string_append(text, "%s%" PRId64, mode > 0 ? "x" : "", layout->shape.extents[mode]);
    weft_string_append(text, layout->shape.order > 0 ? " on " : "on ");
    weft_layout_print(layout, text);
}

weft_status weft_strategy_key_serialize(weft_record *record, const weft_signature *signature, const char *machine)
{
    char value[WEFT_VALUE_SIZE];
    weft_string_buffer text = weft_string_init(value, sizeof value);
    weft_string_append(&text, "%s", weft_type_get_name(signature->type));
    WEFT_FOR_EACH (operand, weft_signature_get_operands(signature)) {
        weft_string_append(&text, operand == WEFT_OUTPUT ? "->" : operand > 0 ? "," : " ");
        if (operand == 1 && signature->has_identical_inputs && weft_find_input_swap_symmetry(signature).first_label)
            weft_string_append(&text, "=");
        print_labels(signature, operand, &text);
    }
    WEFT_TRY(weft_record_set(record, WEFT_FIELD_OPERATION, &text));
    WEFT_FOR_EACH (operand, weft_signature_get_operands(signature)) {
        text = weft_string_init(value, sizeof value);
        print_operand(signature->layouts[operand], &text);
        WEFT_TRY(weft_record_set(record, (weft_field)(WEFT_FIELD_OPERAND + operand), &text));
    }
    text = weft_string_init(value, sizeof value);
    weft_string_append(&text, "%s %s=%s", machine, PROPERTY_NAMES[SHARED_MEMORY], BOOLEAN_NAMES[signature->shared]);
    return weft_record_set(record, WEFT_FIELD_MACHINE, &text);
}

static weft_status read_properties(const char *next, weft_name_value properties[PROPERTY_COUNT])
{
    for (weft_name_value pair; weft_has_token(&next);) {
        int property;
        WEFT_TRY(weft_parse_name_value(&next, &pair));
        WEFT_TRY(weft_parse_keyword(pair.name, "a name", PROPERTY_NAMES, PROPERTY_COUNT, &property));
        if (*properties[property].value)
            return WEFT_PARSE_ERROR("the machine has %s twice", PROPERTY_NAMES[property]);
        for (char *letter = pair.value; *letter; letter++)
            *letter = (char)(*letter >= 'A' && *letter <= 'Z' ? *letter | ' ' : *letter);
        properties[property] = pair;
    }
    for (int property = 0; property < PROPERTY_COUNT; property++)
        if (!*properties[property].value)
            return WEFT_PARSE_ERROR("the machine lacks %s=", PROPERTY_NAMES[property]);
    return WEFT_OK;
}

/* Properties other than ranks, threads and shared_memory are only compared as strings. */
static weft_status read_machine(weft_record *record, weft_strategy_key *key, weft_string_buffer *text)
{
    weft_name_value properties[PROPERTY_COUNT] = {0};
    int64_t ranks, threads;
    int shared;
    WEFT_TRY(read_properties(weft_record_get(record, WEFT_FIELD_MACHINE), properties));
    WEFT_TRY(weft_parse_count(properties[RANKS].value, PROPERTY_NAMES[RANKS], 1, MAX_RANKS, &ranks));
    WEFT_TRY(weft_parse_count(properties[THREADS].value, PROPERTY_NAMES[THREADS], 1, MAX_THREADS, &threads));
    WEFT_TRY(
        weft_parse_keyword(properties[SHARED_MEMORY].value, PROPERTY_NAMES[SHARED_MEMORY], BOOLEAN_NAMES, 2, &shared));
    key->ranks = (int)ranks;
    key->threads = (int)threads;
    key->signature.shared = shared;
    for (int property = 0; property < SHARED_MEMORY; property++)
        weft_string_append(text, "%s%s=%s", property > 0 ? " " : "", PROPERTY_NAMES[property],
                           properties[property].value);
    return WEFT_OK;
}

typedef char symmetry_string[3 * WEFT_MAX_ORDER + 1];

static weft_status read_labels(const char **next, char *labels, symmetry_string groups)
{
    int order = 0, length = 0;
    for (char label;;) {
        *next += strspn(*next, " ");
        const bool is_bracket = **next && strchr("()[]|", **next);
        if (!is_bracket && !weft_label_parse(next, &label))
            return WEFT_OK;
        if (length == sizeof(symmetry_string) - 1 || (!is_bracket && order == WEFT_MAX_ORDER))
            return WEFT_PARSE_ERROR("an operand has more than %d labels", WEFT_MAX_ORDER);
        groups[length++] = (char)(is_bracket ? *(*next)++ : 'a');
        if (!is_bracket)
            labels[order++] = label;
    }
}

static bool accept_literal(const char **next, const char *literal)
{
    *next += strspn(*next, " ");
    const bool matches = strncmp(*next, literal, strlen(literal)) == 0;
    *next += matches ? strlen(literal) : 0;
    return matches;
}

static weft_status read_expression(const char *next, weft_strategy_key *key, symmetry_string *groups)
{
    weft_signature *signature = &key->signature;
    const char *types[WEFT_TYPE_COUNT];
    for (int type = 0; type < WEFT_TYPE_COUNT; type++)
        types[type] = weft_type_get_name((weft_type)type);
    weft_name_value token;
    int type;
    WEFT_TRY(weft_parse_name(&next, &token));
    WEFT_TRY(weft_parse_keyword(token.name, "the type", types, WEFT_TYPE_COUNT, &type));
    signature->type = (weft_type)type;
    do {
        const int input = signature->input_count++;
        signature->has_identical_inputs = input == 1 && accept_literal(&next, "=");
        WEFT_TRY(read_labels(&next, key->labels[input], groups[input]));
        signature->conjugate[input] = accept_literal(&next, "*");
    } while (signature->input_count < 2 && accept_literal(&next, ","));
    if (!accept_literal(&next, "->"))
        return WEFT_PARSE_ERROR("expected \"->\" after one or two inputs, but found \"%.40s\"", next);
    WEFT_TRY(read_labels(&next, key->labels[WEFT_OUTPUT], groups[WEFT_OUTPUT]));
    return *next ? WEFT_PARSE_ERROR("\"%.40s\" follows the expression", next) : WEFT_OK;
}

/* As in "8x8x3 on 2: -, -, p0". */
static weft_status read_operand(const char *next, const char *groups, int ranks, weft_layout *layout)
{
    int64_t extents[WEFT_MAX_ORDER];
    int order = 0;
    while (!accept_literal(&next, "on")) {
        const bool has_separator = order == 0 || accept_literal(&next, "x");
        next += strspn(next, " ");
        const int digits = (int)strspn(next, "0123456789");
        if (!has_separator || digits == 0 || order == WEFT_MAX_ORDER)
            return WEFT_PARSE_ERROR("expected extents and a mapping, as in \"8x4 on 2: -, p0\"");
        char number[32];
        snprintf(number, sizeof number, "%.*s", digits, next);
        WEFT_TRY(weft_parse_count(number, "an extent", 0, WEFT_SATURATED_SIZE - 1, &extents[order++]));
        next += digits;
    }
    weft_shape shape;
    WEFT_TRY(weft_shape_init(&shape, order, extents, groups));
    return weft_layout_parse(layout, &shape, ranks, next + strspn(next, " "));
}

static weft_status read_operands(weft_record *record, weft_strategy_key *key, symmetry_string *groups)
{
    weft_signature *signature = &key->signature;
    for (int operand = 0; operand < WEFT_OPERANDS; operand++) {
        const char *value = weft_record_get(record, (weft_field)(WEFT_FIELD_OPERAND + operand));
        const char *name = weft_field_names[WEFT_FIELD_OPERAND + operand];
        if (weft_bitset_test(weft_signature_get_operands(signature), operand) != (*value != '\0'))
            return WEFT_PARSE_ERROR(*value ? "a sum has no %s" : "the operation lacks %s", name);
        if (!*value)
            continue;
        WEFT_TRY(read_operand(value, groups[operand], key->ranks, &key->layouts[operand]));
        signature->layouts[operand] = &key->layouts[operand];
        signature->labels[operand] = key->labels[operand];
    }
    weft_record_set_error_line(record, WEFT_FIELD_OPERATION);
    if (signature->has_identical_inputs && (!weft_layout_equal(signature->layouts[0], signature->layouts[1]) ||
                                            signature->conjugate[0] != signature->conjugate[1]))
        return WEFT_PARSE_ERROR("\"=\" says that B is the tensor A, but the two differ");
    return weft_labels_check(signature, &weft_field_names[WEFT_FIELD_OPERAND]);
}

weft_status weft_strategy_key_parse(weft_record *record, weft_strategy_key *key)
{
    memset(key, 0, sizeof *key);
    symmetry_string groups[WEFT_OPERANDS] = {""};
    char machine[WEFT_VALUE_SIZE];
    weft_string_buffer text = weft_string_init(machine, sizeof machine);
    WEFT_TRY(read_expression(weft_record_get(record, WEFT_FIELD_OPERATION), key, groups));
    WEFT_TRY(read_machine(record, key, &text));
    WEFT_TRY(read_operands(record, key, groups));
    return weft_strategy_key_serialize(record, &key->signature, machine);
}
