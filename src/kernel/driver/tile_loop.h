/* One worker's loop over the tiles of a box. */
#ifndef WEFT_KERNEL_DRIVER_TILE_LOOP_H
#define WEFT_KERNEL_DRIVER_TILE_LOOP_H

#include "kernel/driver/worker_state.h"

/* Of `scratch`, only offsets are kept. */
void weft_tile_loop_init(weft_tile_loop *tile_loop, const weft_problem *problem, const weft_tiling *tiling,
                         const weft_processor *processor, weft_bump_allocator *state, weft_bump_allocator *scratch);

void weft_tile_loop_run(weft_tile_loop *tile_loop, const weft_interval *box, const weft_job_data *data,
                        const weft_worker *worker);

#endif
