/* Writes an expression as the benchmark's cases do, "f64 [ab]c,c->[ab] ab=9,c=4", and counts its work. */
#include "contract/profiling.h"

#include "kernel/cost/cost_model.h"

#include <inttypes.h>
#include <limits.h>

static void print_operand(const weft_execution_plan *plan, int operand, weft_string_buffer *text)
{
    weft_shape_format_symmetry(&plan->layouts[operand].shape, plan->labels[operand], NULL, text);
    if (operand != WEFT_OUTPUT && plan->signature.conjugate[operand])
        weft_string_append(text, "*");
}

/* Labels of one extent are listed together. */
static void print_extents(const weft_execution_plan *plan, weft_string_buffer *text)
{
    bool is_seen[UCHAR_MAX + 1] = {false};
    char labels[UCHAR_MAX + 1];
    int64_t extents[UCHAR_MAX + 1];
    int count = 0;
    WEFT_FOR_EACH (operand, weft_signature_get_operands(&plan->signature))
        for (int mode = 0; mode < plan->layouts[operand].shape.order; mode++) {
            labels[count] = plan->labels[operand][mode];
            extents[count] = weft_signature_get_extent(&plan->signature, operand, mode);
            const bool is_new = !is_seen[(unsigned char)labels[count]];
            is_seen[(unsigned char)labels[count]] = true;
            count += is_new;
        }
    for (int first = 0; first < count; first++) {
        char same_extent_labels[UCHAR_MAX + 1];
        int length = 0;
        for (int other = first; other < count; other++)
            if (labels[other] && extents[other] == extents[first]) {
                same_extent_labels[length++] = labels[other];
                labels[other] = '\0';
            }
        if (length > 0)
            weft_string_append(text, "%s%.*s=%" PRId64, first > 0 ? "," : " ", length, same_extent_labels,
                               extents[first]);
    }
}

void weft_profile_expression(weft_profile *profile, const weft_execution_plan *plan)
{
    const weft_signature *signature = &plan->signature;
    weft_string_buffer *name = weft_profile_get_name(profile);
    if (!name)
        return;
    weft_string_append(name, " %s", weft_type_get_name(signature->type));
    WEFT_FOR_EACH (operand, weft_signature_get_operands(signature)) {
        weft_string_append(name, operand == WEFT_OUTPUT ? "->" : operand > 0 ? "," : " ");
        print_operand(plan, operand, name);
    }
    print_extents(plan, name);
}

void weft_profile_elementwise_work(const weft_tensor *tensor, int term_count)
{
    weft_profile *profile = tensor->world->profile;
    if (!profile)
        return;
    const double elements = (double)weft_shape_get_unique_size(tensor->shape);
    weft_profile_add_work(profile, elements * term_count * weft_type_get_fma_flops(tensor->type),
                          elements * (double)weft_type_get_size(tensor->type));
}

void weft_profile_plan_work(weft_profile *profile, const weft_execution_plan *plan)
{
    if (!profile)
        return;
    const weft_problem *problem = &plan->analysis.problem;
    double flops = weft_type_get_fma_flops(problem->type), elements = 0;
    int64_t lengths[WEFT_MAX_INDICES];
    weft_problem_get_lengths(problem, lengths);
    flops *=
        weft_get_volume(weft_bitset_first_n(problem->index_count), lengths) / (problem->triangular_indices ? 2 : 1);
    WEFT_FOR_EACH (operand, weft_signature_get_operands(&plan->signature))
        elements += plan->index_sets[operand] ? weft_get_volume(problem->views[operand].indices, lengths)
                                              : (double)weft_shape_get_unique_size(&plan->layouts[operand].shape);
    weft_profile_add_work(profile, flops, elements * (double)weft_type_get_size(problem->type));
}
