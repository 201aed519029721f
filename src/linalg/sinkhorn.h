/* Diagonal scaling of a nonnegative matrix to one that is approximately doubly stochastic. */
#ifndef WEFT_LINALG_SINKHORN_H
#define WEFT_LINALG_SINKHORN_H

#include "linalg/probe.h"

/* Collective. `magnitudes` has order n and rows of norm about 1. `workspace` has 3 n elements; the first n
 * receive the row scales. */
void weft_compute_sinkhorn_scaling(const weft_decomposition *d, const weft_matrix *magnitudes,
                                   double complex *workspace);

#endif
