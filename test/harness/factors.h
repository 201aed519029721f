/* Decomposes a tensor, and checks the factors against their definitions. All calls are collective. */
#ifndef WEFT_TEST_FACTORS_H
#define WEFT_TEST_FACTORS_H

#include "harness/rng.h"
#include "reference/reference_tensor.h"

#include <weft/linalg.h>

/* Options under which every contraction leaves its output valid only on the test device. */
#define TEST_DEVICE_OPTIONS "device_plugin=\"" BUILD_DIRECTORY "/test/.libs/device.so\" device=cuda "

/* Runs `body` on the test device: under the default options, and with distributed tensors on both paths. */
void run_on_test_device(MPI_Comm comm, void (*body)(MPI_Comm comm, weft_world *world));

/* The nonrandom patterns give zero Householder reflectors and repeated singular values. */
typedef enum { RANDOM, ALL_ZEROS, ALL_ONES, UNIT_DIAGONAL } pattern;

/* A's rows are some of "ab" and its columns some of "cd". The bond is k, and right-hand sides are r and s. */
typedef struct {
    MPI_Comm comm;
    weft_world *world;
    weft_type type;
    label_extents extents;
    const char *rows, *columns;
    double scale;   /* of A's elements */
    rng_state *rng; /* for elements, mappings and the orders of labels */
    pattern pattern;
} matrix_case;

void check_qr(const matrix_case *input);
void check_svd(const matrix_case *input);

/* These need a and c, and b and d, to have equal extents. */
void check_eigh(const matrix_case *input);
void check_cholesky(const matrix_case *input);
void check_solve(const matrix_case *input);

/* Checks all five decompositions on `count` random shapes, with consecutive seeds from `seed`. */
void check_random_matrices(MPI_Comm comm, weft_world *world, weft_solver solver, uint64_t seed, int count);

/* Checks all five decompositions on m x n matrices, or m x m where they must be square. */
void check_matrices(MPI_Comm comm, weft_world *world, weft_type type, int m, int n, double scale);

/* Checks the errors for singular, indefinite and nonfinite inputs, and the SVD of a zero matrix. */
void check_numerical_errors(MPI_Comm comm, weft_world *world);

#endif
