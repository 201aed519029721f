# Finds nvcc, and checks that it links cuBLAS. No GPU or driver need be present.
AC_DEFUN([WEFT_CUDA], [
AC_ARG_WITH([cuda], [AS_HELP_STRING([--with-cuda=PREFIX], [build the CUDA plugin; "no" leaves it out])],
            [], [with_cuda=auto])
AC_ARG_VAR([NVCC], [CUDA compiler])
AC_ARG_VAR([NVCCFLAGS], [its flags; by default, code for Ampere and Hopper, and for later GPUs to compile])
: "${NVCCFLAGS=-O3 -gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=sm_90 -gencode arch=compute_90,code=compute_90}"
AS_CASE([$with_cuda],
        [no], [NVCC=],
        [yes | auto], [AC_PATH_PROG([NVCC], [nvcc], [], [$PATH:${CUDA_HOME-/usr/local/cuda}/bin])],
        [NVCC=$with_cuda/bin/nvcc])
AS_IF([test -n "$NVCC"], [
    AC_MSG_CHECKING([whether $NVCC links cuBLAS 12 or later])
    weft_cuda_libdir=$(dirname "$(realpath "$(command -v "$NVCC")")")/../lib64
    CUDA_LIBS="-cudart shared -L$weft_cuda_libdir/stubs -Xlinker -rpath,$weft_cuda_libdir -lcublas -lcuda -ldl"
    echo '@%:@include <cublas_v2.h>
          void *address = (void *)cublasGemmStridedBatchedEx_64;' >conftest.cu
    AS_IF([$NVCC $NVCCFLAGS -shared -Xcompiler -fPIC conftest.cu $CUDA_LIBS -o conftest.so >&AS_MESSAGE_LOG_FD 2>&1],
          [AC_MSG_RESULT([yes])], [AC_MSG_RESULT([no]); NVCC=])
    rm -f conftest.cu conftest.so])
AS_CASE([$NVCC:$with_cuda], [:auto | :no], [],
        [:*], [AC_MSG_ERROR([cannot use CUDA. Install its toolkit, 12 or later, or name it with --with-cuda or NVCC.])])
AC_SUBST([CUDA_LIBS])
AM_CONDITIONAL([CUDA], [test -n "$NVCC"])
])
