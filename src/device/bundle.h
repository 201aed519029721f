/* Groups loops into the bundles of a launch, so that accesses to every large operand are coalesced. */
#ifndef WEFT_DEVICE_BUNDLE_H
#define WEFT_DEVICE_BUNDLE_H

#include "device/launch.h"

/* A loop whose output stride is 0 is summed. */
typedef struct {
    int count;
    weft_device_loop loops[WEFT_MAX_INDICES];
} weft_loops;

/* Sorts the loops by output stride, drops those of one iteration, and fuses those with continuing strides. */
void weft_loops_fuse(weft_loops *loops);

/* The operands that have a stride along a loop. */
weft_bitset weft_loop_get_operand_mask(const weft_device_loop *loop);

enum {
    WEFT_M_OPERANDS = 1 << 0 | 1 << WEFT_OUTPUT,
    WEFT_N_OPERANDS = 1 << 1 | 1 << WEFT_OUTPUT,
    WEFT_K_OPERANDS = 1 << 0 | 1 << 1,
    WEFT_BATCH_OPERANDS = WEFT_M_OPERANDS | WEFT_N_OPERANDS
};

/* The product of the counts of an operand's loops. */
int64_t weft_loops_get_size(const weft_loops *loops, int operand);

/* The loop with an operand's smallest stride, or NULL if it has none. */
const weft_device_loop *weft_loops_find_fastest(const weft_loops *loops, int operand);

/* All three take fused loops, and complete a launch that has its arguments. The last two may swap the inputs.
 * The third fails if the loops are not one strided batched GEMM. */
void weft_bundle_level1(weft_launch *launch, const weft_loops *loops);
void weft_bundle_gett(weft_launch *launch, const weft_loops *loops);
bool weft_bundle_gemm(weft_gemm *gemm, const weft_loops *loops);

#endif
