/* The parts of ScaLAPACK that programs here call. It comes with no header of its own. */
#ifndef SCALAPACK_H
#define SCALAPACK_H

#include <mpi.h>

int Csys2blacs_handle(MPI_Comm comm);
void Cfree_blacs_system_handle(int handle);
void Cblacs_gridinit(int *context, const char *order, int rows, int columns);
void Cblacs_gridmap(int *context, const int *ranks, int leading_dimension, int rows, int columns);
void Cblacs_gridinfo(int context, int *rows, int *columns, int *row, int *column);
void Cblacs_gridexit(int context);
void Cblacs_exit(int keeps_mpi);

int numroc_(const int *extent, const int *block, const int *coordinate, const int *source, const int *process_count);
int indxl2g_(const int *position, const int *block, const int *coordinate, const int *source, const int *process_count);

void pdgemm_(const char *transpose_a, const char *transpose_b, const int *m, const int *n, const int *k,
             const void *alpha, const void *a, const int *ia, const int *ja, const int *a_descriptor, const void *b,
             const int *ib, const int *jb, const int *b_descriptor, const void *beta, void *c, const int *ic,
             const int *jc, const int *c_descriptor);

#endif
