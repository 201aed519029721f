/* Prints a contraction path, and combines the dry runs of its steps into one forecast. */
#include "arguments.h"
#include "forecast.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    char text[16];
} operand_name;

/* Inputs are A, B and so on, as in --mapping, and intermediates #1, #2 and so on. */
static operand_name get_operand_name(const weft_dry_job *job, const weft_order *path, int id)
{
    const int count = job->input_count, letter = id < count ? id : count;
    operand_name name;
    if (id >= count && id + 1 < count + path->step_count)
        snprintf(name.text, sizeof name.text, "#%d", id - count + 1);
    else if (letter < MAX_NAMED_OPERANDS)
        snprintf(name.text, sizeof name.text, "%c", 'A' + letter);
    else
        snprintf(name.text, sizeof name.text, "%c%d", 'A' + letter % MAX_NAMED_OPERANDS, letter / MAX_NAMED_OPERANDS);
    return name;
}

static weft_dry_operand get_operand(const weft_dry_job *job, const weft_order *path, int id)
{
    if (id < job->input_count)
        return job->inputs[id];
    const weft_order_step *step = &path->steps[id - job->input_count];
    if (step == &path->steps[path->step_count - 1])
        return job->output;
    return (weft_dry_operand){step->labels, step->extents, step->symmetry, NULL};
}

/* Stores the ids of step s's inputs and then its output, and returns their count. */
static int get_operand_ids(const weft_dry_job *job, const weft_order *path, int s, int ids[3])
{
    const weft_order_step *step = &path->steps[s];
    memcpy(ids, step->inputs, sizeof step->inputs);
    ids[step->input_count] = job->input_count + s;
    return step->input_count + 1;
}

/* The tool's symmetry strings consist of labels and brackets, which need no JSON escaping. */
static void print_operands(const weft_dry_job *job, const weft_order *path, int s, bool by_name)
{
    int ids[3];
    const int count = get_operand_ids(job, path, s, ids);
    for (int i = 0; i < count; i++)
        printf("%s%s",
               i == 0           ? ""
               : i == count - 1 ? "->"
                                : ",",
               by_name ? get_operand_name(job, path, ids[i]).text : get_operand(job, path, ids[i]).symmetry);
}

void print_path(const weft_dry_job *job, const weft_order *path)
{
    printf("order: %.6g flops; intermediates take up to %s of a rank\n", path->flops,
           format_bytes(path->intermediate_bytes < 0x1p63 ? (int64_t)path->intermediate_bytes : INT64_MAX).text);
    for (int s = 0; s < path->step_count; s++) {
        printf("  step %-3d %10.4g flops  ", s + 1, path->steps[s].flops);
        print_operands(job, path, s, true);
        printf("  ");
        print_operands(job, path, s, false);
        printf("\n");
    }
}

void print_path_as_json(const weft_dry_job *job, const weft_order *path)
{
    printf(",\n  \"flops\": %.17g,\n  \"intermediate_bytes\": %.17g,\n  \"order\": [", path->flops,
           path->intermediate_bytes);
    for (int s = 0; s < path->step_count; s++) {
        printf("%s\n    {\"operands\": \"", s > 0 ? "," : "");
        print_operands(job, path, s, true);
        printf("\", \"expression\": \"");
        print_operands(job, path, s, false);
        printf("\", \"flops\": %.17g}", path->steps[s].flops);
    }
    printf("]");
}

struct step_forecast {
    weft_forecast *forecast;
    operand_name names[3];
};

/* The step's memory_limit excludes the live tensors that it does not use. */
static bool forecast_step(const weft_dry_job *job, const weft_order *path, int s, struct step_forecast *result)
{
    int ids[3];
    weft_dry_operand operands[3];
    const int count = get_operand_ids(job, path, s, ids);
    for (int i = 0; i < count; i++) {
        operands[i] = get_operand(job, path, ids[i]);
        result->names[i] = get_operand_name(job, path, ids[i]);
    }
    const int64_t available_bytes = path->memory_limit - path->steps[s].bystander_bytes;
    char *options;
    if (asprintf(&options, path->memory_limit ? "%s\nmemory_limit=%" PRId64 : "%s", job->options,
                 available_bytes > 0 ? available_bytes : 1) < 0)
        return FAIL("out of memory");
    const weft_dry_job step = {job->type,  count - 1, operands,       operands[count - 1],
                               job->ranks, options,   job->every_rank};
    const bool ok = CHECK_STATUS(weft_dry_run(&step, &result->forecast));
    free(options);
    return ok || FAIL("step %d: %s (--order shows the order alone)", s + 1, get_error_message());
}

/* Steps may have different busiest ranks, so the summed max_bytes_received is an upper bound. */
static void add_step(weft_forecast *sum, const weft_forecast *step, int64_t other_tensor_bytes)
{
    for (int level = 0; level < sum->level_count; level++)
        sum->levels[level].bytes += step->levels[level].bytes;
    sum->max_bytes_received += step->max_bytes_received;
    sum->internode_bytes += step->internode_bytes;
    sum->seconds += step->seconds;
    sum->planning_seconds += step->planning_seconds;
    sum->planned_ranks = step->planned_ranks < sum->planned_ranks ? step->planned_ranks : sum->planned_ranks;
    if (step->peak_bytes + other_tensor_bytes > sum->peak_bytes) {
        sum->peak_bytes = step->peak_bytes + other_tensor_bytes;
        sum->tensor_bytes = step->tensor_bytes + other_tensor_bytes;
    }
}

bool forecast_path(const weft_dry_job *job, const weft_order *path, path_forecast *total)
{
    *total = (path_forecast){.steps = calloc((size_t)path->step_count, sizeof *total->steps),
                             .step_forecasts = calloc((size_t)path->step_count, sizeof *total->step_forecasts)};
    if (!total->steps || !total->step_forecasts)
        return FAIL("out of memory");
    weft_forecast *sum = &total->sum;
    for (int s = 0; s < path->step_count; s++) {
        struct step_forecast *result = &total->step_forecasts[s];
        if (!forecast_step(job, path, s, result))
            return false;
        total->steps[s] = result->forecast->steps[0];
        for (int operand = 0; operand < total->steps[s].operand_count; operand++)
            total->steps[s].operands[operand].name = result->names[operand].text;
        if (s == 0) {
            *sum = *result->forecast;
            sum->peak_bytes += path->steps[s].bystander_bytes;
            sum->tensor_bytes += path->steps[s].bystander_bytes;
        } else {
            add_step(sum, result->forecast, path->steps[s].bystander_bytes);
        }
        sum->step_count = s + 1;
    }
    sum->steps = total->steps;
    sum->memory_limit = path->memory_limit;
    return true;
}

void finalize_path_forecast(path_forecast *total)
{
    for (int s = 0; s < total->sum.step_count; s++)
        weft_forecast_destroy(total->step_forecasts[s].forecast);
    free(total->step_forecasts);
    free(total->steps);
}
