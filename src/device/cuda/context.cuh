/* A rank's context on one GPU. */
#ifndef WEFT_DEVICE_CUDA_CONTEXT_CUH
#define WEFT_DEVICE_CUDA_CONTEXT_CUH

#include "device/backend.h"

#include <cublas_v2.h>
#include <cuda.h>

struct weft_device_context {
    CUcontext primary;
    int multiprocessor_count;
    cudaStream_t streams[WEFT_STREAM_COUNT];
    cudaEvent_t events[WEFT_DEVICE_EVENTS];
    cudaMemPool_t pool;
    cublasHandle_t blas;
    char *split_k;
    const char *fault;
};

/* Makes the context current for one scope. cudaSetDevice on the caller's device would create a context there,
 * and take its memory on every rank. */
struct context_guard {
    explicit context_guard(const weft_device_context *context)
        : is_pushed(cuCtxPushCurrent(context->primary) == CUDA_SUCCESS)
    {
    }
    ~context_guard()
    {
        if (is_pushed)
            cuCtxPopCurrent(nullptr);
    }
    const bool is_pushed;
};

/* Each records the first fault, and returns whether there has been none. */
inline bool check(weft_device_context *context, cudaError_t error)
{
    if (error != cudaSuccess && !context->fault)
        context->fault = cudaGetErrorString(error);
    return !context->fault;
}

inline bool check(weft_device_context *context, cublasStatus_t status)
{
    if (status != CUBLAS_STATUS_SUCCESS && !context->fault)
        context->fault = cublasGetStatusString(status);
    return !context->fault;
}

/* Unlike a launch in angle brackets, this does not report an earlier error of the caller. */
template <typename... P, typename... A>
void launch_kernel(weft_device_context *context, void (*kernel)(P...), dim3 grid, int threads, int shared_bytes,
                   const A &...arguments)
{
    const cudaLaunchConfig_t config = {grid, dim3(threads), (size_t)shared_bytes,
                                       context->streams[WEFT_COMPUTE_STREAM]};
    check(context, cudaLaunchKernelEx(&config, kernel, arguments...));
}

void launch_level1(weft_device_context *context, const weft_launch *launch);
void launch_gett(weft_device_context *context, const weft_launch *launch);
void launch_elementwise(weft_device_context *context, const weft_launch *launch);
void launch_gemm(weft_device_context *context, const weft_gemm *gemm);

#endif
