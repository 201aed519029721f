/* A ScaLAPACK program that hands its matrices to Weft, and checks the answers with pdgemm:
 *
 *     W(ab,ij) = sum over c, d of V(ab,cd) T(cd,ij)
 *
 * It then has Weft solve V X = W, which must give T again. Ranks that do not fit its grid take part too. */
#include "scalapack.h"
#include "require.h"

#include <math.h>
#include <weft/linalg.h>

enum { VIRTUALS = 14, OCCUPIED = 6, BLOCK = 16, PAIRS = VIRTUALS * VIRTUALS, COLUMNS = OCCUPIED * OCCUPIED };

typedef struct {
    int descriptor[9];
    int size;
    double local[PAIRS * PAIRS]; /* enough for a grid of one rank */
} matrix;

static void init_matrix(matrix *m, int context, int columns, unsigned short seed)
{
    int grid_rows, grid_columns, row, column;
    Cblacs_gridinfo(context, &grid_rows, &grid_columns, &row, &column);
    const int block = BLOCK, source = 0;
    const int height = row < 0 ? 0 : numroc_(&(int){PAIRS}, &block, &row, &source, &grid_rows);
    const int width = row < 0 ? 0 : numroc_(&columns, &block, &column, &source, &grid_columns);
    *m = (matrix){{1, context, PAIRS, columns, block, block, source, source, height > 0 ? height : 1},
                  .size = height * width};
    unsigned short state[3] = {seed, (unsigned short)row, (unsigned short)column};
    for (int i = 0; i < m->size; i++)
        m->local[i] = erand48(state) - 0.5;
}

static double compute_distance(const matrix *x, const matrix *y)
{
    double square_sum = 0;
    for (int i = 0; i < x->size; i++)
        square_sum += (x->local[i] - y->local[i]) * (x->local[i] - y->local[i]);
    MPI_Allreduce(MPI_IN_PLACE, &square_sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return sqrt(square_sum);
}

static weft_tensor *create_pair_tensor(weft_world *world, int64_t columns)
{
    weft_tensor *tensor;
    require(weft_tensor_create(world, WEFT_F64, 4, (int64_t[]){VIRTUALS, VIRTUALS, columns, columns}, NULL, &tensor));
    return tensor;
}

static void compute_with_weft(const matrix *v, const matrix *t, matrix *w, matrix *x)
{
    weft_world *world;
    require(weft_world_create(MPI_COMM_WORLD, NULL, &world));
    weft_tensor *integrals = create_pair_tensor(world, VIRTUALS), *amplitudes = create_pair_tensor(world, OCCUPIED),
                *ladder = create_pair_tensor(world, OCCUPIED), *solution;
    require(weft_tensor_from_scalapack(integrals, "abcd", "ab", "cd", v->local, 1, 1, v->descriptor));
    require(weft_tensor_from_scalapack(amplitudes, "cdij", "cd", "ij", t->local, 1, 1, t->descriptor));

    require(weft_contract(1, integrals, "abcd", amplitudes, "cdij", 0, ladder, "abij"));
    require(weft_solve(integrals, "abcd", ladder, "abij", &solution, "cidj"));

    require(weft_tensor_to_scalapack(ladder, "abij", "ab", "ij", w->local, 1, 1, w->descriptor));
    require(weft_tensor_to_scalapack(solution, "cidj", "cd", "ij", x->local, 1, 1, x->descriptor));
    weft_world_destroy(world);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int rank, ranks;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const int grid_rows = (int)sqrt(ranks), grid_columns = ranks / grid_rows;
    int context = Csys2blacs_handle(MPI_COMM_WORLD);
    Cblacs_gridinit(&context, "Row-major", grid_rows, grid_columns);

    static matrix v, t, w, x, expected;
    init_matrix(&v, context, PAIRS, 1);
    init_matrix(&t, context, COLUMNS, 2);
    init_matrix(&w, context, COLUMNS, 3);
    init_matrix(&x, context, COLUMNS, 4);
    init_matrix(&expected, context, COLUMNS, 5);
    compute_with_weft(&v, &t, &w, &x);

    if (context >= 0) {
        const int one = 1, pairs = PAIRS, columns = COLUMNS;
        pdgemm_("N", "N", &pairs, &columns, &pairs, &(double){1}, v.local, &one, &one, v.descriptor, t.local, &one,
                &one, t.descriptor, &(double){0}, expected.local, &one, &one, expected.descriptor);
        Cblacs_gridexit(context);
    }
    const double product_error = compute_distance(&w, &expected), solution_error = compute_distance(&x, &t);
    const bool correct = product_error < 1e-11 && solution_error < 1e-7;
    if (rank == 0)
        printf("on a %dx%d grid, the product is %.1e from pdgemm's and the solution %.1e from T: %s\n", grid_rows,
               grid_columns, product_error, solution_error, correct ? "correct" : "WRONG");
    MPI_Finalize();
    return correct ? EXIT_SUCCESS : EXIT_FAILURE;
}
