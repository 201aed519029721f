/* Turns the subscripts of numpy.einsum into an expression of weft_einsum. */
#ifndef WEFT_TOOL_SUBSCRIPTS_H
#define WEFT_TOOL_SUBSCRIPTS_H

#include "error.h"

#include <weft/planning.h>

typedef struct {
    const char *name; /* for messages */
    int order;
    int64_t extents[WEFT_MAX_ORDER];
} array_shape;

enum { EXPRESSION_SIZE = (WEFT_MAX_INPUTS + 1) * (WEFT_MAX_ORDER + 2) };

/* Expands an implicit output, ellipses and broadcasting, and finds the output's shape. `count` is from 1 to
 * WEFT_MAX_INPUTS. */
bool translate_subscripts(const char *subscripts, int count, const array_shape *inputs,
                          char expression[EXPRESSION_SIZE], array_shape *output);

#endif
