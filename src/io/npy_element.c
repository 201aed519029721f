/* Converts the numbers of a .npy file to an element type. */
#include "base/element.h"
#include "io/npy_format.h"

#include <math.h>
#include <string.h>

weft_npy_element weft_npy_element_from_type(weft_type type)
{
    return (weft_npy_element){weft_type_is_complex(type) ? 'c' : 'f', (int)weft_type_get_size(type), false};
}

weft_type weft_npy_element_to_type(weft_npy_element element)
{
    if (element.kind == 'c')
        return element.size == 16 ? WEFT_C128 : WEFT_C64;
    return element.kind == 'f' && element.size < 8 ? WEFT_F32 : WEFT_F64;
}

WEFT_ALWAYS_INLINE uint64_t load_bits(const unsigned char *bytes, int size, bool is_swapped)
{
    uint64_t bits = 0;
    const bool is_big_endian = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__;
    memcpy((char *)&bits + (is_big_endian ? 8 - size : 0), bytes, (size_t)size);
    return is_swapped ? __builtin_bswap64(bits) >> (64 - 8 * size) : bits;
}

static double convert_half(uint64_t bits)
{
    const int exponent = (int)(bits >> 10) & 31, fraction = (int)bits & 1023;
    const double finite = exponent ? ldexp(1024 + fraction, exponent - 25) : ldexp(fraction, -24);
    const double magnitude = exponent < 31 ? finite : fraction ? NAN : INFINITY;
    return bits >> 15 ? -magnitude : magnitude;
}

WEFT_ALWAYS_INLINE double convert_to_double(char kind, int size, uint64_t bits)
{
    const uint64_t sign = UINT64_C(1) << (8 * size - 1);
    if (kind == 'i')
        return (double)(int64_t)((bits ^ sign) - sign);
    if (kind == 'u' || kind == 'b')
        return (double)(kind == 'b' ? bits != 0 : bits);
    const union {
        uint32_t bits;
        float real;
    } float_union = {(uint32_t)bits};
    const union {
        uint64_t bits;
        double real;
    } double_union = {bits};
    return size == 8 ? double_union.real : size == 4 ? float_union.real : convert_half(bits);
}

/* `size` and `count` refer to real components. */
WEFT_ALWAYS_INLINE void convert_reals(weft_npy_element element, int size, const unsigned char *from, int64_t count,
                                      weft_type type, void *to)
{
    const bool adds_zeros = weft_type_is_complex(type) && element.kind != 'c';
    for (int64_t k = 0; k < count; k++) {
        const uint64_t bits = load_bits(from + k * size, size, element.is_swapped);
        weft_store_real(type, to, adds_zeros ? 2 * k : k, convert_to_double(element.kind, size, bits));
        if (adds_zeros)
            weft_store_real(type, to, 2 * k + 1, 0);
    }
}

void weft_npy_convert(weft_npy_element element, const void *from, int64_t count, weft_type type, void *to)
{
    const int component_count = element.kind == 'c' ? 2 : 1, size = element.size / component_count;
    if (size == 8)
        convert_reals(element, 8, from, count * component_count, type, to);
    else if (size == 4)
        convert_reals(element, 4, from, count * component_count, type, to);
    else if (size == 2)
        convert_reals(element, 2, from, count, type, to);
    else
        convert_reals(element, 1, from, count, type, to);
}
