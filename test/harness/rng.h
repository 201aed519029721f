/* A seeded random number generator (SplitMix64), reproducible across ranks and machines. */
#ifndef WEFT_TEST_RNG_H
#define WEFT_TEST_RNG_H

#include "base/integer.h"

typedef struct {
    uint64_t state;
} rng_state;

static inline rng_state rng_init(uint64_t seed, uint64_t stream)
{
    return (rng_state){weft_hash_bytes(seed, &stream, sizeof stream) ^ weft_mix_bits(seed)};
}

static inline uint64_t random_uint64(rng_state *rng)
{
    return weft_mix_bits(rng->state += UINT64_C(0x9e3779b97f4a7c15));
}

/* Uniform in [min_value, max_value]. */
static inline int random_int(rng_state *rng, int min_value, int max_value)
{
    return min_value + (int)(random_uint64(rng) % (uint64_t)weft_max(1, max_value - min_value + 1));
}

static inline bool random_bool(rng_state *rng, int percent)
{
    return random_int(rng, 1, 100) <= percent;
}

/* In [-1, 1). */
static inline double random_real(rng_state *rng)
{
    return (double)(random_uint64(rng) >> 11) * 0x1p-52 - 1;
}

#define RANDOM_CHOICE(rng, array) ((array)[random_int(rng, 0, WEFT_COUNT_OF(array) - 1)])

static inline void random_shuffle(rng_state *rng, int *items, int count)
{
    for (int i = count - 1; i > 0; i--) {
        const int other = random_int(rng, 0, i), item = items[i];
        /* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): it loses random_int's bounds */
        items[i] = items[other];
        items[other] = item;
    }
}

#endif
