/* The macrokernels: arithmetic on one tile whose operands are strided arrays. */
#ifndef WEFT_KERNEL_DRIVER_MACROKERNEL_H
#define WEFT_KERNEL_DRIVER_MACROKERNEL_H

#include "kernel/driver/worker_state.h"

typedef struct {
    char *addresses[WEFT_OPERANDS];
    weft_axpby axpby;
    weft_prefetch_state *prefetch;
} weft_tile_data;

/* Builds tile_loop->gemm for the accessors' current tile. */
void weft_tile_build_gemm(weft_tile_loop *tile_loop, const weft_tile *tile);

void weft_tile_run_gemm(const weft_tile_loop *tile_loop, const weft_tile *tile, const weft_tile_data *data);
void weft_tile_run_level1(const weft_tile_loop *tile_loop, const weft_tile *tile, const weft_tile_data *data);

/* Multiplies the output's tile by beta. */
void weft_tile_scale(const weft_tile_loop *tile_loop, const weft_tile *tile, weft_scalar beta, char *output);

#endif
