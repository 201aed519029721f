/* Arithmetic on sizes and counts. */
#include "base/integer.h"

#include <string.h>

int64_t weft_gcd(int64_t a, int64_t b)
{
    while (b != 0) {
        const int64_t remainder = a % b;
        a = b;
        b = remainder;
    }
    return a;
}

int64_t weft_lcm(int64_t a, int64_t b)
{
    return weft_saturating_multiply(a / weft_gcd(a, b), b);
}

int64_t weft_binomial(int64_t n, int k)
{
    if (n < k)
        return 0;
    __extension__ __int128 value = 1;
    for (int i = 1; i <= k; i++) {
        value = value * (n - k + i) / i;
        if (value >= WEFT_SATURATED_SIZE)
            return WEFT_SATURATED_SIZE;
    }
    return (int64_t)value;
}

int weft_factorize(int number, int factors[WEFT_MAX_PRIME_FACTORS])
{
    int count = 0;
    for (int64_t prime = 2; number > 1; prime++) {
        if (prime > number / prime)
            prime = number;
        for (; number % prime == 0; number /= (int)prime) {
            memmove(factors + 1, factors, (size_t)count++ * sizeof *factors);
            factors[0] = (int)prime;
        }
    }
    return count;
}

uint64_t weft_hash_bytes(uint64_t hash, const void *bytes, size_t size)
{
    const unsigned char *next = bytes;
    hash += size + 1;
    for (; size > sizeof hash; size -= sizeof hash, next += sizeof hash) {
        uint64_t word;
        memcpy(&word, next, sizeof word);
        hash = weft_mix_bits(hash ^ word);
    }
    for (size_t i = 0; i < size; i++)
        hash ^= (uint64_t)next[i] << (8 * i);
    return weft_mix_bits(hash);
}
