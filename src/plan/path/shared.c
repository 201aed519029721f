/* The path on which all ranks run one job, and access each other's local arrays in shared memory. */
#include "plan/path/describe.h"
#include "plan/path/job_plan.h"

static bool is_applicable(const weft_analysis *analysis, bool shared, int ranks)
{
    (void)analysis;
    return shared && ranks > 1;
}

static void describe_plan(const weft_execution_plan *plan, weft_string_buffer *text)
{
    weft_string_append(text, "shared memory");
    weft_describe_kernel(plan, weft_plan_get_job(plan), text);
}

const weft_path weft_shared_path = {WEFT_PATH_SHARED,          "shared",
                                    .spans_ranks = true,       .is_applicable = is_applicable,
                                    .describe = describe_plan, WEFT_JOB_PATH_OPERATIONS};
