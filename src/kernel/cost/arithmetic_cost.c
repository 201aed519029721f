/* Counts the vectors, microtiles and calls of the GEMM and level-1 kernels. */
#include "kernel/cost/arithmetic_cost.h"

#include <math.h>

static double get_bundle_length(const weft_tiling *tiling, weft_bundle bundle)
{
    return (double)weft_bundle_get_length(tiling, bundle, tiling->lengths);
}

double weft_estimate_gemm_cycles(const weft_cost_model *model, const weft_tiling *tiling)
{
    const weft_cost_parameters *costs = model->costs;
    const weft_kernels *kernels = model->kernels;
    const double m_vectors = (double)weft_tiling_count_m_vectors(tiling, tiling->lengths, kernels->lanes);
    const double columns = get_bundle_length(tiling, weft_tiling_get_n(tiling));
    const double k_length = get_bundle_length(tiling, weft_tiling_get_k(tiling));
    const double microtile_count = ceil(m_vectors / (double)kernels->mr_vectors) * ceil(columns / (double)kernels->nr);
    const double real_columns = 2 * ceil(columns * weft_type_get_component_count(model->problem->type) / 2);

    /* A is read again for every NR columns. */
    const double cache_fraction =
        m_vectors * k_length * (double)(kernels->lanes * kernels->element_size) / model->cache_size;
    const double vector_cycles = costs->gemm.vector_fma * (tiling->uses_blas ? costs->gemm.blas_ratio : 1);
    const double iteration_cycles =
        fmax(m_vectors * real_columns * vector_cycles,
             tiling->uses_blas ? 0 : microtile_count * costs->gemm.min_iteration) +
        microtile_count * (tiling->exceeds_cache ? 0 : costs->gemm.a_spill * cache_fraction * cache_fraction);
    const bool has_partial_vector =
        (int64_t)get_bundle_length(tiling, (weft_bundle){0, tiling->vector_index_count}) % kernels->lanes != 0;
    const double store_cycles =
        costs->gemm.store + has_partial_vector * costs->gemm.partial_store + tiling->exceeds_cache * costs->gemm.reload;
    return (costs->gemm.call + microtile_count * costs->gemm.microtile + iteration_cycles * k_length +
            m_vectors * columns * store_cycles) *
           get_bundle_length(tiling, (weft_bundle){weft_tiling_get_k(tiling).end, tiling->count});
}

double weft_estimate_level1_cycles(const weft_cost_model *model, const weft_tiling *tiling)
{
    const weft_cost_parameters *costs = model->costs;
    const weft_bundle lines = {tiling->m_count, tiling->count};
    const double lines_per_call =
        lines.first < lines.end ? (double)tiling->lengths[tiling->kernel_order[lines.first]] : 1;
    const weft_bitset summed = weft_problem_get_summed(model->problem);
    const bool sums_in_registers = (tiling->m_count > 0 && weft_bitset_test(summed, tiling->kernel_order[0])) ||
                                   (lines_per_call >= 4 && weft_bitset_test(summed, tiling->kernel_order[lines.first]));
    const double vector_cycles = costs->level1.vector * weft_type_get_component_count(model->problem->type) +
                                 !sums_in_registers * costs->level1.update;
    const double m_vectors = (double)weft_tiling_count_m_vectors(tiling, tiling->lengths, model->kernels->lanes);
    return get_bundle_length(tiling, lines) *
           (m_vectors * vector_cycles + costs->level1.line + costs->level1.call / lines_per_call);
}
