/* O(n^2) checks of a decomposition's input and factors by a random probe vector. Checks are collective. */
#ifndef WEFT_LINALG_VERIFICATION_H
#define WEFT_LINALG_VERIFICATION_H

#include "linalg/decomposition.h"

/* For `d->get_extra_workspace_size`. */
int64_t weft_get_verification_workspace_size(const weft_decomposition *d);

/* Fails unless the strict upper triangle of `d->f.a` is zero or the adjoint of the strict lower one. */
weft_status weft_check_hermitian(weft_decomposition *d);

/* These two do nothing if the solver's INFO reports non-convergence. The first saves the product of A and the
 * probe before an SVD or an eigensolver overwrites A, and the second compares the factors with it. */
void weft_save_probe_product(weft_decomposition *d);
weft_status weft_verify_factors(weft_decomposition *d);

#endif
