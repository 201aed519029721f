/* Instantiates the kernels for real and complex elements, as the table named by KERNELS. */
#include "kernel/cpu/copy.h"
#include "kernel/cpu/gemm.h"
#include "kernel/cpu/level1.h"
#include "kernel/cpu/reduce.h"

static void copy_real(const weft_copy_plan *copy, const weft_axpby *axpby, const void *from, void *to,
                      weft_prefetch_state *prefetch)
{
    copy_all(1, copy, axpby, (copy_cursor){from, to, 1}, prefetch);
}

static void copy_complex(const weft_copy_plan *copy, const weft_axpby *axpby, const void *from, void *to,
                         weft_prefetch_state *prefetch)
{
    copy_all(2, copy, axpby, (copy_cursor){from, to, 1}, prefetch);
}

static void gemm_real(const weft_gemm_tile *gemm, const weft_axpby *axpby, const void *a, const void *b, void *c,
                      weft_prefetch_state *prefetch)
{
    run_gemm(1, gemm, axpby, (operand_pointers){a, b, c}, prefetch);
}

static void gemm_complex(const weft_gemm_tile *gemm, const weft_axpby *axpby, const void *a, const void *b, void *c,
                         weft_prefetch_state *prefetch)
{
    run_gemm(2, gemm, axpby, (operand_pointers){a, b, c}, prefetch);
}

static void level1_real(const weft_level1_tile *tile, weft_scalar alpha, const void *a, const void *b, void *c,
                        weft_prefetch_state *prefetch)
{
    run_level1(1, tile, alpha, (operand_pointers){a, b, c}, prefetch);
}

static void level1_complex(const weft_level1_tile *tile, weft_scalar alpha, const void *a, const void *b, void *c,
                           weft_prefetch_state *prefetch)
{
    run_level1(2, tile, alpha, (operand_pointers){a, b, c}, prefetch);
}

static weft_scalar reduce_real(const weft_reduction *reduction, int64_t count, const void *x, const void *y)
{
    return run_reduction(1, reduction, count, x, y);
}

static weft_scalar reduce_complex(const weft_reduction *reduction, int64_t count, const void *x, const void *y)
{
    return run_reduction(2, reduction, count, x, y);
}

const weft_kernels KERNELS[2] = {
    {REAL_BYTES, LANES, MR_VECTORS, NR_REALS, copy_real, gemm_real, level1_real, .reduce = reduce_real,
     .is_single = REAL_BYTES == 4},
    {2L * REAL_BYTES, LANES / 2, MR_VECTORS, NR_REALS / 2, copy_complex, gemm_complex, level1_complex,
     .reduce = reduce_complex, .is_single = REAL_BYTES == 4},
};
