/* Detects the processor's instruction set. */
#include "kernel/isa.h"

weft_isa weft_isa_detect(void)
{
#if defined(__x86_64__) && !defined(WEFT_WITHOUT_AVX)
    if (__builtin_cpu_supports("avx512f"))
        return WEFT_AVX512;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return WEFT_AVX2;
#endif
    return WEFT_PORTABLE;
}

const char *weft_isa_get_name(weft_isa isa)
{
    static const char *const names[WEFT_ISA_COUNT] = {"portable", "avx2", "avx512"};
    return names[isa];
}
