/* Compares, prints and measures shapes. */
#include "mapping/shape.h"

#include <inttypes.h>
#include <string.h>

bool weft_shape_equal(const weft_shape *a, const weft_shape *b)
{
    return a->order == b->order && a->group_count == b->group_count &&
           memcmp(a->extents, b->extents, (size_t)a->order * sizeof *a->extents) == 0 &&
           memcmp(a->groups, b->groups, (size_t)a->group_count * sizeof *a->groups) == 0;
}

void weft_shape_drop_pair_symmetry(const weft_shape *shape, weft_shape *result)
{
    *result = *shape;
    result->group_count = 0;
    for (int g = 0; g < shape->group_count; g++)
        WEFT_FOR_EACH_SUBGROUP (inner, shape->groups[g])
            result->groups[result->group_count++] = inner;
}

static void append_bracket(weft_group group, bool is_closing, weft_string_buffer *text)
{
    if (group.size > 1)
        weft_string_append(text, "%c", (group.antisymmetric ? "[]" : "()")[is_closing]);
}

static void append_label(const char *labels, int mode, weft_label_printer *print, weft_string_buffer *text)
{
    if (print)
        print(labels[mode], text);
    else
        weft_string_append(text, "%c", labels ? labels[mode] : 'a' + mode % 26);
}

void weft_shape_format_symmetry(const weft_shape *shape, const char *labels, weft_label_printer *print,
                                weft_string_buffer *text)
{
    for (const weft_group *group = shape->groups; group < shape->groups + shape->group_count; group++) {
        if (weft_group_is_pair(*group))
            append_bracket(*group, false, text);
        WEFT_FOR_EACH_SUBGROUP (inner, *group) {
            if (weft_group_is_pair(*group) && inner.first_mode == group->first_mode + group->bundle_size)
                weft_string_append(text, "|");
            append_bracket(inner, false, text);
            WEFT_FOR_EACH (mode, weft_group_get_modes(inner))
                append_label(labels, mode, print, text);
            append_bracket(inner, true, text);
        }
        if (weft_group_is_pair(*group))
            append_bracket(*group, true, text);
    }
}

weft_shape_string weft_format_shape(const weft_shape *shape)
{
    weft_shape_string result;
    weft_string_buffer text = weft_string_init(result.text, sizeof result.text);
    char symmetry[WEFT_SYMMETRY_SIZE];
    weft_string_buffer symmetry_text = weft_string_init(symmetry, sizeof symmetry);
    weft_shape_format_symmetry(shape, NULL, NULL, &symmetry_text);
    if (shape->order == 0)
        weft_string_append(&text, "none");
    const int64_t *extent = shape->extents;
    for (const char *next = symmetry; *next; next++) {
        if (next > symmetry && !strchr("([|", next[-1]) && !strchr(")]|", *next))
            weft_string_append(&text, "x");
        if (strchr("()[]|", *next))
            weft_string_append(&text, "%c", *next);
        else
            weft_string_append(&text, "%" PRId64, *extent++);
    }
    return result;
}

int64_t weft_shape_get_full_size(const weft_shape *shape)
{
    int64_t size = 1;
    for (int mode = 0; mode < shape->order; mode++)
        size = weft_saturating_multiply(size, shape->extents[mode]);
    return size;
}

int64_t weft_shape_get_unique_size(const weft_shape *shape)
{
    if (weft_shape_get_full_size(shape) == 0)
        return 0;
    int64_t size = 1;
    for (int g = 0; g < shape->group_count; g++)
        size *= weft_group_get_packed_size(shape->groups[g], shape->extents);
    return size;
}
