/* Inputs at the boundary of what the decompositions accept, for the world's solver. Calls are collective. */
#ifndef WEFT_TEST_CONDITIONING_H
#define WEFT_TEST_CONDITIONING_H

#include <weft/linalg.h>

/* weft_solve is accurate on badly scaled systems, and rejects singular ones for any B. */
void check_badly_scaled_systems(MPI_Comm comm, weft_world *world);

/* weft_eigh and weft_cholesky accept only a zero or a Hermitian upper triangle. */
void check_upper_triangles(MPI_Comm comm, weft_world *world);

#endif
