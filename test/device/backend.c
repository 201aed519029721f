/* A mock device. Its addresses have a tag bit that no host address has, so a host access faults. Its streams
 * execute only when synchronized, so a missing synchronization gives a wrong result. */
#include "device/backend.h"

#include "device/controls.h"
#include "device/kernels.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

__attribute__((visibility("default"))) test_controls weft_test_controls = DEFAULT_CONTROLS;

static const int64_t DEVICE_ADDRESS_TAG = INT64_C(1) << 62;

typedef struct allocation {
    LIST_ENTRY(allocation) link;
    int64_t bytes;
    _Alignas(16) char data[];
} allocation;

static LIST_HEAD(, allocation) pinned_allocations;

/* A position in a stream: the number of operations enqueued before it. */
typedef struct {
    weft_stream stream;
    int64_t operation_count;
} stream_position;

typedef struct stream_operation {
    STAILQ_ENTRY(stream_operation) link;
    enum { TRANSFER, ZERO, LAUNCH, GEMM, WAIT_EVENT } kind;
    void *to;
    const void *from;
    int64_t bytes;
    stream_position dependency;
    weft_gemm gemm;
    weft_launch launch;
} stream_operation;

struct weft_device_context {
    STAILQ_HEAD(, stream_operation) streams[WEFT_STREAM_COUNT];
    int64_t enqueued_counts[WEFT_STREAM_COUNT], completed_counts[WEFT_STREAM_COUNT];
    stream_position events[WEFT_DEVICE_EVENTS];
    bool has_failed;
};

void *translate_address(const void *address)
{
    const char *bytes = address;
    if ((uintptr_t)address & (uintptr_t)DEVICE_ADDRESS_TAG)
        return (char *)bytes - DEVICE_ADDRESS_TAG;
    for (allocation *entry = LIST_FIRST(&pinned_allocations); entry; entry = LIST_NEXT(entry, link))
        if (bytes >= entry->data && bytes < entry->data + entry->bytes)
            return (char *)bytes;
    assert(weft_test_controls.is_mpi_accessible);
    return (char *)bytes;
}

static void drain_stream(weft_device_context *context, stream_position target);

static void execute_operation(weft_device_context *context, const stream_operation *operation)
{
    if (operation->kind == WAIT_EVENT) {
        drain_stream(context, operation->dependency);
        return;
    }
    context->has_failed |= weft_test_controls.operations_until_fault-- == 0;
    if (context->has_failed)
        return;
    if (operation->kind == TRANSFER)
        memcpy(translate_address(operation->to), translate_address(operation->from), (size_t)operation->bytes);
    else if (operation->kind == ZERO)
        memset(translate_address(operation->to), 0, (size_t)operation->bytes);
    else if (operation->kind == LAUNCH)
        run_launch(&operation->launch);
    else
        run_gemm(&operation->gemm);
}

static void drain_stream(weft_device_context *context, stream_position target)
{
    for (; context->completed_counts[target.stream] < target.operation_count;
         context->completed_counts[target.stream]++) {
        stream_operation *operation = STAILQ_FIRST(&context->streams[target.stream]);
        execute_operation(context, operation);
        STAILQ_REMOVE_HEAD(&context->streams[target.stream], link);
        free(operation);
    }
}

static stream_operation *enqueue_operation(weft_device_context *context, weft_stream stream)
{
    stream_operation *operation = calloc(1, sizeof *operation);
    assert(operation);
    STAILQ_INSERT_TAIL(&context->streams[stream], operation, link);
    context->enqueued_counts[stream]++;
    return operation;
}

static int list_devices(weft_device_properties *properties, const char **error_message)
{
    *error_message = "the test has no devices";
    for (int device_index = 0; device_index < weft_test_controls.device_count; device_index++) {
        properties[device_index] =
            (weft_device_properties){"the test device", .uuid_hash = (uint64_t)device_index,
                                     .memory = INT64_C(16) << 30, weft_test_controls.is_mpi_accessible};
        snprintf(properties[device_index].bus, sizeof properties->bus, "ffff:%02x:00.0", (unsigned)device_index);
    }
    return weft_test_controls.device_count;
}

static weft_device_context *create_context(int device_index, const char **error_message)
{
    assert(device_index < weft_test_controls.device_count);
    if (weft_test_controls.fails_to_open) {
        *error_message = "the test forbids it";
        return NULL;
    }
    weft_device_context *context = calloc(1, sizeof *context);
    for (int stream = 0; context && stream < WEFT_STREAM_COUNT; stream++)
        STAILQ_INIT(&context->streams[stream]);
    return context;
}

static void destroy_context(weft_device_context *context)
{
    context->has_failed = true;
    for (weft_stream stream = 0; stream < WEFT_STREAM_COUNT; stream++)
        drain_stream(context, (stream_position){stream, context->enqueued_counts[stream]});
    free(context);
}

static const char *get_fault(weft_device_context *context)
{
    return context->has_failed ? "a planted fault" : NULL;
}

static int64_t get_address_tag(weft_memory_kind kind)
{
    return kind == WEFT_PINNED_MEMORY || weft_test_controls.is_mpi_accessible ? 0 : DEVICE_ADDRESS_TAG;
}

static int64_t *get_byte_counter(weft_memory_kind kind)
{
    return kind == WEFT_PINNED_MEMORY ? &weft_test_controls.pinned_bytes : &weft_test_controls.allocated_bytes;
}

static void *allocate(weft_device_context *context, weft_memory_kind kind, int64_t bytes)
{
    const bool fits = kind == WEFT_PINNED_MEMORY || bytes <= weft_test_controls.capacity - *get_byte_counter(kind);
    allocation *entry = fits && !context->has_failed ? malloc(sizeof *entry + (size_t)bytes) : NULL;
    if (!entry)
        return NULL;
    *get_byte_counter(kind) += entry->bytes = bytes;
    weft_test_controls.peak_pinned_bytes =
        weft_max(weft_test_controls.peak_pinned_bytes, weft_test_controls.pinned_bytes);
    memset(entry->data, 0xff, (size_t)weft_min(bytes, 1 << 20)); /* NaNs */
    if (kind == WEFT_PINNED_MEMORY)
        LIST_INSERT_HEAD(&pinned_allocations, entry, link);
    return entry->data + get_address_tag(kind);
}

static void release(weft_device_context *context, weft_memory_kind kind, void *memory)
{
    drain_stream(context, (stream_position){WEFT_COMPUTE_STREAM, context->enqueued_counts[WEFT_COMPUTE_STREAM]});
    allocation *entry = (allocation *)((char *)memory - get_address_tag(kind) - offsetof(allocation, data));
    *get_byte_counter(kind) -= entry->bytes;
    if (kind == WEFT_PINNED_MEMORY)
        LIST_REMOVE(entry, link);
    free(entry);
}

static void copy_async(weft_device_context *context, weft_stream stream, void *to, const void *from, int64_t bytes)
{
    stream_operation *operation = enqueue_operation(context, stream);
    operation->kind = TRANSFER;
    operation->to = to;
    operation->from = from;
    operation->bytes = bytes;
}

static void zero_async(weft_device_context *context, void *memory, int64_t bytes)
{
    stream_operation *operation = enqueue_operation(context, WEFT_COMPUTE_STREAM);
    operation->kind = ZERO;
    operation->to = memory;
    operation->bytes = bytes;
}

static void launch(weft_device_context *context, const weft_launch *work)
{
    stream_operation *operation = enqueue_operation(context, WEFT_COMPUTE_STREAM);
    operation->kind = LAUNCH;
    operation->launch = *work;
    weft_test_controls.launch_count++;
}

static void gemm(weft_device_context *context, const weft_gemm *work)
{
    stream_operation *operation = enqueue_operation(context, WEFT_COMPUTE_STREAM);
    operation->kind = GEMM;
    operation->gemm = *work;
    weft_test_controls.gemm_count++;
}

static void record_event(weft_device_context *context, weft_stream stream, int event)
{
    context->events[event] = (stream_position){stream, context->enqueued_counts[stream]};
}

static void wait_event(weft_device_context *context, weft_stream stream, int event)
{
    stream_operation *operation = enqueue_operation(context, stream);
    operation->kind = WAIT_EVENT;
    operation->dependency = context->events[event];
}

static bool query_event(weft_device_context *context, int event)
{
    const stream_position target = context->events[event];
    drain_stream(context, (stream_position){target.stream, weft_min(target.operation_count,
                                                                    context->completed_counts[target.stream] + 1)});
    return context->completed_counts[target.stream] >= target.operation_count;
}

static void synchronize_event(weft_device_context *context, int event)
{
    drain_stream(context, context->events[event]);
}

static void run_with_context(weft_device_context *context, void (*work)(void *), void *argument)
{
    (void)context;
    work(argument);
}

WEFT_EXPORT_BACKEND;
