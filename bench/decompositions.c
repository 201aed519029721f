/* Times the decompositions against direct calls of LAPACK, on one rank, and of ScaLAPACK, with their matrices
 * and workspace prepared. Usage: decompositions [NAME [ORDER...]] */
#include "grids.h"

#include <math.h>
#include <string.h>
#include <weft/linalg.h>

typedef const int *int_pointer;
typedef const char *char_pointer;
#define MATRIX double *, int_pointer, int_pointer, int_pointer

void dgeqrf_(int_pointer, int_pointer, double *, int_pointer, double *, double *, int_pointer, int *);
void dorgqr_(int_pointer, int_pointer, int_pointer, double *, int_pointer, double *, double *, int_pointer, int *);
void dgesdd_(char_pointer, int_pointer, int_pointer, double *, int_pointer, double *, double *, int_pointer, double *,
             int_pointer, double *, int_pointer, int *, int *, size_t);
void dsyevd_(char_pointer, char_pointer, int_pointer, double *, int_pointer, double *, double *, int_pointer, int *,
             int_pointer, int *, size_t, size_t);
void dpotrf_(char_pointer, int_pointer, double *, int_pointer, int *, size_t);
void dgesv_(int_pointer, int_pointer, double *, int_pointer, int *, double *, int_pointer, int *);
void pdgeqrf_(int_pointer, int_pointer, MATRIX, double *, double *, int_pointer, int *);
void pdorgqr_(int_pointer, int_pointer, int_pointer, MATRIX, double *, double *, int_pointer, int *);
void pdgesvd_(char_pointer, char_pointer, int_pointer, int_pointer, MATRIX, double *, MATRIX, MATRIX, double *,
              int_pointer, int *, size_t, size_t);
void pdsyevd_(char_pointer, char_pointer, int_pointer, MATRIX, double *, MATRIX, double *, int_pointer, int *,
              int_pointer, int *, size_t, size_t);
void pdpotrf_(char_pointer, int_pointer, MATRIX, int *, size_t);
void pdgesv_(int_pointer, int_pointer, MATRIX, int *, MATRIX, int *);

typedef enum { QR, SVD, EIGH, CHOLESKY, SOLVE, KIND_COUNT } decomposition_kind;

static const char *const names[KIND_COUNT] = {"qr", "svd", "eigh", "cholesky", "solve"};

enum { RHS_COUNT = 16, GRID_COUNT = 4, MAX_SVD_SWEEP_ORDER = 600 };

static const int ONE = 1;

typedef struct {
    decomposition_kind decomposition_kind;
    int n;
    weft_tensor *a, *b, *results[3];
} problem;

/* For LAPACK, the grid has one rank. */
typedef struct {
    const problem *problem;
    grid_shape shape;
    int context, work_length, info;
    block_cyclic a, left, right;
    double *values, *work;
    int *integer_work;
} baseline_call;

static void destroy_results(void *context)
{
    problem *p = context;
    for (int result = 0; result < 3; result++) {
        weft_tensor_destroy(p->results[result]);
        p->results[result] = NULL;
    }
}

static void call_weft(void *context)
{
    problem *p = context;
    weft_tensor **r = p->results;
    require(p->decomposition_kind == QR         ? weft_qr(p->a, "ij", &r[0], "ik", &r[1], "kj")
            : p->decomposition_kind == SVD      ? weft_svd(p->a, "ij", &r[0], "ik", &r[1], &r[2], "kj", NULL, NULL)
            : p->decomposition_kind == EIGH     ? weft_eigh(p->a, "ij", &r[0], &r[1], "ik")
            : p->decomposition_kind == CHOLESKY ? weft_cholesky(p->a, "ij", &r[0], "ik")
                                                : weft_solve(p->a, "ij", p->b, "ir", &r[0], "jr"));
}

static void call_lapack(void *context)
{
    baseline_call *c = context;
    const int *n = &c->problem->n;
    if (c->context < 0)
        return;
    switch (c->problem->decomposition_kind) {
    case QR:
        dgeqrf_(n, n, c->a.data, n, c->values, c->work, &c->work_length, &c->info);
        dorgqr_(n, n, n, c->a.data, n, c->values, c->work, &c->work_length, &c->info);
        break;
    case SVD:
        dgesdd_("S", n, n, c->a.data, n, c->values, c->left.data, n, c->right.data, n, c->work, &c->work_length,
                c->integer_work, &c->info, 1);
        break;
    case EIGH:
        dsyevd_("V", "L", n, c->a.data, n, c->values, c->work, &c->work_length, c->integer_work, &c->work_length,
                &c->info, 1, 1);
        break;
    case CHOLESKY:
        dpotrf_("L", n, c->a.data, n, &c->info, 1);
        break;
    default:
        dgesv_(n, &(int){RHS_COUNT}, c->a.data, n, c->integer_work, c->left.data, n, &c->info);
    }
}

#define FULL_MATRIX(matrix) c->matrix.data, &ONE, &ONE, c->matrix.descriptor

static void call_scalapack(void *context)
{
    baseline_call *c = context;
    const int *n = &c->problem->n;
    switch (c->problem->decomposition_kind) {
    case QR:
        pdgeqrf_(n, n, FULL_MATRIX(a), c->values, c->work, &c->work_length, &c->info);
        pdorgqr_(n, n, n, FULL_MATRIX(a), c->values, c->work, &c->work_length, &c->info);
        break;
    case SVD:
        pdgesvd_("V", "V", n, n, FULL_MATRIX(a), c->values, FULL_MATRIX(left), FULL_MATRIX(right), c->work,
                 &c->work_length, &c->info, 1, 1);
        break;
    case EIGH:
        pdsyevd_("V", "L", n, FULL_MATRIX(a), c->values, FULL_MATRIX(left), c->work, &c->work_length, c->integer_work,
                 &c->work_length, &c->info, 1, 1);
        break;
    case CHOLESKY:
        pdpotrf_("L", n, FULL_MATRIX(a), &c->info, 1);
        break;
    default:
        pdgesv_(n, &(int){RHS_COUNT}, FULL_MATRIX(a), c->integer_work, FULL_MATRIX(left), &c->info);
    }
}

static void reload_inputs(void *context)
{
    baseline_call *c = context;
    const problem *p = c->problem;
    require(weft_tensor_to_scalapack(p->a, "ij", "i", "j", c->a.data, 1, 1, c->a.descriptor));
    if (p->decomposition_kind == SOLVE)
        require(weft_tensor_to_scalapack(p->b, "ij", "i", "j", c->left.data, 1, 1, c->left.descriptor));
}

static baseline_call init_baseline(const problem *p, grid_shape shape)
{
    baseline_call c = {p,
                       shape,
                       create_grid(shape),
                       .work_length = 4 * (p->n + 200) * (p->n + 200),
                       .a.descriptor[1] = -1,
                       .left.descriptor[1] = -1};
    if (c.context < 0)
        return c;
    c.a = create_matrix(c.context, shape, WEFT_F64, p->n, p->n);
    c.left = create_matrix(c.context, shape, WEFT_F64, p->n, p->decomposition_kind == SOLVE ? RHS_COUNT : p->n);
    c.right = create_matrix(c.context, shape, WEFT_F64, p->n, p->decomposition_kind == SVD ? p->n : 1);
    c.values = allocate_zeroed((size_t)p->n * sizeof *c.values);
    c.work = allocate_zeroed((size_t)c.work_length * sizeof *c.work);
    c.integer_work = allocate_zeroed((size_t)c.work_length * sizeof *c.integer_work);
    return c;
}

static void finalize_baseline(baseline_call *c)
{
    if (c->info != 0) {
        fprintf(stderr, "a baseline call ended with INFO = %d\n", c->info);
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    }
    void *arrays[] = {c->a.data, c->left.data, c->right.data, c->values, c->work, c->integer_work};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
        free(arrays[i]);
    if (c->context >= 0)
        Cblacs_gridexit(c->context);
}

static void shift_diagonal(const weft_fiber *fiber, void *shift)
{
    for (int64_t k = 0; k < fiber->count; k++)
        if (weft_fiber_index(fiber, 0, k) == weft_fiber_index(fiber, 1, k))
            ((double *)fiber->values)[k] += *(const int *)shift;
}

static void time_problem(weft_world *world, int rank_count, problem p)
{
    require(weft_tensor_create(world, WEFT_F64, 2, (int64_t[]){p.n, p.n}, NULL, &p.a));
    require(weft_tensor_create(world, WEFT_F64, 2, (int64_t[]){p.n, RHS_COUNT}, NULL, &p.b));
    require(weft_tensor_fill_random(p.a, 1));
    require(weft_tensor_fill_random(p.b, 2));
    if (p.decomposition_kind == CHOLESKY)
        require(weft_tensor_map(p.a, shift_diagonal, &p.n));

    const grid_shape shapes[1 + GRID_COUNT] = {
        {1, 1, 64}, {1, rank_count, 32}, {rank_count, 1, 32}, {1, rank_count, 96}, {rank_count, 1, 96}};
    const int count = p.decomposition_kind == SVD && p.n > MAX_SVD_SWEEP_ORDER ? 2 : 1 + GRID_COUNT;
    baseline_call calls[1 + GRID_COUNT];
    benchmark benchmarks[2 + GRID_COUNT] = {{destroy_results, call_weft, &p, 0}}, *baselines = benchmarks + 1;
    for (int i = 0; i < count; i++) {
        calls[i] = init_baseline(&p, shapes[i]);
        baselines[i] = (benchmark){reload_inputs, i == 0 ? call_lapack : call_scalapack, &calls[i], 0};
    }
    run_benchmarks(benchmarks, 1 + count, 2, p.n > 200 ? 1.5 : 0.3);
    int best = 1;
    for (int i = 0; i < count; i++) {
        best = i > 0 && baselines[i].seconds < baselines[best].seconds ? i : best;
        finalize_baseline(&calls[i]);
    }
    print_on_root("%s\t%d\t%.3g\t%.3g\t%.3g\t%dx%d/%d\t%.2f\n", names[p.decomposition_kind], p.n, benchmarks[0].seconds,
                  baselines[0].seconds, baselines[best].seconds, shapes[best].rows, shapes[best].columns,
                  shapes[best].block_length,
                  benchmarks[0].seconds / fmin(baselines[0].seconds, baselines[best].seconds));
    destroy_results(&p);
    weft_tensor_destroy(p.a);
    weft_tensor_destroy(p.b);
}

int main(int argc, char **argv)
{
    static const int orders[KIND_COUNT][4] = {
        {32, 128, 500, 2000}, {32, 128, 500, 1000}, {32, 128, 500, 1500}, {32, 128, 500, 4000}, {32, 128, 500, 3000}};
    MPI_Init(&argc, &argv);
    int rank_count;
    weft_world *world = create_world(&rank_count);
    print_on_root("# call\tn\tweft\tLAPACK\tScaLAPACK\tits best grid/block\tweft over the faster\n");
    for (decomposition_kind k = 0; k < KIND_COUNT; k++)
        for (int i = 0; i < (argc > 2 ? argc - 2 : 4); i++) {
            const long n = argc > 2 ? strtol(argv[i + 2], NULL, 10) : orders[k][i];
            if (n > 0 && n <= 20000 && (argc < 2 || strcmp(argv[1], names[k]) == 0))
                time_problem(world, rank_count, (problem){.decomposition_kind = k, .n = (int)n});
        }
    weft_world_destroy(world);
    MPI_Finalize();
    return EXIT_SUCCESS;
}
