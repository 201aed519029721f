/* The plugin's function table: devices, memory and streams. */
#include "device/cuda/context.cuh"

#include "base/mpi_cuda.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static cudaError_t query_device(int index, weft_device_properties *result)
{
    cudaDeviceProp properties;
    const cudaError_t error = cudaGetDeviceProperties(&properties, index);
    if (error != cudaSuccess)
        return error;
    uint64_t halves[2];
    memcpy(halves, &properties.uuid, sizeof halves);
    snprintf(result->name, sizeof result->name, "%.95s", properties.name);
    result->uuid_hash = weft_mix_bits(halves[0]) ^ halves[1];
    result->memory = (int64_t)properties.totalGlobalMem;
    result->is_reached_by_mpi = weft_query_mpi_cuda_support(dlsym(RTLD_DEFAULT, "MPIX_GPU_query_support"),
                                                            dlsym(RTLD_DEFAULT, "MPIX_Query_cuda_support"));
    return cudaDeviceGetPCIBusId(result->bus, sizeof result->bus, index);
}

static int list_devices(weft_device_properties *result, const char **error_message)
{
    int count = 0;
    cudaError_t error = cudaGetDeviceCount(&count);
    count = (int)weft_min(count, WEFT_MAX_DEVICES);
    for (int index = 0; index < count && error == cudaSuccess; index++)
        error = query_device(index, &result[index]);
    *error_message = cudaGetErrorString(error == cudaSuccess ? cudaErrorNoDevice : error);
    return error == cudaSuccess ? count : 0;
}

/* The primary context stays, as the runtime would keep it: MPI may hold streams and mappings in it. */
static void destroy_context(weft_device_context *context)
{
    const context_guard guard(context);
    if (context->blas)
        cublasDestroy(context->blas);
    cudaFree(context->split_k);
    for (cudaEvent_t event : context->events)
        if (event)
            cudaEventDestroy(event);
    for (cudaStream_t stream : context->streams)
        if (stream) {
            cudaStreamSynchronize(stream);
            cudaStreamDestroy(stream);
        }
    if (context->pool)
        cudaMemPoolDestroy(context->pool);
    free(context);
}

__global__ static void do_nothing(void)
{
}

static bool create_pool(weft_device_context *context, int index)
{
    cudaMemPoolProps properties = {};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location = {cudaMemLocationTypeDevice, index};
    uint64_t retained = UINT64_MAX;
    return check(context, cudaMemPoolCreate(&context->pool, &properties)) &&
           check(context, cudaMemPoolSetAttribute(context->pool, cudaMemPoolAttrReleaseThreshold, &retained));
}

/* Detects a GPU that the kernels were not built for, before any tensor moves to it. */
static bool init_context(weft_device_context *context, int index)
{
    const context_guard guard(context);
    for (cudaStream_t &stream : context->streams)
        check(context, cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    for (cudaEvent_t &event : context->events)
        check(context, cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    cudaFuncAttributes attributes;
    return check(context, cudaFuncGetAttributes(&attributes, do_nothing)) &&
           check(context,
                 cudaDeviceGetAttribute(&context->multiprocessor_count, cudaDevAttrMultiProcessorCount, index)) &&
           create_pool(context, index) && check(context, cudaMalloc(&context->split_k, WEFT_SPLIT_K_BYTES)) &&
           check(context, cublasCreate(&context->blas)) &&
           check(context, cublasSetStream(context->blas, context->streams[WEFT_COMPUTE_STREAM]));
}

static weft_device_context *create_context(int index, const char **error_message)
{
    weft_device_context *context = (weft_device_context *)calloc(1, sizeof *context);
    CUdevice device;
    CUresult result = context ? cuDeviceGet(&device, index) : CUDA_ERROR_OUT_OF_MEMORY;
    if (result == CUDA_SUCCESS)
        result = cuDevicePrimaryCtxRetain(&context->primary, device);
    if (result != CUDA_SUCCESS) {
        cuGetErrorString(result, error_message);
        free(context);
        return nullptr;
    }
    if (init_context(context, index))
        return context;
    *error_message = context->fault;
    destroy_context(context);
    cuDevicePrimaryCtxRelease(device);
    cudaGetLastError(); /* clears the error, so that the caller does not see it */
    return nullptr;
}

static const char *get_fault(weft_device_context *context)
{
    return context->fault;
}

/* A kernel, also one of cuBLAS, allocates at its first launch, which is too late to detect out-of-memory. */
static bool has_memory_reserve(weft_device_context *context, weft_memory_kind kind, size_t bytes)
{
    constexpr size_t KERNEL_BYTES = 256 << 20;
    uint64_t reserved = 0, used = 0;
    if (kind == WEFT_POOLED_MEMORY) {
        check(context, cudaMemPoolGetAttribute(context->pool, cudaMemPoolAttrReservedMemCurrent, &reserved));
        check(context, cudaMemPoolGetAttribute(context->pool, cudaMemPoolAttrUsedMemCurrent, &used));
    }
    size_t available, total;
    return used + bytes <= reserved ||
           (check(context, cudaMemGetInfo(&available, &total)) && bytes + KERNEL_BYTES <= available);
}

static void *try_allocate(weft_device_context *context, weft_memory_kind kind, size_t bytes)
{
    if (kind != WEFT_PINNED_MEMORY && !has_memory_reserve(context, kind, bytes))
        return nullptr;
    void *memory;
    cudaStream_t stream = context->streams[WEFT_COMPUTE_STREAM];
    const cudaError_t error = kind == WEFT_PINNED_MEMORY ? cudaMallocHost(&memory, bytes)
                              : kind == WEFT_UNPOOLED_MEMORY
                                  ? cudaMalloc(&memory, bytes)
                                  : cudaMallocFromPoolAsync(&memory, bytes, context->pool, stream);
    if (error == cudaErrorMemoryAllocation) {
        cudaGetLastError(); /* clears the error, so that the caller does not see it */
        return nullptr;
    }
    return check(context, error) && check(context, cudaStreamSynchronize(stream)) ? memory : nullptr;
}

/* The pool's cached memory is not counted, so it is trimmed before an unpooled allocation. */
static void *allocate(weft_device_context *context, weft_memory_kind kind, int64_t bytes)
{
    const context_guard guard(context);
    void *memory =
        context->fault || kind == WEFT_UNPOOLED_MEMORY ? nullptr : try_allocate(context, kind, (size_t)bytes);
    if (!memory && check(context, cudaStreamSynchronize(context->streams[WEFT_COMPUTE_STREAM])) &&
        check(context, cudaMemPoolTrimTo(context->pool, 0)))
        memory = try_allocate(context, kind, (size_t)bytes);
    return memory;
}

static void release(weft_device_context *context, weft_memory_kind kind, void *memory)
{
    const context_guard guard(context);
    check(context, kind == WEFT_PINNED_MEMORY     ? cudaFreeHost(memory)
                   : kind == WEFT_UNPOOLED_MEMORY ? cudaFree(memory)
                                                  : cudaFreeAsync(memory, context->streams[WEFT_COMPUTE_STREAM]));
}

static void copy_async(weft_device_context *context, weft_stream stream, void *to, const void *from, int64_t bytes)
{
    const context_guard guard(context);
    if (!context->fault)
        check(context, cudaMemcpyAsync(to, from, (size_t)bytes, cudaMemcpyDefault, context->streams[stream]));
}

static void zero_async(weft_device_context *context, void *memory, int64_t bytes)
{
    const context_guard guard(context);
    if (!context->fault)
        check(context, cudaMemsetAsync(memory, 0, (size_t)bytes, context->streams[WEFT_COMPUTE_STREAM]));
}

static void launch(weft_device_context *context, const weft_launch *work)
{
    const context_guard guard(context);
    if (context->fault)
        return;
    (work->kind == WEFT_LAUNCH_LEVEL1 ? launch_level1
     : work->kind == WEFT_LAUNCH_GETT ? launch_gett
                                      : launch_elementwise)(context, work);
}

static void gemm(weft_device_context *context, const weft_gemm *work)
{
    const context_guard guard(context);
    if (!context->fault)
        launch_gemm(context, work);
}

static void run_with_context(weft_device_context *context, void (*work)(void *), void *argument)
{
    const context_guard guard(context);
    work(argument);
}

static void record_event(weft_device_context *context, weft_stream stream, int event)
{
    const context_guard guard(context);
    check(context, cudaEventRecord(context->events[event], context->streams[stream]));
}

static void wait_event(weft_device_context *context, weft_stream stream, int event)
{
    const context_guard guard(context);
    check(context, cudaStreamWaitEvent(context->streams[stream], context->events[event]));
}

static bool query_event(weft_device_context *context, int event)
{
    const context_guard guard(context);
    const cudaError_t error = cudaEventQuery(context->events[event]);
    if (error == cudaErrorNotReady)
        return false;
    check(context, error);
    return true;
}

static void synchronize_event(weft_device_context *context, int event)
{
    const context_guard guard(context);
    check(context, cudaEventSynchronize(context->events[event]));
}

extern "C" WEFT_EXPORT_BACKEND;
