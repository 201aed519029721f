/* The path of a sum with equal layouts and labels: an axpby on each rank's local arrays. */
#include "plan/path/describe.h"
#include "plan/path/job_plan.h"

static bool is_applicable(const weft_analysis *analysis, bool shared, int ranks)
{
    (void)shared, (void)ranks;
    const weft_problem *problem = &analysis->problem;
    const weft_view *input = &problem->views[0], *output = &problem->views[WEFT_OUTPUT];
    if (problem->input_count == 2 || input->box || output->box || !weft_layout_equal(input->layout, output->layout))
        return false;
    weft_bitset seen_labels = 0;
    for (int mode = 0; mode < input->layout->shape.order; mode++) {
        if (input->index_of[mode] == WEFT_NO_INDEX)
            continue;
        if (input->label_of[mode] != output->label_of[mode] || weft_bitset_test(seen_labels, input->label_of[mode]))
            return false;
        seen_labels |= weft_bitset_single(input->label_of[mode]);
    }
    return true;
}

static bool get_flat_problem(const weft_execution_plan *plan, int rank, int64_t round, weft_problem *problem)
{
    weft_job_plan_get_problem(plan, rank, round, problem);
    problem->index_count = 1;
    problem->indices[0] = (weft_index){.size = 1, .range = {0, 1, plan->layouts[0].local_size}};
    problem->views[0] = (weft_view){weft_bitset_single(0), problem->views[0].conjugate, .strides = {1}};
    problem->views[WEFT_OUTPUT] = (weft_view){weft_bitset_single(0), .strides = {1}};
    return true;
}

static void describe_plan(const weft_execution_plan *plan, weft_string_buffer *text)
{
    weft_string_append(text, "each rank adds its local arrays");
    weft_describe_kernel(plan, NULL, text);
}

const weft_path weft_blockwise_path = {WEFT_PATH_BLOCKWISE,
                                       "blockwise",
                                       sizeof(weft_job_plan),
                                       .is_elementwise = true,
                                       .is_applicable = is_applicable,
                                       .describe = describe_plan,
                                       .plan = weft_job_plan_init,
                                       .finalize = weft_job_plan_finalize,
                                       .estimate = weft_job_plan_estimate,
                                       .get_local_problem = get_flat_problem};
