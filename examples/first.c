/* A first program: squares a 2x2 matrix, on any number of ranks. */
#include "require.h"

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

    weft_world *world;
    weft_tensor *a, *square;
    const int64_t extents[] = {2, 2};
    require(weft_world_create(MPI_COMM_WORLD, NULL, &world));
    require(weft_tensor_create(world, WEFT_F64, 2, extents, NULL, &a));
    require(weft_tensor_create(world, WEFT_F64, 2, extents, NULL, &square));

    /* Keys run down the columns. Every rank makes the call; here only rank 0 supplies elements. */
    const int64_t keys[] = {0, 1, 2, 3};
    const double values[] = {1, 3, 2, 4};
    require(weft_tensor_write(a, rank == 0 ? 4 : 0, keys, values));

    /* square(i,j) = sum over k of a(i,k) a(k,j) */
    require(weft_contract(1, a, "ik", a, "kj", 0, square, "ij"));

    double s[4];
    require(weft_tensor_read_all(square, s));
    const bool correct = s[0] == 7 && s[2] == 10 && s[1] == 15 && s[3] == 22;
    if (rank == 0)
        printf("%2g %2g\n%2g %2g\n%s\n", s[0], s[2], s[1], s[3], correct ? "correct" : "WRONG");

    weft_world_destroy(world); /* and its tensors */
    MPI_Finalize();
    return correct ? EXIT_SUCCESS : EXIT_FAILURE;
}
