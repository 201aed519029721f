/* The four element types, and their arithmetic in kernels. */
#ifndef WEFT_DEVICE_CUDA_ELEMENT_CUH
#define WEFT_DEVICE_CUDA_ELEMENT_CUH

#include "device/launch.h"

#define INLINE __device__ __forceinline__

template <typename R, int N>
struct alignas(sizeof(R) * N) element {
    typedef R real;
    static constexpr int PARTS = N;
    R parts[N];
};

/* Runs the statement with T as the arithmetic's element type. */
#define AS_ELEMENT(real, parts, ...)                                                                                   \
    {                                                                                                                  \
        typedef element<real, parts> T;                                                                                \
        __VA_ARGS__;                                                                                                   \
    }

#define WITH_ELEMENT_TYPE(arithmetic, ...)                                                                             \
    if ((arithmetic).is_double && (arithmetic).is_complex)                                                             \
        AS_ELEMENT(double, 2, __VA_ARGS__)                                                                             \
    else if ((arithmetic).is_double)                                                                                   \
        AS_ELEMENT(double, 1, __VA_ARGS__)                                                                             \
    else if ((arithmetic).is_complex)                                                                                  \
        AS_ELEMENT(float, 2, __VA_ARGS__)                                                                              \
    else                                                                                                               \
        AS_ELEMENT(float, 1, __VA_ARGS__)

/* The imaginary part of a real number is 0, and cannot be set. */
template <typename T>
INLINE T make_element(double real, double get_imaginary)
{
    T x;
    x.parts[T::PARTS - 1] = (typename T::real)get_imaginary;
    x.parts[0] = (typename T::real)real;
    return x;
}

template <typename T>
INLINE typename T::real get_imaginary(T x)
{
    return T::PARTS == 2 ? x.parts[T::PARTS - 1] : 0;
}

template <typename T>
INLINE T conjugate_if(bool conjugate, T x)
{
    if (T::PARTS == 2 && conjugate)
        x.parts[T::PARTS - 1] = -x.parts[T::PARTS - 1];
    return x;
}

template <typename T>
INLINE T add_elements(T x, T y)
{
    for (int part = 0; part < T::PARTS; part++)
        x.parts[part] += y.parts[part];
    return x;
}

template <typename T>
INLINE T scale(T x, double factor)
{
    for (int part = 0; part < T::PARTS; part++)
        x.parts[part] *= (typename T::real)factor;
    return x;
}

/* sum + x y */
template <typename T>
INLINE T add_product(T sum, T x, T y)
{
    for (int part = 0; part < T::PARTS; part++)
        sum.parts[part] += x.parts[0] * y.parts[part];
    if constexpr (T::PARTS == 2) {
        sum.parts[0] -= x.parts[1] * y.parts[1];
        sum.parts[1] += x.parts[1] * y.parts[0];
    }
    return sum;
}

/* A real factor must not turn an infinite part into a NaN. */
template <typename T>
INLINE T multiply_by_scalar(const double *factor, T x)
{
    return T::PARTS == 1 || factor[1] == 0 ? scale(x, factor[0])
                                           : add_product(T{}, make_element<T>(factor[0], factor[1]), x);
}

INLINE bool reads_output(const weft_kernel_arguments &arguments)
{
    return arguments.beta[0] != 0 || arguments.beta[1] != 0;
}

/* alpha sum + beta old */
template <typename T>
INLINE T apply_axpby(const weft_kernel_arguments &arguments, T sum, T old)
{
    return reads_output(arguments)
               ? add_elements(multiply_by_scalar(arguments.alpha, sum), multiply_by_scalar(arguments.beta, old))
               : multiply_by_scalar(arguments.alpha, sum);
}

#endif
