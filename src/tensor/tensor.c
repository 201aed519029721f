/* The calls on tensors that need only weft_storage_ops. */
#include "tensor/tensor.h"

#include <string.h>

weft_status weft_call_init_with_tensor(weft_call *call, const weft_tensor *tensor, const char *name)
{
    if (!tensor)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "%s: tensor is NULL", name);
    weft_call_init(call, &tensor->world->comm, name);
    weft_call_add_tensor(call, "tensor", tensor);
    return WEFT_OK;
}

weft_status weft_call_init_with_dense(weft_call *call, const weft_tensor *tensor, const char *name)
{
    WEFT_TRY(weft_call_init_with_tensor(call, tensor, name));
    return weft_agree_on_failure(call, weft_check_dense(tensor));
}

static void destroy_tensor(void *tensor)
{
    weft_tensor_destroy(tensor);
}

void weft_tensor_register(weft_tensor *tensor)
{
    tensor->serial = ++tensor->world->last_serial;
    weft_add_cleanup_hook(&tensor->world->late_cleanup_hooks, &tensor->cleanup_hook, destroy_tensor, tensor);
}

void weft_tensor_destroy(weft_tensor *tensor)
{
    if (!tensor)
        return;
    weft_remove_cleanup_hook(&tensor->cleanup_hook);
    tensor->ops->destroy(tensor);
}

weft_status weft_tensor_get_info(const weft_tensor *tensor, weft_tensor_info *info)
{
    if (!tensor || !info)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "weft_tensor_get_info: %s is NULL", tensor ? "info" : "tensor");
    const weft_shape *shape = tensor->shape;
    *info = (weft_tensor_info){tensor->world, tensor->type, shape->order, .size = weft_shape_get_full_size(shape),
                               .unique_size = tensor->ops->count_stored_elements(tensor)};
    memcpy(info->extents, shape->extents, sizeof info->extents);
    weft_string_buffer symmetry = weft_string_init(info->symmetry, sizeof info->symmetry);
    weft_shape_format_symmetry(shape, NULL, NULL, &symmetry);
    return WEFT_OK;
}

const char *weft_tensor_get_mapping(const weft_tensor *tensor)
{
    if (!tensor)
        weft_set_error("weft_tensor_get_mapping: tensor is NULL");
    return tensor ? tensor->ops->get_mapping(tensor) : NULL;
}
