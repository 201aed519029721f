/* Reads the tokens of a value, and encodes labels. */
#include "plan/store/tokenizer.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

bool weft_has_token(const char **next)
{
    *next += strspn(*next, " ,");
    return **next != '\0';
}

static weft_status read_token(const char **next, char *token, size_t size)
{
    const size_t length = strcspn(*next, " ,=");
    if (length >= size)
        return WEFT_PARSE_ERROR("\"%.40s...\" is longer than %zu bytes", *next, size - 1);
    if (length == 0)
        return **next ? WEFT_PARSE_ERROR("expected a token before \"%.40s\"", *next)
                      : WEFT_PARSE_ERROR("expected a token at the end of the line");
    snprintf(token, size, "%.*s", (int)length, *next);
    *next += length + strspn(*next + length, " ");
    return WEFT_OK;
}

weft_status weft_parse_name(const char **next, weft_name_value *pair)
{
    return read_token(next, pair->name, sizeof pair->name);
}

weft_status weft_parse_name_value(const char **next, weft_name_value *pair)
{
    WEFT_TRY(weft_parse_name(next, pair));
    if (**next != '=')
        return WEFT_PARSE_ERROR("expected NAME=VALUE, but \"%.40s\" has no \"=\"", pair->name);
    *next += 1 + strspn(*next + 1, " ");
    return read_token(next, pair->value, sizeof pair->value);
}

weft_status weft_parse_count(const char *token, const char *name, int64_t min, int64_t max, int64_t *number)
{
    char *end;
    *number = strtoll(token, &end, 10);
    if (end > token && !*end && *number >= min && *number <= max)
        return WEFT_OK;
    return WEFT_PARSE_ERROR("%s is \"%.40s\", expected an integer from %" PRId64 " to %" PRId64, name, token, min, max);
}

weft_status weft_parse_keyword(const char *token, const char *name, const char *const *keywords, int count,
                               int *keyword_index)
{
    for (*keyword_index = 0; *keyword_index < count; ++*keyword_index)
        if (strcasecmp(token, keywords[*keyword_index]) == 0)
            return WEFT_OK;
    char expected[WEFT_MESSAGE_SIZE / 4];
    weft_string_buffer text = weft_string_init(expected, sizeof expected);
    for (int c = 0; c < count; c++)
        weft_string_append(&text, "%s%s", c == 0 ? "" : c + 1 < count ? ", " : " or ", keywords[c]);
    return WEFT_PARSE_ERROR("%s is \"%.40s\", expected %s", name, token, expected);
}

/* isalnum would follow the program's locale. */
static bool is_alphanumeric(char label)
{
    return (label >= '0' && label <= '9') || ((label | ' ') >= 'a' && (label | ' ') <= 'z');
}

void weft_label_print(char label, weft_string_buffer *text)
{
    weft_string_append(text, is_alphanumeric(label) ? "%c" : "%%%02X", (unsigned char)label);
}

bool weft_label_parse(const char **next, char *label)
{
    if (is_alphanumeric(**next)) {
        *label = *(*next)++;
        return true;
    }
    if (**next != '%' || strspn(*next + 1, "0123456789ABCDEFabcdef") < 2)
        return false;
    *label = (char)strtol((char[]){(*next)[1], (*next)[2], '\0'}, NULL, 16);
    *next += *label ? 3 : 0;
    return *label != '\0';
}

void weft_indices_print(const weft_analysis *analysis, weft_bitset indices, weft_string_buffer *text)
{
    WEFT_FOR_EACH (i, indices) {
        const weft_index *index = &analysis->problem.indices[i];
        for (int label = index->first_label; label < index->first_label + index->size; label++)
            weft_label_print(analysis->labels[label], text);
    }
}
