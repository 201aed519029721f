/* The tokens in the values of a record. */
#ifndef WEFT_PLAN_STORE_TOKENIZER_H
#define WEFT_PLAN_STORE_TOKENIZER_H

#include "plan/analysis/labels.h"

#define WEFT_PARSE_ERROR(...) WEFT_FAIL(WEFT_ERROR_FILE, __VA_ARGS__)

/* Values are lists of tokens or of NAME=VALUE pairs, separated by spaces or commas. */
typedef struct {
    char name[256], value[256];
} weft_name_value;

/* Skips separators, and returns whether a token follows. */
bool weft_has_token(const char **next);

/* Reads one token into pair->name, or a NAME=VALUE pair. */
weft_status weft_parse_name(const char **next, weft_name_value *pair);
weft_status weft_parse_name_value(const char **next, weft_name_value *pair);

/* `name` identifies the token in error messages. */
weft_status weft_parse_count(const char *token, const char *name, int64_t min, int64_t max, int64_t *number);
weft_status weft_parse_keyword(const char *token, const char *name, const char *const *keywords, int count,
                               int *keyword_index);

/* Labels other than letters and digits are percent-encoded, as in %2E. */
void weft_label_print(char label, weft_string_buffer *text);
bool weft_label_parse(const char **next, char *label);

/* Appends the labels of `indices`. */
void weft_indices_print(const weft_analysis *analysis, weft_bitset indices, weft_string_buffer *text);

#endif
