/* A device thread owns one output element, so scatter vectors are sorted by destination. */
#include "device/dispatch.h"

#include "device/staging.h"

#include <stdlib.h>
#include <string.h>

enum { ROW_LENGTH = 256, MIN_SPLIT_COUNT = 4 * WEFT_BLOCK_TILE_SIZE };

weft_kernel_arguments weft_make_kernel_arguments(weft_type type, weft_scalar alpha, weft_scalar beta)
{
    return (weft_kernel_arguments){weft_type_is_double(type), weft_type_is_complex(type),
                                   .alpha = {alpha.real, alpha.imag}, .beta = {beta.real, beta.imag}};
}

static int compare_destinations(const void *first, const void *second)
{
    const weft_scatter_entry *a = first, *b = second;
    return a->to != b->to ? (a->to > b->to) - (a->to < b->to) : (a->from > b->from) - (a->from < b->from);
}

static void sort_entries(weft_scatter_entry *entries, int64_t count)
{
    for (int64_t e = 1; e < count; e++)
        if (compare_destinations(&entries[e - 1], &entries[e]) > 0) {
            qsort(entries, (size_t)count, sizeof *entries, compare_destinations);
            return;
        }
}

static int64_t get_typical_stride(const weft_loop *loop, int64_t runs, int64_t stride)
{
    return loop->count == 1 ? INT32_MAX : 3 * runs < 2 * loop->count ? 1 : weft_max(stride, 2);
}

static weft_device_loop group_by_destination(const weft_loop *loop)
{
    weft_scatter_entry *entries = loop->entries;
    sort_entries(entries, loop->count);
    weft_device_loop device_loop = {.strides = {get_typical_stride(loop, loop->from_runs, loop->from_stride), 0,
                                                get_typical_stride(loop, loop->to_runs, loop->to_stride)},
                                    .max_fan_in = 1};
    if (loop->count > 1 && entries[0].to == 0 && entries[loop->count - 1].to == 0)
        return (weft_device_loop){loop->count, {device_loop.strides[0], 0, 0}, NULL, 1};
    for (int64_t first = 0, end = 0; first < loop->count; first = end) {
        while (end < loop->count && entries[end].to == entries[first].to)
            end++;
        entries[device_loop.count].first = (int32_t)first;
        entries[device_loop.count++].fan_in = (int32_t)(end - first);
        device_loop.max_fan_in = weft_max(device_loop.max_fan_in, end - first);
    }
    return device_loop;
}

void weft_upload_nest(weft_device *device, const weft_loop_nest *nest, weft_device_nest *device_nest)
{
    int64_t bytes = 0;
    for (const weft_loop *loop = nest->loops; loop < nest->loops + nest->loop_count; loop++)
        bytes += loop->entries ? loop->count * (int64_t)sizeof(weft_scatter_entry) : 0;
    if (device->scatter_bytes_used + bytes > device->buffers[WEFT_DEVICE_SCATTER_VECTORS].bytes) {
        device->scatter_bytes_used = 0;
        device->scatter_epoch++;
    }
    device_nest->from = nest->from;
    device_nest->to = nest->to;
    device_nest->epoch = device->scatter_epoch;
    device_nest->loops.count = nest->loop_count;
    for (int l = 0; l < nest->loop_count; l++) {
        const weft_loop *loop = &nest->loops[l];
        if (!loop->entries) {
            device_nest->loops.loops[l] =
                (weft_device_loop){loop->count, .strides = {loop->from_stride, 0, loop->to_stride}};
            continue;
        }
        void *device_entries = device->buffers[WEFT_DEVICE_SCATTER_VECTORS].data + device->scatter_bytes_used;
        device_nest->loops.loops[l] = group_by_destination(loop);
        device_nest->loops.loops[l].entries = device_entries;
        weft_upload(device, device_entries, loop->entries, loop->count * (int64_t)sizeof(weft_scatter_entry));
        device->scatter_bytes_used += loop->count * (int64_t)sizeof(weft_scatter_entry);
    }
    weft_loops_fuse(&device_nest->loops);
}

void weft_dispatch_nest(weft_device *device, weft_type type, const weft_device_nest *nest, weft_axpby axpby,
                        const void *from, void *to)
{
    const union {
        const void *const_pointer;
        char *pointer;
    } source = {from};
    weft_launch launch = {WEFT_LAUNCH_LEVEL1, .arguments = weft_make_kernel_arguments(type, axpby.alpha, axpby.beta)};
    launch.arguments.operands[0] = source.pointer;
    launch.arguments.operands[WEFT_OUTPUT] = to;
    launch.origins[0] = nest->from;
    launch.origins[WEFT_OUTPUT] = nest->to;
    launch.arguments.conjugate[0] = axpby.conjugate;
    weft_dispatch_launch(device, &launch, &nest->loops);
}

static void dispatch_copy(const weft_kernels *kernels, const weft_loop_nest *nest, weft_axpby axpby, const void *from,
                          void *to)
{
    const weft_device_kernels *device_kernels = (const weft_device_kernels *)kernels;
    weft_device_nest device_nest;
    weft_upload_nest(device_kernels->device, nest, &device_nest);
    weft_dispatch_nest(device_kernels->device, device_kernels->type, &device_nest, axpby, from, to);
}

void weft_dispatch_init_kernels(weft_device *device)
{
    const char *zero = device->buffers[WEFT_DEVICE_ZERO].data;
    for (weft_type type = 0; type <= WEFT_C128; type++)
        device->kernels[type] = (weft_device_kernels){{weft_type_get_size(type), .copy_nest = dispatch_copy,
                                                       .zero = zero, .is_single = !weft_type_is_double(type)},
                                                      device,
                                                      type};
}

static void bundle_and_launch(weft_device *device, weft_launch *launch, const weft_loops *loops)
{
    (launch->kind == WEFT_LAUNCH_GETT ? weft_bundle_gett : weft_bundle_level1)(launch, loops);
    device->backend->launch(device->context, launch);
}

/* A tile has two dimensions, so a single long loop is split into rows and a remainder. */
void weft_dispatch_launch(weft_device *device, weft_launch *launch, const weft_loops *loops)
{
    const weft_device_loop single_loop = loops->count == 1 ? loops->loops[0] : (weft_device_loop){0};
    if (launch->kind == WEFT_LAUNCH_GETT || single_loop.entries || single_loop.count < MIN_SPLIT_COUNT) {
        bundle_and_launch(device, launch, loops);
        return;
    }
    weft_loops part = {2, {single_loop, single_loop}};
    part.loops[0].count = ROW_LENGTH;
    part.loops[1].count /= ROW_LENGTH;
    for (int operand = 0; operand < WEFT_OPERANDS; operand++)
        part.loops[1].strides[operand] *= ROW_LENGTH;
    bundle_and_launch(device, launch, &part);
    part.count = 1;
    part.loops[0].count = single_loop.count % ROW_LENGTH;
    for (int operand = 0; operand < WEFT_OPERANDS; operand++)
        launch->origins[operand] += part.loops[1].count * part.loops[1].strides[operand];
    if (single_loop.strides[WEFT_OUTPUT] == 0)
        memcpy(launch->arguments.beta, (double[]){1, 0}, sizeof launch->arguments.beta);
    if (part.loops[0].count > 0)
        bundle_and_launch(device, launch, &part);
}
