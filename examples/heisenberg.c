/* The ground state of an open Heisenberg chain of spins 1/2, H = sum over i of S(i).S(i+1), by two-site DMRG,
 * checked against exact diagonalisation.
 *
 * A site's tensor is (left bond, spin, right bond), the operator's is (left, right, spin out, spin in), and
 * an environment is (bra's bond, operator's bond, ket's bond). */
#include "require.h"

#include <math.h>
#include <weft/linalg.h>

enum { SITE_COUNT = 10, MAX_BOND = 10, SWEEP_COUNT = 3, MPO_BOND = 5 };

typedef struct {
    weft_world *world;
    weft_tensor *w;
    weft_tensor *left_environments[SITE_COUNT], *right_environments[SITE_COUNT]; /* of each site */
    double energy, discarded_weight;
} chain;

#define CREATE_ZEROS(world, ...)                                                                                       \
    create_zeros(world, sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), (int64_t[]){__VA_ARGS__})

static weft_tensor *create_zeros(weft_world *world, int order, const int64_t *extents)
{
    weft_tensor *tensor;
    require(weft_tensor_create(world, WEFT_F64, order, extents, NULL, &tensor));
    return tensor;
}

static int64_t get_extent(const weft_tensor *tensor, int mode)
{
    weft_tensor_info info;
    require(weft_tensor_get_info(tensor, &info));
    return info.extents[mode];
}

/* Bond state 0 has placed nothing yet, and 4 a whole term; 1 to 3 have placed S+, S- or Sz. */
static weft_tensor *create_mpo(weft_world *world)
{
    enum { DOWN, UP };
    static const double w[2][2][MPO_BOND][MPO_BOND] = {
        /* C arrays list the fastest index last: [in][out][right][left] */
        [DOWN][DOWN] = {[0][0] = 1, [3][0] = -0.5, [4] = {[3] = -0.5, [4] = 1}},
        [UP][UP] = {[0][0] = 1, [3][0] = 0.5, [4] = {[3] = 0.5, [4] = 1}},
        [DOWN][UP] = {[1][0] = 1, [4][2] = 0.5},
        [UP][DOWN] = {[2][0] = 1, [4][1] = 0.5},
    };
    weft_tensor *tensor = CREATE_ZEROS(world, MPO_BOND, MPO_BOND, 2, 2);
    require(weft_tensor_put_box(tensor, NULL, w, NULL));
    return tensor;
}

static weft_tensor *create_boundary(weft_world *world, int64_t state)
{
    weft_tensor *boundary = CREATE_ZEROS(world, 1, MPO_BOND, 1);
    require(weft_tensor_write(boundary, 1, &state, &(double){1}));
    return boundary;
}

/* Contracts a site's tensor into the left or right environment, and destroys it. */
static void absorb_site(chain *c, int site, weft_tensor *tensor, bool into_left)
{
    const int64_t bond = get_extent(tensor, into_left ? 2 : 0);
    weft_tensor **environment = into_left ? &c->left_environments[site + 1] : &c->right_environments[site - 1];
    weft_tensor_destroy(*environment);
    *environment = CREATE_ZEROS(c->world, bond, MPO_BOND, bond);
    const weft_tensor *inputs[] = {into_left ? c->left_environments[site] : c->right_environments[site], tensor, c->w,
                                   tensor};
    require(weft_einsum(into_left ? "auA,asb,uvsS,ASB->bvB" : "bvB,asb,uvsS,ASB->auA", 1, 4, inputs, 0, *environment));
    weft_tensor_destroy(tensor);
}

/* From a random state, made orthonormal from the right. */
static void init_chain(chain *c)
{
    c->w = create_mpo(c->world);
    c->left_environments[0] = create_boundary(c->world, 0);
    c->right_environments[SITE_COUNT - 1] = create_boundary(c->world, MPO_BOND - 1);
    for (int site = SITE_COUNT - 1; site > 1; site--) {
        weft_tensor *random = CREATE_ZEROS(c->world, 2, 2, get_extent(c->right_environments[site], 0)), *orthonormal;
        require(weft_tensor_fill_random(random, (uint64_t)site));
        require(weft_qr(random, "asb", &orthonormal, "ksb", NULL, "ak"));
        weft_tensor_destroy(random);
        absorb_site(c, site, orthonormal, false);
    }
}

static double read_first_and_destroy(weft_tensor *values)
{
    double value;
    require(weft_tensor_read(values, 1, &(int64_t){0}, &value));
    weft_tensor_destroy(values);
    return value;
}

/* Finds the best state of two neighbours, splits it, and moves on by one site. */
static void optimise_pair(chain *c, int site, bool moves_right)
{
    const weft_tensor *left = c->left_environments[site], *right = c->right_environments[site + 1];
    const int64_t a = get_extent(left, 0), b = get_extent(right, 0);
    weft_tensor *h = CREATE_ZEROS(c->world, a, 2, 2, b, a, 2, 2, b), *pair = CREATE_ZEROS(c->world, a, 2, 2, b),
                *energies, *states, *u, *vh;
    require(weft_einsum("auA,uvsS,vwtT,bwB->astbASTB", 1, 4, (const weft_tensor *[]){left, c->w, c->w, right}, 0, h));
    require(weft_eigh(h, "astbASTB", &energies, &states, "astbn"));
    c->energy = read_first_and_destroy(energies);
    const weft_selection lowest[] = {weft_all(), weft_all(), weft_all(), weft_all(), weft_at(0)};
    require(weft_slice(1, states, lowest, 0, pair, NULL));

    double discarded_weight;
    const weft_truncation truncation = {.max_rank = MAX_BOND, .tolerance = 1e-14};
    require(weft_svd(pair, "astb", moves_right ? &u : NULL, "ask", NULL, moves_right ? NULL : &vh, "ktb", &truncation,
                     &discarded_weight));
    c->discarded_weight = fmax(c->discarded_weight, discarded_weight);
    absorb_site(c, moves_right ? site : site + 1, moves_right ? u : vh, moves_right);
    weft_tensor_destroy(h);
    weft_tensor_destroy(pair);
    weft_tensor_destroy(states);
}

/* Each bit of an index is a spin. S(i).S(i+1) is half the exchange of two spins, less a quarter. */
static void fill_hamiltonian(const weft_fiber *fiber, void *context)
{
    (void)context;
    for (int64_t k = 0; k < fiber->count; k++) {
        const int64_t bra = weft_fiber_index(fiber, 0, k), ket = weft_fiber_index(fiber, 1, k);
        double element = 0;
        for (int site = 0; site + 1 < SITE_COUNT; site++) {
            const int64_t exchanged = (ket >> site ^ ket >> (site + 1)) & 1 ? ket ^ 3 << site : ket;
            element += 0.5 * (bra == exchanged) - 0.25 * (bra == ket);
        }
        ((double *)fiber->values)[k] = element;
    }
}

static double compute_exact_energy(weft_world *world)
{
    weft_tensor *h = CREATE_ZEROS(world, 1 << SITE_COUNT, 1 << SITE_COUNT), *energies;
    require(weft_tensor_fill(h, fill_hamiltonian, NULL));
    require(weft_eigh(h, "ij", &energies, NULL, "in"));
    return read_first_and_destroy(energies);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    chain c = {0};
    require(weft_world_create(MPI_COMM_WORLD, NULL, &c.world));
    init_chain(&c);
    for (int sweep = 1; sweep <= SWEEP_COUNT; sweep++) {
        c.discarded_weight = 0;
        for (int site = 0; site < SITE_COUNT - 2; site++)
            optimise_pair(&c, site, true);
        for (int site = SITE_COUNT - 2; site > 0; site--)
            optimise_pair(&c, site, false);
        if (rank == 0)
            printf("sweep %d: energy %.10f, discarded weight %.1e\n", sweep, c.energy, c.discarded_weight);
    }

    /* The method is variational, and errs by about the weight that it discards. */
    const double exact = compute_exact_energy(c.world);
    const bool correct = c.energy > exact - 1e-10 && c.energy < exact + 2e-5;
    if (rank == 0)
        printf("exact:   energy %.10f: %s\n", exact, correct ? "correct" : "WRONG");
    weft_world_destroy(c.world);
    MPI_Finalize();
    return correct ? EXIT_SUCCESS : EXIT_FAILURE;
}
