/* What the Fortran module needs of libweft beyond the public API. It is not installed. */
#ifndef WEFT_FORTRAN_BRIDGE_H
#define WEFT_FORTRAN_BRIDGE_H

#include <weft.h>

#pragma GCC visibility push(default)

weft_status weft_fortran_world_create(int comm, const char *options, weft_world **world);

/* What arrays are checked against. Zero for a NULL handle; a world sets only `world` and `ranks`. */
typedef struct {
    weft_world *world;
    int ranks;
    weft_type type;
    int order;
    const int64_t *extents;
    int64_t block_size;
} weft_fortran_properties;

/* Local. Of the tensor, or else of the world. */
void weft_fortran_get_properties(weft_world *world, const weft_tensor *tensor, weft_fortran_properties *properties);

/* Replaces a call on a rank whose arguments are invalid. Every call starts with an agreement, which
 * gives `reason` to the other ranks. */
weft_status weft_fortran_report_error(weft_world *world, const char *name, const char *reason);

/* Local. The caller frees the text, also after a failure. */
weft_status weft_fortran_strategies_report(const weft_world *world, char **text);

#pragma GCC visibility pop

#endif
