/* The singular value decomposition, and its truncation. */
#include "linalg/decomposition.h"
#include "linalg/verification.h"

#include <inttypes.h>
#include <math.h>
#include <weft/linalg.h>

enum { U, VH, S };

typedef struct {
    weft_truncation options;
    int64_t rank;
    double discarded_weight;
} truncation_state;

static weft_status check_truncation(weft_call *call, const weft_truncation *options)
{
    weft_call_add_integer(call, "max_rank", options->max_rank);
    weft_call_add_scalar(call, "tolerance", weft_scalar_from_real(options->tolerance));
    weft_call_add_integer(call, "absorb", options->absorb);
    if (options->max_rank < 0)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "max_rank is %" PRId64 ", expected at least 0", options->max_rank);
    if (!(options->tolerance >= 0))
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "tolerance is %g, expected at least 0", options->tolerance);
    if ((unsigned)options->absorb > WEFT_ABSORB_BOTH)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "absorb is %d, expected one of the WEFT_ABSORB_ values",
                         (int)options->absorb);
    return WEFT_OK;
}

/* Relative to the largest, so that no square overflows. */
static double get_weight(const weft_factorization *f, int64_t index)
{
    const double value = weft_load_real(f->type, f->values, index);
    const double ratio = value > 0 ? value / weft_load_real(f->type, f->values, 0) : 0;
    return ratio * ratio;
}

static void choose_rank(truncation_state *state, const weft_factorization *f)
{
    const weft_truncation *options = &state->options;
    double total_weight = 0, dropped_weight = 0;
    for (int64_t index = f->k - 1; index >= 0; index--)
        total_weight += get_weight(f, index);
    total_weight = fmax(total_weight, 1);
    for (state->rank = f->k; state->rank > 1; state->rank--) {
        const double next_weight = dropped_weight + get_weight(f, state->rank - 1);
        const bool is_over_rank = options->max_rank > 0 && state->rank > options->max_rank;
        if (!is_over_rank && !(options->tolerance > 0 && next_weight <= options->tolerance * total_weight))
            break;
        dropped_weight = next_weight;
    }
    state->discarded_weight = dropped_weight / total_weight;
}

/* Scales the retained vectors of a factor by the singular values, or by their square roots. */
static void absorb_values(const weft_factorization *f, const weft_matrix *factor, int bond,
                          const truncation_state *state)
{
    const weft_block_cyclic_dimension *dimensions = factor->dimensions;
    const int component_count = weft_type_get_component_count(f->type);
    const int64_t kept_count = weft_block_cyclic_count_below(&dimensions[bond], state->rank);
    for (int64_t position = 0; position < kept_count; position++) {
        const double value =
            weft_load_real(f->type, f->values, weft_block_cyclic_get_global_index(&dimensions[bond], position));
        weft_store_real(f->type, f->work, position, state->options.absorb == WEFT_ABSORB_BOTH ? sqrt(value) : value);
    }
    const int64_t rows = bond == WEFT_ROWS ? kept_count : weft_block_cyclic_get_local_extent(&dimensions[WEFT_ROWS]),
                  columns =
                      bond == WEFT_ROWS ? weft_block_cyclic_get_local_extent(&dimensions[WEFT_COLUMNS]) : kept_count;
    for (int64_t column = 0; column < columns; column++) {
        void *reals = weft_matrix_get_address(factor, f->type, 0, column);
        for (int64_t row = 0; row < rows; row++) {
            const double scale = weft_load_real(f->type, f->work, bond == WEFT_ROWS ? row : column);
            for (int64_t index = row * component_count; index < (row + 1) * component_count; index++)
                weft_store_real(f->type, reals, index, scale * weft_load_real(f->type, reals, index));
        }
    }
}

static weft_status compute_svd(weft_decomposition *d)
{
    const weft_factorization *f = &d->f;
    truncation_state *state = d->context;
    weft_save_probe_product(d);
    int info = weft_decomposition_call_routine(d, d->routines->factor[WEFT_SVD]);
    if (info > 0 && d->routines->fallback_svd) {
        WEFT_TRY(weft_decomposition_load(d, 0, &f->a));
        info = weft_decomposition_call_routine(d, d->routines->fallback_svd);
    }
    WEFT_TRY(weft_decomposition_check_info(d, info));
    weft_decomposition_broadcast_values(d);
    WEFT_TRY(weft_verify_factors(d));
    choose_rank(state, f);
    weft_decomposition_set_bond(d, state->rank);
    if (d->results[U].handle && (state->options.absorb & WEFT_ABSORB_LEFT))
        absorb_values(f, &f->left, WEFT_COLUMNS, state);
    if (d->results[VH].handle && (state->options.absorb & WEFT_ABSORB_RIGHT))
        absorb_values(f, &f->right, WEFT_ROWS, state);
    WEFT_TRY(weft_decomposition_store(d, U, &f->left));
    WEFT_TRY(weft_decomposition_store(d, VH, &f->right));
    return weft_decomposition_store_values(d, S);
}

weft_status weft_svd(const weft_tensor *a, const char *a_labels, weft_tensor **u, const char *u_labels, weft_tensor **s,
                     weft_tensor **vh, const char *vh_labels, const weft_truncation *truncation,
                     double *discarded_weight)
{
    truncation_state state = {.options = truncation ? *truncation : (weft_truncation){0}};
    weft_decomposition d;
    WEFT_TRY(weft_decomposition_init(&d, __func__, WEFT_SVD, a, (weft_tensor * *[]){u, vh, s}));
    d.context = &state;
    d.get_extra_workspace_size = weft_get_verification_workspace_size;
    weft_status status = check_truncation(&d.call, &state.options);
    if (status == WEFT_OK)
        status = weft_decomposition_set_left_labels(&d, a_labels, u_labels, "u_labels");
    if (status == WEFT_OK)
        status = weft_decomposition_set_labels(&d, VH, vh_labels, "vh_labels", d.bond.text, d.columns.text);
    WEFT_TRY(weft_decomposition_execute(&d, status, compute_svd));
    if (discarded_weight)
        *discarded_weight = state.discarded_weight;
    return WEFT_OK;
}
