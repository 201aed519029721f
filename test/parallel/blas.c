/* Weft with other builds of the BLAS. Functions of this program interpose the library's, to simulate them. */
#include "harness/check_error.h"
#include "harness/factors.h"
#include "harness/parallel.h"
#include "reference/conversion.h"
#include "reference/problem.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <unistd.h>

#define GET_NEXT(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

static enum { INSTALLED_BLAS, SERIAL_OPENBLAS, OPENMP_OPENBLAS, ILP64_BLAS, ILP64_LAPACK } simulated_library;
static int simulated_thread_count;
static atomic_int active_call_count, call_count, concurrent_call_count;

__attribute__((weak)) int omp_get_max_threads(void);
__attribute__((weak)) void omp_set_num_threads(int thread_count);

int openblas_get_parallel(void)
{
    __typeof__(openblas_get_parallel) *next = GET_NEXT(openblas_get_parallel);
    return simulated_library != SERIAL_OPENBLAS && next ? next() : 0;
}

int openblas_get_num_threads(void)
{
    __typeof__(openblas_get_num_threads) *next = GET_NEXT(openblas_get_num_threads);
    return simulated_library != OPENMP_OPENBLAS && next ? next() : simulated_thread_count;
}

void openblas_set_num_threads(int thread_count)
{
    __typeof__(openblas_set_num_threads) *next = GET_NEXT(openblas_set_num_threads);
    simulated_thread_count = thread_count;
    if (simulated_library == OPENMP_OPENBLAS && omp_set_num_threads)
        omp_set_num_threads(thread_count);
    if (next)
        next(thread_count);
}

void cblas_dgemm(int layout, int transpose_a, int transpose_b, int m, int n, int k, double alpha, const double *a,
                 int lda, const double *b, int ldb, double beta, double *c, int ldc)
{
    call_count++;
    concurrent_call_count += ++active_call_count > 1;
    if (simulated_library == SERIAL_OPENBLAS)
        usleep(2000); /* lets another thread enter, even on one core */
    GET_NEXT(cblas_dgemm)(layout, transpose_a, transpose_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
    active_call_count--;
}

double ddot_(const int *n, const double *x, const int *x_stride, const double *y, const int *y_stride)
{
    int64_t length = *n;
    if (simulated_library == ILP64_BLAS)
        memcpy(&length, n, sizeof length);
    return length > 0 ? GET_NEXT(ddot_)(n, x, x_stride, y, y_stride) : 0;
}

void dgeqr2_(const int *m, const int *n, double *a, const int *lda, double *tau, double *work, int *info)
{
    GET_NEXT(dgeqr2_)(m, n, a, lda, tau, work, info);
    if (simulated_library == ILP64_LAPACK)
        memcpy(info, &(int64_t){*info}, sizeof(int64_t));
}

static void check_product(MPI_Comm comm, weft_world *world)
{
    problem product = parse_problem("ik,kj->ij", EXTENTS(['i' ... 'k'] = 200));
    call_count = concurrent_call_count = 0;
    check_problem(comm, world, &product);
    CHECK(call_count > 0);
}

#ifdef _OPENMP
PARALLEL_TEST(blas, a_serial_library_is_never_called_concurrently, 1)
{
    simulated_library = SERIAL_OPENBLAS;
    weft_world *world = create_world(comm, "blas=on threads=2");
    check_product(comm, world);
    CHECK(call_count >= 2 && concurrent_call_count == 0);
    weft_world_destroy(world);
    simulated_library = INSTALLED_BLAS;
}
#endif

static void check_thread_counts(MPI_Comm comm, int blas_thread_count)
{
    enum { OPENMP_THREAD_COUNT = 5 };
    openblas_set_num_threads(blas_thread_count);
    if (omp_set_num_threads)
        omp_set_num_threads(OPENMP_THREAD_COUNT);
    const int expected = openblas_get_num_threads();
    weft_world *world = create_world(comm, "blas=on threads=1 replicate_below=0");
    for (int step = 0; step < 3; step++) {
        if (step == 0)
            check_product(comm, world);
        else if (step == 1)
            check_matrices(comm, world, WEFT_F64, 20, 10, 1);
        else
            weft_world_destroy(world);
        CHECK(openblas_get_num_threads() == expected);
        CHECK(!omp_get_max_threads || omp_get_max_threads() == OPENMP_THREAD_COUNT);
    }
}

PARALLEL_TEST(blas, the_callers_blas_and_openmp_thread_counts_are_preserved, 1, 2)
{
    for (int variant = 0; variant < 4; variant++) {
        simulated_library = variant < 2 ? OPENMP_OPENBLAS : INSTALLED_BLAS;
        check_thread_counts(comm, variant % 2 ? 3 : 1);
    }
}

PARALLEL_TEST(blas, a_library_with_64_bit_integers_on_one_rank_fails_world_creation, 1, 2)
{
    const bool is_last_rank = get_rank(comm) == get_rank_count(comm) - 1;
    weft_world *world;
    simulated_library = is_last_rank ? ILP64_BLAS : INSTALLED_BLAS;
    CHECK_ERROR(UNSUPPORTED, weft_world_create(comm, NULL, &world),
                "BLAS symbols of this program resolve to a library with 64-bit integers");
    simulated_library = is_last_rank ? ILP64_LAPACK : INSTALLED_BLAS;
    CHECK_ERROR(UNSUPPORTED, weft_world_create(comm, NULL, &world),
                "LAPACK symbols of this program resolve to a library with 64-bit integers");
    CHECK(!world);
    simulated_library = INSTALLED_BLAS;
}
