/* Executes collectives in a world, and records their algorithms in its profile. */
#ifndef WEFT_WORLD_COLLECTIVES_H
#define WEFT_WORLD_COLLECTIVES_H

#include "coll/engine.h"
#include "coll/schedule/collective.h"
#include "world/world.h"

/* Local; part of weft_world_create. */
weft_status weft_collectives_init(weft_world *world);

/* Collective. The sum over the ranks, with the same bits on all. */
weft_scalar weft_world_allreduce_scalar(weft_world *world, weft_scalar value);

/* Collective. Executes the plan to completion. `request` is idle, and reserved for its schedule. */
void weft_world_run_collective(weft_world *world, weft_request *request, const weft_collective_plan *plan,
                               weft_type type, weft_bindings bindings);

/* Local. Records these algorithms in the profile, if there is one. */
void weft_world_record_algorithms(const weft_world *world, weft_collective collective,
                                  const weft_algorithm_usage *usage);

#endif
