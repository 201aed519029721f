/* The description of the machine and the tensors that a dry job names. */
#ifndef WEFT_DRY_RUN_TARGET_H
#define WEFT_DRY_RUN_TARGET_H

#include "tensor/storage/dense.h"

#include <weft/planning.h>

/* Points into itself, so it must not be moved. */
typedef struct {
    const weft_dry_job *job;
    weft_options options;
    weft_topology topology;
    weft_settings settings;
} weft_dry_target;

/* The caller finalizes the topology of the zero-initialized `target`, also after a failure. */
weft_status weft_dry_target_init(weft_dry_target *target, const weft_dry_job *job);

weft_status weft_dry_get_shape(const weft_dry_operand *operand, weft_shape *shape);

/* `mapping` is NULL for the default layout. */
weft_status weft_dry_get_layout(const weft_dry_target *target, const weft_shape *shape, const char *mapping,
                                weft_layout *layout);

#endif
