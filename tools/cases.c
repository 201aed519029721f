/* Reads the rows of a table of cases, and of a peer's times. */
#include "cases.h"

#include "base/expression_parser.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { FAMILY, NAME, TYPE, EXPRESSION, EXTENTS, FIELD_COUNT };

typedef struct {
    bool has_extent[UCHAR_MAX + 1];
    int64_t extents[UCHAR_MAX + 1];
} label_table;

static char *remove_spaces(char *text)
{
    char *end = text;
    for (const char *next = text; *next; next++)
        if (*next != ' ')
            *end++ = *next;
    *end = '\0';
    return text;
}

bool parse_type(const char *text, weft_type *type)
{
    static const char *const names[] = {
        [WEFT_F32] = "f32", [WEFT_F64] = "f64", [WEFT_C64] = "c64", [WEFT_C128] = "c128"};
    for (*type = WEFT_F32; *type <= WEFT_C128; ++*type)
        if (strcasecmp(text, names[*type]) == 0)
            return true;
    return FAIL("type \"%.40s\" is not f32, f64, c64 or c128", text);
}

/* As in "ijk=16". */
static bool parse_extent(const char *item, label_table *table)
{
    const char *equals = strchr(item, '=');
    if (!equals || equals == item || !isdigit((unsigned char)equals[1]))
        return FAIL("\"%.80s\" in the extents is not labels=number", item);
    char *end;
    errno = 0;
    const int64_t extent = strtoll(equals + 1, &end, 10);
    if (*end || errno)
        return FAIL("extent \"%.80s\" is not a whole number below 2^63", equals + 1);
    for (; item < equals; item++) {
        const unsigned char label = (unsigned char)*item;
        if (table->has_extent[label] && table->extents[label] != extent)
            return FAIL("label '%c' is given the extents %" PRId64 " and %" PRId64, label, table->extents[label],
                        extent);
        table->has_extent[label] = true;
        table->extents[label] = extent;
    }
    return true;
}

static bool parse_extents(char *text, label_table *table)
{
    for (const char *item; (item = strsep(&text, ","));)
        if (*item && !parse_extent(item, table))
            return false;
    return true;
}

static bool add_mode(case_operand *operand, unsigned char label, const label_table *table)
{
    if (!isalnum(label))
        return FAIL("byte 0x%02x ('%c') is not a letter, a digit or a bracket in its place", label,
                    isprint(label) ? label : '?');
    if (!table->has_extent[label])
        return FAIL("label '%c' has no extent", label);
    if (operand->order == WEFT_MAX_ORDER)
        return FAIL("there are more than %d labels", WEFT_MAX_ORDER);
    operand->labels[operand->order] = (char)label;
    operand->extents[operand->order++] = table->extents[label];
    return true;
}

static bool is_opening_bracket(char c)
{
    return c == '(' || c == '[';
}

static bool parse_closing_bracket(const char **next, char opening)
{
    const char closing = opening == '(' ? ')' : ']';
    return *(*next)++ == closing || FAIL("'%c' is missing", closing);
}

/* Parses one label, or a group in brackets. */
static bool parse_group(const char **next, const label_table *table, case_operand *operand)
{
    const char opening = is_opening_bracket(**next) ? *(*next)++ : '\0';
    const int first = operand->order;
    do {
        if (!add_mode(operand, (unsigned char)*(*next)++, table))
            return false;
        const int mode = operand->order - 1;
        if (operand->extents[mode] != operand->extents[first])
            return FAIL("'%c' and '%c' are in one group, but their extents differ", operand->labels[first],
                        operand->labels[mode]);
        operand->groups[mode] = first;
        operand->is_antisymmetric[mode] = opening == '[';
    } while (opening && **next && **next != (opening == '(' ? ')' : ']'));
    return !opening || parse_closing_bracket(next, opening);
}

/* Whether the bracket at `next` contains a bar at depth 1. */
static bool starts_pair_symmetry(const char *next)
{
    int depth = is_opening_bracket(*next);
    while (depth > 0 && *++next && !(*next == '|' && depth == 1))
        depth += is_opening_bracket(*next) - (*next == ')' || *next == ']');
    return depth > 0 && *next == '|';
}

/* weft_tensor_create checks that the bundles match. */
static bool parse_pair_symmetry(const char **next, const label_table *table, case_operand *operand)
{
    const char opening = **next;
    int starts[2] = {0, 0};
    for (int bundle = 0; bundle < 2; bundle++) {
        starts[bundle] = operand->order;
        for (++*next; **next && !strchr(bundle == 0 ? "|" : ")]", **next);)
            if (!parse_group(next, table, operand))
                return false;
        if (!**next)
            break;
    }
    if (!parse_closing_bracket(next, opening))
        return false;
    for (int mode = starts[0], paired_mode = starts[1]; mode < starts[1] && paired_mode < operand->order;
         mode++, paired_mode++) {
        operand->paired_labels[mode] = operand->labels[paired_mode];
        operand->paired_labels[paired_mode] = operand->labels[mode];
    }
    return true;
}

/* As in "[ab]ij" or "(ai|bj)". */
static bool parse_modes(const char *text, const label_table *table, case_operand *operand)
{
    for (const char *next = text; *next;)
        if (!(starts_pair_symmetry(next) ? parse_pair_symmetry : parse_group)(&next, table, operand))
            return false;
    snprintf(operand->symmetry, sizeof operand->symmetry, "%s", text);
    return true;
}

static bool add_operand(operand_list *list, const char *text, const label_table *table)
{
    if (list->count == list->capacity)
        return FAIL("the expression has more than %d inputs", list->capacity - 1);
    return parse_modes(text, table, &list->operands[list->count++]) ||
           FAIL("operand \"%.200s\": %s", text, get_error_message());
}

static bool parse_expression(const char *text, const label_table *table, operand_list *list)
{
    weft_expression_parser parser = weft_make_expression_parser(text, " ");
    if (!parser.arrow)
        return FAIL("expression \"%.200s\" has no \"->\"", text);
    for (int64_t operand = 0; operand <= parser.input_count; operand++) {
        weft_subscripts subscripts;
        if (!weft_parse_subscripts(&parser, sizeof subscripts.text - 1, &subscripts))
            return FAIL("expression \"%.200s\": %s", text, parser.error_message);
        if (subscripts.ellipsis)
            return FAIL("expression \"%.200s\" has an ellipsis; give each mode a label", text);
        if (!add_operand(list, subscripts.text, table))
            return false;
    }
    return true;
}

bool parse_operands(const char *expression, char *extents, operand_list *list)
{
    label_table table = {0};
    return (!extents || parse_extents(remove_spaces(extents), &table)) && parse_expression(expression, &table, list);
}

static bool parse_case(const char *type, char *expression, char *extents, bench_case *c)
{
    operand_list list = {c->operands, MAX_OPERANDS, 0};
    const bool ok = parse_type(type, &c->type) && parse_operands(expression, extents, &list);
    c->operand_count = list.count;
    return ok;
}

static bench_case *find_case(const case_list *list, const char *id)
{
    for (int i = 0; i < list->count; i++)
        if (strcmp(list->cases[i].id, id) == 0)
            return &list->cases[i];
    return NULL;
}

static bool parse_id(const table_row *row, const case_list *list, bench_case *c)
{
    if (strlen(row->fields[FAMILY]) >= NAME_SIZE || strlen(row->fields[NAME]) >= NAME_SIZE)
        return FAIL("a family or a name has at most %d bytes", NAME_SIZE - 1);
    snprintf(c->family, sizeof c->family, "%s", row->fields[FAMILY]);
    snprintf(c->id, sizeof c->id, "%s/%s", row->fields[FAMILY], row->fields[NAME]);
    const bench_case *duplicate = find_case(list, c->id);
    return !duplicate || FAIL("%s is already on line %d", c->id, duplicate->line);
}

static bool append_case(case_list *list, const bench_case *c)
{
    if (!list->cases && !(list->cases = calloc(MAX_ROWS, sizeof *c)))
        return FAIL("out of memory");
    list->cases[list->count++] = *c;
    return true;
}

bool read_case(const table_row *row, void *list)
{
    /* An expression of scalars has no extents. */
    if (row->field_count != FIELD_COUNT && !(row->field_count == EXTENTS && strstr(row->fields[EXPRESSION], "->") &&
                                             !strchr(row->fields[EXPRESSION], '=')))
        return FAIL("expected family, name, type, expression and extents between tabs, but found %d field%s",
                    row->field_count, row->field_count == 1 ? "" : "s");
    const bool is_header = strcasecmp(row->fields[TYPE], "type") == 0;
    if (is_header)
        return true;
    bench_case c = {.line = row->line};
    char *extents = row->field_count == EXTENTS ? NULL : row->fields[EXTENTS];
    return parse_id(row, list, &c) && parse_case(row->fields[TYPE], row->fields[EXPRESSION], extents, &c) &&
           append_case(list, &c);
}

bool read_peer_time(const table_row *row, void *list)
{
    if (row->field_count < 2)
        return FAIL("expected family/name and seconds with a tab between them, but found \"%.80s\"", row->fields[0]);
    bench_case *c = find_case(list, row->fields[0]);
    if (!c)
        return true;
    if (c->peer_seconds > 0)
        return FAIL("%s has a second time", c->id);
    char *end;
    c->peer_seconds = strtod(row->fields[1], &end);
    if (*end || !isfinite(c->peer_seconds) || c->peer_seconds <= 0)
        return FAIL("\"%.40s\" is not a positive number of seconds, such as 0.25", row->fields[1]);
    return true;
}

bool select_cases(case_list *list, const char *selection)
{
    int selected_count = 0;
    for (int i = 0; i < list->count; i++)
        if (strcmp(list->cases[i].family, selection) == 0 || strcmp(list->cases[i].id, selection) == 0)
            list->cases[selected_count++] = list->cases[i];
    list->count = selected_count;
    return selected_count > 0 || FAIL("no case has the family or family/name \"%s\"", selection);
}

bool is_small(const bench_case *c)
{
    return strcmp(c->family, "small") == 0;
}
