/* Finds a table of kernels, and runs its copy on a nest. */
#include "kernel/table.h"

#include <math.h>

weft_scalar weft_reduction_combine(bool is_max, weft_scalar total, weft_scalar next, double weight)
{
    if (is_max)
        return next.real > total.real || isnan(next.real) ? next : total;
    return (weft_scalar){total.real + weight * next.real, total.imag + weight * next.imag};
}

const weft_kernels *weft_get_kernels(weft_isa isa, weft_type type)
{
    static const weft_kernels *const tables[WEFT_ISA_COUNT][2] = {
        [WEFT_PORTABLE] = {weft_portable_float, weft_portable_double},
#if defined(__x86_64__) && !defined(WEFT_WITHOUT_AVX)
        [WEFT_AVX2] = {weft_avx2_float, weft_avx2_double},
        [WEFT_AVX512] = {weft_avx512_float, weft_avx512_double},
#endif
    };
    return &tables[isa][weft_type_is_double(type)][weft_type_is_complex(type)];
}

void weft_nest_copy(const weft_loop_nest *nest, const weft_kernels *kernels, weft_axpby axpby, const void *from,
                    void *to)
{
    if (weft_nest_get_size(nest) == 0)
        return;
    if (kernels->copy_nest) {
        kernels->copy_nest(kernels, nest, axpby, from, to);
        return;
    }
    weft_copy_plan copy;
    weft_copy_plan_init(&copy, nest, weft_scalar_equals(axpby.beta, 0), true);
    kernels->copy(&copy, &axpby, (const char *)from + nest->from * kernels->element_size,
                  (char *)to + nest->to * kernels->element_size, &(weft_prefetch_state){0});
}

void weft_nest_scale(const weft_loop_nest *nest, const weft_kernels *kernels, weft_scalar beta, void *to)
{
    static const union {
        float floats[2];
        double doubles[2];
    } zero = {.doubles = {0}};
    weft_loop_nest zero_source;
    weft_nest_init(&zero_source);
    zero_source.to = nest->to;
    for (int l = 0; l < nest->loop_count; l++)
        if (nest->loops[l].to_stride != 0)
            weft_nest_append(&zero_source, weft_make_strided_loop(nest->loops[l].count, 0, nest->loops[l].to_stride));
    const void *source = kernels->zero ? kernels->zero : &zero;
    while (kernels->is_single && weft_scalar_exceeds_float(beta)) {
        const double step = fabs(beta.real) + fabs(beta.imag) > 1 ? 0x1p64 : 0x1p-64;
        weft_nest_copy(&zero_source, kernels, (weft_axpby){.alpha = {1, 0}, .beta = {step, 0}}, source, to);
        beta = weft_scalar_multiply(beta, 1 / step);
    }
    weft_nest_copy(&zero_source, kernels, (weft_axpby){.alpha = {1, 0}, .beta = beta}, source, to);
}
