/* The kernels that access elements, in one table for each instruction set and element type. */
#ifndef WEFT_KERNEL_TABLE_H
#define WEFT_KERNEL_TABLE_H

#include "base/element.h"
#include "kernel/copy.h"
#include "kernel/isa.h"
#include "kernel/prefetch.h"
#include "kernel/reduction.h"

/* destination = alpha value + beta destination. With beta = 0 the destination is not read. */
typedef struct {
    weft_scalar alpha, beta;
    bool conjugate; /* the value */
} weft_axpby;

#define WEFT_ASSIGN ((weft_axpby){.alpha = {1, 0}})
#define WEFT_ACCUMULATE ((weft_axpby){.alpha = {1, 0}, .beta = {1, 0}})

/* Offsets of one M vector (up to `lanes` rows that are contiguous in A and C), one column, or one K segment
 * (iterations of K with constant strides). */
typedef struct {
    int64_t a_offset, b_offset, c_offset;
    int64_t count;          /* rows of an M vector */
    int64_t diagonal_index; /* if is_triangular, an M vector is skipped in columns of lower diagonal_index */
} weft_gemm_entry;

/* C = A B^T, addressed by scatter vectors (GETT). The microkernel loads full vectors from A and ignores the
 * rows past `count`; WEFT_READABLE_MARGIN permits that. */
typedef struct {
    int64_t m_vector_count, column_count, k_segment_count;
    weft_gemm_entry *m_vectors, *columns, *k_segments;
    int64_t k_length, a_stride, b_stride; /* within a K segment */
    bool is_triangular;
    bool prefetches_c; /* the microkernel prefetches C */

    /* Packing, as in BLIS, requires one K segment and contiguous M vectors and columns. */
    int64_t mc_vectors; /* MC in vectors; 0 if A and B are not packed */
    void *packed_a, *packed_b;
} weft_gemm_tile;

/* C += alpha A B, elementwise over two loops. The strides of the inner loop are 0 or 1, and not 0 for both inputs. */
typedef struct {
    int64_t lengths[2];
    int64_t strides[2][3];
} weft_level1_tile;

typedef struct weft_kernels weft_kernels;

struct weft_kernels {
    int64_t element_size;
    int64_t lanes;          /* elements in a vector */
    int64_t mr_vectors, nr; /* the size of the microtile of C, which stays in registers */
    void (*copy)(const weft_copy_plan *copy, const weft_axpby *axpby, const void *from, void *to,
                 weft_prefetch_state *prefetch);
    void (*gemm)(const weft_gemm_tile *product, const weft_axpby *axpby, const void *a, const void *b, void *c,
                 weft_prefetch_state *prefetch);
    void (*level1)(const weft_level1_tile *level1, weft_scalar alpha, const void *a, const void *b, void *c,
                   weft_prefetch_state *prefetch);
    weft_scalar (*reduce)(const weft_reduction *reduction, int64_t count, const void *x, const void *y);

    /* A device's table has only these fields and element_size. */
    void (*copy_nest)(const weft_kernels *kernels, const weft_loop_nest *nest, weft_axpby axpby, const void *from,
                      void *to);
    const void *zero;
    bool is_single;
};

/* Combines two partial reductions. A sum multiplies `next` by `weight`. */
weft_scalar weft_reduction_combine(bool is_max, weft_scalar total, weft_scalar next, double weight);

const weft_kernels *weft_get_kernels(weft_isa isa, weft_type type);

/* Plans and runs one copy. It may overwrite the nest's scatter vectors. */
void weft_nest_copy(const weft_loop_nest *nest, const weft_kernels *kernels, weft_axpby axpby, const void *from,
                    void *to);

/* Multiplies the destination of a nest of strided loops by beta. Zero also clears a NaN. A beta beyond the
 * range of float is applied in several steps. */
void weft_nest_scale(const weft_loop_nest *nest, const weft_kernels *kernels, weft_scalar beta, void *to);

/* For real and then complex elements. */
extern const weft_kernels weft_portable_float[2], weft_portable_double[2];
extern const weft_kernels weft_avx2_float[2], weft_avx2_double[2];
extern const weft_kernels weft_avx512_float[2], weft_avx512_double[2];

#endif
