/* Checks that tensors are compatible. */
#include "ops/checks.h"

#include "base/element.h"

#include <string.h>

weft_status weft_check_extents(const weft_shape *a, const char *a_name, const weft_shape *b, const char *b_name)
{
    if (a->order == b->order && memcmp(a->extents, b->extents, (size_t)a->order * sizeof *a->extents) == 0)
        return WEFT_OK;
    return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "%s has extents %s, but %s has %s", a_name, weft_format_shape(a).text, b_name,
                     weft_format_shape(b).text);
}

weft_status weft_check_compatible(const weft_tensor *a, const char *a_name, const weft_tensor *b, const char *b_name,
                                  unsigned requirements)
{
    if ((requirements & WEFT_SAME_TYPE) && a->type != b->type)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "%s has type %s, but %s has type %s", a_name, weft_type_get_name(a->type),
                         b_name, weft_type_get_name(b->type));
    if (requirements & WEFT_SAME_EXTENTS)
        return weft_check_extents(a->shape, a_name, b->shape, b_name);
    return WEFT_OK;
}

weft_status weft_check_pair(const weft_tensor *a, const weft_tensor *b, unsigned requirements)
{
    if (!a || !b)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "%s is NULL", a ? "B" : "A");
    if (a->world != b->world)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "A belongs to another world than B");
    return weft_check_compatible(a, "A", b, "B", requirements);
}
