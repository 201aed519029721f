/* Argument validation for operations. All of it is local. */
#ifndef WEFT_OPS_CHECKS_H
#define WEFT_OPS_CHECKS_H

#include "tensor/tensor.h"

enum { WEFT_SAME_TYPE = 1, WEFT_SAME_EXTENTS = 2 };

/* Checks that A and B are not NULL, belong to one world, and meet the WEFT_SAME_* requirements. */
weft_status weft_check_pair(const weft_tensor *a, const weft_tensor *b, unsigned requirements);

/* The same requirements, for tensors of any worlds and names. */
weft_status weft_check_compatible(const weft_tensor *a, const char *a_name, const weft_tensor *b, const char *b_name,
                                  unsigned requirements);

weft_status weft_check_extents(const weft_shape *a, const char *a_name, const weft_shape *b, const char *b_name);

static inline weft_status weft_check_not_null(bool is_present, const char *name)
{
    return is_present ? WEFT_OK : WEFT_FAIL(WEFT_ERROR_ARGUMENT, "%s is NULL", name);
}

#endif
