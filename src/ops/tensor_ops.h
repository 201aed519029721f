/* The operations that a kind of storage implements for the entry points in dispatch.c. */
#ifndef WEFT_OPS_TENSOR_OPS_H
#define WEFT_OPS_TENSOR_OPS_H

#include "tensor/tensor.h"

/* Each is collective. This rank's arguments are valid and have been added to `call`, but other ranks may
 * have failed: an operation must agree before it communicates or writes anything. */
typedef weft_status weft_clone_op(weft_call *call, const weft_tensor *tensor, bool copies_data, weft_tensor **clone);
typedef weft_status weft_scale_op(weft_call *call, weft_tensor *tensor, double factor);
typedef weft_status weft_random_op(weft_call *call, weft_tensor *tensor, uint64_t seed);
typedef weft_status weft_map_op(weft_call *call, weft_tensor *tensor, weft_access_mode access_mode,
                                weft_fiber_function *function, void *context);
typedef weft_status weft_divide_op(weft_call *call, weft_tensor *tensor, double shift, const double *const *terms);
typedef weft_status weft_norm_op(weft_call *call, const weft_tensor *tensor, weft_norm kind, double *norm);
typedef weft_status weft_sum_op(weft_call *call, const weft_tensor *tensor, weft_scalar *sum);
typedef weft_status weft_extremum_op(weft_call *call, const weft_tensor *tensor, bool is_max, double *extremum);
typedef weft_status weft_copy_op(weft_call *call, const weft_tensor *a, weft_tensor *b);
typedef weft_status weft_combine_op(weft_call *call, const weft_tensor *a, weft_tensor *b,
                                    weft_fiber_function *function, void *context);
typedef weft_status weft_dot_op(weft_call *call, const weft_tensor *a, const weft_tensor *b, weft_scalar *dot);

/* A NULL entry makes the call fail with WEFT_ERROR_UNSUPPORTED. */
typedef struct {
    weft_clone_op *clone;
    weft_scale_op *scale;
    weft_random_op *fill_random;
    weft_map_op *map;
    weft_divide_op *divide;
    weft_norm_op *compute_norm;
    weft_sum_op *compute_sum;
    weft_extremum_op *find_extremum;
    weft_copy_op *copy, *reshape;
    weft_combine_op *combine;
    weft_dot_op *compute_dot;
} weft_tensor_ops;

#endif
