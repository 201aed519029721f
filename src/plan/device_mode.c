/* Local arrays are resident on the device if they all fit. Otherwise execution is out of core, if there are
 * enough flops to hide the transfers. */
#include "plan/device_mode.h"

#include "kernel/cost/cost_model.h"
#include "plan/workspace.h"

#include <math.h>

/* Fewer cores count as this many, so that memory-bound operations stay on the host. */
enum { MIN_HOST_CORES = 8 };

bool weft_is_worth_offloading(const weft_problem *problem, const weft_machine *machine, double min_ratio)
{
    int64_t lengths[WEFT_MAX_INDICES];
    weft_problem_get_lengths(problem, lengths);
    const double flops =
        weft_get_volume(weft_bitset_first_n(problem->index_count), lengths) * weft_type_get_fma_flops(problem->type);
    double bytes = 0;
    WEFT_FOR_EACH (operand, weft_problem_get_operands(problem)) {
        const weft_layout *layout = problem->views[operand].layout;
        bytes += (double)weft_shape_get_unique_size(&layout->shape) * (double)weft_type_get_size(problem->type);
    }
    const weft_cost_parameters *costs = machine->processor.costs;
    const double host_cycles = flops * costs->flop, cores = (double)weft_max(MIN_HOST_CORES, machine->devices.cores);
    return problem->input_count == 2 && host_cycles >= costs->offload.min_work * machine->ranks &&
           host_cycles >= cores * bytes * costs->offload.byte * min_ratio;
}

static int64_t get_resident_bytes(const weft_execution_plan *plan)
{
    int64_t bytes = weft_plan_get_device_workspace_size(plan, WEFT_ON_DEVICE).workspace;
    WEFT_FOR_EACH (operand, weft_signature_get_operands(&plan->signature))
        if (operand != WEFT_OUTPUT || !plan->reduces_output)
            bytes = weft_saturating_add(bytes, weft_plan_get_local_bytes(plan, operand));
    return bytes;
}

static void choose_execution_mode(weft_execution_plan *plan, const weft_machine *machine)
{
    const int64_t limit = machine->devices.limit, available_bytes = limit - get_resident_bytes(plan);
    plan->device_constraints =
        (weft_device_constraints){weft_min(available_bytes, limit / 8), weft_device_get_max_entries(limit), false,
                                  machine->processor.blas, machine->processor.costs};
    if (available_bytes >= limit / 16) {
        plan->execution_mode = WEFT_ON_DEVICE;
    } else if (plan->analysis.factor != 0 &&
               (machine->devices.are_forced ||
                weft_is_worth_offloading(&plan->analysis.problem, machine,
                                         machine->processor.costs->offload.out_of_core_ratio))) {
        plan->execution_mode = WEFT_OUT_OF_CORE;
        plan->device_constraints.workspace_limit = limit / 4 * 3;
        plan->device_constraints.is_out_of_core = true;
    }
}

weft_status weft_plan_init_device(weft_execution_plan *plan, const weft_machine *machine)
{
    if (machine->devices.limit == 0)
        return WEFT_OK;
    choose_execution_mode(plan, machine);
    if (plan->execution_mode == WEFT_ON_HOST || plan->analysis.factor == 0)
        return WEFT_OK;
    if (!(plan->device_plan = weft_allocate(1, sizeof *plan->device_plan)))
        return WEFT_ERROR_MEMORY;
    plan->metadata_bytes += (int64_t)(sizeof *plan->device_plan + sizeof(weft_offload));
    weft_problem problem;
    for (int64_t round = 0; round < plan->round_count; round++)
        if (plan->path->get_local_problem(plan, machine->rank, round, &problem)) {
            weft_device_plan_init(plan->device_plan, &problem, &plan->device_constraints);
            plan->tile_bytes = weft_max(plan->tile_bytes, plan->device_plan->bytes);
            plan->tile_scatter_bytes = weft_max(plan->tile_scatter_bytes, plan->device_plan->scatter_bytes);
        }
    return WEFT_OK;
}
