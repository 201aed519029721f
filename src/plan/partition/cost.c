/* Estimates the cycles of an active rank: its kernels, its copies and its messages. */
#include "plan/partition/cost.h"

#include <math.h>

/* The rates are uncertain, and traffic also takes memory and bandwidth. So bytes beyond PENALTY_FREE_RATIO
 * times the lower bound cost PENALTY_WEIGHT times more. */
static const double PENALTY_FREE_RATIO = 1.25, PENALTY_WEIGHT = 64;

static double count_surface_elements(const weft_problem *problem, const double *lengths, weft_bitset index_mask)
{
    double sum = 0;
    WEFT_FOR_EACH (operand, weft_problem_get_operands(problem)) {
        double element_count = (problem->views[operand].indices & index_mask) != 0;
        WEFT_FOR_EACH (i, problem->views[operand].indices)
            element_count *= lengths[i];
        sum += element_count;
    }
    return sum;
}

/* The Loomis-Whitney bound: the elements that a rank accesses if its box has the best real-valued shape, 3
 * (n^3 / P)^(2/3) for a square product. Each step shortens the index with the largest saving. */
static double get_communication_bound(const weft_cost_model *model, int ranks)
{
    enum { STEPS = 48 };
    const weft_problem *problem = model->problem;
    const double factor = pow(ranks, 1.0 / STEPS);
    double lengths[WEFT_MAX_INDICES];
    for (int i = 0; i < problem->index_count; i++)
        lengths[i] = (double)model->lengths[i];
    for (int step = 0; step < STEPS && problem->index_count > 0; step++) {
        int best = 0;
        double max_saving = 0;
        for (int i = 0; i < problem->index_count; i++) {
            const double saving =
                lengths[i] < factor ? 0 : count_surface_elements(problem, lengths, weft_bitset_single(i));
            best = saving > max_saving ? i : best;
            max_saving = fmax(max_saving, saving);
        }
        lengths[best] = fmax(1, lengths[best] / factor);
    }
    return count_surface_elements(problem, lengths, weft_bitset_first_n(problem->index_count));
}

void weft_partition_model_init(weft_partition_model *partition_model, const weft_problem *problem,
                               const weft_machine *machine, weft_sample_size size)
{
    partition_model->machine = *machine;
    weft_cost_model_init(&partition_model->model, problem, &machine->processor);
    weft_sample_generate(&partition_model->sample, problem, size);
    partition_model->penalty_free_bytes = PENALTY_FREE_RATIO *
                                          get_communication_bound(&partition_model->model, machine->ranks) *
                                          (double)partition_model->model.kernels->element_size;
    if (partition_model->penalty_free_bytes > (double)machine->workspace_limit) /* the bound assumes enough memory */
        partition_model->penalty_free_bytes = INFINITY;
}

/* How many ranks own a part of a panel. */
static double count_panel_owners(const weft_view *view, weft_bitset misaligned_modes, const int64_t *panel_lengths)
{
    double owner_count = 1;
    WEFT_FOR_EACH (mode, misaligned_modes) {
        const weft_chain *chain = &view->layout->chains[mode];
        if (view->index_of[mode] != WEFT_NO_INDEX)
            owner_count *= fmin(weft_chain_get_physical_size(chain, &view->layout->grid),
                                ceil((double)panel_lengths[view->index_of[mode]] / (double)chain->block_length));
    }
    return owner_count;
}

/* How many panels the busiest owner packs or receives in a round. If a rank's range spans more owners than
 * its panels do, some owners serve all ranks while the others are idle. */
static double estimate_owner_contention(const weft_partition *partition, const weft_traffic *traffic, int operand,
                                        const int64_t *panel_lengths)
{
    const weft_view *view = &partition->problem->views[operand];
    const weft_operand_traffic *operand_traffic = &traffic->operands[operand];
    double contention = operand == WEFT_OUTPUT ? 1 : 1 / operand_traffic->sharing_rank_count;
    WEFT_FOR_EACH (mode, operand_traffic->misaligned_modes) {
        const int i = (int)view->index_of[mode];
        if (i == WEFT_NO_INDEX || !weft_layout_is_block_distributed(view->layout, mode))
            continue;
        const double start_offset_count =
            partition->blockings[i].start_layout ? (double)partition->ranks / partition->lockstep_ranks : 1;
        const double span = (double)weft_max(panel_lengths[i], view->layout->chains[mode].block_length);
        contention *= fmax(1, (double)traffic->local_lengths[i] / span / start_offset_count);
    }
    return contention;
}

/* How many panels of an operand a rank transfers: one whenever any of its indices advances. */
static double count_panel_transfers(const weft_partition *partition, weft_bitset indices)
{
    double transfer_count = 1;
    for (int position = 0; position < partition->problem->index_count; position++) {
        const int i = partition->round_order[position];
        if (transfer_count > 1 || weft_bitset_test(indices, i))
            transfer_count *= (double)weft_blocking_count_panels(&partition->blockings[i]);
    }
    return transfer_count;
}

static double count_destinations(const weft_view *view, int operand)
{
    return operand == WEFT_OUTPUT ? weft_layout_count_replicas(view->layout) : 1;
}

/* The bytes of an operand that all ranks move, if each transfers transfer_count panels. */
static double get_total_moved_bytes(const weft_partition *partition, const weft_operand_traffic *operand_traffic,
                                    const weft_cost_model *model, int operand, double transfer_count)
{
    const weft_view *view = &partition->problem->views[operand];
    WEFT_FOR_EACH (i, view->indices)
        transfer_count /= (double)weft_blocking_count_panels(&partition->blockings[i]);
    return transfer_count * operand_traffic->sharing_rank_count * count_destinations(view, operand) *
           weft_model_count_elements(model, operand, model->lengths) * (double)model->kernels->element_size;
}

static double get_scatter_bytes(const weft_cost_model *model, int operand, const int64_t *panel_lengths)
{
    const weft_operand_model *operand_model = &model->operands[operand];
    double bytes = 0;
    for (int vector_index = 0; vector_index < operand_model->scatter_count; vector_index++)
        bytes +=
            weft_get_volume(operand_model->scatter_indices[vector_index], panel_lengths) * sizeof(weft_scatter_entry);
    return bytes;
}

typedef struct {
    double local, network; /* copies within a rank or node, and everything else */
} transfer_cycles;

static transfer_cycles estimate_panel_transfer(const weft_operand_traffic *operand_traffic,
                                               const weft_cost_model *model, int operand, const int64_t *panel_lengths,
                                               const weft_rates *rates)
{
    const weft_view *view = &model->problem->views[operand];
    const double owner_count = count_panel_owners(view, operand_traffic->misaligned_modes, panel_lengths);
    const double bytes =
        weft_model_count_elements(model, operand, panel_lengths) * (double)model->kernels->element_size;
    const double destination_count = count_destinations(view, operand);
    const double send_cycles = destination_count * bytes * operand_traffic->remote_fraction * rates->byte_sent;
    const double pack_cycles = bytes * rates->byte_copied +
                               weft_estimate_memory_cycles(model, operand, panel_lengths) / 2 +
                               get_scatter_bytes(model, operand, panel_lengths) / 2;
    return (transfer_cycles){
        send_cycles + pack_cycles * (owner_count > 1 ? 1 : operand_traffic->remote_fraction),
        destination_count * (bytes * operand_traffic->byte_cycles + owner_count * operand_traffic->message_cycles) -
            send_cycles};
}

weft_cost weft_partition_compute_cost(const weft_partition *partition, const weft_traffic *traffic,
                                      const weft_partition_model *partition_model)
{
    const weft_cost_model *model = &partition_model->model;
    const weft_machine *machine = &partition_model->machine;
    int64_t panel_lengths[WEFT_MAX_INDICES];
    double rounds = 1, local_cycles = 0, reduced_bytes = 0;
    for (int i = 0; i < partition->problem->index_count; i++) {
        panel_lengths[i] =
            weft_max(1, weft_ceil_div(traffic->local_lengths[i], weft_blocking_count_panels(&partition->blockings[i])));
        rounds *= (double)weft_blocking_count_panels(&partition->blockings[i]);
    }
    weft_cost cost = {.cycles = rounds * (model->costs->round.setup +
                                          weft_estimate_box_cycles(model, panel_lengths) / machine->threads)};
    WEFT_FOR_EACH (operand, traffic->moved_operands) {
        const weft_operand_traffic *operand_traffic = &traffic->operands[operand];
        const weft_bitset indices = partition->problem->views[operand].indices;
        const double transfer_count = count_panel_transfers(partition, indices);
        const double bytes = weft_get_volume(indices, panel_lengths) * (double)model->kernels->element_size;
        const transfer_cycles cycles =
            estimate_panel_transfer(operand_traffic, model, operand, panel_lengths, &model->costs->rates);
        local_cycles += transfer_count * cycles.local;
        cost.cycles += transfer_count * cycles.network;
        cost.moved_bytes += transfer_count * bytes * operand_traffic->remote_fraction;
        /* The root of a node's reduction may also own the node's results, which reach it unreduced. */
        if (operand == WEFT_OUTPUT && operand_traffic->internode_fraction > 0)
            reduced_bytes =
                transfer_count * bytes * (operand_traffic->node_workers - 1) / operand_traffic->sharing_rank_count;
        cost.internode_bytes += operand_traffic->internode_fraction *
                                get_total_moved_bytes(partition, operand_traffic, model, operand, transfer_count);
        cost.panel_bytes +=
            bytes * fmax(0, estimate_owner_contention(partition, traffic, operand, panel_lengths) - 1) / 4;
        cost.panel_bytes += bytes + get_scatter_bytes(model, operand, panel_lengths) / 4;
    }
    cost.cycles +=
        local_cycles *
        (1 + model->costs->round.uncached_ratio *
                 fmax(0, 1 - model->costs->round.cached_ratio * model->cache_size / fmax(1, cost.panel_bytes)));
    cost.traffic_penalty = PENALTY_WEIGHT * model->costs->rates.byte_sent *
                           fmax(0, cost.moved_bytes + reduced_bytes - partition_model->penalty_free_bytes);
    cost.cycles += cost.traffic_penalty;
    return cost;
}

weft_cost weft_partition_estimate_cost(const weft_partition *partition, const weft_partition_model *partition_model)
{
    weft_traffic traffic;
    weft_traffic_estimate(&traffic, partition, &partition_model->sample, &partition_model->machine.tiers);
    return weft_partition_compute_cost(partition, &traffic, partition_model);
}
