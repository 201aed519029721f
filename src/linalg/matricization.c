/* Checks labels, and bundles the modes that they name. */
#include "linalg/matricization.h"

#include <string.h>

weft_status weft_check_distinct_labels(const char *labels, int order, const char *name)
{
    if (!labels)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "%s is NULL", name);
    const int count = (int)strnlen(labels, WEFT_MAX_ORDER + 1);
    if (count > WEFT_MAX_ORDER)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "%s has more than %d labels", name, WEFT_MAX_ORDER);
    if (order != WEFT_ANY_ORDER && count != order)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "%s is \"%s\", but its tensor has order %d", name, labels, order);
    for (const char *label = labels; *label; label++)
        if (strchr(label + 1, *label))
            return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "%s is \"%s\", which repeats '%c'", name, labels, *label);
    return WEFT_OK;
}

weft_labels weft_labels_select(const char *list, const char *set, bool is_member)
{
    weft_labels selected = {""};
    for (char *next = selected.text; *list; list++)
        if ((strchr(set, *list) != NULL) == is_member)
            *next++ = *list;
    return selected;
}

weft_status weft_check_partition(const char *labels, const char *name, const char *rows, const char *columns)
{
    bool is_partition = strlen(labels) == strlen(rows) + strlen(columns);
    for (const char *label = labels; *label; label++)
        is_partition &= strchr(rows, *label) || strchr(columns, *label);
    if (is_partition)
        return WEFT_OK;
    return WEFT_FAIL(WEFT_ERROR_ARGUMENT,
                     "%s is \"%s\", but must be the rows \"%s\" and the columns \"%s\", in any order", name, labels,
                     rows, columns);
}

static weft_mode_bundle make_bundle(const weft_shape *shape, const char *labels, const char *bundle_labels)
{
    weft_mode_bundle bundle = {.extent = 1};
    for (; *bundle_labels; bundle_labels++) {
        const ptrdiff_t mode = strchr(labels, *bundle_labels) - labels;
        bundle.extent = weft_saturating_multiply(bundle.extent, shape->extents[mode]);
        bundle.modes[bundle.count++] = (uint8_t)mode;
    }
    return bundle;
}

weft_matricization weft_matricize(const weft_shape *shape, const char *labels, const char *rows, const char *columns)
{
    return (weft_matricization){{make_bundle(shape, labels, rows), make_bundle(shape, labels, columns)}};
}
