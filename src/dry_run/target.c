/* Resolves the options, topology and layouts of a dry job with the functions that a world uses. */
#include "dry_run/target.h"

#include "mapping/notation.h"

#include <string.h>

enum { DEFAULT_RANKS_PER_NODE = 64 };

weft_status weft_dry_target_init(weft_dry_target *target, const weft_dry_job *job)
{
    if (job->ranks < 1 || job->ranks > WEFT_DRY_RUN_MAX_RANKS)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "ranks is %d, expected 1 to %d", job->ranks, WEFT_DRY_RUN_MAX_RANKS);
    weft_options *options = &target->options;
    target->job = job;
    *options = weft_options_get_defaults();
    WEFT_TRY(weft_options_load_environment(options));
    WEFT_TRY(weft_options_parse(options, job->options));
    const int ranks_per_node = options->ranks_per_node ? (int)options->ranks_per_node : DEFAULT_RANKS_PER_NODE;
    WEFT_TRY(weft_topology_init_simulated(&target->topology, &options->network, job->ranks, ranks_per_node));
    target->topology.is_ignored = !options->topology;
    weft_settings_init_simulated(&target->settings, options, &target->topology);
    return WEFT_OK;
}

weft_status weft_dry_get_shape(const weft_dry_operand *operand, weft_shape *shape)
{
    if (!operand->labels)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "labels is NULL; order 0 has the labels \"\"");
    return weft_shape_init(shape, (int)strnlen(operand->labels, WEFT_MESSAGE_SIZE), operand->extents,
                           operand->symmetry);
}

weft_status weft_dry_get_layout(const weft_dry_target *target, const weft_shape *shape, const char *mapping,
                                weft_layout *layout)
{
    WEFT_TRY(weft_choose_default_layout(&target->settings, target->job->ranks, target->job->type, shape, layout));
    return mapping ? weft_layout_parse(layout, shape, target->job->ranks, mapping) : WEFT_OK;
}
