/* Weft: contractions of tensors distributed over MPI ranks.
 *
 * Every call on a world, tensor or plan is collective over the world unless marked "Local". When a collective
 * call fails, every rank gets the same status and message, and no tensor has changed. */
#ifndef WEFT_H
#define WEFT_H

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

#define WEFT_VERSION_MAJOR 0
#define WEFT_VERSION_MINOR 3
#define WEFT_VERSION_PATCH 0

/* Whether this header is of the given version or a later one. It works in #if. */
#define WEFT_VERSION_AT_LEAST(major, minor, patch)                                                                     \
    (WEFT_VERSION_MAJOR * 1000000L + WEFT_VERSION_MINOR * 1000L + WEFT_VERSION_PATCH >=                                \
     1000000L * (major) + 1000L * (minor) + (patch))

#define WEFT_MAX_ORDER 64

typedef enum {
    WEFT_OK = 0,
    WEFT_ERROR_ARGUMENT,     /* an argument or option is invalid */
    WEFT_ERROR_DISAGREEMENT, /* ranks passed different values for an argument that must match */
    WEFT_ERROR_MEMORY,       /* memory_limit is exceeded, or the system is out of memory */
    WEFT_ERROR_UNSUPPORTED,  /* valid, but not supported by this build or machine */
    WEFT_ERROR_FILE,         /* a file cannot be read or written */
    WEFT_ERROR_NUMERICAL,    /* a matrix is singular, is not positive definite, or holds a NaN */
    WEFT_ERROR_DEVICE        /* a GPU has failed, or the tensor's only copy was on it */
} weft_status;

typedef enum { WEFT_F32, WEFT_F64, WEFT_C64, WEFT_C128 } weft_type;

typedef struct weft_world weft_world;
typedef struct weft_tensor weft_tensor;
typedef struct weft_plan weft_plan;

/* A factor or a result. For real tensors, imag is zero. */
typedef struct {
    double real, imag;
} weft_scalar;

/* Local. The error message of this thread's last failed call. */
const char *weft_last_error(void);

/* ---- Worlds ---- */

/* `options` is NULL, or "key=value" pairs separated by spaces. The world uses a duplicate of `comm`. */
weft_status weft_world_create(MPI_Comm comm, const char *options, weft_world **world);

/* Also destroys the tensors and plans that are still alive in it. NULL is ignored. */
void weft_world_destroy(weft_world *world);

typedef struct {
    const char *version;
    const char *kernels; /* "avx512", "avx2" or "portable" */
    const char *blas;    /* the BLAS's name; for OpenBLAS, also its build and kernels */
    int rank, ranks, nodes;
    int threads;            /* on this rank */
    bool shared_memory;     /* whether ranks access each other's local arrays directly */
    int64_t cache_size;     /* bytes of cache per core, for cache blocking */
    int64_t memory_limit;   /* this and the rest are bytes on this rank */
    int64_t tensor_bytes;   /* held by the elements of live tensors */
    int64_t workspace_peak; /* the largest workspace of any call */
    int64_t peak_bytes;     /* the peak usage under memory_limit, excluding cached plans */

    /* This rank's traffic so far, as a dry run predicts it. */
    int64_t bytes_received;  /* in messages, and through shared memory by sums and contractions */
    int64_t internode_bytes; /* sent to other nodes */

    /* The topology. `rank`, like all ranks except those of a grid, refers to the caller's communicator. */
    bool topology;    /* false with topology=off */
    int machine_rank; /* this rank in machine order, which grids use */
    int most_ranks_per_node;
    int sockets, numa_domains; /* totals; a node whose ranks are not bound within them counts as one */
    const char *network;       /* in the option's syntax, or "switches" if discovered from Slurm */
    int node_groups;           /* leaf switches, or lines along the first dimension */
} weft_world_info;

/* Local. The strings live as long as the world. */
weft_status weft_world_get_info(const weft_world *world, weft_world_info *info);

/* This rank's GPU. */
typedef struct {
    bool is_used;
    const char *why_not;
    const char *name, *bus;
    int sharers;            /* the number of the world's ranks that use it */
    bool is_reached_by_mpi; /* MPI is CUDA-aware, so messages need no pinned buffers */
    int64_t memory_limit, used_bytes, peak_bytes;
    int64_t bytes_to_device, bytes_to_host; /* so far, excluding messages */
} weft_device_info;

/* Local. The strings live as long as the world. */
weft_status weft_world_get_device(const weft_world *world, weft_device_info *info);

/* ---- Tensors ---- */

/* Creates a tensor of zeros. `symmetry` is NULL or has one letter per mode: "(pq)rs" is symmetric in pq, and
 * "[ab][ij]" antisymmetric. "(ai|bj)" declares pair symmetry: t[a,i,b,j] = t[b,j,a,i]; likewise "[ai|bj]" and
 * "((pq)|(rs))". The two sides of the bar are called bundles. */
weft_status weft_tensor_create(weft_world *world, weft_type type, int order, const int64_t *extents,
                               const char *symmetry, weft_tensor **tensor);

/* Create a tensor with the type, extents, symmetry and mapping of `tensor`: zeroed, or as a copy. */
weft_status weft_tensor_create_like(const weft_tensor *tensor, weft_tensor **zeros);
weft_status weft_tensor_clone(const weft_tensor *tensor, weft_tensor **clone);

/* NULL is ignored. */
void weft_tensor_destroy(weft_tensor *tensor);

typedef struct {
    weft_world *world;
    weft_type type;
    int order;
    int64_t extents[WEFT_MAX_ORDER];
    char symmetry[2 * WEFT_MAX_ORDER + 1]; /* as weft_tensor_create takes it */
    int64_t size, unique_size;             /* elements of the full tensor, and those that are stored */
} weft_tensor_info;

/* Local. */
weft_status weft_tensor_get_info(const weft_tensor *tensor, weft_tensor_info *info);

weft_status weft_tensor_zero(weft_tensor *tensor);
weft_status weft_tensor_scale(weft_tensor *tensor, double factor);

/* B = A, for equal extents. Type, symmetry and mapping may all differ; a real B takes the real part. */
weft_status weft_tensor_copy(const weft_tensor *a, weft_tensor *b);

/* Sets each key of B to A's element at that key. The modes of a symmetry group must be modes of both. */
weft_status weft_tensor_reshape(const weft_tensor *a, weft_tensor *b);

/* guest = tensor, and tensor = alpha guest + beta tensor. `guest` belongs to another world, on a subset of
 * the ranks. Both are collective over the world of `tensor`; ranks outside the subset pass NULL. */
weft_status weft_tensor_copy_to_world(const weft_tensor *tensor, weft_tensor *guest);
weft_status weft_tensor_add_from_world(double alpha, const weft_tensor *guest, double beta, weft_tensor *tensor);

/* Uniform in [-1, 1), in both parts if complex; the same tensor on any number of ranks. */
weft_status weft_tensor_fill_random(weft_tensor *tensor, uint64_t seed);

/* A key is an element's offset in the full dense tensor, first index fastest. Each rank passes any keys,
 * local or remote. Of several writes to one element, the last of the highest rank takes effect. */
weft_status weft_tensor_write(weft_tensor *tensor, int64_t count, const int64_t *keys, const void *values);
weft_status weft_tensor_read(const weft_tensor *tensor, int64_t count, const int64_t *keys, void *values);

/* As weft_tensor_write, but every value is added to its element. */
weft_status weft_tensor_accumulate(weft_tensor *tensor, int64_t count, const int64_t *keys, const void *values);

/* The full dense tensor, on each rank that does not pass NULL. */
weft_status weft_tensor_read_all(const weft_tensor *tensor, void *dense);

/* A mapping is a grid and one chain per mode, as in "2x3: -, p0*v2, p1/16": "-" is unmapped, pN is grid axis
 * N, vN gives N virtual blocks, and /N is a block-cyclic block size. Unused axes replicate the tensor. The
 * grid's ranks are in machine order: see machine_rank in weft_world_info.
 *
 * Local. The string belongs to the tensor, and is valid until its mapping changes. */
const char *weft_tensor_get_mapping(const weft_tensor *tensor);

/* Redistributes the tensor to `mapping`, which it then keeps. */
weft_status weft_tensor_set_mapping(weft_tensor *tensor, const char *mapping);

/* ---- Boxes ---- */

/* The indices selected from one mode. A box is an array with one per mode, or NULL for the full tensor:
 *
 *     const weft_selection box[] = {weft_all(), weft_between(10, 24), weft_at(i)};
 *
 * It represents a tensor whose indices start at 0, without the modes that weft_at fixes. */
typedef enum { WEFT_SELECT_ALL, WEFT_SELECT_ONE, WEFT_SELECT_RANGE, WEFT_SELECT_LIST } weft_selection_kind;

typedef struct {
    weft_selection_kind kind;
    int64_t first, end, step; /* a list has `end` entries */
    const int64_t *list;
} weft_selection;

static inline weft_selection weft_all(void)
{
    const weft_selection selection = {WEFT_SELECT_ALL, 0, 0, 0, NULL};
    return selection;
}

static inline weft_selection weft_at(int64_t index)
{
    const weft_selection selection = {WEFT_SELECT_ONE, index, 0, 0, NULL};
    return selection;
}

/* first, first + step, and so on, below end. The step is positive. */
static inline weft_selection weft_stepping(int64_t first, int64_t end, int64_t step)
{
    const weft_selection selection = {WEFT_SELECT_RANGE, first, end, step, NULL};
    return selection;
}

static inline weft_selection weft_between(int64_t first, int64_t end)
{
    return weft_stepping(first, end, 1);
}

/* In any order. Only an input may repeat an index. */
static inline weft_selection weft_among(int64_t count, const int64_t *list)
{
    const weft_selection selection = {WEFT_SELECT_LIST, 0, count, 0, list};
    return selection;
}

/* B[b_box] = alpha A[a_box] + beta B[b_box]. The rest of B stays; a symmetric B is projected afterwards.
 * If b_box holds only some orderings of a stored element, beta must be 1. */
weft_status weft_slice(double alpha, const weft_tensor *a, const weft_selection *a_box, double beta, weft_tensor *b,
                       const weft_selection *b_box);

/* B[b_box] = alpha A[a_box], and the orderings outside b_box follow by symmetry. An element with several
 * orderings inside b_box gets their signed mean. */
weft_status weft_assign_slice(double alpha, const weft_tensor *a, const weft_selection *a_box, weft_tensor *b,
                              const weft_selection *b_box);

/* Each rank passes its own box, without lists, and its own array, or a NULL array to take no part. There is
 * one stride, in elements, for each mode that is not fixed; NULL means first index fastest. A stride may be
 * negative, and zero in an array that is only read. `array` points at the box's first element.
 *
 * These act as reading, writing and accumulating the box's keys would, so one ordering of a group's indices
 * is enough to set an element. Where puts overlap, the same one takes effect in every run. */
weft_status weft_tensor_get_box(const weft_tensor *tensor, const weft_selection *box, void *array,
                                const int64_t *strides);
weft_status weft_tensor_put_box(weft_tensor *tensor, const weft_selection *box, const void *array,
                                const int64_t *strides);
weft_status weft_tensor_accumulate_box(weft_tensor *tensor, const weft_selection *box, const void *array,
                                       const int64_t *strides);

/* ---- Elementwise work ---- */

/* Stored elements that are contiguous in memory, and whose indices differ in one mode only. */
typedef struct {
    int64_t count;
    void *values;
    const void *inputs;     /* for weft_tensor_combine: A's elements at the same indices */
    const int64_t *indices; /* of values[0]; they ascend within each group, as its bundles do */
    int mode;               /* each next value adds `step` to the index of this mode */
    int64_t step;
} weft_fiber;

/* The index of values[k] in any mode. */
static inline int64_t weft_fiber_index(const weft_fiber *fiber, int mode, int64_t k)
{
    return fiber->indices[mode] + (mode == fiber->mode ? k * fiber->step : 0);
}

/* Is called by the calling thread only, on every rank that holds a replica of the fiber; all replicas then
 * get the primary's values. It must make no collective call. It sees one ordering of each group and no forced
 * zero: the other orderings follow by symmetry, so its result should have the tensor's symmetry. */
typedef void weft_fiber_function(const weft_fiber *fiber, void *context);

/* `function` sets every value; updates them in place; or updates B's from A's, which has equal extents. */
weft_status weft_tensor_fill(weft_tensor *tensor, weft_fiber_function *function, void *context);
weft_status weft_tensor_map(weft_tensor *tensor, weft_fiber_function *function, void *context);
weft_status weft_tensor_combine(const weft_tensor *a, weft_tensor *b, weft_fiber_function *function, void *context);

/* Divides each element by shift + terms[0][i] + terms[1][j] + ..., for its indices i, j, ...: the
 * denominators of perturbation theory. terms[m] may be NULL. Modes related by symmetry must have equal terms. */
weft_status weft_tensor_divide(weft_tensor *tensor, double shift, const double *const *terms);

/* This rank's local array. It holds counts[m] of the indices of mode m, at local positions from 0. */
typedef struct {
    void *data;   /* NULL if it holds none */
    bool primary; /* this is the first replica in machine order */
    int64_t counts[WEFT_MAX_ORDER];
    int64_t strides[WEFT_MAX_ORDER]; /* in elements; 0 for the modes of groups, which have none */
} weft_block;

/* Gives read and write access to the local array, without a copy. Until weft_tensor_return, collective calls
 * on the tensor fail. That call copies each primary's values to its replicas. */
weft_status weft_tensor_borrow(weft_tensor *tensor, weft_block *block);
weft_status weft_tensor_return(weft_tensor *tensor);

/* Local. The global index at a local position, and its contribution to an element's offset in `data`.
 * Elements are stored where each group's indices, and its bundles, ascend. Both return -1 if there is no such
 * position. The modes of a group that ends a second bundle, as r and s in "((pq)|(rs))", have no separate
 * offsets. */
int64_t weft_tensor_local_index(const weft_tensor *tensor, int mode, int64_t position);
int64_t weft_tensor_local_offset(const weft_tensor *tensor, int mode, int64_t position);

/* Local. The offset in `data` of the element at a position of each mode, or -1 if none is stored there. */
int64_t weft_tensor_local_element(const weft_tensor *tensor, const int64_t *positions);

/* ---- Reductions ---- */

/* All are over the full tensor, give the same bits on every rank, and give NaN if any element is NaN.
 * A dot product that the symmetries make zero reads no element. */

/* The sum of conj(A) B, for equal types and extents. */
weft_status weft_tensor_dot(const weft_tensor *a, const weft_tensor *b, weft_scalar *dot);
weft_status weft_tensor_sum(const weft_tensor *tensor, weft_scalar *sum);

/* Of the absolute values: their sum, the square root of the sum of their squares, and their maximum. */
typedef enum { WEFT_NORM_1, WEFT_NORM_2, WEFT_NORM_MAX } weft_norm;

weft_status weft_tensor_norm(const weft_tensor *tensor, weft_norm kind, double *norm);

/* For real types. With no elements, they give plus and minus infinity. */
weft_status weft_tensor_min(const weft_tensor *tensor, double *least);
weft_status weft_tensor_max(const weft_tensor *tensor, double *greatest);

/* ---- Sums and contractions ---- */

/* B = alpha A + beta B */
weft_status weft_sum(double alpha, const weft_tensor *a, const char *a_labels, double beta, weft_tensor *b,
                     const char *b_labels);

/* C = alpha A B + beta C */
weft_status weft_contract(double alpha, const weft_tensor *a, const char *a_labels, const weft_tensor *b,
                          const char *b_labels, double beta, weft_tensor *c, const char *c_labels);

/* output = alpha (product of the inputs) + beta output, for an expression such as "ij,jk,kl->il". The library
 * chooses the contraction path. */
weft_status weft_einsum(const char *expression, double alpha, int count, const weft_tensor *const *inputs, double beta,
                        weft_tensor *output);

typedef struct {
    const weft_tensor *tensor;
    const char *labels;
    bool conjugate;
    const weft_selection *box;
} weft_input;

/* The general form: output = alpha (product of the inputs) + beta output. An operand with a box is read or
 * written in place, and the modes that the box fixes have no labels. */
typedef struct {
    weft_scalar alpha;
    int input_count; /* 1 or 2 */
    weft_input inputs[2];
    weft_scalar beta;
    weft_tensor *output;
    const char *output_labels;
    const weft_selection *output_box;
} weft_expression;

weft_status weft_evaluate(const weft_expression *expression);

/* Plans an expression without evaluating it. The plan keeps its labels, boxes, conjugations and shapes, but
 * neither its tensors nor its factors. */
weft_status weft_plan_create(const weft_expression *expression, weft_plan **plan);

/* Executes the plan on tensors of the type, extents and symmetry that it was created for. */
weft_status weft_plan_execute(weft_plan *plan, weft_scalar alpha, const weft_tensor *const *inputs, weft_scalar beta,
                              weft_tensor *output);

/* Local. A one-line description of the algorithm. The string is valid until the plan's next execution. */
const char *weft_plan_describe(const weft_plan *plan);

/* NULL is ignored. */
void weft_plan_destroy(weft_plan *plan);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
