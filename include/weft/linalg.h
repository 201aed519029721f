/* Tensors as matrices: interchange with ScaLAPACK, and decompositions.
 *
 * Labels assign the modes to the rows and the columns; the first of each runs fastest. No tensor may
 * repeat a label. Every call is collective. */
#ifndef WEFT_LINALG_H
#define WEFT_LINALG_H

#include <weft.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* ---- Interchange ---- */

/* Copy between a tensor and the sub-matrix of its size and type that starts at row ia and column ja, which
 * count from 1. The last four arguments are those of any ScaLAPACK routine. The ranks of the grid must all be
 * in the world; its other ranks pass a descriptor whose context is -1, or NULL. */
weft_status weft_tensor_from_scalapack(weft_tensor *tensor, const char *labels, const char *row_labels,
                                       const char *column_labels, const void *a, int ia, int ja, const int *descriptor);
weft_status weft_tensor_to_scalapack(const weft_tensor *tensor, const char *labels, const char *row_labels,
                                     const char *column_labels, void *a, int ia, int ja, const int *descriptor);

/* ---- Decompositions ---- */

/* Each creates dense tensors, which the caller destroys; a call that fails sets them to NULL. Pass NULL for a
 * factor that is not needed, but still give its labels. The labels that A shares with the first factor are
 * its rows and the rest its columns, both in the order of a_labels. The one new label is the bond:
 *
 *     weft_qr(a, "abc", &q, "ack", &r, "kb");
 *
 * A NaN or an infinity in an input is WEFT_ERROR_NUMERICAL. */

/* A = Q R. The bond's extent is the minimum of the row and column counts. */
weft_status weft_qr(const weft_tensor *a, const char *a_labels, weft_tensor **q, const char *q_labels, weft_tensor **r,
                    const char *r_labels);

/* Which factors are multiplied by the singular values. With BOTH, each takes their square roots. */
typedef enum { WEFT_ABSORB_NONE, WEFT_ABSORB_LEFT, WEFT_ABSORB_RIGHT, WEFT_ABSORB_BOTH } weft_absorption;

/* Zero fields, or a NULL pointer, keep every singular value. The largest is always kept. */
typedef struct {
    int64_t max_rank;
    double tolerance; /* the maximum discarded weight, unless max_rank discards more */
    weft_absorption absorb;
} weft_truncation;

/* A = U diag(s) Vh, up to truncation. s is real and descending. discarded_weight, which may be NULL, is the
 * sum of the squares of the discarded values divided by that of all values. */
weft_status weft_svd(const weft_tensor *a, const char *a_labels, weft_tensor **u, const char *u_labels, weft_tensor **s,
                     weft_tensor **vh, const char *vh_labels, const weft_truncation *truncation,
                     double *discarded_weight);

/* For these two, A is Hermitian: its n-th row label pairs with its n-th column label, and the lower triangle
 * is used. WEFT_ERROR_NUMERICAL unless the upper one is zero, or its conjugate transpose up to rounding. */

/* A V = V diag(values). The values are real, and ascend. */
weft_status weft_eigh(const weft_tensor *a, const char *a_labels, weft_tensor **values, weft_tensor **vectors,
                      const char *vector_labels);

/* A = L L^H, with L lower triangular. WEFT_ERROR_NUMERICAL unless A is positive definite. */
weft_status weft_cholesky(const weft_tensor *a, const char *a_labels, weft_tensor **l, const char *l_labels);

/* The X for which contracting A with X gives B, as in weft_solve(a, "ij", b, "ir", &x, "jr"). A's rows are
 * the labels that it shares with B. WEFT_ERROR_NUMERICAL if A is singular to working precision. */
weft_status weft_solve(const weft_tensor *a, const char *a_labels, const weft_tensor *b, const char *b_labels,
                       weft_tensor **x, const char *x_labels);

/* LAPACK runs on one rank, and ScaLAPACK on many. The default, AUTO, selects by size and memory. */
typedef enum { WEFT_SOLVER_AUTO, WEFT_SOLVER_LAPACK, WEFT_SOLVER_SCALAPACK } weft_solver;

/* Applies to the world's later decompositions. block_size is ScaLAPACK's; 0 selects the default. */
weft_status weft_world_set_solver(weft_world *world, weft_solver solver, int block_size);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
