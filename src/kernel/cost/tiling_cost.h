/* The cost of a tiling. */
#ifndef WEFT_KERNEL_COST_TILING_COST_H
#define WEFT_KERNEL_COST_TILING_COST_H

#include "kernel/cost/cost_model.h"

/* Cycles for a box; infinite if the tiles are too large. */
double weft_tiling_estimate_cycles(const weft_cost_model *model, const int64_t *box, const weft_tiling *tiling);

#endif
