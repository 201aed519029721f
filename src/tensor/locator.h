/* Converts keys to addresses in batches, dividing by multiplication with reciprocals. */
#ifndef WEFT_TENSOR_LOCATOR_H
#define WEFT_TENSOR_LOCATOR_H

#include "mapping/layout.h"

/* A positive divisor's reciprocal, rounded up, which is exact for every dividend from 0 to 2^63 - 1. */
typedef struct {
    uint64_t multiplier;
    int shift;
} weft_divisor;

weft_divisor weft_make_divisor(int64_t divisor);

static inline int64_t weft_divide(int64_t dividend, weft_divisor divisor)
{
    __extension__ const unsigned __int128 product = (unsigned __int128)(2 * (uint64_t)dividend) * divisor.multiplier;
    return (int64_t)((uint64_t)(product >> 64) >> divisor.shift);
}

typedef struct {
    const weft_layout *layout;

    /* The leading groups whose term in the address equals their term in the key. */
    int linear_group_count;
    int64_t linear_size;
    weft_divisor linear_divisor;

    weft_divisor divisors[WEFT_MAX_ORDER];
    int64_t *terms[WEFT_MAX_ORDER]; /* for each index; NULL where a table would cost more than it saves */
} weft_locator;

/* key_count is an estimate. If a table cannot be allocated, the locator is only slower. */
void weft_locator_init(weft_locator *locator, const weft_layout *layout, int64_t key_count);

/* As weft_layout_locate, for keys that are in range. Where the sign is 0 the address is undefined. */
void weft_locate_keys(const weft_locator *locator, int64_t count, const int64_t *keys, int64_t *addresses,
                      int8_t *signs);

void weft_locator_finalize(weft_locator *locator);

#endif
