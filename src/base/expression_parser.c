/* The one parser of expressions: for einsum, NumPy's subscripts and benchmark cases. */
#include "base/expression_parser.h"

#include <stdio.h>
#include <string.h>

#define PARSE_ERROR(...) (snprintf(parser->error_message, sizeof parser->error_message, __VA_ARGS__), false)

weft_expression_parser weft_make_expression_parser(const char *text, const char *blanks)
{
    weft_expression_parser parser = {text, text, blanks, strstr(text, "->"), .input_count = 1};
    for (const char *byte = text; *byte && byte != parser.arrow; byte++)
        parser.input_count += *byte == ',';
    return parser;
}

bool weft_parse_subscripts(weft_expression_parser *parser, int max_length, weft_subscripts *subscripts)
{
    const char *next = parser->next;
    const bool is_output = parser->arrow && next > parser->arrow;
    subscripts->length = 0;
    subscripts->ellipsis = NULL;
    for (; *next && next != parser->arrow && (is_output || *next != ','); next++) {
        if (strchr(",->", *next))
            return PARSE_ERROR("'%c' at character %td is out of place", *next, next - parser->text + 1);
        if (strncmp(next, "...", 3) == 0) {
            if (subscripts->ellipsis)
                return PARSE_ERROR("an operand has two ellipses");
            subscripts->ellipsis = next;
            subscripts->ellipsis_index = subscripts->length;
            next += 2;
        } else if (!strchr(parser->blanks, *next)) {
            if (subscripts->length == max_length)
                return PARSE_ERROR("an operand has more than %d labels", WEFT_MAX_ORDER);
            subscripts->text[subscripts->length++] = *next;
        }
    }
    subscripts->text[subscripts->length] = '\0';
    parser->next = next + (next == parser->arrow ? 2 : *next == ',');
    return true;
}
