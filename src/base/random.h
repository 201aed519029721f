/* Counter-based random numbers (SplitMix64): a function of a seed and a position alone. */
#ifndef WEFT_BASE_RANDOM_H
#define WEFT_BASE_RANDOM_H

#include "base/integer.h"

/* The increment of SplitMix64. */
#define WEFT_COUNTER_STEP UINT64_C(0x9e3779b97f4a7c15)

static inline uint64_t weft_random_get_first_counter(uint64_t seed)
{
    return weft_mix_bits(seed + WEFT_COUNTER_STEP);
}

/* Uniform in [-1, 1). Each takes only the bits that its type holds, so that rounding cannot reach 1. */
WEFT_HOST_DEVICE double weft_random_double(uint64_t counter)
{
    return (double)((int64_t)weft_mix_bits(counter) >> 10) * 0x1p-53;
}

WEFT_HOST_DEVICE float weft_random_float(uint64_t counter)
{
    return (float)((int64_t)weft_mix_bits(counter) >> 39) * 0x1p-24F;
}

#endif
