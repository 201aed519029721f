/* Creates and destroys dense tensors. */
#include "tensor/storage/dense.h"

#include "base/element.h"
#include "mapping/default_layout.h"
#include "mapping/notation.h"

#include <stdlib.h>
#include <string.h>

static void destroy_dense(weft_tensor *tensor)
{
    weft_dense_storage *dense = tensor->dense;
    if (dense->coherence)
        weft_free_device_copy(&tensor->world->device, dense->coherence);
    weft_pool_release(&tensor->world->pool, &dense->region);
    free(dense->mapping);
    free(dense->coherence);
    free(tensor);
}

static int64_t count_stored_elements(const weft_tensor *tensor)
{
    return weft_shape_get_unique_size(tensor->shape);
}

static const char *get_mapping(const weft_tensor *tensor)
{
    return tensor->dense->mapping;
}

static const weft_storage_ops dense_ops = {WEFT_STORAGE_DENSE, "dense", destroy_dense, count_stored_elements,
                                           get_mapping};

void weft_view_init_from_array(weft_tensor_view *view, weft_world *world, weft_type type, const weft_layout *layout,
                               void *local_array)
{
    view->storage = (weft_dense_storage){*layout, .local_array = local_array};
    view->tensor = (weft_tensor){world, type, &view->storage.layout.shape, &dense_ops, .dense = &view->storage};
}

void weft_view_init_from_tensor(weft_tensor_view *view, const weft_tensor *tensor, const weft_layout *layout)
{
    weft_view_init_from_array(view, tensor->world, tensor->type, layout, tensor->dense->local_array);
    view->storage.shared_base = tensor->dense->shared_base;
    view->storage.region = tensor->dense->region;
    view->storage.coherence = tensor->dense->coherence;
}

/* A tensor without data, in one allocation with its storage; NULL if out of memory. */
static weft_tensor *create_metadata(weft_world *world, weft_type type, const weft_layout *layout)
{
    char mapping[WEFT_MAPPING_SIZE];
    weft_string_buffer text = weft_string_init(mapping, sizeof mapping);
    weft_layout_print(layout, &text);
    weft_tensor_view *view = weft_allocate(1, sizeof *view);
    if (!view)
        return NULL;
    weft_view_init_from_array(view, world, type, layout, NULL);
    weft_dense_storage *dense = &view->storage;
    if (!(dense->mapping = weft_allocate((int64_t)text.length + 1, 1)) ||
        (world->settings.devices.exist && !(dense->coherence = weft_allocate(1, sizeof *dense->coherence)))) {
        destroy_dense(&view->tensor);
        return NULL;
    }
    memcpy(dense->mapping, mapping, text.length);
    return &view->tensor;
}

static void set_region(weft_dense_storage *dense, weft_region region)
{
    dense->region = region;
    dense->local_array = region.local;
    dense->shared_base = region.shared;
}

void weft_parallel_for_local(const weft_tensor *tensor, weft_range_function *function, const void *context)
{
    if (tensor->dense->local_array)
        weft_parallel_for(tensor->world->settings.threads, tensor->dense->layout.local_size,
                          weft_type_get_size(tensor->type), function, context);
}

static void zero_range(weft_element_range range, const void *context)
{
    const weft_tensor *tensor = context;
    const int64_t size = weft_type_get_size(tensor->type);
    memset((char *)tensor->dense->local_array + range.start * size, 0, (size_t)((range.end - range.start) * size));
}

/* Collective. With is_deferred, the data is zeroed where it is first acquired, on the host or a device. */
static void zero_local_arrays(weft_tensor *tensor, bool is_deferred)
{
    const weft_dense_storage *dense = tensor->dense;
    if (dense->coherence)
        *dense->coherence = (weft_coherence_state){dense->local_array, .bytes = dense->region.bytes,
                                                   .is_zero = is_deferred, .is_host_uninitialized = is_deferred};
    if (is_deferred)
        return;
    weft_parallel_for_local(tensor, zero_range, tensor);
    if (dense->shared_base)
        weft_comm_barrier(&tensor->world->comm);
}

static weft_status reserve_local_arrays(weft_world *world, weft_call *call, weft_tensor *tensor)
{
    WEFT_TRY(weft_agree(call, tensor ? WEFT_OK : WEFT_ERROR_MEMORY));
    const weft_layout *layout = &tensor->dense->layout;
    const weft_pool_request request = {weft_grid_get_size(&layout->grid),
                                       layout->local_size * weft_type_get_size(tensor->type), .shared = true,
                                       .is_uninitialized = true, .metadata_bytes = WEFT_TENSOR_METADATA_BYTES};
    const weft_memory_budget *budget = &world->pool.budget;
    const bool is_in_grid = world->comm.rank < request.rank_count;
    const int64_t bytes = weft_saturating_add(is_in_grid ? request.bytes : 0, request.metadata_bytes);
    if (!weft_comm_allreduce_and(&world->comm, bytes <= budget->limit - budget->used)) {
        weft_world_release_workspace(world);
        WEFT_TRY(weft_agree(call, weft_device_free_pinned(&world->device, bytes)));
    }
    weft_region region;
    WEFT_TRY(weft_pool_reserve(&world->pool, call, request, &region));
    set_region(tensor->dense, region);
    zero_local_arrays(tensor, tensor->dense->coherence && call->may_use_devices);
    return WEFT_OK;
}

weft_status weft_tensor_allocate(weft_world *world, weft_call *call, weft_type type, const weft_layout *layout,
                                 weft_tensor **tensor)
{
    weft_tensor *new_tensor = create_metadata(world, type, layout);
    const weft_status status = reserve_local_arrays(world, call, new_tensor);
    if (status == WEFT_OK)
        weft_tensor_register(*tensor = new_tensor);
    else if (new_tensor)
        destroy_dense(new_tensor);
    return status;
}

weft_status weft_choose_default_layout(const weft_settings *settings, int ranks, weft_type type,
                                       const weft_shape *shape, weft_layout *layout)
{
    if ((unsigned)type >= WEFT_TYPE_COUNT)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "type %d is not one of WEFT_F32, WEFT_F64, WEFT_C64 and WEFT_C128",
                         (int)type);
    const int64_t bytes = weft_saturating_multiply(weft_shape_get_unique_size(shape), weft_type_get_size(type));
    if (bytes < settings->replicate_below ? weft_layout_replicate(layout, shape, ranks)
                                          : weft_layout_distribute(layout, shape, ranks))
        return WEFT_OK;
    return WEFT_FAIL(WEFT_ERROR_MEMORY, "the bytes of a tensor of extents %.511s overflow its addresses",
                     weft_format_shape(shape).text);
}

weft_status weft_tensor_choose_layout(const weft_world *world, weft_type type, const weft_shape *shape,
                                      weft_layout *layout)
{
    return weft_choose_default_layout(&world->settings, world->comm.size, type, shape, layout);
}

/* The letters of `symmetry` are arbitrary, so ranks compare the printed shape. */
static weft_status agree_on_shape(weft_call call, weft_type type, const weft_shape *shape)
{
    const bool has_symmetry = !weft_shape_is_nonsymmetric(shape);
    weft_shape_string printed;
    if (has_symmetry)
        printed = weft_format_shape(shape);
    weft_call_add_string(&call, "type", weft_type_get_name(type));
    weft_call_add_integer(&call, "order", shape->order);
    weft_call_add_integers(&call, "extents", shape->order, shape->extents);
    weft_call_add_string(&call, "symmetry", has_symmetry ? printed.text : NULL);
    return weft_agree(&call, WEFT_OK);
}

weft_status weft_tensor_create(weft_world *world, weft_type type, int order, const int64_t *extents,
                               const char *symmetry, weft_tensor **tensor)
{
    if (tensor)
        *tensor = NULL;
    if (!world)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "weft_tensor_create: world is NULL");
    weft_shape shape;
    weft_layout layout;
    weft_status status = weft_shape_init(&shape, order, extents, symmetry);
    if (!tensor)
        status = WEFT_FAIL(WEFT_ERROR_ARGUMENT, "tensor is NULL");
    if (status == WEFT_OK)
        status = weft_tensor_choose_layout(world, type, &shape, &layout);
    weft_call call;
    weft_call_init(&call, &world->comm, "weft_tensor_create");
    WEFT_PROFILE_OPERATION(world->profile, call.name);
    WEFT_TRY(status == WEFT_OK ? agree_on_shape(call, type, &shape) : weft_agree(&call, status));
    call.may_use_devices = true;
    return weft_tensor_allocate(world, &call, type, &layout, tensor);
}

void weft_tensor_swap(weft_tensor *a, weft_tensor *b)
{
    const weft_dense_storage old = *a->dense;
    set_region(a->dense, b->dense->region);
    set_region(b->dense, old.region);
    a->dense->coherence = b->dense->coherence;
    b->dense->coherence = old.coherence;

    /* The result of weft_tensor_get_mapping must stay valid until the mapping changes. */
    if (weft_layout_equal(&a->dense->layout, &b->dense->layout))
        return;
    a->dense->layout = b->dense->layout;
    a->dense->mapping = b->dense->mapping;
    b->dense->layout = old.layout;
    b->dense->mapping = old.mapping;
}
