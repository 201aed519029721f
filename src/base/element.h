/* The four element types, and scalars of any of them. */
#ifndef WEFT_BASE_ELEMENT_H
#define WEFT_BASE_ELEMENT_H

#include <float.h>
#include <math.h>
#include <weft.h>

enum { WEFT_TYPE_COUNT = 4 };

static inline bool weft_type_is_complex(weft_type type)
{
    return type == WEFT_C64 || type == WEFT_C128;
}

static inline bool weft_type_is_double(weft_type type)
{
    return type == WEFT_F64 || type == WEFT_C128;
}

/* The number of real components of an element. */
static inline int weft_type_get_component_count(weft_type type)
{
    return weft_type_is_complex(type) ? 2 : 1;
}

static inline int64_t weft_type_get_size(weft_type type)
{
    return weft_type_get_component_count(type) * (int64_t)(weft_type_is_double(type) ? sizeof(double) : sizeof(float));
}

/* Of one multiplication and one addition. */
static inline double weft_type_get_fma_flops(weft_type type)
{
    return weft_type_is_complex(type) ? 8 : 2;
}

static inline const char *weft_type_get_name(weft_type type)
{
    static const char *const names[WEFT_TYPE_COUNT] = {"f32", "f64", "c64", "c128"};
    return names[type];
}

/* `index` counts real components. */
static inline double weft_load_real(weft_type type, const void *elements, int64_t index)
{
    return weft_type_is_double(type) ? ((const double *)elements)[index] : ((const float *)elements)[index];
}

static inline void weft_store_real(weft_type type, void *elements, int64_t index, double value)
{
    if (weft_type_is_double(type))
        ((double *)elements)[index] = value;
    else
        ((float *)elements)[index] = (float)value;
}

/* A loop is written once, as a specialised function of the type, and called with the type made constant. */
#define WEFT_ALWAYS_INLINE static inline __attribute__((always_inline))

#define WEFT_TYPE_CASE(value, constant, statement)                                                                     \
    case value: {                                                                                                      \
        const weft_type constant = value;                                                                              \
        statement;                                                                                                     \
    } break

#define WEFT_WITH_CONSTANT_TYPE(type, constant, statement)                                                             \
    switch (type) {                                                                                                    \
        WEFT_TYPE_CASE(WEFT_F32, constant, statement);                                                                 \
        WEFT_TYPE_CASE(WEFT_F64, constant, statement);                                                                 \
        WEFT_TYPE_CASE(WEFT_C64, constant, statement);                                                                 \
    default:                                                                                                           \
        WEFT_TYPE_CASE(WEFT_C128, constant, statement);                                                                \
    }

static inline weft_scalar weft_scalar_from_real(double value)
{
    return (weft_scalar){.real = value};
}

static inline bool weft_scalar_equals(weft_scalar scalar, double value)
{
    return scalar.real == value && scalar.imag == 0;
}

/* Whether rounding a finite, nonzero scalar to float would overflow or underflow. */
static inline bool weft_scalar_exceeds_float(weft_scalar scalar)
{
    const double magnitude = fmax(fabs(scalar.real), fabs(scalar.imag));
    return magnitude > FLT_MAX ? isfinite(magnitude) : magnitude > 0 && magnitude < FLT_MIN;
}

static inline weft_scalar weft_scalar_multiply(weft_scalar scalar, double factor)
{
    return (weft_scalar){scalar.real * factor, scalar.imag * factor};
}

#endif
