/* Bounds the length of sequential single-precision sums. */
#include "kernel/cost/summation.h"

/* The summed elements that the kernel distributes over the lanes of a vector, or 1. */
static int64_t get_vectorized_length(const weft_cost_model *model, const weft_tiling *tiling)
{
    const weft_bitset summed = weft_problem_get_summed(model->problem);
    if (tiling->method == WEFT_METHOD_LEVEL1 && tiling->m_count > 0 &&
        weft_bitset_test(summed, tiling->kernel_order[0]))
        return weft_bundle_get_length(tiling, weft_tiling_get_m(tiling), tiling->lengths);
    const weft_operand_model *input = &model->operands[0];
    if (tiling->method != WEFT_METHOD_COPY || !input->is_strided || input->order.count == 0)
        return 1;
    const int fastest = input->order.order[0];
    const bool is_summed_in_vectors = weft_bitset_test(summed, fastest) && input->order.strides[fastest] == 1 &&
                                      tiling->lengths[fastest] >= WEFT_MIN_VECTOR_LOOP;
    return is_summed_in_vectors ? tiling->lengths[fastest] : 1;
}

double weft_tiling_get_chain_length(const weft_cost_model *model, const weft_tiling *tiling)
{
    const double term_count = weft_get_volume(weft_problem_get_summed(model->problem), tiling->lengths);
    const int64_t vectorized_length = get_vectorized_length(model, tiling);
    /* Each vectorized run is reduced to one term. */
    return (double)(vectorized_length - 1) / (double)model->kernels->lanes + term_count / (double)vectorized_length;
}

void weft_tiling_limit_chain_length(const weft_cost_model *model, weft_tiling *tiling)
{
    const weft_bitset summed = weft_problem_get_summed(model->problem);
    while (weft_problem_has_long_sum(model->problem) &&
           weft_tiling_get_chain_length(model, tiling) > WEFT_MAX_CHAIN_LENGTH) {
        int longest = weft_bitset_find_next(summed, 0);
        WEFT_FOR_EACH (i, summed)
            longest = tiling->lengths[i] > tiling->lengths[longest] ? i : longest;
        tiling->lengths[longest] = weft_ceil_div(tiling->lengths[longest], 2);
    }
}

int64_t weft_tiling_get_flush_interval(const weft_cost_model *model, const weft_tiling *tiling)
{
    if (!weft_problem_has_long_sum(model->problem))
        return 0;
    const double chain_length = weft_tiling_get_chain_length(model, tiling);
    if (tiling->method != WEFT_METHOD_GEMM)
        return weft_max(1, (int64_t)(WEFT_MAX_CHAIN_LENGTH / chain_length));
    /* The GEMM microkernel sums a tile in registers, and adds one term to the output. */
    return model->problem->term_count / chain_length > WEFT_MAX_CHAIN_LENGTH ? WEFT_MAX_CHAIN_LENGTH : 0;
}

void weft_flush_partial_sums(float *buffer, double *totals, int64_t count, bool is_first, bool is_last)
{
    for (int64_t i = 0; i < count; i++) {
        totals[i] = is_first ? buffer[i] : totals[i] + buffer[i];
        if (is_last)
            buffer[i] = (float)totals[i];
    }
}
