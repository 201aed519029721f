/* The loops are written once, and the compiler specializes them for each type. */
#include "redist/gather.h"

#include "base/element.h"

#include <string.h>

enum { PREFETCH_DISTANCE = 32 };

WEFT_ALWAYS_INLINE void copy_elements(weft_type type, bool is_gather, int64_t count, const int64_t *offsets,
                                      const int8_t *signs, char *to, const char *from)
{
    const int64_t size = weft_type_get_size(type);
    for (int64_t k = 0; k < count; k++) {
        const int sign = signs ? signs[k] : 1;
        if (sign == 0) {
            if (is_gather)
                memset(to + k * size, 0, (size_t)size);
            continue;
        }
        char *destination = to + (is_gather ? k : offsets[k]) * size;
        const char *source = from + (is_gather ? offsets[k] : k) * size;
        if (sign > 0)
            memcpy(destination, source, (size_t)size);
        else /* 0 - x, unlike -x, is never a negative zero */
            for (int c = 0; c < weft_type_get_component_count(type); c++)
                weft_store_real(type, destination, c, 0 - weft_load_real(type, source, c));
    }
}

void weft_gather_elements(weft_type type, int64_t count, const int64_t *offsets, const int8_t *signs, void *to,
                          const void *from)
{
    WEFT_WITH_CONSTANT_TYPE(type, constant, copy_elements(constant, true, count, offsets, signs, to, from));
}

void weft_scatter_elements(weft_type type, int64_t count, const int64_t *offsets, const int8_t *signs, void *to,
                           const void *from)
{
    WEFT_WITH_CONSTANT_TYPE(type, constant, copy_elements(constant, false, count, offsets, signs, to, from));
}

/* Kahan summation. The table is cleared when a quarter full, so a sum loses one residual per capacity / 4
 * other sums. */
static void add_compensated(weft_residual_table *table, float *sums, int64_t offset, double term)
{
    if (4 * table->count >= table->capacity) {
        memset(table->slots, 0, (size_t)table->capacity * sizeof *table->slots);
        table->count = 0;
    }
    weft_residual *slot;
    uint64_t hash = (uint64_t)offset * UINT64_C(0x9E3779B97F4A7C15) >> 40; /* Fibonacci hashing */
    do
        slot = &table->slots[hash++ & (uint64_t)(table->capacity - 1)];
    while (slot->key != 0 && slot->key != offset + 1);
    table->count += slot->key == 0;
    const double sum = sums[offset] + (term + slot->value);
    sums[offset] = (float)sum;
    *slot = (weft_residual){offset + 1, isfinite(sums[offset]) ? sum - sums[offset] : 0};
}

/* A term of at least 2^-8 times its sum is added with an error below 2^-16 of itself, and needs no table. */
WEFT_ALWAYS_INLINE void add_elements(weft_type type, int64_t count, const int64_t *offsets, void *to, const void *from,
                                     weft_residual_table *residuals)
{
    const int component_count = weft_type_get_component_count(type);
    const bool is_compensated = !weft_type_is_double(type) && residuals->capacity > 0;
    for (int64_t k = 0; k < count; k++)
        for (int c = 0; c < component_count; c++) {
            if (c == 0 && k + PREFETCH_DISTANCE < count) /* the branch below depends on the loaded sum */
                __builtin_prefetch((char *)to + offsets[k + PREFETCH_DISTANCE] * weft_type_get_size(type), 1);
            const int64_t offset = offsets[k] * component_count + c;
            const double sum = weft_load_real(type, to, offset),
                         term = weft_load_real(type, from, k * component_count + c);
            if (is_compensated && fabs(term) < 0x1p-8 * fabs(sum))
                add_compensated(residuals, to, offset, term);
            else
                weft_store_real(type, to, offset, sum + term);
        }
}

void weft_add_elements(weft_type type, int64_t count, const int64_t *offsets, void *to, const void *from,
                       weft_residual_table *residuals)
{
    WEFT_WITH_CONSTANT_TYPE(type, constant, add_elements(constant, count, offsets, to, from, residuals));
}

bool weft_element_is_zero(weft_type type, const void *elements, int64_t offset)
{
    const int component_count = weft_type_get_component_count(type);
    for (int c = 0; c < component_count; c++)
        if (weft_load_real(type, elements, offset * component_count + c) != 0)
            return false;
    return true;
}
