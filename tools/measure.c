/* The timing method of weft bench. */
#include "measure.h"

#include "blas.h"

#include <math.h>
#include <stdlib.h>

enum { SAMPLE_COUNT = 4, SMALL_CALL_COUNT = 200 };

static double get_time_after_barrier(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Wtime();
}

static bool create_operands(weft_world *world, const bench_case *c, weft_tensor **tensors)
{
    for (int o = 0; o < c->operand_count; o++) {
        const case_operand *operand = &c->operands[o];
        if (!CHECK_STATUS(
                weft_tensor_create(world, c->type, operand->order, operand->extents, operand->symmetry, &tensors[o])) ||
            !CHECK_STATUS(weft_tensor_fill_random(tensors[o], (uint64_t)o)))
            return false;
    }
    return true;
}

static weft_status evaluate_case(const bench_case *c, weft_tensor *const *t)
{
    const case_operand *o = c->operands;
    return c->operand_count == 2 ? weft_sum(1, t[0], o[0].labels, 1, t[1], o[1].labels)
                                 : weft_contract(1, t[0], o[0].labels, t[1], o[1].labels, 1, t[2], o[2].labels);
}

/* Uses new tensors, so that no state of an earlier sample affects the time. */
static bool measure_sample(weft_world *world, const bench_case *c, int call_count, measurement *sample)
{
    weft_tensor *tensors[MAX_OPERANDS] = {NULL};
    if (!create_operands(world, c, tensors))
        return false;
    const double start = get_time_after_barrier();
    for (int call = 0; call < call_count; call++)
        if (!CHECK_STATUS(evaluate_case(c, tensors)))
            return false;
    const double seconds = (get_time_after_barrier() - start) / call_count;

    weft_world_info info;
    weft_world_get_info(world, &info);
    int64_t bytes[] = {info.workspace_peak, info.tensor_bytes};
    MPI_Allreduce(MPI_IN_PLACE, bytes, 2, MPI_INT64_T, MPI_MAX, MPI_COMM_WORLD);
    *sample = (measurement){seconds, bytes[0], bytes[1]};
    for (int o = 0; o < c->operand_count; o++)
        weft_tensor_destroy(tensors[o]);
    return true;
}

/* The first sample is a warm-up. */
static measurement get_median(const measurement samples[SAMPLE_COUNT])
{
    const double a = samples[1].seconds, b = samples[2].seconds, c = samples[3].seconds;
    measurement median = samples[SAMPLE_COUNT - 1];
    median.seconds = fmax(fmin(a, b), fmin(fmax(a, b), c));
    return median;
}

bool measure_case(const bench_case *c, const char *options, measurement *result)
{
    weft_world *world = NULL;
    measurement samples[SAMPLE_COUNT];
    bool ok = CHECK_STATUS(weft_world_create(MPI_COMM_WORLD, options, &world));
    for (int s = 0; ok && s < SAMPLE_COUNT; s++)
        ok = measure_sample(world, c, is_small(c) ? SMALL_CALL_COUNT : 1, &samples[s]);
    weft_world_destroy(world);
    if (ok)
        *result = get_median(samples);
    return ok;
}

/* Triggers the world's one-time setup. The type differs from the case's, so the plan is not reused. */
static bool warm_up_world(weft_world *world, const bench_case *c)
{
    char expression[] = "ikl,klj->ij", extents[] = "ij=24,kl=6";
    bench_case warm_up_case = {.type = c->type == WEFT_F64 ? WEFT_F32 : WEFT_F64, .operand_count = MAX_OPERANDS};
    measurement unused;
    return parse_operands(expression, extents, &(operand_list){warm_up_case.operands, MAX_OPERANDS, 0}) &&
           measure_sample(world, &warm_up_case, 1, &unused);
}

bool measure_first_call(const bench_case *c, const char *options, measurement *result)
{
    measurement samples[SAMPLE_COUNT];
    for (int s = 0; s < SAMPLE_COUNT; s++) {
        weft_world *world = NULL;
        const bool ok = CHECK_STATUS(weft_world_create(MPI_COMM_WORLD, options, &world)) && warm_up_world(world, c) &&
                        measure_sample(world, c, 1, &samples[s]);
        weft_world_destroy(world);
        if (!ok)
            return false;
    }
    *result = get_median(samples);
    return true;
}

enum { GEMM_EXTENT = 2016, GEMM_SIZE = GEMM_EXTENT * GEMM_EXTENT, STREAM_LENGTH = 1 << 24 };

typedef struct {
    double x[STREAM_LENGTH], y[STREAM_LENGTH];
    float single[3][GEMM_SIZE];
} rate_arrays;

static void run_dgemm(rate_arrays *a)
{
    const int n = GEMM_EXTENT;
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, a->x, n, a->x + GEMM_SIZE, n, 1, a->y, n);
}

static void run_sgemm(rate_arrays *a)
{
    const int n = GEMM_EXTENT;
    cblas_sgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, a->single[0], n, a->single[1], n, 1,
                a->single[2], n);
}

static void run_daxpy(rate_arrays *a)
{
    cblas_daxpy(STREAM_LENGTH, 1, a->x, 1, a->y, 1);
}

static double measure_peak_rate(void (*kernel)(rate_arrays *), rate_arrays *arrays, double work_per_call)
{
    int rank_count;
    MPI_Comm_size(MPI_COMM_WORLD, &rank_count);
    double min_seconds = INFINITY;
    for (int s = 0; s < SAMPLE_COUNT; s++) {
        const double start = get_time_after_barrier();
        kernel(arrays);
        min_seconds = fmin(min_seconds, get_time_after_barrier() - start);
    }
    return rank_count * work_per_call / min_seconds;
}

/* Unwritten pages would all map the zero page, which stays in the cache. */
static void fill_arrays(rate_arrays *a)
{
    for (int i = 0; i < STREAM_LENGTH; i++)
        a->x[i] = a->y[i] = 0.3;
    for (int i = 0; i < GEMM_SIZE; i++)
        a->single[0][i] = a->single[1][i] = a->single[2][i] = 0.3F;
}

bool measure_rates(int thread_count, machine_rates *rates)
{
    rate_arrays *arrays = malloc(sizeof *arrays);
    int is_allocated = arrays != NULL;
    MPI_Allreduce(MPI_IN_PLACE, &is_allocated, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
    if (!arrays || !is_allocated) {
        free(arrays);
        return FAIL("measuring the floor takes %zu MiB on each rank; --no-floor skips it", sizeof *arrays >> 20);
    }
    fill_arrays(arrays);
    const int previous_thread_count = exchange_openblas_thread_count(thread_count);
    const double gemm_flops = 2.0 * GEMM_SIZE * GEMM_EXTENT;
    rates->f64_flops = measure_peak_rate(run_dgemm, arrays, gemm_flops);
    rates->f32_flops = measure_peak_rate(run_sgemm, arrays, gemm_flops);
    rates->bytes = measure_peak_rate(run_daxpy, arrays, 3.0 * sizeof arrays->x);
    exchange_openblas_thread_count(previous_thread_count);
    free(arrays);
    return true;
}
