/* Products by cuBLAS, at the full precision of their type. */
#include "device/cuda/context.cuh"

void launch_gemm(weft_device_context *context, const weft_gemm *gemm)
{
    const weft_kernel_arguments *arguments = &gemm->arguments;
    const cudaDataType types[2][2] = {{CUDA_R_32F, CUDA_C_32F}, {CUDA_R_64F, CUDA_C_64F}};
    const cudaDataType type = types[arguments->is_double][arguments->is_complex];
    const cublasComputeType_t precision = arguments->is_double ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F;
    const cuComplex alpha_32 = {(float)arguments->alpha[0], (float)arguments->alpha[1]},
                    beta_32 = {(float)arguments->beta[0], (float)arguments->beta[1]};
    const cuDoubleComplex alpha_64 = {arguments->alpha[0], arguments->alpha[1]},
                          beta_64 = {arguments->beta[0], arguments->beta[1]};
    const void *alpha = arguments->is_double ? (const void *)&alpha_64 : &alpha_32,
               *beta = arguments->is_double ? (const void *)&beta_64 : &beta_32;
    cublasOperation_t operations[2];
    for (int input = 0; input < 2; input++)
        operations[input] = arguments->conjugate[input] ? CUBLAS_OP_C
                            : gemm->transposed[input]   ? CUBLAS_OP_T
                                                        : CUBLAS_OP_N;
    char *const *data = arguments->operands;
    const int64_t *ld = gemm->leading_dimensions, *strides = gemm->batch_strides;
    check(context, gemm->batches == 1
                       ? cublasGemmEx_64(context->blas, operations[0], operations[1], gemm->rows, gemm->columns,
                                         gemm->depth, alpha, data[0], type, ld[0], data[1], type, ld[1], beta, data[2],
                                         type, ld[2], precision, CUBLAS_GEMM_DEFAULT)
                       : cublasGemmStridedBatchedEx_64(
                             context->blas, operations[0], operations[1], gemm->rows, gemm->columns, gemm->depth, alpha,
                             data[0], type, ld[0], strides[0], data[1], type, ld[1], strides[1], beta, data[2], type,
                             ld[2], strides[2], gemm->batches, precision, CUBLAS_GEMM_DEFAULT));
}
