/* The Sinkhorn-Knopp iteration. Unlike scaling by row and column norms, it is robust to a border of ones
 * around small elements, in which partial pivoting would otherwise choose its pivots. */
#include "linalg/sinkhorn.h"

#include <math.h>
#include <string.h>

enum { MAX_ITERATIONS = 100 };
static const double MAX_COLUMN_SUM = 1.25;

/* y = 1 / (op(magnitudes) x), elementwise, and 1 for a zero row or column. */
static void compute_reciprocal_sums(const weft_decomposition *d, const weft_matrix *magnitudes, bool is_adjoint,
                                    const double complex *x, double complex *y)
{
    memset(y, 0, (size_t)d->f.n * sizeof *y);
    weft_add_local_product(magnitudes, d->f.type, WEFT_ALL_ELEMENTS, is_adjoint, x, y);
    weft_allreduce_sum(d, y, d->f.n);
    for (int index = 0; index < d->f.n; index++)
        y[index] = creal(y[index]) > 0 ? fmin(DBL_MAX, 1 / creal(y[index])) : 1;
}

/* Centers the scales' logarithms on zero and bounds them, so that no scaled element overflows. */
static void update_column_scales(const weft_factorization *f, const double complex *unbounded, double complex *scales)
{
    const double limit = weft_type_is_double(f->type) ? 1e140 : 1e17;
    double minimum = INFINITY, maximum = 0;
    for (int column = 0; column < f->n; column++) {
        minimum = fmin(minimum, creal(unbounded[column]));
        maximum = fmax(maximum, creal(unbounded[column]));
    }
    const double center = sqrt(minimum) * sqrt(maximum);
    for (int column = 0; column < f->n; column++)
        scales[column] = fmax(1 / limit, fmin(limit, creal(unbounded[column]) / center));
}

void weft_compute_sinkhorn_scaling(const weft_decomposition *d, const weft_matrix *magnitudes,
                                   double complex *workspace)
{
    const int n = d->f.n;
    double complex *row_scales = workspace, *column_scales = row_scales + n, *next_scales = column_scales + n;
    for (int column = 0; column < n; column++)
        column_scales[column] = 1;
    for (int iteration = 0; iteration < MAX_ITERATIONS; iteration++) {
        compute_reciprocal_sums(d, magnitudes, false, column_scales, row_scales);
        compute_reciprocal_sums(d, magnitudes, true, row_scales, next_scales);
        double imbalance = 0; /* the largest column sum or reciprocal of one; rows sum to 1 */
        for (int column = 0; column < n; column++) {
            const double sum = creal(column_scales[column]) / creal(next_scales[column]);
            imbalance = fmax(imbalance, fmax(sum, 1 / sum));
        }
        weft_allreduce_max(d, &imbalance, 1);
        if (imbalance <= MAX_COLUMN_SUM)
            return;
        update_column_scales(&d->f, next_scales, column_scales);
    }
}
