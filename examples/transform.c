/* Transforms two-electron integrals from atomic to molecular orbitals, one index at a time:
 *
 *     (ij|kl) = sum over p, q, r, s of c(p,i) c(q,j) c(r,k) c(s,l) (pq|rs)
 *
 * Each symmetric pair of indices is stored packed. */
#include "require.h"

#include <math.h>

enum { AO = 30, MO = 20 };

static weft_tensor *create_zeros(weft_world *world, const char *symmetry, const int64_t extents[4])
{
    weft_tensor *tensor;
    require(weft_tensor_create(world, WEFT_F64, 4, extents, symmetry, &tensor));
    return tensor;
}

/* Only the tensors of one step are alive at a time. */
static weft_tensor *transform_integrals(weft_world *world, const weft_tensor *ao, const weft_tensor *c)
{
    weft_tensor *quarter = create_zeros(world, "(pq)rl", (int64_t[]){AO, AO, AO, MO});
    require(weft_contract(1, ao, "pqrs", c, "sl", 0, quarter, "pqrl"));

    weft_tensor *half = create_zeros(world, "(pq)(kl)", (int64_t[]){AO, AO, MO, MO});
    require(weft_contract(1, quarter, "pqrl", c, "rk", 0, half, "pqkl"));
    weft_tensor_destroy(quarter);

    weft_tensor *three_quarters = create_zeros(world, "pj(kl)", (int64_t[]){AO, MO, MO, MO});
    require(weft_contract(1, half, "pqkl", c, "qj", 0, three_quarters, "pjkl"));
    weft_tensor_destroy(half);

    weft_tensor *mo = create_zeros(world, "(ij)(kl)", (int64_t[]){MO, MO, MO, MO});
    require(weft_contract(1, three_quarters, "pjkl", c, "pi", 0, mo, "ijkl"));
    weft_tensor_destroy(three_quarters);
    return mo;
}

/* One transformed integral, straight from the definition. C arrays list the fastest index last. */
static double compute_reference(const weft_tensor *ao, const weft_tensor *c, int i, int j, int k, int l)
{
    static double v[AO][AO][AO][AO], u[MO][AO];
    require(weft_tensor_read_all(ao, v));
    require(weft_tensor_read_all(c, u));
    double sum = 0;
    for (int s = 0; s < AO; s++)
        for (int r = 0; r < AO; r++)
            for (int q = 0; q < AO; q++)
                for (int p = 0; p < AO; p++)
                    sum += u[i][p] * u[j][q] * u[k][r] * u[l][s] * v[s][r][q][p];
    return sum;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

    weft_world *world;
    require(weft_world_create(MPI_COMM_WORLD, NULL, &world));
    weft_tensor *c, *ao = create_zeros(world, "(pq)(rs)", (int64_t[]){AO, AO, AO, AO});
    require(weft_tensor_create(world, WEFT_F64, 2, (int64_t[]){AO, MO}, NULL, &c));
    require(weft_tensor_fill_random(ao, 1));
    require(weft_tensor_fill_random(c, 2));

    const weft_tensor *mo = transform_integrals(world, ao, c);

    const int i = 17, j = 2, k = 5, l = 11;
    const int64_t key = i + MO * (j + MO * (k + MO * l));
    double actual;
    require(weft_tensor_read(mo, 1, &key, &actual));
    const double expected = compute_reference(ao, c, i, j, k, l);
    const bool correct = fabs(actual - expected) < 1e-9;
    if (rank == 0)
        printf("(%d %d|%d %d) = %.10f, by definition %.10f: %s\n", i, j, k, l, actual, expected,
               correct ? "correct" : "WRONG");

    weft_world_destroy(world);
    MPI_Finalize();
    return correct ? EXIT_SUCCESS : EXIT_FAILURE;
}
