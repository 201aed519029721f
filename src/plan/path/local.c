/* The path on which every rank computes the full result, without communication. */
#include "plan/path/describe.h"
#include "plan/path/job_plan.h"

static bool is_applicable(const weft_analysis *analysis, bool shared, int ranks)
{
    (void)shared;
    WEFT_FOR_EACH (operand, weft_problem_get_operands(&analysis->problem))
        if (!weft_layout_is_fully_replicated(analysis->problem.views[operand].layout, ranks))
            return false;
    return true;
}

static void describe_plan(const weft_execution_plan *plan, weft_string_buffer *text)
{
    weft_string_append(text, "each rank computes all");
    weft_describe_kernel(plan, weft_plan_get_job(plan), text);
}

const weft_path weft_local_path = {WEFT_PATH_LOCAL, "local", .is_applicable = is_applicable, .describe = describe_plan,
                                   WEFT_JOB_PATH_OPERATIONS};
