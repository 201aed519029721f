/* Times the interchange against pdgemr2d, and products of block-cyclic matrices against pdgemm.
 * Usage: interchange [copies | products] */
#include "grids.h"

#include <math.h>
#include <string.h>
#include <weft/linalg.h>

typedef const int *int_pointer;
typedef void gemm(const char *, const char *, int_pointer, int_pointer, int_pointer, const void *, const void *,
                  int_pointer, int_pointer, int_pointer, const void *, int_pointer, int_pointer, int_pointer,
                  const void *, void *, int_pointer, int_pointer, int_pointer);
extern gemm psgemm_, pzgemm_;
void pdgemr2d_(int_pointer m, int_pointer n, const void *a, int_pointer, int_pointer, int_pointer, void *b, int_pointer,
               int_pointer, int_pointer, int_pointer context);

static const int ONE = 1;

#define FULL_MATRIX(matrix) (matrix).data, &ONE, &ONE, (matrix).descriptor

typedef struct {
    weft_tensor *tensor;
    block_cyclic baseline, matrix; /* `baseline` has the tensor's layout */
    bool to_matrix;
} copy_case;

static void copy_by_weft(void *context)
{
    const copy_case *c = context;
    require(c->to_matrix
                ? weft_tensor_to_scalapack(c->tensor, "ij", "i", "j", c->matrix.data, 1, 1, c->matrix.descriptor)
                : weft_tensor_from_scalapack(c->tensor, "ij", "i", "j", c->matrix.data, 1, 1, c->matrix.descriptor));
}

static void copy_by_scalapack(void *context)
{
    const copy_case *c = context;
    const block_cyclic *source = c->to_matrix ? &c->baseline : &c->matrix,
                       *destination = c->to_matrix ? &c->matrix : &c->baseline;
    pdgemr2d_(&destination->descriptor[2], &destination->descriptor[3], FULL_MATRIX(*source), FULL_MATRIX(*destination),
              &c->baseline.descriptor[1]);
}

static void time_copies(weft_world *world, int rank_count, int n, grid_shape shape)
{
    const grid_shape column_blocks = {1, rank_count, 0};
    const int contexts[] = {create_grid(column_blocks), create_grid(shape)};
    copy_case c = {.baseline = create_matrix(contexts[0], column_blocks, WEFT_F64, n, n),
                   .matrix = create_matrix(contexts[1], shape, WEFT_F64, n, n)};
    char mapping[64];
    snprintf(mapping, sizeof mapping, "%d: -, p0/%d", rank_count, c.baseline.descriptor[5]);
    require(weft_tensor_create(world, WEFT_F64, 2, (int64_t[]){n, n}, NULL, &c.tensor));
    require(weft_tensor_set_mapping(c.tensor, mapping));
    for (int direction = 0; direction < 2; direction++) {
        c.to_matrix = direction;
        benchmark benchmarks[] = {{.run = copy_by_weft, &c, 0}, {.run = copy_by_scalapack, &c, 0}};
        run_benchmarks(benchmarks, 2, 2, 0.15);
        print_on_root("%s\t%d\t%dx%d/%d\t%.3g\t%.3g\t%.2f\n", c.to_matrix ? "to" : "from", n, shape.rows, shape.columns,
                      shape.block_length, benchmarks[0].seconds, benchmarks[1].seconds,
                      benchmarks[1].seconds / benchmarks[0].seconds);
    }
    weft_tensor_destroy(c.tensor);
    free(c.baseline.data);
    free(c.matrix.data);
    Cblacs_gridexit(contexts[0]);
    Cblacs_gridexit(contexts[1]);
}

/* The matmul cases of cases.tsv, and a small one. */
typedef struct {
    const char *name, *labels[3];
    weft_type type;
    int extents[3]; /* of i, j and k */
} product_case;

static const product_case products[] = {
    {"square", {"ik", "kj", "ij"}, WEFT_F64, {3000, 3000, 3000}},
    {"long-k", {"ki", "kj", "ij"}, WEFT_F64, {200, 200, 200000}},
    {"tall", {"ik", "kj", "ij"}, WEFT_F64, {200000, 128, 128}},
    {"flat", {"ik", "jk", "ij"}, WEFT_F64, {5000, 5000, 64}},
    {"matvec", {"ik", "kj", "ij"}, WEFT_F64, {6000, 1, 6000}},
    {"complex", {"ik", "kj", "ij"}, WEFT_C128, {1500, 1500, 1500}},
    {"single", {"ik", "kj", "ij"}, WEFT_F32, {3001, 3001, 3001}},
    {"small", {"ik", "kj", "ij"}, WEFT_F64, {200, 200, 200}},
};

enum { MATMUL_CASE_COUNT = 7 };

typedef struct {
    const product_case *c;
    block_cyclic matrices[3];
    weft_tensor *tensors[3];
} product;

static void multiply_by_weft(void *context)
{
    const product *p = context;
    const block_cyclic *m = p->matrices;
    const char *const *labels = p->c->labels;
    for (int input = 0; input < 2; input++)
        require(
            weft_tensor_from_scalapack(p->tensors[input], "rc", "r", "c", m[input].data, 1, 1, m[input].descriptor));
    require(weft_contract(1, p->tensors[0], labels[0], p->tensors[1], labels[1], 0, p->tensors[2], labels[2]));
    require(weft_tensor_to_scalapack(p->tensors[2], "rc", "r", "c", m[2].data, 1, 1, m[2].descriptor));
}

static void multiply_by_scalapack(void *context)
{
    const product *p = context;
    const product_case *c = p->c;
    const double one[2] = {1, 0}, zero[2] = {0, 0};
    gemm *routine = c->type == WEFT_F32 ? psgemm_ : c->type == WEFT_F64 ? pdgemm_ : pzgemm_;
    routine(c->labels[0][0] == 'i' ? "N" : "T", c->labels[1][0] == 'k' ? "N" : "T", &c->extents[0], &c->extents[1],
            &c->extents[2], c->type == WEFT_F32 ? (const void *)&(float){1} : one, FULL_MATRIX(p->matrices[0]),
            FULL_MATRIX(p->matrices[1]), zero, FULL_MATRIX(p->matrices[2]));
}

/* Returns the speed-up. */
static double time_product(weft_world *world, const product_case *c, grid_shape shape)
{
    const int context = create_grid(shape);
    product p = {.c = c};
    for (int o = 0; o < 3; o++) {
        const int m = c->extents[c->labels[o][0] - 'i'], n = c->extents[c->labels[o][1] - 'i'];
        p.matrices[o] = create_matrix(context, shape, c->type, m, n);
        require(weft_tensor_create(world, c->type, 2, (int64_t[]){m, n}, NULL, &p.tensors[o]));
    }
    benchmark benchmarks[] = {{.run = multiply_by_weft, &p, 0}, {.run = multiply_by_scalapack, &p, 0}};
    run_benchmarks(benchmarks, 2, 2, 0.6);
    const double speed_up = benchmarks[1].seconds / benchmarks[0].seconds;
    print_on_root("%s\t%dx%d/%d\t%.3g\t%.3g\t%.2f\n", c->name, shape.rows, shape.columns, shape.block_length,
                  benchmarks[0].seconds, benchmarks[1].seconds, speed_up);
    for (int o = 0; o < 3; o++) {
        free(p.matrices[o].data);
        weft_tensor_destroy(p.tensors[o]);
    }
    Cblacs_gridexit(context);
    return speed_up;
}

static void time_products(weft_world *world, grid_shape shape)
{
    double log_sum = 0;
    for (size_t i = 0; i < sizeof products / sizeof *products; i++) {
        const double speed_up = time_product(world, &products[i], shape);
        log_sum += i < MATMUL_CASE_COUNT ? log(speed_up) : 0;
    }
    print_on_root("# geometric mean of the matmul cases\t%.2f\n", exp(log_sum / MATMUL_CASE_COUNT));
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int rank_count;
    weft_world *world = create_world(&rank_count);
    const grid_shape shapes[] = {{1, rank_count, 64}, {rank_count, 1, 64}, {rank_count, 1, 1}};
    if (argc < 2 || strcmp(argv[1], "copies") == 0) {
        print_on_root("# direction\tn\tgrid/block\tweft\tpdgemr2d\tspeed-up\n");
        static const int orders[] = {100, 500, 4000};
        for (int order = 0; order < 3; order++)
            for (int shape = 0; shape < 3; shape++)
                time_copies(world, rank_count, orders[order], shapes[shape]);
    }
    if (argc < 2 || strcmp(argv[1], "products") == 0) {
        print_on_root("# case\tgrid/block\tweft\tpdgemm\tspeed-up\n");
        time_products(world, shapes[0]);
        time_products(world, shapes[1]);
    }
    weft_world_destroy(world);
    MPI_Finalize();
    return EXIT_SUCCESS;
}
