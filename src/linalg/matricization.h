/* The modes of a tensor that form a matrix's rows and columns. Nothing is collective. */
#ifndef WEFT_LINALG_MATRICIZATION_H
#define WEFT_LINALG_MATRICIZATION_H

#include "mapping/shape.h"
#include "redist/indexed_copy.h"

/* Modes fused into one index, the first fastest. */
typedef struct {
    int64_t extent;
    int count;
    uint8_t modes[WEFT_MAX_ORDER];
} weft_mode_bundle;

typedef struct {
    weft_mode_bundle dimensions[WEFT_MATRIX_DIMENSIONS];
} weft_matricization;

typedef struct {
    char text[WEFT_MAX_ORDER + 1];
} weft_labels;

enum { WEFT_ANY_ORDER = -1 };

/* Checks that `labels` has `order` distinct labels. `name` is the parameter's, for error messages. */
weft_status weft_check_distinct_labels(const char *labels, int order, const char *name);

/* The remaining functions require distinct labels. */

/* The labels of `list` whose membership in `set` equals is_member, in the order of `list`. */
weft_labels weft_labels_select(const char *list, const char *set, bool is_member);

/* Checks that `labels` is a permutation of `rows` and `columns` together. */
weft_status weft_check_partition(const char *labels, const char *name, const char *rows, const char *columns);

weft_matricization weft_matricize(const weft_shape *shape, const char *labels, const char *rows, const char *columns);

#endif
