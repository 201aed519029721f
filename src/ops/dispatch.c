/* The public operations on one or two tensors: validate what is independent of storage, then dispatch. */
#include "base/element.h"
#include "ops/checks.h"
#include "ops/dense/operations.h"

#include <inttypes.h>

static const weft_tensor_ops ops_by_kind[WEFT_STORAGE_KIND_COUNT] = {
    [WEFT_STORAGE_DENSE] = {weft_dense_clone, weft_dense_scale, weft_dense_fill_random, weft_dense_map,
                            weft_dense_divide, weft_dense_compute_norm, weft_dense_compute_sum,
                            weft_dense_find_extremum, weft_dense_copy, weft_dense_reshape, weft_dense_combine,
                            weft_dense_compute_dot},
};

#define DISPATCH(tensor, operation, call, ...)                                                                         \
    ((tensor)->ops->kind < WEFT_STORAGE_KIND_COUNT && ops_by_kind[(tensor)->ops->kind].operation                       \
         ? ops_by_kind[(tensor)->ops->kind].operation(call, __VA_ARGS__)                                               \
         : weft_agree(call, weft_reject_storage(tensor)))

/* These declare `call`, and open the profile's operation until the end of the scope. */
#define BEGIN_UNARY_CALL(tensor, name)                                                                                 \
    weft_call call;                                                                                                    \
    WEFT_TRY(weft_call_init_with_tensor(&call, tensor, name));                                                         \
    WEFT_PROFILE_OPERATION((tensor)->world->profile, name)

#define BEGIN_BINARY_CALL(a, b, requirements)                                                                          \
    weft_call call;                                                                                                    \
    WEFT_TRY(init_binary_call(&call, a, b, __func__));                                                                 \
    WEFT_PROFILE_OPERATION(((b) ? (b) : (a))->world->profile, __func__);                                               \
    VALIDATE(weft_check_pair(a, b, requirements))

#define VALIDATE(local_status) WEFT_TRY(weft_agree_on_failure(&call, local_status))

static weft_status init_binary_call(weft_call *call, const weft_tensor *a, const weft_tensor *b, const char *name)
{
    if (!a && !b)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "%s: A and B are NULL", name);
    weft_call_init(call, &(b ? b : a)->world->comm, name);
    weft_call_add_tensor(call, "A", a);
    weft_call_add_tensor(call, "B", b);
    return WEFT_OK;
}

static const weft_tensor *select_higher_kind(const weft_tensor *a, const weft_tensor *b)
{
    return a->ops->kind > b->ops->kind ? a : b;
}

static weft_status clone_tensor(const weft_tensor *tensor, bool copies_data, weft_tensor **clone, const char *name)
{
    if (clone)
        *clone = NULL;
    BEGIN_UNARY_CALL(tensor, name);
    VALIDATE(weft_check_not_null(clone, copies_data ? "clone" : "zeros"));
    return DISPATCH(tensor, clone, &call, tensor, copies_data, clone);
}

weft_status weft_tensor_create_like(const weft_tensor *tensor, weft_tensor **zeros)
{
    return clone_tensor(tensor, false, zeros, __func__);
}

weft_status weft_tensor_clone(const weft_tensor *tensor, weft_tensor **clone)
{
    return clone_tensor(tensor, true, clone, __func__);
}

static weft_status scale_tensor(weft_tensor *tensor, double factor, const char *name)
{
    BEGIN_UNARY_CALL(tensor, name);
    weft_call_add_scalar(&call, "factor", weft_scalar_from_real(factor));
    return DISPATCH(tensor, scale, &call, tensor, factor);
}

weft_status weft_tensor_zero(weft_tensor *tensor)
{
    return scale_tensor(tensor, 0, __func__);
}

weft_status weft_tensor_scale(weft_tensor *tensor, double factor)
{
    return scale_tensor(tensor, factor, __func__);
}

weft_status weft_tensor_fill_random(weft_tensor *tensor, uint64_t seed)
{
    BEGIN_UNARY_CALL(tensor, __func__);
    weft_call_add_integer(&call, "seed", (int64_t)seed);
    return DISPATCH(tensor, fill_random, &call, tensor, seed);
}

static weft_status map_tensor(weft_tensor *tensor, weft_access_mode access_mode, weft_fiber_function *function,
                              void *context, const char *name)
{
    BEGIN_UNARY_CALL(tensor, name);
    VALIDATE(weft_check_not_null(function, "function"));
    return DISPATCH(tensor, map, &call, tensor, access_mode, function, context);
}

weft_status weft_tensor_fill(weft_tensor *tensor, weft_fiber_function *function, void *context)
{
    return map_tensor(tensor, WEFT_WRITE_ONLY, function, context, __func__);
}

weft_status weft_tensor_map(weft_tensor *tensor, weft_fiber_function *function, void *context)
{
    return map_tensor(tensor, WEFT_READ_WRITE, function, context, __func__);
}

static weft_status check_terms(const weft_shape *shape, const double *const *terms, int64_t *hashes)
{
    WEFT_TRY(weft_check_not_null(terms || shape->order == 0, "terms"));
    for (int mode = 0; mode < shape->order; mode++)
        if (terms[mode])
            hashes[mode] = (int64_t)weft_hash_bytes(1, terms[mode], (size_t)shape->extents[mode] * sizeof(double));
    for (int g = 0; g < shape->group_count; g++)
        WEFT_FOR_EACH (mode, weft_group_get_modes(shape->groups[g])) {
            const int first = weft_bitset_find_next(weft_group_get_orbit(shape->groups[g], mode), 0);
            if (hashes[mode] != hashes[first])
                return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "modes %d and %d are in one group, but their terms differ", first,
                                 mode);
        }
    return WEFT_OK;
}

weft_status weft_tensor_divide(weft_tensor *tensor, double shift, const double *const *terms)
{
    BEGIN_UNARY_CALL(tensor, __func__);
    int64_t hashes[WEFT_MAX_ORDER] = {0};
    VALIDATE(check_terms(tensor->shape, terms, hashes));
    weft_call_add_scalar(&call, "shift", weft_scalar_from_real(shift));
    weft_call_add_integers(&call, "the hashes of the terms", tensor->shape->order, hashes);
    return DISPATCH(tensor, divide, &call, tensor, shift, terms);
}

weft_status weft_tensor_norm(const weft_tensor *tensor, weft_norm kind, double *norm)
{
    BEGIN_UNARY_CALL(tensor, __func__);
    weft_call_add_integer(&call, "kind", kind);
    if ((unsigned)kind > WEFT_NORM_MAX)
        VALIDATE(WEFT_FAIL(WEFT_ERROR_ARGUMENT, "kind %d is not one of WEFT_NORM_1, WEFT_NORM_2 and WEFT_NORM_MAX",
                           (int)kind));
    VALIDATE(weft_check_not_null(norm, "norm"));
    return DISPATCH(tensor, compute_norm, &call, tensor, kind, norm);
}

weft_status weft_tensor_sum(const weft_tensor *tensor, weft_scalar *sum)
{
    BEGIN_UNARY_CALL(tensor, __func__);
    VALIDATE(weft_check_not_null(sum, "sum"));
    return DISPATCH(tensor, compute_sum, &call, tensor, sum);
}

static weft_status find_extremum(const weft_tensor *tensor, bool is_max, double *extremum, const char *name)
{
    BEGIN_UNARY_CALL(tensor, name);
    if (weft_type_is_complex(tensor->type))
        VALIDATE(WEFT_FAIL(WEFT_ERROR_ARGUMENT, "the tensor has type %s, and complex numbers have no order",
                           weft_type_get_name(tensor->type)));
    VALIDATE(weft_check_not_null(extremum, is_max ? "greatest" : "least"));
    return DISPATCH(tensor, find_extremum, &call, tensor, is_max, extremum);
}

weft_status weft_tensor_min(const weft_tensor *tensor, double *least)
{
    return find_extremum(tensor, false, least, __func__);
}

weft_status weft_tensor_max(const weft_tensor *tensor, double *greatest)
{
    return find_extremum(tensor, true, greatest, __func__);
}

weft_status weft_tensor_copy(const weft_tensor *a, weft_tensor *b)
{
    BEGIN_BINARY_CALL(a, b, WEFT_SAME_EXTENTS);
    return DISPATCH(select_higher_kind(a, b), copy, &call, a, b);
}

weft_status weft_tensor_reshape(const weft_tensor *a, weft_tensor *b)
{
    BEGIN_BINARY_CALL(a, b, WEFT_SAME_TYPE);
    const int64_t a_size = weft_shape_get_full_size(a->shape), b_size = weft_shape_get_full_size(b->shape);
    if (a_size != b_size)
        VALIDATE(WEFT_FAIL(WEFT_ERROR_ARGUMENT, "A has %" PRId64 " elements, but B has %" PRId64, a_size, b_size));
    return DISPATCH(select_higher_kind(a, b), reshape, &call, a, b);
}

weft_status weft_tensor_combine(const weft_tensor *a, weft_tensor *b, weft_fiber_function *function, void *context)
{
    BEGIN_BINARY_CALL(a, b, WEFT_SAME_TYPE | WEFT_SAME_EXTENTS);
    VALIDATE(weft_check_not_null(function, "function"));
    return DISPATCH(select_higher_kind(a, b), combine, &call, a, b, function, context);
}

weft_status weft_tensor_dot(const weft_tensor *a, const weft_tensor *b, weft_scalar *dot)
{
    BEGIN_BINARY_CALL(a, b, WEFT_SAME_TYPE | WEFT_SAME_EXTENTS);
    VALIDATE(weft_check_not_null(dot, "dot"));
    return DISPATCH(select_higher_kind(a, b), compute_dot, &call, a, b, dot);
}
