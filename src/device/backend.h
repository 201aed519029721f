/* The function table of a device. A plugin exports one, as `weft_device_backend`. */
#ifndef WEFT_DEVICE_BACKEND_H
#define WEFT_DEVICE_BACKEND_H

#include "device/launch.h"

/* The ABI version: increment it whenever this file or launch.h changes incompatibly. */
enum { WEFT_BACKEND_VERSION = 1 };

enum { WEFT_MAX_DEVICES = 32, WEFT_DEVICE_EVENTS = 16 };

typedef struct {
    char name[96];
    char bus[32];       /* as in 0000:3b:00.0 */
    uint64_t uuid_hash; /* the same in every process of a machine */
    int64_t memory;
    bool is_reached_by_mpi;
} weft_device_properties;

typedef enum {
    WEFT_POOLED_MEMORY,   /* on the device, from a stream-ordered pool */
    WEFT_UNPOOLED_MEMORY, /* on the device, accessible to MPI */
    WEFT_PINNED_MEMORY    /* on the host, accessible to kernels too */
} weft_memory_kind;

/* Streams run concurrently. Kernels are always on the first. */
typedef enum { WEFT_COMPUTE_STREAM, WEFT_UPLOAD_STREAM, WEFT_DOWNLOAD_STREAM, WEFT_STREAM_COUNT } weft_stream;

typedef struct weft_device_context weft_device_context;

/* After a fault, no function waits or has an effect, except to release memory and destroy the context. Every
 * function preserves the caller's current device. */
typedef struct {
    int version;

    /* The devices that this process may use. If there is none, sets error_message to a static string. */
    int (*list_devices)(weft_device_properties properties[WEFT_MAX_DEVICES], const char **error_message);

    weft_device_context *(*create_context)(int index, const char **error_message);
    void (*destroy_context)(weft_device_context *context);

    /* NULL unless there has been a fault. */
    const char *(*get_fault)(weft_device_context *context);

    /* NULL if out of memory. The streams must be idle. */
    void *(*allocate)(weft_device_context *context, weft_memory_kind kind, int64_t bytes);
    void (*release)(weft_device_context *context, weft_memory_kind kind, void *memory);

    /* Between pinned memory and the device. */
    void (*copy_async)(weft_device_context *context, weft_stream stream, void *to, const void *from, int64_t bytes);

    void (*zero_async)(weft_device_context *context, void *memory, int64_t bytes);
    void (*launch)(weft_device_context *context, const weft_launch *launch);
    void (*gemm)(weft_device_context *context, const weft_gemm *gemm);

    /* As cudaEventRecord, cudaStreamWaitEvent, cudaEventQuery and cudaEventSynchronize. */
    void (*record_event)(weft_device_context *context, weft_stream stream, int event);
    void (*wait_event)(weft_device_context *context, weft_stream stream, int event);
    bool (*query_event)(weft_device_context *context, int event);
    void (*synchronize_event)(weft_device_context *context, int event);

    /* Runs `work` with the device's context current, as CUDA-aware MPI requires. */
    void (*run_with_context)(weft_device_context *context, void (*work)(void *argument), void *argument);
} weft_backend;

/* Defines the table of a plugin whose functions have these names. */
/* clang-format off */
#define WEFT_EXPORT_BACKEND                                                                                  \
    __attribute__((visibility("default"))) const weft_backend weft_device_backend = {                        \
        WEFT_BACKEND_VERSION, list_devices, create_context, destroy_context, get_fault, allocate, release,   \
        copy_async, zero_async, launch, gemm, record_event, wait_event, query_event, synchronize_event,      \
        run_with_context}
/* clang-format on */

#endif
