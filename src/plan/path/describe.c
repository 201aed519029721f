/* Describes the kernel of a plan, naming indices by their labels. */
#include "plan/path/describe.h"

#include <inttypes.h>

void weft_describe_index(const weft_execution_plan *plan, int i, weft_string_buffer *text)
{
    const weft_index *index = &plan->analysis.problem.indices[i];
    weft_string_append(text, "%.*s", index->size, &plan->analysis.labels[index->first_label]);
}

static void describe_job(const weft_execution_plan *plan, const weft_job *job, weft_string_buffer *text)
{
    static const char *const methods[] = {"copies", "streamed products", "matrix products"};
    const weft_stage *stage = &job->stages[0];
    for (const weft_index_split *split = stage->partition.splits;
         split < stage->partition.splits + stage->partition.split_count; split++) {
        weft_string_append(text, "; workers cut ");
        WEFT_FOR_EACH (i, split->indices)
            weft_describe_index(plan, i, text);
        weft_string_append(text, " in %d", split->part_count);
    }
    const weft_tiling *tiling = &stage->tiling;
    weft_string_append(text, "; %s%s on tiles of", methods[tiling->method], tiling->uses_blas ? " by BLAS" : "");
    for (int position = 0; position < tiling->count; position++) {
        const bool is_bundle_start = tiling->method == WEFT_METHOD_GEMM &&
                                     (position == tiling->m_count || position == weft_tiling_get_k(tiling).first);
        weft_string_append(text, is_bundle_start ? " x " : " ");
        weft_describe_index(plan, tiling->kernel_order[position], text);
        weft_string_append(text, "=%" PRId64, tiling->lengths[tiling->kernel_order[position]]);
    }
    if (tiling->count == 0)
        weft_string_append(text, " one element");
}

static void describe_device(const weft_execution_plan *plan, weft_string_buffer *text)
{
    static const char *const methods[] = {"its streaming kernel", "its product kernel", "cuBLAS", "one copy",
                                          "one copy"};
    const weft_device_plan *device_plan = plan->device_plan;
    weft_string_append(text, "; on the GPU%s, by %s", device_plan->is_out_of_core ? " in streamed tiles" : "",
                       methods[device_plan->method]);
    WEFT_FOR_EACH (operand, device_plan->is_out_of_core ? 0 : device_plan->panels)
        weft_string_append(text, ", %c copied", 'A' + operand);
}

void weft_describe_kernel(const weft_execution_plan *plan, const weft_job *job, weft_string_buffer *text)
{
    if (plan->device_plan)
        describe_device(plan, text);
    else if (job)
        describe_job(plan, job, text);
}
