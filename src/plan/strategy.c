/* Converts a partition to and from its pointer-free form in a strategy. */
#include "plan/strategy.h"

void weft_strategy_set_partition(weft_strategy *strategy, const weft_partition *partition)
{
    const weft_problem *problem = partition->problem;
    strategy->partition = *partition;
    strategy->partition.problem = NULL;
    for (int i = 0; i < problem->index_count; i++) {
        const weft_panel_blocking *blocking = &partition->blockings[i];
        strategy->partition.blockings[i].start_layout = NULL;
        strategy->start_operands[i] = WEFT_NO_START_OPERAND;
        WEFT_FOR_EACH (operand, weft_problem_get_operands(problem))
            if (blocking->start_layout == problem->views[operand].layout &&
                problem->views[operand].index_of[blocking->mode] == i)
                strategy->start_operands[i] = operand;
    }
}

void weft_strategy_get_partition(const weft_strategy *strategy, const weft_problem *problem, weft_partition *partition)
{
    *partition = strategy->partition;
    partition->problem = problem;
    for (int i = 0; i < problem->index_count; i++)
        if (strategy->start_operands[i] != WEFT_NO_START_OPERAND)
            partition->blockings[i].start_layout = problem->views[strategy->start_operands[i]].layout;
}

int64_t weft_strategy_count_rounds(const weft_strategy *strategy)
{
    int64_t rounds = 1;
    for (int i = 0; i < WEFT_MAX_INDICES; i++) /* those past the problem's are zeros */
        rounds = weft_saturating_multiply(rounds,
                                          weft_max(1, weft_blocking_count_panels(&strategy->partition.blockings[i])));
    return rounds;
}
