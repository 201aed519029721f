/* Solves a linear system whose normwise condition number is too large to bound the error. */
#ifndef WEFT_LINALG_REFINEMENT_H
#define WEFT_LINALG_REFINEMENT_H

#include "linalg/decomposition.h"

/* Local. Sets `d->next_steps` and their workspace. B, input 1, has `column_count` columns. */
void weft_request_refinement(weft_decomposition *d, int column_count);

enum { WEFT_REFINEMENT_PROBE_COUNT = 4 };

#endif
