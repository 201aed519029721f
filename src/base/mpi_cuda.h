/* Asks the MPI library whether it accepts CUDA device pointers. For the CUDA plugin, which links no MPI. */
#ifndef WEFT_BASE_MPI_CUDA_H
#define WEFT_BASE_MPI_CUDA_H

#include <stdbool.h>
#include <stdlib.h>

/* Takes the addresses of MPIX_GPU_query_support (MPICH) and MPIX_Query_cuda_support (Open MPI), or NULL. In
 * MPICH 3.4, from which Cray's MPI derives, the second fails an assertion. */
static inline bool weft_query_mpi_cuda_support(void *gpu_query_symbol, void *cuda_query_symbol)
{
    enum { MPICH_GPU_TYPE_CUDA = 0, MPICH_SUCCESS = 0 };
    const char *cray_setting = getenv("MPICH_GPU_SUPPORT_ENABLED");
    if (cray_setting && strtol(cray_setting, NULL, 10) == 0)
        return false;
    int is_supported = 0;
    if (gpu_query_symbol)
        return ((int (*)(int, int *))gpu_query_symbol)(MPICH_GPU_TYPE_CUDA, &is_supported) == MPICH_SUCCESS &&
               is_supported;
    return cuda_query_symbol && ((int (*)(void))cuda_query_symbol)();
}

#endif
