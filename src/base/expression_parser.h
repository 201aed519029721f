/* Splits an expression such as "ij, jk -> ik" into its operands' subscripts. It needs only libc, since the
 * tool compiles it too. */
#ifndef WEFT_BASE_EXPRESSION_PARSER_H
#define WEFT_BASE_EXPRESSION_PARSER_H

#include <weft.h>

typedef struct {
    const char *text, *next, *blanks;
    const char *arrow; /* or NULL */
    int64_t input_count;
    char error_message[96];
} weft_expression_parser;

typedef struct {
    char text[3 * WEFT_MAX_ORDER + 1]; /* labels, and any brackets, without blanks and the ellipsis */
    int length;
    const char *ellipsis; /* in the expression, or NULL */
    int ellipsis_index;   /* in `text` */
} weft_subscripts;

/* The parser skips the bytes in `blanks`. */
weft_expression_parser weft_make_expression_parser(const char *text, const char *blanks);

/* Reads each input in turn and then, if there is an arrow, the output. On failure, sets error_message. */
bool weft_parse_subscripts(weft_expression_parser *parser, int max_length, weft_subscripts *subscripts);

#endif
