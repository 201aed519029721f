/* Models the operands, and the memory traffic of a box. */
#include "kernel/cost/cost_model.h"

#include "kernel/address/address_map.h"

#include <math.h>

static void init_operand_model(weft_cost_model *model, int operand)
{
    const weft_problem *problem = model->problem;
    weft_operand_model *operand_model = &model->operands[operand];
    const int64_t *lengths = model->lengths;
    weft_view_get_memory_order(problem, operand, &operand_model->order);
    operand_model->private_indices = problem->input_count == 2 ? weft_problem_get_private(problem, operand) : 0;
    operand_model->fits_cache =
        weft_model_count_elements(model, operand, lengths) * (double)model->kernels->element_size <
        model->cache_size / 4;

    weft_address_map address_map;
    weft_address_map_init_by_region(&address_map, problem, operand, lengths, &(weft_bump_allocator){0});
    operand_model->is_strided = true;
    operand_model->split_indices = 0;
    operand_model->scatter_count = 0;
    operand_model->pair = (weft_pair_model){0};
    for (const weft_address_term *term = address_map.terms; term < address_map.terms + address_map.term_count; term++) {
        if (term->is_strided)
            continue;
        weft_bitset scatter_indices[2];
        weft_term_get_scatter_indices(&address_map, term, scatter_indices);
        for (int vector_index = 0; vector_index < 2 && scatter_indices[vector_index]; vector_index++)
            operand_model->scatter_indices[operand_model->scatter_count++] = scatter_indices[vector_index];
        operand_model->is_strided = false;
        if (!operand_model->pair.indices)
            operand_model->pair = weft_make_pair_model(&address_map, term, &operand_model->order);
        if (weft_bitset_count(scatter_indices[0]) > 1 &&
            weft_bitset_test(scatter_indices[0], operand_model->order.order[0]) &&
            (!scatter_indices[1] || weft_pair_has_both_orders(&operand_model->pair)))
            operand_model->split_indices = scatter_indices[0];
    }
}

void weft_cost_model_init(weft_cost_model *model, const weft_problem *problem, const weft_processor *processor)
{
    model->problem = problem;
    model->costs = processor->costs;
    model->kernels = weft_get_kernels(processor->isa, problem->type);
    model->cache_size = (double)processor->cache_size;
    model->workspace_limit = (double)processor->workspace_limit;
    weft_problem_get_lengths(problem, model->lengths);
    WEFT_FOR_EACH (operand, weft_problem_get_operands(problem))
        init_operand_model(model, operand);
}

double weft_model_count_elements(const weft_cost_model *model, int operand, const int64_t *box)
{
    return weft_get_volume(model->problem->views[operand].indices, box);
}

double weft_get_run_length(const weft_memory_order *order, const int64_t *box)
{
    double run = 1, span = 1;
    for (int position = 0; position < order->count; position++) {
        const int i = order->order[position];
        if (box[i] == 1)
            continue;
        if ((double)order->strides[i] > 1.25 * span)
            break;
        run *= (double)box[i];
        span = (double)order->strides[i] * (double)box[i];
    }
    return run;
}

static bool covers_indices(const weft_cost_model *model, weft_bitset indices, const int64_t *box)
{
    return weft_get_volume(indices, box) >= weft_get_volume(indices, model->lengths);
}

/* Memory cycles for each element of a contiguous run. */
static double estimate_run_cycles(const weft_cost_model *model, int operand, double run)
{
    const weft_cost_parameters *costs = model->costs;
    const double lines = fmax(1, run * (double)model->kernels->element_size / WEFT_CACHE_LINE + 0.5);
    const double transfer_count = operand == WEFT_OUTPUT ? 2 : 1;
    return (model->operands[operand].fits_cache ? costs->cache.run + lines * transfer_count * costs->cache.line
                                                : costs->memory.run + lines * transfer_count * costs->memory.line) /
           run;
}

double weft_estimate_memory_cycles(const weft_cost_model *model, int operand, const int64_t *box)
{
    const weft_operand_model *operand_model = &model->operands[operand];
    double elements = weft_model_count_elements(model, operand, box);
    /* A box that covers a split group accesses each stored element several times, and fetches it once. */
    for (int vector_index = 0; vector_index < operand_model->scatter_count; vector_index++)
        if (covers_indices(model, operand_model->scatter_indices[vector_index], box))
            elements /= weft_bitset_count(operand_model->scatter_indices[vector_index]);
    if (covers_indices(model, operand_model->split_indices, box))
        return elements * estimate_run_cycles(model, operand, weft_get_run_length(&operand_model->order, box));
    /* Each index of a split group is the fastest in some of its tiles. */
    double cycles = 0;
    WEFT_FOR_EACH (i, operand_model->split_indices)
        cycles += estimate_run_cycles(model, operand, (double)box[i]);
    return elements * cycles / weft_bitset_count(operand_model->split_indices);
}

static double count_vector_multiplications(const weft_cost_model *model, double products)
{
    return products * weft_type_get_component_count(model->problem->type) / (double)model->kernels->lanes;
}

double weft_estimate_box_cycles(const weft_cost_model *model, const int64_t *box)
{
    const weft_cost_parameters *costs = model->costs;
    weft_bitset kernel_indices = weft_bitset_first_n(model->problem->index_count);
    double cycles = costs->box.setup;
    WEFT_FOR_EACH (operand, weft_problem_get_operands(model->problem)) {
        const double lanes = model->operands[operand].split_indices ? 1 : (double)model->kernels->lanes;
        cycles += weft_estimate_memory_cycles(model, operand, box) +
                  weft_model_count_elements(model, operand, box) / lanes * costs->box.vector_access;
        kernel_indices &= ~model->operands[operand].private_indices;
    }
    return cycles + count_vector_multiplications(model, weft_get_volume(kernel_indices, box)) * costs->gemm.vector_fma;
}
