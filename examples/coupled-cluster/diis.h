/* Pulay's direct inversion in the iterative subspace. */
#ifndef DIIS_H
#define DIIS_H

#include "amplitudes.h"

enum { DIIS_DEPTH = 8 };

/* The latest steps and the resulting amplitudes, newest first. All zeros is an empty history. */
typedef struct {
    int count;
    amplitudes steps[DIIS_DEPTH], results[DIIS_DEPTH];
    double overlaps[DIIS_DEPTH][DIIS_DEPTH]; /* of the steps */
} diis;

/* Returns the storage in which the caller computes the next step. */
amplitudes diis_begin_step(diis *history, amplitudes t);

/* Applies the step to t, sets t to the extrapolation of the latest results, and returns the step's norm. */
double diis_take_step(diis *history, amplitudes t);

void destroy_diis(diis *history);

#endif
