/* The dense entries of weft_tensor_ops. */
#ifndef WEFT_OPS_DENSE_OPERATIONS_H
#define WEFT_OPS_DENSE_OPERATIONS_H

#include "ops/tensor_ops.h"

weft_clone_op weft_dense_clone;
weft_scale_op weft_dense_scale;
weft_random_op weft_dense_fill_random;
weft_map_op weft_dense_map;
weft_divide_op weft_dense_divide;
weft_norm_op weft_dense_compute_norm;
weft_sum_op weft_dense_compute_sum;
weft_extremum_op weft_dense_find_extremum;
weft_copy_op weft_dense_copy, weft_dense_reshape;
weft_combine_op weft_dense_combine;
weft_dot_op weft_dense_compute_dot;

#endif
