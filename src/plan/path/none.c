/* The path of a product that is identically zero: only beta is applied. */
#include "plan/path/describe.h"
#include "plan/path/job_plan.h"

static bool is_applicable(const weft_analysis *analysis, bool shared, int ranks)
{
    (void)shared, (void)ranks;
    return analysis->factor == 0;
}

static void describe_plan(const weft_execution_plan *plan, weft_string_buffer *text)
{
    weft_string_append(text, "the product is zero");
    weft_describe_kernel(plan, NULL, text);
}

const weft_path weft_none_path = {WEFT_PATH_NONE,
                                  "none",
                                  sizeof(weft_execution_plan),
                                  .is_elementwise = true,
                                  .is_applicable = is_applicable,
                                  .describe = describe_plan};
