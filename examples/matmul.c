/* Multiplies two random matrices, checks the product and prints the speed. Usage: matmul [EXTENT] */
#include "require.h"

#include <inttypes.h>
#include <math.h>

/* A vector or a square matrix. */
static weft_tensor *create_random_tensor(weft_world *world, int order, int64_t n, uint64_t seed)
{
    weft_tensor *tensor;
    require(weft_tensor_create(world, WEFT_F64, order, (int64_t[]){n, n}, NULL, &tensor));
    require(weft_tensor_fill_random(tensor, seed));
    return tensor;
}

/* The length of c x - a (b x) for a random x. A wrong element anywhere in c shows in it. */
static double compute_residual(weft_world *world, int64_t n, const weft_tensor *a, const weft_tensor *b,
                               const weft_tensor *c)
{
    weft_tensor *x = create_random_tensor(world, 1, n, 4), *y = create_random_tensor(world, 1, n, 5);
    require(weft_contract(1, b, "kj", x, "j", 0, y, "k"));
    require(weft_contract(1, a, "ik", y, "k", 0, y, "i"));
    require(weft_contract(1, c, "ij", x, "j", -1, y, "i"));
    double norm;
    require(weft_tensor_norm(y, WEFT_NORM_2, &norm));
    return norm;
}

int main(int argc, char **argv)
{
    char *end;
    const int64_t n = strtoll(argc > 1 ? argv[1] : "2000", &end, 10);
    if (*end || n < 1 || argc > 2) {
        fputs("usage: matmul [EXTENT]\n", stderr);
        return EXIT_FAILURE;
    }
    MPI_Init(&argc, &argv);

    weft_world *world;
    weft_world_info info;
    require(weft_world_create(MPI_COMM_WORLD, NULL, &world));
    require(weft_world_get_info(world, &info));
    weft_tensor *a = create_random_tensor(world, 2, n, 1), *b = create_random_tensor(world, 2, n, 2);
    weft_tensor *c = create_random_tensor(world, 2, n, 3);

    /* The best of three, since the first call also plans and sets up workspace. */
    double seconds = INFINITY;
    for (int run = 0; run < 3; run++) {
        const double start = MPI_Wtime();
        require(weft_contract(1, a, "ik", b, "kj", 0, c, "ij"));
        MPI_Barrier(MPI_COMM_WORLD);
        seconds = fmin(seconds, MPI_Wtime() - start);
    }

    const double error = compute_residual(world, n, a, b, c);
    const bool correct = error <= 1e-14 * pow((double)n, 2);
    if (info.rank == 0)
        printf("%" PRId64 " x %" PRId64 " on %d ranks with %s kernels: %.3g s, %.1f GF/s\nresidual %.1e: %s\n", n, n,
               info.ranks, info.kernels, seconds, 2e-9 * pow((double)n, 3) / seconds, error,
               correct ? "correct" : "WRONG");

    weft_world_destroy(world);
    MPI_Finalize();
    return correct ? EXIT_SUCCESS : EXIT_FAILURE;
}
