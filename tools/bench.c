/* weft bench: times each case of a table, beside its roofline time and a peer's time. */
#include "blas.h"
#include "commands.h"
#include "report.h"

#include <stdlib.h>

static bool load_cases(const arguments *args, case_list *list)
{
    const char *path = args->positionals[0], *selection = args->positionals[1], *peer_path = args->flags[PEER];
    return load_table(path, read_case, list) && (list->count > 0 || FAIL("%s has no cases", path)) &&
           (!selection || select_cases(list, selection)) && (!peer_path || load_table(peer_path, read_peer_time, list));
}

static void list_cases(const case_list *list)
{
    puts("# case\tflops\tbytes");
    for (const bench_case *c = list->cases; c < list->cases + list->count; c++)
        printf("%s\t%.0f\t%.0f\n", c->id, count_flops(c), count_bytes(c));
}

static bool has_roofline(const arguments *args, const bench_case *c)
{
    return !args->flags[NO_FLOOR] && !is_small(c);
}

/* Prints the world's configuration, and measures `rates` if any case has a roofline time. */
static bool prepare_run(const arguments *args, const weft_world_info *info, const case_list *list, machine_rates *rates)
{
    if (info->rank == 0)
        printf("# weft %s: nodes %d, ranks %d, threads %d, kernels %s, shared memory %s\n", info->version, info->nodes,
               info->ranks, info->threads, info->kernels, info->shared_memory ? "on" : "off");
    bool needs_rates = false;
    for (int i = 0; i < list->count; i++)
        needs_rates |= has_roofline(args, &list->cases[i]);
    if (needs_rates && !measure_rates(info->threads, rates))
        return false;
    if (needs_rates && info->rank == 0)
        report_rates(stdout, rates, openblas_get_corename ? openblas_get_corename() : NULL, info->kernels);
    return true;
}

static void list_roofline_times(const arguments *args, const case_list *list, const machine_rates *rates)
{
    puts("# case\tfloor");
    for (const bench_case *c = list->cases; c < list->cases + list->count; c++)
        if (has_roofline(args, c))
            printf("%s\t%.4g\n", c->id, get_roofline_seconds(c, rates));
}

static bool time_cases(const arguments *args, const case_list *list, const machine_rates *rates, bool is_root)
{
    static bench_result results[MAX_ROWS];
    const bool has_peer = args->flags[PEER] != NULL;
    case_timer *measure = args->flags[FIRST_CALL] ? measure_first_call : measure_case;
    if (is_root)
        report_header(stdout, has_peer);
    for (int i = 0; i < list->count; i++) {
        const bench_case *c = &list->cases[i];
        results[i] = (bench_result){.definition = c,
                                    .roofline_seconds = has_roofline(args, c) ? get_roofline_seconds(c, rates) : 0};
        if (!measure(c, args->flags[OPTIONS], &results[i].measured))
            return FAIL("%s, line %d (%s): %s", args->positionals[0], c->line, c->id, get_error_message());
        if (is_root)
            report_result(stdout, &results[i], has_peer);
    }
    if (is_root)
        report_summary(stdout, results, list->count, has_peer);
    return true;
}

static bool run_cases(const arguments *args, const weft_world_info *info, const case_list *list)
{
    const bool is_root = info->rank == 0;
    if (args->flags[LIST]) {
        if (is_root)
            list_cases(list);
        return true;
    }
    machine_rates rates;
    if (!prepare_run(args, info, list, &rates))
        return false;
    if (args->flags[FLOOR_ONLY] && is_root)
        list_roofline_times(args, list, &rates);
    return args->flags[FLOOR_ONLY] || time_cases(args, list, &rates, is_root);
}

bool run_bench(const arguments *args, weft_world *world, const weft_world_info *info)
{
    (void)world;
    if (args->flags[FLOOR_ONLY] && args->flags[NO_FLOOR]) {
        set_error("--floor-only and --no-floor leave nothing to do");
        return mark_usage_error();
    }
    case_list list = {0};
    const bool ok = load_cases(args, &list) && run_cases(args, info, &list);
    free(list.cases);
    return ok;
}
