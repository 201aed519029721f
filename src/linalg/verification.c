/* Checks that an input is Hermitian, and that an SVD or an eigensolver has converged. */
#include "linalg/verification.h"

#include "linalg/probe.h"

#include <math.h>
#include <string.h>

enum { INPUT_PRODUCT, PROBE, INTERMEDIATE, VECTOR_COUNT };

static int64_t get_vector_length(const weft_factorization *f)
{
    return weft_max(f->m, f->n);
}

int64_t weft_get_verification_workspace_size(const weft_decomposition *d)
{
    const bool is_needed = d->f.kind != WEFT_SVD || d->routines->hides_nonconvergence;
    return is_needed ? VECTOR_COUNT * get_vector_length(&d->f) * (int64_t)sizeof(double complex) : 0;
}

static double complex *get_vector(const weft_decomposition *d, int index)
{
    return (double complex *)d->extra_workspace + index * get_vector_length(&d->f);
}

static double complex *clear_vector(const weft_decomposition *d, int index)
{
    return memset(get_vector(d, index), 0, (size_t)get_vector_length(&d->f) * sizeof(double complex));
}

/* With U and L the strict triangles, the root mean square of the elements of row i of U - L^H is about
 * element i of (U - L^H) x. The tolerance allows for cancellation in the computation of A. */
weft_status weft_check_hermitian(weft_decomposition *d)
{
    const weft_factorization *f = &d->f;
    enum { UPPER, LOWER, DIAGONAL, REGION_COUNT };
    double max_abs[REGION_COUNT] = {weft_get_local_max_abs(&f->a, f->type, WEFT_STRICT_UPPER),
                                    weft_get_local_max_abs(&f->a, f->type, WEFT_STRICT_LOWER),
                                    weft_get_local_max_abs(&f->a, f->type, WEFT_REAL_DIAGONAL)};
    weft_allreduce_max(d, max_abs, REGION_COUNT);
    if (max_abs[UPPER] == 0)
        return WEFT_OK;
    double complex *probe = get_vector(d, PROBE), *difference = clear_vector(d, INTERMEDIATE);
    weft_generate_probe(probe, f->n);
    weft_add_local_product(&f->a, f->type, WEFT_STRICT_UPPER, false, probe, difference);
    for (int index = 0; index < f->n; index++)
        probe[index] = -probe[index];
    weft_add_local_product(&f->a, f->type, WEFT_STRICT_LOWER, true, probe, difference);
    weft_allreduce_sum(d, difference, f->n);
    double complex *scaled_diagonal = clear_vector(d, INPUT_PRODUCT);
    weft_add_local_product(&f->a, f->type, WEFT_REAL_DIAGONAL, false, probe, scaled_diagonal);
    weft_allreduce_sum(d, scaled_diagonal, f->n);
    const double epsilon = weft_get_epsilon(f->type), rounding = 16 * epsilon * sqrt(f->n);
    weft_status status = WEFT_OK;
    for (int row = 0; row < f->n && status == WEFT_OK; row++) {
        const double asymmetry = cabs(difference[row]) * sqrt(f->n);
        const double row_scale = fmax(max_abs[LOWER], cabs(scaled_diagonal[row] / probe[row]));
        /* A zero lower triangle shows that there was no cancellation to allow for. */
        const double tolerance =
            max_abs[LOWER] > 0 ? sqrt(epsilon) * row_scale + rounding * max_abs[DIAGONAL] : 16 * epsilon * row_scale;
        if (asymmetry > tolerance)
            status = WEFT_FAIL(WEFT_ERROR_NUMERICAL,
                               "A is not Hermitian, and its upper triangle is not zero: row %d differs from the "
                               "conjugate of column %d by about %.1e, and the tolerance is %.1e",
                               row, row, asymmetry, tolerance);
    }
    return weft_agree(&d->call, status);
}

void weft_save_probe_product(weft_decomposition *d)
{
    const weft_factorization *f = &d->f;
    if (!d->routines->hides_nonconvergence)
        return;
    double complex *probe = get_vector(d, PROBE), *product = clear_vector(d, INPUT_PRODUCT);
    weft_generate_probe(probe, f->n);
    if (f->kind == WEFT_SVD) {
        weft_add_local_product(&f->a, f->type, WEFT_ALL_ELEMENTS, false, probe, product);
    } else {
        weft_add_local_product(&f->a, f->type, WEFT_STRICT_LOWER, false, probe, product);
        weft_add_local_product(&f->a, f->type, WEFT_STRICT_LOWER, true, probe, product);
        weft_add_local_product(&f->a, f->type, WEFT_REAL_DIAGONAL, false, probe, product);
    }
    weft_allreduce_sum(d, product, f->m);
}

static double complex *multiply_vector(const weft_decomposition *d, const weft_matrix *matrix, bool is_adjoint,
                                       int input, int output)
{
    double complex *product = clear_vector(d, output);
    weft_add_local_product(matrix, d->f.type, WEFT_ALL_ELEMENTS, is_adjoint, get_vector(d, input), product);
    weft_allreduce_sum(d, product, matrix->dimensions[is_adjoint ? WEFT_COLUMNS : WEFT_ROWS].extent);
    return product;
}

/* The norm of A x - U diag(values) Vh x. The eigenvectors are both U and V. */
static double compute_residual_norm(const weft_decomposition *d)
{
    const weft_factorization *f = &d->f;
    const bool is_svd = f->kind == WEFT_SVD;
    double complex *coefficients = multiply_vector(d, is_svd ? &f->right : &f->left, !is_svd, PROBE, INTERMEDIATE);
    for (int index = 0; index < f->k; index++)
        coefficients[index] *= weft_load_real(f->type, f->values, index);
    double complex *residual = multiply_vector(d, &f->left, false, INTERMEDIATE, PROBE);
    for (int row = 0; row < f->m; row++)
        residual[row] -= get_vector(d, INPUT_PRODUCT)[row];
    return weft_compute_vector_norm(residual, f->m);
}

/* The norm of Q^H Q x - x, where Q is `factor`, or its adjoint if the rows are to be orthonormal. */
static double compute_orthogonality_error(const weft_decomposition *d, const weft_matrix *factor, bool is_adjoint)
{
    weft_generate_probe(get_vector(d, PROBE), d->f.k);
    multiply_vector(d, factor, is_adjoint, PROBE, INTERMEDIATE);
    double complex *error = multiply_vector(d, factor, !is_adjoint, INTERMEDIATE, INPUT_PRODUCT);
    for (int index = 0; index < d->f.k; index++)
        error[index] -= get_vector(d, PROBE)[index];
    return weft_compute_vector_norm(error, d->f.k);
}

/* The singular values have the Frobenius norm of A. */
static double compute_norm_error(const weft_decomposition *d)
{
    double norm = 0;
    for (int index = 0; index < d->f.k; index++)
        norm = hypot(norm, weft_load_real(d->f.type, d->f.values, index));
    return fabs(norm - d->inputs[0].norm);
}

static weft_status check_error(weft_decomposition *d, const char *name, double error, double scale)
{
    const weft_factorization *f = &d->f;
    const double underflow = weft_type_is_double(f->type) ? DBL_MIN : FLT_MIN;
    const double tolerance = (1000 + 10.0 * f->m + 10.0 * f->n) * (weft_get_epsilon(f->type) * scale + underflow);
    return weft_agree(&d->call, error <= tolerance
                                    ? WEFT_OK
                                    : WEFT_FAIL(WEFT_ERROR_NUMERICAL,
                                                "%s did not converge: the %s is %.1e, and the tolerance is %.1e",
                                                d->routines->name, name, error, tolerance));
}

weft_status weft_verify_factors(weft_decomposition *d)
{
    const weft_factorization *f = &d->f;
    const double norm = d->inputs[0].norm;
    if (!d->routines->hides_nonconvergence)
        return WEFT_OK;
    if (f->kind == WEFT_SVD && !f->computes_vectors)
        return check_error(d, "error in the norm of the singular values", compute_norm_error(d), norm);
    WEFT_TRY(check_error(d, "residual", compute_residual_norm(d), norm));
    WEFT_TRY(check_error(d, "loss of orthogonality", compute_orthogonality_error(d, &f->left, false), 1));
    if (f->kind == WEFT_SVD)
        return check_error(d, "loss of orthogonality", compute_orthogonality_error(d, &f->right, true), 1);
    return WEFT_OK;
}
