/* Parses and prints the value of an option. */
#include "base/option_spec.h"

#include "base/network.h"
#include "base/tuning.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

weft_token weft_read_token(const char **next, const char *delimiters)
{
    weft_token token = {""};
    const size_t length = strcspn(*next, delimiters);
    for (size_t i = 0; i < length && i < sizeof token.text - 1; i++)
        token.text[i] = (char)((*next)[i] > ' ' && (*next)[i] <= '~' ? (*next)[i] : '?');
    *next += length;
    return token;
}

/* The keyword for `value`, or NULL. */
static const char *get_keyword(const weft_option_spec *spec, int64_t value)
{
    if (spec->algorithms)
        return weft_bitset_test(spec->algorithms, (int)value) ? weft_algorithm_names[value] : NULL;
    return value < WEFT_MAX_CHOICES ? spec->choices[value] : NULL;
}

static weft_status report_invalid_value(const weft_option_spec *spec, const char *value)
{
    char valid_values[WEFT_MESSAGE_SIZE / 2];
    weft_string_buffer text = weft_string_init(valid_values, sizeof valid_values);
    for (int c = 0; c < WEFT_ALGORITHM_COUNT; c++)
        if (get_keyword(spec, c))
            weft_string_append(&text, "%s%s", text.length > 0 ? ", " : "", get_keyword(spec, c));
    if (spec->kind != WEFT_OPTION_KEYWORD && text.length > 0)
        weft_string_append(&text, ", ");
    if (spec->kind == WEFT_OPTION_INTEGER || spec->kind == WEFT_OPTION_BYTES)
        weft_string_append(&text, "integers from %" PRId64, spec->min);
    if (spec->kind == WEFT_OPTION_DECIMAL)
        weft_string_append(&text, "numbers such as 0.25, from 0.000001 to %" PRId64, spec->max / WEFT_DECIMAL_UNIT);
    else if (spec->kind != WEFT_OPTION_KEYWORD && spec->max < WEFT_SATURATED_SIZE - 1)
        weft_string_append(&text, " to %" PRId64, spec->max);
    if (spec->kind == WEFT_OPTION_BYTES)
        weft_string_append(&text, " (bytes; the suffixes K, M, G and T multiply)");
    return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "option %s cannot be \"%s\"; its values are %s", spec->name, value,
                     valid_values);
}

/* What a suffix such as "", "B", "k", "MB" or "GiB" multiplies by, or 0 if it is none of them. */
static int64_t parse_unit_suffix(const char *suffix)
{
    static const char prefixes[] = "KkMmGgTt";
    const char *prefix = *suffix ? strchr(prefixes, *suffix) : NULL;
    if (prefix)
        suffix += strcasecmp(suffix + 1, "iB") == 0 ? 2 : 1;
    if (*suffix && strcasecmp(suffix, "B") != 0)
        return 0;
    return prefix ? (int64_t)1 << 10 * ((prefix - prefixes) / 2 + 1) : 1;
}

/* Negative if `text` is not a decimal number. strtod would expect the locale's decimal separator. */
static int64_t parse_decimal(const char *text)
{
    int64_t value = 0, unit = WEFT_DECIMAL_UNIT;
    for (; *text >= '0' && *text <= '9'; text++)
        value = weft_saturating_add(weft_saturating_multiply(value, 10), (*text - '0') * unit);
    for (text += *text == '.'; *text >= '0' && *text <= '9'; text++)
        value = weft_saturating_add(value, (*text - '0') * (unit /= 10));
    return *text ? -1 : value;
}

static int64_t parse_integer(const char *text, bool allows_suffix)
{
    char *suffix;
    const int64_t number = strtoll(text, &suffix, 10);
    const int64_t unit = allows_suffix ? parse_unit_suffix(suffix) : *suffix == '\0';
    return suffix > text && unit > 0 ? weft_saturating_multiply(number, unit) : -1;
}

/* An error leaves the value as it was. */
static weft_status parse_value(const weft_option_spec *spec, const char *text, int64_t *value)
{
    for (int choice = 0; choice < WEFT_ALGORITHM_COUNT; choice++)
        if (get_keyword(spec, choice) && strcasecmp(text, get_keyword(spec, choice)) == 0) {
            *value = choice;
            return WEFT_OK;
        }
    const int64_t number =
        spec->kind == WEFT_OPTION_DECIMAL ? parse_decimal(text) : parse_integer(text, spec->kind == WEFT_OPTION_BYTES);
    if (spec->kind == WEFT_OPTION_KEYWORD || strlen(text) == sizeof(weft_token) - 1 || number < spec->min ||
        number > spec->max)
        return report_invalid_value(spec, text);
    *value = number;
    return WEFT_OK;
}

/* Without quotes, a name with "=" in it is more likely the next option, after a name that was left out. */
static weft_status parse_file_name(const weft_option_spec *spec, const char **next, char path[WEFT_FILE_NAME_SIZE])
{
    const bool is_quoted = **next == '"';
    const char *start = *next + is_quoted;
    const size_t length = strcspn(start, is_quoted ? "\"" WEFT_LINE_ENDS : "\"=#" WEFT_BLANKS WEFT_LINE_ENDS);
    const bool is_terminated = is_quoted ? start[length] == '"' : start[length] != '"' && start[length] != '=';
    if (!is_terminated || length == 0 || length >= WEFT_FILE_NAME_SIZE)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT,
                         "option %s takes off or a file name of at most %d bytes, in double quotes if it has "
                         "spaces, \"=\" or \"#\"",
                         spec->name, WEFT_FILE_NAME_SIZE - 1);
    *next = start + length + is_quoted;
    snprintf(path, WEFT_FILE_NAME_SIZE, "%.*s", (int)length, start);
    if (!is_quoted && strcasecmp(path, "off") == 0)
        *path = '\0';
    return WEFT_OK;
}

/* Consumes `symbol` and the blanks around it, if it comes next. */
static bool accept_symbol(const char **next, char symbol)
{
    const char *position = *next + strspn(*next, WEFT_BLANKS);
    if (*position == symbol)
        *next = position + 1 + strspn(position + 1, WEFT_BLANKS);
    return *position == symbol;
}

static weft_status check_levels(const weft_option_spec *spec, const int64_t *values, int count)
{
    if (count != 1 && count != WEFT_LEVEL_COUNT)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT,
                         "option %s names %d levels, but the machine has %d (node, network); give one value "
                         "for all, or one for each",
                         spec->name, count, WEFT_LEVEL_COUNT);
    for (int level = 0; spec->algorithms && count > 1 && level < count; level++) {
        if (values[level] == WEFT_MPI_NATIVE)
            return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "option %s: mpi spans all levels, so write %s=mpi", spec->name,
                             spec->name);
        if (values[level] == WEFT_SHARED && level >= WEFT_NETWORK_LEVEL)
            return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "option %s: shared cannot cross the network; it goes first",
                             spec->name);
    }
    return WEFT_OK;
}

static weft_status parse_levels(const weft_option_spec *spec, const char **next, int64_t *values)
{
    int count = 0;
    do
        WEFT_TRY(parse_value(spec, weft_read_token(next, ",#" WEFT_BLANKS WEFT_LINE_ENDS).text,
                             &values[weft_min(count++, WEFT_LEVEL_COUNT - 1)]));
    while (accept_symbol(next, ','));
    for (int level = (int)weft_min(count, WEFT_LEVEL_COUNT); level < WEFT_MAX_LEVELS; level++)
        values[level] = values[level - 1];
    return check_levels(spec, values, count);
}

weft_status weft_option_parse(const weft_option_spec *spec, const char **next, void *fields)
{
    void *field = (char *)fields + spec->field_offset;
    if (!accept_symbol(next, '='))
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "option %s has no value; write %s=VALUE", spec->name, spec->name);
    if (spec->kind == WEFT_OPTION_FILE_NAME)
        return parse_file_name(spec, next, field);
    if (spec->is_per_level)
        return parse_levels(spec, next, field);
    const weft_token value = weft_read_token(next, "#" WEFT_BLANKS WEFT_LINE_ENDS);
    return spec->kind == WEFT_OPTION_NETWORK ? weft_network_parse(field, value.text)
                                             : parse_value(spec, value.text, field);
}

static void print_value(const weft_option_spec *spec, int64_t value, weft_string_buffer *text)
{
    if (get_keyword(spec, value))
        weft_string_append(text, "%s", get_keyword(spec, value));
    else if (spec->kind == WEFT_OPTION_DECIMAL)
        weft_string_append(text, "%" PRId64 ".%06" PRId64, value / WEFT_DECIMAL_UNIT, value % WEFT_DECIMAL_UNIT);
    else
        weft_string_append(text, "%" PRId64, value);
}

void weft_option_print(const weft_option_spec *spec, const void *fields, weft_string_buffer *text)
{
    const void *field = (const char *)fields + spec->field_offset;
    const char *separator = text->length > 0 ? " " : "";
    if (spec->kind == WEFT_OPTION_FILE_NAME) {
        if (*(const char *)field)
            weft_string_append(text, "%s%s=\"%s\"", separator, spec->name, (const char *)field);
        return;
    }
    if (spec->kind == WEFT_OPTION_NETWORK) {
        if (((const weft_network *)field)->kind != WEFT_ANY_NETWORK) {
            weft_string_append(text, "%s%s=", separator, spec->name);
            weft_network_print(field, text);
        }
        return;
    }
    const int64_t *values = field;
    int count = 1;
    for (int level = 1; spec->is_per_level && level < WEFT_LEVEL_COUNT; level++)
        count = values[level] != values[0] ? WEFT_LEVEL_COUNT : count;
    if (count == 1 && values[0] == spec->default_value)
        return;
    weft_string_append(text, "%s%s", separator, spec->name);
    for (int level = 0; level < count; level++) {
        weft_string_append(text, level > 0 ? "," : "=");
        print_value(spec, values[level], text);
    }
}
