/* Arithmetic on sizes and counts, hashing, and 64-bit bitsets. */
#ifndef WEFT_BASE_INTEGER_H
#define WEFT_BASE_INTEGER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define WEFT_COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))

/* A function that the kernels of a GPU call too. */
#ifdef __CUDACC__
#define WEFT_HOST_DEVICE __host__ __device__ static constexpr
#else
#define WEFT_HOST_DEVICE static inline
#endif

enum { WEFT_CACHE_LINE = 64 };

/* Sizes saturate at this value, so that one final test detects any intermediate overflow. */
#define WEFT_SATURATED_SIZE INT64_MAX

static inline int64_t weft_saturating_multiply(int64_t a, int64_t b)
{
    int64_t product;
    return __builtin_mul_overflow(a, b, &product) ? WEFT_SATURATED_SIZE : product;
}

static inline int64_t weft_saturating_add(int64_t a, int64_t b)
{
    int64_t sum;
    return __builtin_add_overflow(a, b, &sum) ? WEFT_SATURATED_SIZE : sum;
}

WEFT_HOST_DEVICE int64_t weft_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

WEFT_HOST_DEVICE int64_t weft_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

WEFT_HOST_DEVICE int64_t weft_ceil_div(int64_t size, int64_t unit)
{
    return size / unit + (size % unit > 0);
}

static inline int64_t weft_round_up(int64_t size, int64_t unit)
{
    return weft_saturating_multiply(weft_ceil_div(size, unit), unit);
}

/* The start of `part` in a block distribution of `total` items over part_count near-equal parts. */
WEFT_HOST_DEVICE int64_t weft_get_part_start(int64_t total, int64_t part_count, int64_t part)
{
    return total / part_count * part + weft_min(part, total % part_count);
}

int64_t weft_gcd(int64_t a, int64_t b);
int64_t weft_lcm(int64_t a, int64_t b);

/* Zero when n < k; saturates. */
int64_t weft_binomial(int64_t n, int k);

enum { WEFT_MAX_PRIME_FACTORS = 31 };

/* Largest first, with repeats. Returns how many there are. */
int weft_factorize(int number, int factors[WEFT_MAX_PRIME_FACTORS]);

/* The SplitMix64 finalizer, a bijection. */
WEFT_HOST_DEVICE uint64_t weft_mix_bits(uint64_t word)
{
    word = (word ^ (word >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    word = (word ^ (word >> 27)) * UINT64_C(0x94d049bb133111eb);
    return word ^ (word >> 31);
}

/* Extends a hash by some bytes. */
uint64_t weft_hash_bytes(uint64_t hash, const void *bytes, size_t size);

/* A set of numbers below 64. */
typedef uint64_t weft_bitset;

static inline weft_bitset weft_bitset_single(int bit)
{
    return (weft_bitset)1 << bit;
}

static inline weft_bitset weft_bitset_first_n(int count)
{
    return count < 64 ? weft_bitset_single(count) - 1 : ~(weft_bitset)0;
}

static inline bool weft_bitset_test(weft_bitset set, int bit)
{
    return (set >> bit) & 1;
}

static inline int weft_bitset_count(weft_bitset set)
{
    return __builtin_popcountll(set);
}

/* The lowest set bit that is at least `from`, or 64 if there is none. */
static inline int weft_bitset_find_next(weft_bitset set, int from)
{
    const weft_bitset remaining = set & ~weft_bitset_first_n(from);
    return remaining ? __builtin_ctzll(remaining) : 64;
}

// NOLINTBEGIN(bugprone-macro-parentheses): `member` is declared here
#define WEFT_FOR_EACH(bit, set)                                                                                        \
    for (int bit = weft_bitset_find_next(set, 0); (bit) < 64; (bit) = weft_bitset_find_next(set, (bit) + 1))
// NOLINTEND(bugprone-macro-parentheses)

#endif
