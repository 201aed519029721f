/* Clones, copies and converts full tensors. */
#include "contract/evaluate.h"
#include "contract/profiling.h"
#include "ops/dense/operations.h"
#include "tensor/acquire.h"

weft_status weft_dense_clone(weft_call *call, const weft_tensor *tensor, bool copies_data, weft_tensor **clone)
{
    WEFT_TRY(weft_agree(call, WEFT_OK));
    call->may_use_devices = true;
    weft_tensor *new_tensor;
    const weft_layout *layout = &tensor->dense->layout;
    WEFT_TRY(copies_data ? weft_tensor_clone_with_layout(call, tensor, layout, &new_tensor)
                         : weft_tensor_allocate(tensor->world, call, tensor->type, layout, &new_tensor));
    *clone = new_tensor;
    return WEFT_OK;
}

WEFT_ALWAYS_INLINE void convert_elements(weft_type from_type, weft_type to_type, int64_t count,
                                         const void *restrict from, void *restrict to)
{
    const int from_components = weft_type_get_component_count(from_type),
              to_components = weft_type_get_component_count(to_type);
    for (int64_t k = 0; k < count; k++)
        for (int c = 0; c < to_components; c++)
            weft_store_real(to_type, to, k * to_components + c,
                            c < from_components ? weft_load_real(from_type, from, k * from_components + c) : 0);
}

WEFT_ALWAYS_INLINE void convert_from_type(weft_type from_type, const weft_tensor *a, const weft_tensor *b,
                                          weft_element_range range)
{
    const char *from = (char *)a->dense->local_array + range.start * weft_type_get_size(from_type);
    char *to = (char *)b->dense->local_array + range.start * weft_type_get_size(b->type);
    WEFT_WITH_CONSTANT_TYPE(b->type, to_type, convert_elements(from_type, to_type, range.end - range.start, from, to));
}

static void convert_range(weft_element_range range, const void *context)
{
    const weft_data_access *access = context;
    const weft_tensor *a = access->tensors[0], *b = access->tensors[1];
    WEFT_WITH_CONSTANT_TYPE(a->type, from_type, convert_from_type(from_type, a, b, range));
}

/* For tensors of one layout. */
static weft_status convert_tensor(weft_call *call, const weft_tensor *a, weft_tensor *b)
{
    weft_data_access access = {a->world, {a, b}, .modes = {WEFT_READ_ONLY, WEFT_WRITE_ONLY}};
    WEFT_TRY(weft_acquire_data(&access, call, WEFT_OK));
    WEFT_PROFILE_REGION(a->world->profile, WEFT_PROFILE_COMPUTE);
    weft_profile_elementwise_work(a, 0);
    weft_profile_elementwise_work(b, 0);
    weft_parallel_for_local(a, convert_range, &access);
    return WEFT_OK;
}

weft_status weft_dense_copy(weft_call *call, const weft_tensor *a, weft_tensor *b)
{
    WEFT_TRY(weft_agree(call, WEFT_OK));
    call->may_use_devices = a->type == b->type;
    if (a->type == b->type)
        return weft_tensor_add(call, 1, a, 0, b);
    if (weft_layout_equal(&a->dense->layout, &b->dense->layout))
        return convert_tensor(call, a, b);
    /* A projection is done in the more precise of the two types. */
    const bool converts_first = weft_type_is_double(b->type);
    weft_tensor *intermediate;
    WEFT_TRY(converts_first ? weft_tensor_allocate(a->world, call, b->type, &a->dense->layout, &intermediate)
                            : weft_tensor_clone_with_layout(call, a, &b->dense->layout, &intermediate));
    weft_status status = converts_first ? convert_tensor(call, a, intermediate) : convert_tensor(call, intermediate, b);
    if (converts_first && status == WEFT_OK)
        status = weft_tensor_add(call, 1, intermediate, 0, b);
    weft_tensor_destroy(intermediate);
    return status;
}
