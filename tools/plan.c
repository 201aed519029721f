/* weft plan: turns the command line into a dry run. */
#include "cases.h"
#include "commands.h"
#include "forecast.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_TEXT_SIZE = 8192, JSON_VERSION = 1 };

typedef struct {
    const arguments *given;
    case_operand parsed[WEFT_MAX_INPUTS + 1];
    weft_dry_operand operands[WEFT_MAX_INPUTS + 1];
    char options[MAX_TEXT_SIZE];
    weft_dry_job job;
} plan_request;

static bool append_text(char *text, const char *separator, const char *suffix)
{
    const size_t length = strlen(text);
    return snprintf(text + length, MAX_TEXT_SIZE - length, "%s%s", separator, suffix) < (int)(MAX_TEXT_SIZE - length) ||
           FAIL("the arguments are longer than %d bytes", MAX_TEXT_SIZE - 1);
}

/* These flags abbreviate options, and override those of --options. */
static bool build_options(plan_request *request)
{
    static const char *const keys[] = {
        [RANKS_PER_NODE] = "\nranks_per_node=", [TORUS] = "\nnetwork=torus:", [MEMORY_LIMIT] = "\nmemory_limit="};
    if (request->given->flags[OPTIONS] && !append_text(request->options, "", request->given->flags[OPTIONS]))
        return false;
    for (flag_id flag = RANKS_PER_NODE; flag <= MEMORY_LIMIT; flag++) {
        const char *value = request->given->flags[flag];
        if (value && (!*value || strpbrk(value, " \t\r\n#")))
            return FAIL("--%s is \"%.80s\", and not one word", get_flag_name(flag), value);
        if (value && !append_text(request->options, keys[flag], value))
            return false;
    }
    return true;
}

static bool parse_rank_count(const char *text, int *rank_count)
{
    if (!text)
        return FAIL("--ranks is missing");
    char *end;
    const long number = strtol(text, &end, 10);
    *rank_count = (int)number;
    return (!*end && number >= 1 && number <= WEFT_DRY_RUN_MAX_RANKS) ||
           FAIL("--ranks is \"%.80s\", and not a whole number from 1 to %d", text, WEFT_DRY_RUN_MAX_RANKS);
}

static bool parse_job(plan_request *request)
{
    char **positionals = request->given->positionals;
    char extents[MAX_TEXT_SIZE] = "";
    for (int index = 1; index < request->given->positional_count; index++)
        if (!append_text(extents, ",", positionals[index]))
            return false;
    weft_type type;
    operand_list list = {request->parsed, WEFT_MAX_INPUTS + 1, 0};
    if (!parse_type(request->given->flags[TYPE] ? request->given->flags[TYPE] : "f64", &type) ||
        !parse_operands(positionals[0], extents, &list))
        return false;
    for (int o = list.count; o < MAX_NAMED_OPERANDS; o++)
        if (request->given->mappings[o])
            return FAIL("the expression has the operands A to %c, and no %c", 'A' + list.count - 1, 'A' + o);
    for (int o = 0; o < list.count; o++)
        request->operands[o] =
            (weft_dry_operand){request->parsed[o].labels, request->parsed[o].extents, request->parsed[o].symmetry,
                               o < MAX_NAMED_OPERANDS ? request->given->mappings[o] : NULL};
    request->job = (weft_dry_job){type,
                                  list.count - 1,
                                  request->operands,
                                  request->operands[list.count - 1],
                                  .options = request->options,
                                  .every_rank = request->given->flags[EVERY_RANK] != NULL};
    return parse_rank_count(request->given->flags[RANKS], &request->job.ranks) && build_options(request);
}

/* `path` or `forecast` may be NULL. */
static void print_result(const plan_request *request, const weft_order *path, const weft_forecast *forecast)
{
    const bool is_json = request->given->flags[JSON] != NULL;
    if (is_json)
        printf("{\n  \"version\": %d", JSON_VERSION);
    if (path)
        (is_json ? print_path_as_json : print_path)(&request->job, path);
    if (forecast)
        (is_json ? print_forecast_as_json : print_forecast)(forecast);
    if (is_json)
        printf("\n}\n");
}

static bool forecast_job(const plan_request *request)
{
    weft_forecast *forecast;
    if (!CHECK_STATUS(weft_dry_run(&request->job, &forecast)))
        return false;
    print_result(request, NULL, forecast);
    weft_forecast_destroy(forecast);
    return true;
}

static bool forecast_einsum(const plan_request *request)
{
    weft_order *path;
    if (!CHECK_STATUS(weft_dry_order(&request->job, &path)))
        return false;
    path_forecast total = {0};
    const bool needs_forecast = !request->given->flags[ORDER];
    const bool ok = !needs_forecast || forecast_path(&request->job, path, &total);
    if (ok)
        print_result(request, path, needs_forecast ? &total.sum : NULL);
    finalize_path_forecast(&total);
    weft_order_destroy(path);
    return ok;
}

bool run_plan(const arguments *args)
{
    static plan_request request; /* too large for a stack */
    request.given = args;
    if (!parse_job(&request))
        return mark_usage_error();
    return args->flags[ORDER] || request.job.input_count > 2 ? forecast_einsum(&request) : forecast_job(&request);
}
