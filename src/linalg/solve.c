/* Linear systems. LU reports only a pivot of exactly zero, which rounding usually prevents. So random
 * right-hand sides are added as probes: the norms of their solutions estimate the norm of the inverse. A
 * system that fails this normwise test may only be badly scaled, and continues in refinement.c. */
#include "linalg/decomposition.h"
#include "linalg/probe.h"
#include "linalg/refinement.h"
#include "ops/checks.h"
#include "world/collectives.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <weft/linalg.h>

enum { A, B };
enum { PROBE_COUNT = 2, FULL_RANGE_ORDER = 1024 };

static weft_status check_right_sides(weft_decomposition *d, const char *b_labels)
{
    const weft_shape *shape = d->inputs[B].tensor->shape;
    WEFT_TRY(weft_check_distinct_labels(b_labels, shape->order, "b_labels"));
    for (int mode = 0; mode < shape->order; mode++) {
        int64_t *extent = &d->extent_of[(unsigned char)b_labels[mode]];
        if (strchr(d->rows.text, b_labels[mode]) && *extent != shape->extents[mode])
            return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "label '%c' has extent %" PRId64 " in A, but %" PRId64 " in B",
                             b_labels[mode], *extent, shape->extents[mode]);
        *extent = shape->extents[mode];
    }
    d->inputs[B].matricization = weft_matricize(shape, b_labels, d->rows.text, d->bond.text);
    const int64_t columns = d->inputs[B].matricization.dimensions[WEFT_COLUMNS].extent;
    if (columns > INT_MAX - WEFT_REFINEMENT_PROBE_COUNT)
        return WEFT_FAIL(WEFT_ERROR_UNSUPPORTED, "B has %" PRId64 " columns, but at most %d can be solved for", columns,
                         INT_MAX - WEFT_REFINEMENT_PROBE_COUNT);
    d->f.rhs_count = (int)columns + PROBE_COUNT;
    return WEFT_OK;
}

static weft_status check_system(weft_decomposition *d, const char *a_labels, const char *b_labels, const char *x_labels)
{
    WEFT_TRY(weft_check_pair(d->inputs[A].tensor, d->inputs[B].tensor, WEFT_SAME_TYPE));
    WEFT_TRY(weft_check_dense(d->inputs[B].tensor));
    WEFT_TRY(weft_decomposition_matricize(d, a_labels, b_labels, "b_labels"));
    WEFT_TRY(check_right_sides(d, b_labels));
    if (d->f.m != d->f.n)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "A is not square: it has %d rows \"%s\", but %d columns \"%s\"", d->f.m,
                         d->rows.text, d->f.n, d->columns.text);
    return weft_decomposition_set_labels(d, 0, x_labels, "x_labels", d->columns.text, d->bond.text);
}

/* This rank's local columns of the probes, and the real components in each. */
typedef struct {
    int64_t first, end, real_count;
} probe_range;

static probe_range find_probes(const weft_factorization *f)
{
    const weft_block_cyclic_dimension *dimensions = f->left.dimensions;
    return (probe_range){weft_block_cyclic_count_below(&dimensions[WEFT_COLUMNS], f->rhs_count - PROBE_COUNT),
                         weft_block_cyclic_get_local_extent(&dimensions[WEFT_COLUMNS]),
                         weft_block_cyclic_get_local_extent(&dimensions[WEFT_ROWS]) *
                             weft_type_get_component_count(f->type)};
}

/* Uniform in [-scale, scale). */
static void set_probes(const weft_factorization *f, int rank, double scale)
{
    const probe_range range = find_probes(f);
    uint64_t counter = (uint64_t)(rank + 1) << 40;
    for (int64_t column = range.first; column < range.end; column++)
        for (int64_t index = 0; index < range.real_count; index++)
            weft_store_real(f->type, weft_matrix_get_address(&f->left, f->type, 0, column), index,
                            scale * (double)(int64_t)weft_mix_bits(counter++) * 0x1p-63);
}

/* In the Frobenius norm. sqrt(norm(A)) scales the probes before and after the solve, to avoid overflow. */
static double estimate_condition(weft_world *world, const weft_factorization *f, double scale)
{
    const probe_range range = find_probes(f);
    double sum_of_squares = 0;
    for (int64_t column = range.first; column < range.end; column++)
        for (int64_t index = 0; index < range.real_count; index++) {
            const double value =
                scale * weft_load_real(f->type, weft_matrix_get_address(&f->left, f->type, 0, column), index);
            sum_of_squares += value * value;
        }
    const double variance = weft_type_get_component_count(f->type) / 3.0;
    return sqrt(weft_world_allreduce_scalar(world, weft_scalar_from_real(sum_of_squares)).real /
                (PROBE_COUNT * variance));
}

/* Rounding can lower the condition estimate of a singular matrix more at small orders. */
static double get_max_condition(const weft_factorization *f)
{
    return fmin(1, sqrt((double)f->n / FULL_RANGE_ORDER)) / (weft_type_is_double(f->type) ? DBL_EPSILON : FLT_EPSILON);
}

static weft_status compute_solution(weft_decomposition *d)
{
    const weft_factorization *f = &d->f;
    const double scale = sqrt(d->inputs[A].norm);
    WEFT_TRY(weft_decomposition_load(d, B, &f->left));
    set_probes(f, d->world->comm.rank, scale);
    const int info = weft_decomposition_call_routine(d, d->routines->factor[WEFT_SOLVE]);
    if (info < 0)
        return weft_decomposition_check_info(d, info);
    if (info > 0 || (f->n > 0 && !(estimate_condition(d->world, f, scale) < get_max_condition(f)))) {
        weft_request_refinement(d, f->rhs_count - PROBE_COUNT);
        return WEFT_OK;
    }
    double max_abs = weft_get_local_max_abs(&f->left, f->type, WEFT_ALL_ELEMENTS);
    weft_allreduce_max(d, &max_abs, 1);
    if (isinf(max_abs))
        return weft_agree(&d->call,
                          WEFT_FAIL(WEFT_ERROR_NUMERICAL, "X overflows type %s", weft_type_get_name(f->type)));
    return weft_decomposition_store(d, 0, &f->left);
}

weft_status weft_solve(const weft_tensor *a, const char *a_labels, const weft_tensor *b, const char *b_labels,
                       weft_tensor **x, const char *x_labels)
{
    weft_decomposition d;
    /* If A is NULL, B provides the world in which to agree on that error. */
    WEFT_TRY(weft_decomposition_init(&d, __func__, WEFT_SOLVE, a ? a : b, (weft_tensor * *[]){x, NULL, NULL}));
    d.input_count = 2;
    d.inputs[A].tensor = a;
    d.inputs[B] = (weft_matrix_input){.tensor = b};
    weft_call_add_tensor(&d.call, "B", b);
    return weft_decomposition_execute(&d, check_system(&d, a_labels, b_labels, x_labels), compute_solution);
}
