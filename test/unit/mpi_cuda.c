/* The query for a CUDA-aware MPI, against mocks of the two extensions. */
#include "base/mpi_cuda.h"

#include <criterion/criterion.h>

static int mock_error, mock_result;

static int query_gpu_support(int gpu_type, int *is_supported)
{
    cr_assert_eq(gpu_type, 0);
    *is_supported = mock_result;
    return mock_error;
}

static int query_cuda_support(void)
{
    return mock_result;
}

Test(mpi_cuda, never_calls_the_query_that_aborts_in_mpich)
{
    unsetenv("MPICH_GPU_SUPPORT_ENABLED");
    for (mock_error = 0; mock_error < 2; mock_error++)
        for (mock_result = 0; mock_result < 2; mock_result++) {
            cr_assert_eq(weft_query_mpi_cuda_support((void *)query_gpu_support, (void *)abort),
                         mock_result && !mock_error);
            cr_assert_eq(weft_query_mpi_cuda_support(NULL, (void *)query_cuda_support), mock_result);
        }
    cr_assert(!weft_query_mpi_cuda_support(NULL, NULL));
    setenv("MPICH_GPU_SUPPORT_ENABLED", "0", 1);
    cr_assert(!weft_query_mpi_cuda_support((void *)abort, (void *)abort));
}
