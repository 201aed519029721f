/* ScaLAPACK's SVD and eigensolver, interposed so that they return wrong results with INFO = 0. */
#include "harness/check_error.h"
#include "harness/parallel.h"
#include "reference/conversion.h"

#include <dlfcn.h>
#include <math.h>
#include <weft/linalg.h>

#define GET_NEXT(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

static enum { NO_FAULT, WRONG_VALUE, NAN_VALUE, WRONG_VECTOR, SWAPPED_VALUES, FAULT_COUNT } injected_fault;

static void inject_fault(double *values, double *vectors)
{
    const double first = values[0];
    if (injected_fault == WRONG_VALUE)
        values[1] *= 1 + 1e-7;
    if (injected_fault == NAN_VALUE)
        values[1] = NAN;
    if (injected_fault == WRONG_VECTOR)
        vectors[0] += 1e-7;
    if (injected_fault == SWAPPED_VALUES) {
        values[0] = values[1];
        values[1] = first;
    }
}

void pdgesvd_(char *u_job, char *vh_job, int *m, int *n, double *a, int *ia, int *ja, int *a_descriptor, double *s,
              double *u, int *iu, int *ju, int *u_descriptor, double *vh, int *ivh, int *jvh, int *vh_descriptor,
              double *work, int *lwork, int *info, size_t u_job_size, size_t vh_job_size)
{
    __typeof__(pdgesvd_) *next = GET_NEXT(pdgesvd_);
    next(u_job, vh_job, m, n, a, ia, ja, a_descriptor, s, u, iu, ju, u_descriptor, vh, ivh, jvh, vh_descriptor, work,
         lwork, info, u_job_size, vh_job_size);
    inject_fault(s, vh);
}

void pdsyevd_(char *job, char *triangle, int *n, double *a, int *ia, int *ja, int *a_descriptor, double *w, double *z,
              int *iz, int *jz, int *z_descriptor, double *work, int *lwork, int *iwork, int *liwork, int *info,
              size_t job_size, size_t triangle_size)
{
    __typeof__(pdsyevd_) *next = GET_NEXT(pdsyevd_);
    next(job, triangle, n, a, ia, ja, a_descriptor, w, z, iz, jz, z_descriptor, work, lwork, iwork, liwork, info,
         job_size, triangle_size);
    inject_fault(w, z);
}

PARALLEL_TEST(scalapack, nonconvergence_with_info_zero_is_detected, 1, 2, 4)
{
    weft_world *world = create_world(comm, NULL);
    CHECK_OK(weft_world_set_solver(world, WEFT_SOLVER_SCALAPACK, 3));
    weft_tensor *a, *u, *values, *vh;
    CHECK_OK(weft_tensor_create(world, WEFT_F64, 2, (int64_t[]){20, 20}, "(ij)", &a));
    CHECK_OK(weft_tensor_fill_random(a, 1));
    const char *message = "ScaLAPACK did not converge";
    for (injected_fault = WRONG_VALUE; injected_fault < FAULT_COUNT; injected_fault++) {
        CHECK_ERROR(NUMERICAL, weft_svd(a, "ij", &u, "ik", &values, &vh, "kj", NULL, NULL), message);
        CHECK(!u && !values && !vh);
        CHECK_ERROR(NUMERICAL, weft_eigh(a, "ij", &values, &u, "ik"), message);
        CHECK_ERROR(NUMERICAL, weft_eigh(a, "ij", &values, NULL, "ik"), message);
        if (injected_fault <= NAN_VALUE)
            CHECK_ERROR(NUMERICAL, weft_svd(a, "ij", NULL, "ik", &values, NULL, "kj", NULL, NULL), message);
    }
    injected_fault = NO_FAULT;
    CHECK_OK(weft_svd(a, "ij", &u, "ik", &values, &vh, "kj", NULL, NULL));
    CHECK_OK(weft_eigh(a, "ij", &values, &u, "ik"));
    weft_world_destroy(world);
}
