/* LAPACK and ScaLAPACK behind one table, for all four element types. */
#ifndef WEFT_LINALG_ROUTINES_H
#define WEFT_LINALG_ROUTINES_H

#include "coll/agree.h"
#include "linalg/matrix.h"

typedef enum {
    WEFT_QR,
    WEFT_SVD,
    WEFT_EIGH,
    WEFT_CHOLESKY,
    WEFT_SOLVE,
    WEFT_FACTORIZATION_KIND_COUNT
} weft_factorization_kind;

/* LWORK, LRWORK and LIWORK. */
typedef struct {
    int64_t element_count, real_count, integer_count;
} weft_lapack_workspace_size;

/* The arguments of the routines. A is m by n, and k = min(m, n). */
typedef struct {
    weft_factorization_kind kind;
    weft_type type;
    int m, n, k;
    int rhs_count;         /* the columns of a solve's right-hand side */
    bool computes_vectors; /* if not, an SVD or an eigensolver may leave them out */

    weft_matrix a;
    weft_matrix left;        /* Q, U, the eigenvectors, or B and then X */
    weft_matrix right;       /* R or Vh */
    void *values;            /* k elements: the singular values or eigenvalues, or TAU of QR */
    weft_matrix operands[2]; /* of subtract_product */

    weft_lapack_workspace_size work_sizes;
    void *work, *real_work;
    int *integer_work;
    int context;        /* of the BLACS */
    char topologies[6]; /* the caller's, while a grid is open */
} weft_factorization;

/* Collective over the grid. Returns INFO. */
typedef int weft_routine(weft_factorization *f);

typedef struct {
    const char *name;
    bool is_in_place[WEFT_FACTORIZATION_KIND_COUNT]; /* Q, or the eigenvectors, overwrite A */
    bool hides_nonconvergence;                       /* the SVD and the eigensolver can fail with INFO = 0 */

    /* Local, and equal on all ranks. A formula, since a workspace query can overflow or round down. */
    weft_lapack_workspace_size (*get_workspace_size)(const weft_factorization *f);

    /* Collective; may be NULL. The grid consists of the first ranks. */
    weft_status (*init_grid)(weft_factorization *f, weft_call *call);
    void (*finalize_grid)(weft_factorization *f);

    weft_routine *factor[WEFT_FACTORIZATION_KIND_COUNT];
    weft_routine *form_q;           /* from the reflectors */
    weft_routine *fallback_svd;     /* may be NULL; slower, but converges more reliably */
    weft_routine *apply_inverse;    /* solves for `left` in place, with the LU factors in `a` */
    weft_routine *subtract_product; /* left -= operands[0] operands[1] */
} weft_routines;

/* The address of +1 or -1 in the element type, as the BLAS take alpha and beta. */
static inline const void *weft_get_unit_scalar(weft_type type, int sign)
{
    static const double doubles[2][2] = {{1, 0}, {-1, 0}};
    static const float floats[2][2] = {{1, 0}, {-1, 0}};
    return weft_type_is_double(type) ? (const void *)doubles[sign < 0] : (const void *)floats[sign < 0];
}

extern const weft_routines weft_lapack;

/* NULL in a build without it. */
const weft_routines *weft_get_scalapack(void);

#define WEFT_NO_SCALAPACK "this build of Weft has no ScaLAPACK (configure it with --with-scalapack)"

/* Local. Sets grid_size and coordinate from a context; both are WEFT_NOT_IN_GRID on a rank outside it. */
weft_status weft_blacs_get_grid(int context, weft_block_cyclic_dimension dimensions[WEFT_MATRIX_DIMENSIONS]);

/* Declares Fortran routines of one signature, and lists them by element type, or by precision. */
// NOLINTBEGIN(bugprone-macro-parentheses): these are declarations
#define WEFT_FORTRAN(table, parameters, ...)                                                                           \
    typedef void table##_routine parameters;                                                                           \
    extern table##_routine __VA_ARGS__;                                                                                \
    static table##_routine *const table[] = {__VA_ARGS__}
// NOLINTEND(bugprone-macro-parentheses)

#endif
