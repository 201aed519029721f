/* Writes and reads elements by key. */
#include "base/element.h"
#include "tensor/replicas.h"
#include "tensor/routing.h"

#include <inttypes.h>

enum { BATCH_SIZE = 1024 };

static weft_status check_keys(const weft_keyed_access *access)
{
    const int64_t count = access->count, size = weft_shape_get_full_size(access->tensor->shape);
    if (count < 0)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "count is negative: %" PRId64, count);
    if (count > 0 && (!access->keys || !access->values))
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "%s is NULL, but count is %" PRId64, access->keys ? "values" : "keys",
                         count);
    for (int64_t k = 0; k < count; k++)
        if ((uint64_t)access->keys[k] >= (uint64_t)size)
            return WEFT_FAIL(WEFT_ERROR_ARGUMENT,
                             "keys[%" PRId64 "] = %" PRId64 " is out of range: the tensor has %" PRId64 " elements", k,
                             access->keys[k], size);
    return WEFT_OK;
}

static weft_status report_forced_zero(const weft_keyed_access *access, int64_t k)
{
    const weft_shape *shape = access->tensor->shape;
    char indices[WEFT_MESSAGE_SIZE / 2];
    weft_string_buffer text = weft_string_init(indices, sizeof indices);
    int64_t key = access->keys[k];
    for (int mode = 0; mode < shape->order; key /= shape->extents[mode++])
        weft_string_append(&text, "%s%" PRId64, mode > 0 ? ", " : "", key % shape->extents[mode]);
    return WEFT_FAIL(WEFT_ERROR_ARGUMENT,
                     "values[%" PRId64 "] is not zero, but antisymmetry forces zero at key %" PRId64 ", element (%s)",
                     k, access->keys[k], indices);
}

static weft_status check_forced_zeros(const weft_keyed_access *access)
{
    int64_t addresses[BATCH_SIZE];
    int8_t signs[BATCH_SIZE];
    for (int64_t first = 0; first < access->count; first += BATCH_SIZE) {
        const int64_t count = weft_min(BATCH_SIZE, access->count - first);
        weft_locate_keys(&access->locator, count, access->keys + first, addresses, signs);
        for (int64_t k = 0; k < count; k++)
            if (signs[k] == 0 && !weft_element_is_zero(access->tensor->type, access->values, first + k))
                return report_forced_zero(access, first + k);
    }
    return WEFT_OK;
}

static void read_in_place(void *context, char *base)
{
    const weft_keyed_access *access = context;
    const weft_type type = access->tensor->type;
    int64_t addresses[BATCH_SIZE];
    int8_t signs[BATCH_SIZE];
    for (int64_t first = 0; first < access->count; first += BATCH_SIZE) {
        const int64_t count = weft_min(BATCH_SIZE, access->count - first);
        weft_locate_keys(&access->locator, count, access->keys + first, addresses, signs);
        weft_gather_elements(type, count, addresses, signs, access->values + first * weft_type_get_size(type), base);
    }
}

static weft_status check_and_transfer(weft_keyed_access *access, weft_call *call)
{
    const bool is_write = access->mode != WEFT_GET;
    weft_status status = check_keys(access);
    if (status == WEFT_OK && is_write && weft_shape_has_antisymmetry(access->tensor->shape))
        status = check_forced_zeros(access);
    WEFT_TRY(weft_acquire_host_data(call, status, access->tensor, is_write ? WEFT_READ_WRITE : WEFT_READ_ONLY));
    if (is_write || !weft_tensor_is_addressable(access->tensor, false))
        return weft_route_keys(access, call);
    weft_tensor_visit_replicas(access->tensor, false, read_in_place, access);
    return WEFT_OK;
}

static weft_status access_keys(const weft_tensor *tensor, weft_transfer_mode mode, int64_t count, const int64_t *keys,
                               const void *values)
{
    static const char *const names[] = {"weft_tensor_read", "weft_tensor_write", "weft_tensor_accumulate"};
    weft_call call;
    WEFT_TRY(weft_call_init_with_dense(&call, tensor, names[mode]));
    WEFT_PROFILE_OPERATION(tensor->world->profile, call.name);
    weft_keyed_access access = {tensor, mode, count, keys, .values = weft_cast_away_const(values)};
    weft_locator_init(&access.locator, &tensor->dense->layout, count);
    const weft_status status = check_and_transfer(&access, &call);
    weft_locator_finalize(&access.locator);
    return status;
}

weft_status weft_tensor_write(weft_tensor *tensor, int64_t count, const int64_t *keys, const void *values)
{
    return access_keys(tensor, WEFT_PUT, count, keys, values);
}

weft_status weft_tensor_accumulate(weft_tensor *tensor, int64_t count, const int64_t *keys, const void *values)
{
    return access_keys(tensor, WEFT_ADD, count, keys, values);
}

weft_status weft_tensor_read(const weft_tensor *tensor, int64_t count, const int64_t *keys, void *values)
{
    return access_keys(tensor, WEFT_GET, count, keys, values);
}
