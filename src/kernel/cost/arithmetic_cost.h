/* The cycles that the kernels spend on one full tile whose operands are in cache. */
#ifndef WEFT_KERNEL_COST_ARITHMETIC_COST_H
#define WEFT_KERNEL_COST_ARITHMETIC_COST_H

#include "kernel/cost/cost_model.h"

double weft_estimate_gemm_cycles(const weft_cost_model *model, const weft_tiling *tiling);
double weft_estimate_level1_cycles(const weft_cost_model *model, const weft_tiling *tiling);

#endif
