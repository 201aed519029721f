/* The stubs for a build without ScaLAPACK. */
#include "linalg/routines.h"

const weft_routines *weft_get_scalapack(void)
{
    return NULL;
}

weft_status weft_blacs_get_grid(int context, weft_block_cyclic_dimension dimensions[WEFT_MATRIX_DIMENSIONS])
{
    (void)context;
    (void)dimensions;
    return WEFT_FAIL(WEFT_ERROR_UNSUPPORTED, WEFT_NO_SCALAPACK);
}
