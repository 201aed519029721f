/* The driver of all decompositions: labels, checks, workspace, solver selection and result tensors. */
#ifndef WEFT_LINALG_DECOMPOSITION_H
#define WEFT_LINALG_DECOMPOSITION_H

#include "linalg/redistribute.h"
#include "linalg/routines.h"

#include <limits.h>

enum { WEFT_MAX_MATRIX_INPUTS = 2, WEFT_MAX_FACTORS = 3 };

typedef struct {
    const weft_tensor *tensor;
    weft_tensor *dense; /* a copy, if the tensor is packed */
    weft_matricization matricization;
    double norm;
} weft_matrix_input;

typedef struct {
    weft_tensor **handle; /* the caller's, or NULL if it is not requested */
    const char *labels, *rows, *columns;
    weft_tensor *tensor;
} weft_factor;

typedef struct weft_decomposition weft_decomposition;

/* Collective. From the loaded inputs to the results. */
typedef weft_status weft_decomposition_function(weft_decomposition *d);

struct weft_decomposition {
    weft_call call;
    weft_world *world;
    int input_count;
    weft_matrix_input inputs[WEFT_MAX_MATRIX_INPUTS];
    weft_factor results[WEFT_MAX_FACTORS];

    weft_labels rows, columns, bond;  /* a solve's bond is the labels of its right-hand sides */
    int64_t extent_of[UCHAR_MAX + 1]; /* for each label */

    const weft_routines *routines;
    weft_factorization f;
    void *transfer_workspace;
    void *context; /* for the steps */

    int64_t (*get_extra_workspace_size)(const weft_decomposition *d); /* may be NULL */
    void *extra_workspace;
    weft_decomposition_function *next_steps; /* set by steps that store no result, to restart */
};

/* Local. Clears the handles, of which any may be NULL. Fails, on this rank alone, if A is NULL. */
weft_status weft_decomposition_init(weft_decomposition *d, const char *name, weft_factorization_kind kind,
                                    const weft_tensor *a, weft_tensor **const handles[WEFT_MAX_FACTORS]);

/* Local. Checks a_labels. Those that are in other_labels become the rows. */
weft_status weft_decomposition_matricize(weft_decomposition *d, const char *a_labels, const char *other_labels,
                                         const char *other_name);

/* Local. The same with the labels of result 0, which are the rows and the bond. */
weft_status weft_decomposition_set_left_labels(weft_decomposition *d, const char *a_labels, const char *labels,
                                               const char *name);

/* Local. Checks a result's labels against the rows and columns that it must have. */
weft_status weft_decomposition_set_labels(weft_decomposition *d, int result, const char *labels, const char *name,
                                          const char *rows, const char *columns);

/* Collective. Agrees on local_status, runs `steps`, and sets the handles on success. */
weft_status weft_decomposition_execute(weft_decomposition *d, weft_status local_status,
                                       weft_decomposition_function *steps);

/* The rest are for the steps, and collective. */

/* Copies an input to the start of a matrix. */
weft_status weft_decomposition_load(weft_decomposition *d, int input, const weft_matrix *matrix);

/* Runs a routine on the grid. Returns the minimum INFO over the ranks if negative, else the maximum. */
int weft_decomposition_call_routine(weft_decomposition *d, weft_routine *routine);

/* For an INFO that no input should cause. */
weft_status weft_decomposition_check_info(weft_decomposition *d, int info);

/* Broadcasts f.values from rank 0. */
void weft_decomposition_broadcast_values(weft_decomposition *d);

static inline void weft_decomposition_set_bond(weft_decomposition *d, int64_t extent)
{
    d->extent_of[(unsigned char)d->bond.text[0]] = extent;
}

/* Create a result, if it is requested, from the leading submatrix of `matrix`, or from f.values. */
weft_status weft_decomposition_store(weft_decomposition *d, int result, const weft_matrix *matrix);
weft_status weft_decomposition_store_values(weft_decomposition *d, int result);

#endif
