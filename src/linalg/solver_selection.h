/* Selects LAPACK on one rank, or ScaLAPACK and its process grid. Nothing is collective. */
#ifndef WEFT_LINALG_SOLVER_SELECTION_H
#define WEFT_LINALG_SOLVER_SELECTION_H

#include "linalg/routines.h"
#include "world/world.h"

#include <weft/linalg.h>

/* The rank count that is expected to be fastest. 1 selects LAPACK. */
int weft_choose_solver_rank_count(const weft_cost_parameters *costs, const weft_factorization *f, int max_rank_count);

/* Distributes the matrices over up to rank_count ranks, without allocating them. */
void weft_factorization_distribute(weft_factorization *f, const weft_routines *routines, int block_size, int rank_count,
                                   int rank);

/* Checks the distributed sizes, since both libraries use 32-bit indices. */
weft_status weft_factorization_check_int32(const weft_factorization *f, const weft_routines *routines);

#endif
