/* A tensor's extents and symmetric groups. */
#ifndef WEFT_MAPPING_SHAPE_H
#define WEFT_MAPPING_SHAPE_H

#include "base/status.h"
#include "base/string_buffer.h"
#include "mapping/group.h"

typedef struct {
    int order, group_count;
    int64_t extents[WEFT_MAX_ORDER];
    weft_group groups[WEFT_MAX_ORDER];
} weft_shape;

/* Validates user arguments. The full tensor's size, and so every key, must fit in 63 bits. */
weft_status weft_shape_init(weft_shape *shape, int order, const int64_t *extents, const char *symmetry);

bool weft_shape_equal(const weft_shape *a, const weft_shape *b);

/* The same extents, with each pair symmetry replaced by the subgroups of its bundles. */
void weft_shape_drop_pair_symmetry(const weft_shape *shape, weft_shape *result);

/* The size of weft_tensor_info.symmetry. */
enum { WEFT_SYMMETRY_SIZE = 2 * WEFT_MAX_ORDER + 1 };

typedef void weft_label_printer(char label, weft_string_buffer *text);

/* As in "[ab]c". NULL labels are the alphabet, and a NULL printer writes each label as it is. */
void weft_shape_format_symmetry(const weft_shape *shape, const char *labels, weft_label_printer *print,
                                weft_string_buffer *text);

/* As in "[8x8]x3". */
typedef struct {
    char text[2 * WEFT_MESSAGE_SIZE];
} weft_shape_string;
weft_shape_string weft_format_shape(const weft_shape *shape);

int64_t weft_shape_get_full_size(const weft_shape *shape);
int64_t weft_shape_get_unique_size(const weft_shape *shape);

static inline bool weft_shape_is_nonsymmetric(const weft_shape *shape)
{
    return shape->group_count == shape->order;
}

/* Whether some permutation of its modes changes the sign. */
static inline bool weft_shape_has_antisymmetry(const weft_shape *shape)
{
    for (int g = 0; g < shape->group_count; g++)
        if (weft_group_has_antisymmetry(shape->groups[g]))
            return true;
    return false;
}

#endif
