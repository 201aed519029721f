/* Reductions: each primary replica reduces its local array, and an allreduce combines the results. */
#include "contract/evaluate.h"
#include "contract/planner.h"
#include "contract/profiling.h"
#include "mapping/default_layout.h"
#include "ops/dense/operations.h"
#include "plan/analysis/labels.h"
#include "tensor/acquire.h"
#include "world/collectives.h"

#include <math.h>
#include <string.h>

/* Blocked summation with this length has far less rounding error than one long sum. */
enum { SUMMATION_BLOCK = 1 << 15 };

static bool has_weights(weft_group group)
{
    return group.size > 1 && !weft_group_is_strict(group);
}

/* The multiplicity of element k of the run, which is the same for all but the last. */
static double count_orderings(const weft_element_iterator *iterator, int64_t k)
{
    const weft_shape *shape = &iterator->layout->shape;
    int64_t indices[WEFT_MAX_ORDER];
    for (int mode = 0; mode < shape->order; mode++)
        indices[mode] = iterator->indices[mode] + (mode == iterator->mode ? k * iterator->step : 0);
    double product = 1;
    for (const weft_group *group = shape->groups; group < shape->groups + shape->group_count; group++)
        if (has_weights(*group))
            product *= weft_group_count_orderings(*group, indices);
    return product;
}

/* Every stored tuple of a strict group has all orderings. */
static double count_strict_orderings(const weft_shape *shape)
{
    double product = 1;
    for (int g = 0; g < shape->group_count; g++)
        for (int factor = 2; weft_group_is_strict(shape->groups[g]) && factor <= shape->groups[g].size; factor++)
            product *= factor;
    return product;
}

static weft_scalar reduce_on_host(const weft_reduction *reduction, const weft_tensor *x, const weft_tensor *y)
{
    const weft_layout *layout = &x->dense->layout;
    const weft_kernels *kernels = weft_world_get_kernels(x->world, x->type);
    bool is_weighted = false;
    for (int g = 0; g < layout->shape.group_count; g++)
        is_weighted |= !reduction->is_max && has_weights(layout->shape.groups[g]);
    weft_scalar total = weft_scalar_from_real(reduction->is_max ? -INFINITY : 0);
    weft_element_iterator iterator;
    const int64_t slab_size = weft_iterator_init_slabs(&iterator, layout, x->world->comm.rank);
    while (weft_iterator_next(&iterator)) {
        const double body_weight = is_weighted ? count_orderings(&iterator, 0) : 1,
                     tail_weight = is_weighted ? count_orderings(&iterator, iterator.count - 1) : 1;
        const int64_t end = iterator.offset + iterator.count * slab_size,
                      tail = tail_weight != body_weight ? end - slab_size : end;
        for (int64_t start = iterator.offset, stop; start < end; start = stop) {
            stop = weft_min(start + SUMMATION_BLOCK, start < tail ? tail : end);
            const int64_t byte_offset = start * kernels->element_size;
            total = weft_reduction_combine(reduction->is_max, total,
                                           kernels->reduce(reduction, stop - start,
                                                           (char *)x->dense->local_array + byte_offset,
                                                           (char *)y->dense->local_array + byte_offset),
                                           start < tail ? body_weight : tail_weight);
        }
    }
    return total;
}

/* A sum counts each stored element once per ordering, ignoring signs. */
static weft_scalar reduce_local_array(const weft_reduction *reduction, const weft_data_access *access)
{
    const weft_scalar total =
        access->execution_mode == WEFT_ON_DEVICE
            ? weft_access_run_elementwise(access, (weft_elementwise_op){WEFT_LAUNCH_REDUCE, .reduction = *reduction})
            : reduce_on_host(reduction, access->tensors[0], access->tensors[1]);
    return reduction->is_max ? total : weft_scalar_multiply(total, count_strict_orderings(access->tensors[0]->shape));
}

/* Maps the bits of a double to an integer that descends as the double ascends. */
static int64_t encode_descending(int64_t bits)
{
    return bits < 0 ? bits & INT64_MAX : ~bits;
}

static double allreduce_max(weft_comm *comm, double value)
{
    int64_t bits;
    value = isnan(value) ? fabs(value) : value; /* a positive NaN has bits above infinity's */
    memcpy(&bits, &value, sizeof bits);
    bits = encode_descending(bits);
    weft_comm_allreduce_min(comm, &bits, 1);
    bits = bits < 0 ? ~bits : bits | INT64_MIN;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static weft_scalar reduce_tensor(weft_reduction reduction, const weft_data_access *access)
{
    const weft_tensor *x = access->tensors[0], *y = access->tensors[1];
    weft_world *world = x->world;
    const weft_layout *layout = &x->dense->layout;
    const bool is_replicated = weft_layout_is_fully_replicated(layout, world->comm.size);
    weft_scalar result = weft_scalar_from_real(reduction.is_max ? -INFINITY : 0);
    weft_profile_elementwise_work(x, 1);
    if (y != x)
        weft_profile_elementwise_work(y, 0);
    if (is_replicated || weft_layout_get_primary(layout, world->comm.rank) == world->comm.rank) {
        WEFT_PROFILE_REGION(world->profile, WEFT_PROFILE_COMPUTE);
        result = reduce_local_array(&reduction, access);
    }
    if (is_replicated)
        return result;
    WEFT_PROFILE_REGION(world->profile, WEFT_PROFILE_REDUCE);
    if (reduction.is_max)
        return weft_scalar_from_real(allreduce_max(&world->comm, result.real));
    return weft_world_allreduce_scalar(world, result);
}

static double compute_scaled_norm(const weft_data_access *access, weft_norm kind, double scale)
{
    const weft_tensor *tensor = access->tensors[0];
    const bool uses_squares = kind == WEFT_NORM_2 || (kind == WEFT_NORM_MAX && weft_type_is_complex(tensor->type));
    const weft_reduction_term term = uses_squares ? WEFT_REDUCE_SQUARE : WEFT_REDUCE_MODULUS;
    const double result = reduce_tensor((weft_reduction){term, kind == WEFT_NORM_MAX, scale}, access).real;
    return result < 0 ? 0 : uses_squares ? sqrt(result) : result;
}

/* If squares may have overflowed or underflowed, a second pass scales the elements by a power of two. */
static double compute_norm(const weft_data_access *access, weft_norm kind)
{
    const weft_tensor *tensor = access->tensors[0];
    const double norm = compute_scaled_norm(access, kind, 1);
    const bool uses_squares = kind == WEFT_NORM_2 || weft_type_is_complex(tensor->type);
    if (!uses_squares || !weft_type_is_double(tensor->type) || !(isinf(norm) || norm < 0x1p-400))
        return norm;
    const double scale = isinf(norm) ? 0x1p-600 : 0x1p600;
    return compute_scaled_norm(access, kind, scale) / scale;
}

weft_status weft_dense_compute_norm(weft_call *call, const weft_tensor *tensor, weft_norm kind, double *norm)
{
    weft_data_access access = weft_make_elementwise_access(tensor, WEFT_READ_ONLY, NULL, false);
    WEFT_TRY(weft_acquire_data(&access, call, WEFT_OK));
    const double value = compute_norm(&access, kind);
    WEFT_TRY(weft_release_data(&access, call));
    *norm = value;
    return WEFT_OK;
}

/* Y may be NULL. */
static weft_status acquire_and_reduce(weft_call *call, weft_reduction reduction, const weft_tensor *x,
                                      const weft_tensor *y, weft_scalar *result)
{
    weft_data_access access = weft_make_elementwise_access(x, WEFT_READ_ONLY, y, false);
    WEFT_TRY(weft_acquire_data(&access, call, WEFT_OK));
    const weft_scalar value = reduce_tensor(reduction, &access);
    WEFT_TRY(weft_release_data(&access, call));
    *result = value;
    return WEFT_OK;
}

weft_status weft_dense_compute_sum(weft_call *call, const weft_tensor *tensor, weft_scalar *sum)
{
    /* Antisymmetric elements cancel in pairs, unless they are not finite. */
    const double scale = weft_shape_has_antisymmetry(tensor->shape) ? 0 : 1;
    return acquire_and_reduce(call, (weft_reduction){WEFT_REDUCE_VALUE, .scale = scale}, tensor, NULL, sum);
}

weft_status weft_dense_find_extremum(weft_call *call, const weft_tensor *tensor, bool is_max, double *extremum)
{
    const double sign = is_max ? 1 : -1;
    weft_data_access access = weft_make_elementwise_access(tensor, WEFT_READ_ONLY, NULL, false);
    WEFT_TRY(weft_acquire_data(&access, call, WEFT_OK));
    const weft_shape *shape = tensor->shape;
    const bool has_both_signs = weft_shape_has_antisymmetry(shape) && weft_shape_get_full_size(shape) > 0;
    const double maximum = has_both_signs
                               ? compute_norm(&access, WEFT_NORM_MAX)
                               : reduce_tensor((weft_reduction){WEFT_REDUCE_VALUE, true, sign}, &access).real;
    WEFT_TRY(weft_release_data(&access, call));
    *extremum = sign * maximum + 0.0; /* no negative zero */
    return WEFT_OK;
}

/* Tensors with different layouts are contracted into a replicated scalar. */
static weft_status compute_dot_by_contraction(weft_call *call, const weft_tensor *a, const weft_tensor *b,
                                              weft_scalar *dot)
{
    weft_layout layout;
    weft_layout_replicate(&layout, &(weft_shape){0}, a->world->comm.size);
    weft_tensor *scalar;
    WEFT_TRY(weft_tensor_allocate(a->world, call, a->type, &layout, &scalar));
    const char *labels = weft_get_distinct_labels(a->shape->order);
    call->may_use_devices = true;
    const weft_input conjugate_a = {a, labels, .conjugate = true}, plain_b = {b, .labels = labels};
    const weft_expression expression = {{1, 0}, 2, {conjugate_a, plain_b}, .output = scalar, ""};
    weft_status status = weft_evaluate_nested(call, &expression);
    if (status == WEFT_OK)
        status = acquire_and_reduce(call, (weft_reduction){WEFT_REDUCE_VALUE, .scale = 1}, scalar, NULL, dot);
    weft_tensor_destroy(scalar);
    return status;
}

/* Copies the tensor with more stored elements into the other's layout, and reduces in double precision. The
 * projection onto the other's symmetry leaves the dot product unchanged. */
static weft_status compute_dot_of_aligned_copy(weft_call *call, const weft_tensor *a, const weft_tensor *b,
                                               weft_scalar *dot)
{
    const bool copies_a = weft_shape_get_unique_size(a->shape) > weft_shape_get_unique_size(b->shape);
    weft_tensor *copy;
    WEFT_TRY(
        weft_tensor_clone_with_layout(call, copies_a ? a : b, copies_a ? &b->dense->layout : &a->dense->layout, &copy));
    const weft_status status = acquire_and_reduce(call, (weft_reduction){WEFT_REDUCE_PRODUCT, .scale = 1},
                                                  copies_a ? copy : a, copies_a ? b : copy, dot);
    weft_tensor_destroy(copy);
    return status;
}

/* Whether single-precision products may have underflowed or overflowed. */
static bool is_outside_float_range(weft_scalar dot)
{
    const double magnitude = fabs(dot.real) + fabs(dot.imag);
    return magnitude < 0x1p-80 || !isfinite(magnitude);
}

static bool vanishes_by_symmetry(const weft_tensor *a, const weft_tensor *b)
{
    weft_layout scalar_layout;
    weft_layout_replicate(&scalar_layout, &(weft_shape){0}, 1);
    const char *labels = weft_get_distinct_labels(a->shape->order);
    weft_analysis analysis;
    weft_labels_analyze(&analysis,
                        &(weft_signature){a->type, 2, .layouts = {&a->dense->layout, &b->dense->layout, &scalar_layout},
                                          .labels = {labels, labels, ""}});
    return analysis.factor == 0;
}

weft_status weft_dense_compute_dot(weft_call *call, const weft_tensor *a, const weft_tensor *b, weft_scalar *dot)
{
    if (weft_layout_equal(&a->dense->layout, &b->dense->layout))
        return acquire_and_reduce(call, (weft_reduction){WEFT_REDUCE_PRODUCT, .scale = 1}, a, b, dot);
    WEFT_TRY(weft_agree(call, WEFT_OK));
    weft_scalar result;
    WEFT_TRY(compute_dot_by_contraction(call, a, b, &result));
    if (!weft_type_is_double(a->type) && is_outside_float_range(result) && !vanishes_by_symmetry(a, b))
        WEFT_TRY(compute_dot_of_aligned_copy(call, a, b, &result));
    *dot = result;
    return WEFT_OK;
}
