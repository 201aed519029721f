/* The Fock matrix is linear in the occupations, f(pq) = h(pq) + w(pqr) n(r), so those that make its
 * off-diagonal elements vanish solve a linear least-squares problem. */
#include "brillouin.h"

#include "program.h"

#include <math.h>
#include <stdlib.h>

/* Relative to the mean diagonal element of the normal equations. */
static const double regularization = 1e-9;

/* Sets `matrix` to w^T w and `right_side` to -w^T h, over all p != q. */
static void build_normal_equations(const molecule *m, double *matrix, double *right_side)
{
    const int64_t extents[] = {m->orbitals, m->orbitals, m->orbitals};
    weft_tensor *w = create_tensor("pqr", extents), *gram = create_tensor("rs", extents),
                *projection = create_tensor("r", extents);
    require(weft_sum(2, m->repulsion, "pqrr", 0, w, "pqr"));
    require(weft_sum(-1, m->repulsion, "prqr", 1, w, "pqr"));
    require(weft_sum(0, w, "ppr", 0, w, "ppr"));
    require(weft_contract(1, w, "pqr", w, "pqs", 0, gram, "rs"));
    require(weft_contract(-1, w, "pqr", m->core, "pq", 0, projection, "r"));
    require(weft_tensor_read_all(gram, matrix));
    require(weft_tensor_read_all(projection, right_side));
    weft_tensor_destroy(w);
    weft_tensor_destroy(gram);
    weft_tensor_destroy(projection);
}

/* Gauss-Jordan elimination. The solution replaces `right_side`. */
static void solve_positive_definite(int64_t size, double *matrix, double *right_side)
{
    for (int64_t pivot = 0; pivot < size; pivot++)
        for (int64_t row = 0; row < size; row++) {
            const double factor = row == pivot ? 0 : matrix[row * size + pivot] / matrix[pivot * size + pivot];
            for (int64_t column = pivot; column < size; column++)
                matrix[row * size + column] -= factor * matrix[pivot * size + column];
            right_side[row] -= factor * right_side[pivot];
        }
    for (int64_t row = 0; row < size; row++)
        right_side[row] /= matrix[row * size + row];
}

/* Sets the `count` orbitals with the largest weights to 1, and the others to 0. */
static void select_largest(int64_t size, const double *weights, int64_t count, double *occupations)
{
    for (int64_t p = 0; p < size; p++)
        occupations[p] = 0;
    for (int64_t selected = 0; selected < count; selected++) {
        int64_t best = 0;
        for (int64_t p = 0; p < size; p++)
            if (occupations[p] == 0 && (occupations[best] > 0 || weights[p] > weights[best]))
                best = p;
        occupations[best] = 1;
    }
}

typedef struct {
    int64_t size;
    double *matrix, *right_side;
    double scale; /* the mean diagonal element of `matrix` */
} normal_equations;

/* Solves for real occupations whose sum is `occupied_count`, and rounds them. */
static void solve_and_round(const normal_equations *equations, int64_t occupied_count, double *occupations)
{
    const int64_t size = equations->size;
    const double scale = equations->scale;
    double *matrix = allocate(size * size, sizeof *matrix), *weights = allocate(size, sizeof *weights);
    for (int64_t p = 0; p < size; p++) {
        for (int64_t q = 0; q < size; q++)
            matrix[p * size + q] = equations->matrix[p * size + q] + scale * (p == q ? 1 + regularization : 1);
        weights[p] = equations->right_side[p] + scale * ((double)occupied_count + regularization * occupations[p]);
    }
    solve_positive_definite(size, matrix, weights);
    select_largest(size, weights, occupied_count, occupations);
    free(matrix);
    free(weights);
}

/* Makes the swap of an occupied and a virtual orbital that reduces the residual most, if there is one. */
static bool apply_best_swap(const normal_equations *equations, double *occupations)
{
    const int64_t size = equations->size;
    const double *matrix = equations->matrix;
    double *gradient = allocate(size, sizeof *gradient), best_change = -regularization * equations->scale;
    for (int64_t p = 0; p < size; p++) {
        gradient[p] = -2 * equations->right_side[p];
        for (int64_t q = 0; q < size; q++)
            gradient[p] += 2 * matrix[p * size + q] * occupations[q];
    }
    int64_t source = 0, target = 0;
    for (int64_t i = 0; i < size; i++)
        for (int64_t a = 0; a < size; a++) {
            const double change =
                gradient[a] - gradient[i] + matrix[i * size + i] + matrix[a * size + a] - 2 * matrix[i * size + a];
            if (occupations[i] > occupations[a] && change < best_change && isfinite(change)) {
                best_change = change;
                source = i;
                target = a;
            }
        }
    occupations[source] -= 1;
    occupations[target] += 1;
    free(gradient);
    return source != target;
}

/* Spatial symmetry makes the equations singular, so rounding alone can miss the solution. */
void fit_occupations(const molecule *m, double *occupations)
{
    const int64_t size = m->orbitals;
    normal_equations equations = {size, .matrix = allocate(size * size, sizeof(double))};
    equations.right_side = allocate(size, sizeof(double));
    build_normal_equations(m, equations.matrix, equations.right_side);
    for (int64_t p = 0; p < size; p++)
        equations.scale += equations.matrix[p * size + p] / (double)size;
    if (equations.scale > 0) {
        solve_and_round(&equations, m->occupied, occupations);
        while (apply_best_swap(&equations, occupations))
            continue;
    }
    free(equations.matrix);
    free(equations.right_side);
}
