/* LU with row equilibration, iterative refinement and a componentwise error bound.
 *
 * The last columns of the solution are probes: they start as random vectors, and their right-hand sides are
 * zero. Refinement takes them to zero unless A has a null vector, whatever B and the scaling of A are. */
#include "linalg/refinement.h"

#include "linalg/probe.h"
#include "linalg/sinkhorn.h"

#include <math.h>
#include <string.h>

enum { A, B };
enum { MIN_ITERATIONS = 3, MAX_ITERATIONS = 8, BOUND_SAMPLE_COUNT = 3 };
static const double MAX_CONVERGENCE_FACTOR = 1.0 / 32, MAX_ERROR_BOUND = 0.1;

/* `f->a` holds the LU factors, and `f->left` the right-hand sides of the next triangular solve. */
typedef struct {
    weft_decomposition *d;
    int column_count;              /* of B */
    weft_matrix matrix;            /* A, equilibrated */
    weft_matrix solution, weights; /* in the layout of `f->left` */
    double *row_exponents;         /* row i of A and of B is divided by 2 to this power */
    double *solution_norms, *error_norms;
    double complex *scaling_workspace;
} refinement;

static int64_t get_local_bytes(const weft_factorization *f, const weft_matrix *matrix)
{
    return weft_saturating_multiply(weft_matrix_get_local_size(matrix), weft_type_get_size(f->type));
}

static int64_t partition_workspace(refinement *state, const weft_factorization *f, void *workspace)
{
    weft_bump_allocator allocator = {.buffer = workspace};
    state->column_count = f->rhs_count - WEFT_REFINEMENT_PROBE_COUNT;
    state->matrix = f->a;
    state->solution = state->weights = f->left;
    state->matrix.data = weft_bump_allocate(&allocator, get_local_bytes(f, &f->a));
    state->solution.data = weft_bump_allocate(&allocator, get_local_bytes(f, &f->left));
    state->weights.data = weft_bump_allocate(&allocator, get_local_bytes(f, &f->left));
    state->row_exponents = weft_bump_allocate(&allocator, f->n * (int64_t)sizeof(double));
    state->scaling_workspace = weft_bump_allocate(&allocator, 3 * (f->n * (int64_t)sizeof(double complex)));
    state->solution_norms = weft_bump_allocate(&allocator, f->rhs_count * (int64_t)sizeof(double));
    state->error_norms = weft_bump_allocate(&allocator, f->rhs_count * (int64_t)sizeof(double));
    return allocator.used;
}

static int64_t get_workspace_size(const weft_decomposition *d)
{
    refinement unused;
    return partition_workspace(&unused, &d->f, NULL);
}

/* The infinity norm of each row or column. A NaN counts as an infinity. */
static void compute_norms(const refinement *state, const weft_matrix *matrix, int dimension, double *norms)
{
    const weft_type type = state->d->f.type;
    const weft_block_cyclic_dimension *dimensions = matrix->dimensions;
    const int64_t row_count = weft_block_cyclic_get_local_extent(&dimensions[WEFT_ROWS]);
    memset(norms, 0, (size_t)dimensions[dimension].extent * sizeof *norms);
    for (int64_t column = 0, end = weft_block_cyclic_get_local_extent(&dimensions[WEFT_COLUMNS]); column < end;
         column++)
        for (int64_t row = 0; row < row_count; row++) {
            const double magnitude =
                cabs(weft_get_complex(type, weft_matrix_get_address(matrix, type, row, column), 0));
            double *norm = &norms[weft_block_cyclic_get_global_index(&dimensions[dimension],
                                                                     dimension == WEFT_ROWS ? row : column)];
            *norm = isnan(magnitude) ? INFINITY : fmax(*norm, magnitude);
        }
    weft_allreduce_max(state->d, norms, dimensions[dimension].extent);
}

/* An element of the matrix that is updated, the same element of a source matrix, and their global indices. */
typedef struct {
    double complex value, source;
    int64_t row, column;
    uint64_t seed;
} matrix_element;

typedef double complex element_update(const refinement *state, const matrix_element *element);

static void update_elements(const refinement *state, const weft_matrix *matrix, element_update *update,
                            const weft_matrix *source, uint64_t seed)
{
    const weft_type type = state->d->f.type;
    const weft_block_cyclic_dimension *rows = &matrix->dimensions[WEFT_ROWS],
                                      *columns = &matrix->dimensions[WEFT_COLUMNS];
    const int64_t row_count = weft_block_cyclic_get_local_extent(rows);
    for (int64_t column = 0, end = weft_block_cyclic_get_local_extent(columns); column < end; column++) {
        void *values = weft_matrix_get_address(matrix, type, 0, column);
        const void *sources = weft_matrix_get_address(source, type, 0, column);
        matrix_element element = {.column = weft_block_cyclic_get_global_index(columns, column), .seed = seed};
        for (int64_t row = 0; row < row_count; row++) {
            element.value = weft_get_complex(type, values, row);
            element.source = weft_get_complex(type, sources, row);
            element.row = weft_block_cyclic_get_global_index(rows, row);
            weft_set_complex(type, values, row, update(state, &element));
        }
    }
}

static double complex equilibrate_row(const refinement *state, const matrix_element *element)
{
    const int exponent = -(int)state->row_exponents[element->row];
    return ldexp(creal(element->source), exponent) + I * ldexp(cimag(element->source), exponent);
}

static double complex equilibrate_right_side(const refinement *state, const matrix_element *element)
{
    return element->column < state->column_count ? equilibrate_row(state, element) : 0;
}

static double get_random_factor(const refinement *state, const matrix_element *element)
{
    return weft_get_probe_element(element->seed, element->row + element->column * state->d->f.n);
}

static double complex initialize_solution(const refinement *state, const matrix_element *element)
{
    return element->column < state->column_count ? element->source : get_random_factor(state, element);
}

static double complex multiply_by_random_factor(const refinement *state, const matrix_element *element)
{
    return get_random_factor(state, element) * element->source;
}

static double complex add_source(const refinement *state, const matrix_element *element)
{
    (void)state;
    return element->value + element->source;
}

static double complex get_magnitude(const refinement *state, const matrix_element *element)
{
    (void)state;
    return cabs(element->source);
}

static double complex get_negated_rounding_error(const refinement *state, const matrix_element *element)
{
    return -weft_get_epsilon(state->d->f.type) * cabs(element->source);
}

static weft_status load_right_sides(const refinement *state)
{
    const weft_matrix *right_sides = &state->d->f.left;
    WEFT_TRY(weft_decomposition_load(state->d, B, right_sides));
    update_elements(state, right_sides, equilibrate_right_side, right_sides, 0);
    return WEFT_OK;
}

static void subtract_product(const refinement *state, const weft_matrix *multiplicand)
{
    state->d->f.operands[0] = state->matrix;
    state->d->f.operands[1] = *multiplicand;
    weft_decomposition_call_routine(state->d, state->d->routines->subtract_product);
}

static weft_status compute_residual(const refinement *state)
{
    WEFT_TRY(load_right_sides(state));
    subtract_product(state, &state->solution);
    return WEFT_OK;
}

static weft_status apply_inverse(weft_decomposition *d)
{
    return weft_decomposition_check_info(d, weft_decomposition_call_routine(d, d->routines->apply_inverse));
}

static double get_exponent(double norm)
{
    return norm > 0 ? logb(norm) : 0;
}

/* Scaling by the row norms keeps the Sinkhorn iteration within range. Overwrites `state->matrix`. */
static void compute_row_exponents(const refinement *state)
{
    const weft_factorization *f = &state->d->f;
    compute_norms(state, &f->a, WEFT_ROWS, state->row_exponents);
    for (int row = 0; row < f->n; row++)
        state->row_exponents[row] = get_exponent(state->row_exponents[row]);
    update_elements(state, &state->matrix, equilibrate_row, &f->a, 0);
    update_elements(state, &state->matrix, get_magnitude, &state->matrix, 0);
    weft_compute_sinkhorn_scaling(state->d, &state->matrix, state->scaling_workspace);
    for (int row = 0; row < f->n; row++)
        state->row_exponents[row] -= get_exponent(creal(state->scaling_workspace[row]));
}

static weft_status factor_and_solve(const refinement *state)
{
    weft_decomposition *d = state->d;
    const weft_factorization *f = &d->f;
    compute_row_exponents(state);
    update_elements(state, &f->a, equilibrate_row, &f->a, 0);
    memcpy(state->matrix.data, f->a.data, (size_t)get_local_bytes(f, &f->a));
    WEFT_TRY(load_right_sides(state));
    const int info = weft_decomposition_call_routine(d, d->routines->factor[WEFT_SOLVE]);
    if (info > 0)
        return weft_agree(&d->call,
                          WEFT_FAIL(WEFT_ERROR_NUMERICAL, "A is singular: pivot %d of %d is zero", info, f->n));
    WEFT_TRY(weft_decomposition_check_info(d, info));
    update_elements(state, &state->solution, initialize_solution, &f->left, 0);
    return WEFT_OK;
}

static weft_status refine_solution(const refinement *state)
{
    weft_decomposition *d = state->d;
    for (int iteration = 1; iteration <= MAX_ITERATIONS; iteration++) {
        WEFT_TRY(compute_residual(state));
        WEFT_TRY(apply_inverse(d));
        update_elements(state, &state->solution, add_source, &d->f.left, 0);
        if (iteration < MIN_ITERATIONS)
            continue;
        compute_norms(state, &state->solution, WEFT_COLUMNS, state->solution_norms);
        double probe_norm = 0;
        for (int column = state->column_count; column < d->f.rhs_count; column++)
            probe_norm = fmax(probe_norm, state->solution_norms[column]);
        if (probe_norm <= pow(MAX_CONVERGENCE_FACTOR, iteration))
            return WEFT_OK;
    }
    return weft_agree(&d->call, WEFT_FAIL(WEFT_ERROR_NUMERICAL,
                                          "A is singular to the precision of %s: iterative refinement does not "
                                          "converge in %d iterations",
                                          weft_type_get_name(d->f.type), MAX_ITERATIONS));
}

/* Estimates norm(|inv(A)| w) / norm(x) with w = |b - A x| + epsilon |A| |x|, which is FERR of LAPACK's gerfs,
 * by solving for w times random factors. Overwrites `state->matrix`. */
static weft_status check_error_bound(const refinement *state)
{
    weft_decomposition *d = state->d;
    const weft_factorization *f = &d->f;
    WEFT_TRY(compute_residual(state));
    update_elements(state, &f->left, get_magnitude, &f->left, 0);
    update_elements(state, &state->matrix, get_magnitude, &state->matrix, 0);
    update_elements(state, &state->weights, get_negated_rounding_error, &state->solution, 0);
    subtract_product(state, &state->weights);
    memcpy(state->weights.data, f->left.data, (size_t)get_local_bytes(f, &f->left));
    for (int sample = 1; sample <= BOUND_SAMPLE_COUNT; sample++) {
        update_elements(state, &f->left, multiply_by_random_factor, &state->weights, (uint64_t)sample);
        WEFT_TRY(apply_inverse(d));
        compute_norms(state, &f->left, WEFT_COLUMNS, state->error_norms);
        for (int column = 0; column < state->column_count; column++) {
            const double error = state->error_norms[column], norm = state->solution_norms[column];
            if (isinf(norm) || error > MAX_ERROR_BOUND * norm)
                return weft_agree(&d->call, WEFT_FAIL(WEFT_ERROR_NUMERICAL,
                                                      "A is singular to the precision of %s: column %d of X has "
                                                      "norm %.1e and an error bound of %.1e",
                                                      weft_type_get_name(f->type), column, norm, error));
        }
    }
    return WEFT_OK;
}

static weft_status solve_with_refinement(weft_decomposition *d)
{
    refinement state = {.d = d};
    partition_workspace(&state, &d->f, d->extra_workspace);
    WEFT_TRY(factor_and_solve(&state));
    WEFT_TRY(refine_solution(&state));
    WEFT_TRY(check_error_bound(&state));
    return weft_decomposition_store(d, 0, &state.solution);
}

void weft_request_refinement(weft_decomposition *d, int column_count)
{
    d->f.rhs_count = column_count + WEFT_REFINEMENT_PROBE_COUNT;
    d->get_extra_workspace_size = get_workspace_size;
    d->next_steps = solve_with_refinement;
}
