/* Badly scaled, singular and non-Hermitian matrices whose results are known in closed form. */
#include "harness/conditioning.h"

#include "harness/check_error.h"
#include "linalg/probe.h"

#include <math.h>

enum { MAX_ORDER = 9 };

/* A x = b. The matrix is indexed [row][column]. */
typedef struct {
    weft_type type;
    int order;
    double complex a[MAX_ORDER][MAX_ORDER], b[MAX_ORDER], x[MAX_ORDER];
} linear_system;

static weft_tensor *create_tensor(weft_world *world, const linear_system *system, bool is_matrix)
{
    const int n = system->order;
    double complex elements[MAX_ORDER * MAX_ORDER];
    for (int key = 0; key < (is_matrix ? n * n : n); key++)
        weft_set_complex(system->type, elements, key, is_matrix ? system->a[key % n][key / n] : system->b[key]);
    weft_tensor *tensor;
    CHECK_OK(weft_tensor_create(world, system->type, is_matrix ? 2 : 1, (int64_t[]){n, n}, NULL, &tensor));
    CHECK_OK(weft_tensor_put_box(tensor, NULL, elements, NULL));
    return tensor;
}

static weft_status solve_system(weft_world *world, const linear_system *system, void *solution)
{
    weft_tensor *a = create_tensor(world, system, true), *b = create_tensor(world, system, false), *x;
    const weft_status status = weft_solve(a, "ij", b, "i", &x, "j");
    if (status == WEFT_OK)
        CHECK_OK(weft_tensor_read_all(x, solution));
    weft_tensor_destroy(a);
    weft_tensor_destroy(b);
    weft_tensor_destroy(x);
    return status;
}

static void expect_solution(weft_world *world, const linear_system *system)
{
    double complex solution[MAX_ORDER];
    CHECK_OK(solve_system(world, system, solution));
    for (int index = 0; index < system->order; index++) {
        const double complex actual = weft_get_complex(system->type, solution, index);
        CHECK_THAT(cabs(actual - system->x[index]) <= 200 * weft_get_epsilon(system->type) * cabs(system->x[index]),
                   "x[%d] is %.17g, expected %.17g", index, creal(actual), creal(system->x[index]));
    }
}

static void expect_singular(MPI_Comm comm, weft_world *world, const linear_system *system)
{
    double complex solution[MAX_ORDER];
    check_error(comm, solve_system(world, system, solution), WEFT_ERROR_NUMERICAL, "A is singular");
}

static double complex get_random_element(weft_type type, uint64_t seed, int index)
{
    return weft_get_probe_element(seed, 2 * index) +
           (weft_type_is_complex(type) ? I * weft_get_probe_element(seed, 2 * index + 1) : 0);
}

/* The residuals have norms 1e-4 to 1e-9, and all pairs have cosine c. The inverse of the matrix of cosines is
 * (identity - c / (1 + (n - 1) c) ones) / (1 - c), which gives the coefficients. */
static linear_system create_diis_system(weft_type type, double cosine, bool is_ascending)
{
    enum { N = 6 };
    linear_system system = {type, N + 1, .b[N] = -1};
    double norms[N], reciprocal_sum = 0, coefficient_sum = 0;
    for (int i = 0; i < N; i++) {
        norms[i] = pow(10, is_ascending ? i - 9 : -4 - i);
        reciprocal_sum += 1 / norms[i];
    }
    for (int i = 0; i < N; i++) {
        for (int j = 0; j < N; j++)
            system.a[i][j] = norms[i] * norms[j] * (i == j ? 1 : cosine);
        system.a[i][N] = system.a[N][i] = -1;
        system.x[i] = (1 / norms[i] - cosine / (1 + (N - 1) * cosine) * reciprocal_sum) / (1 - cosine) / norms[i];
        coefficient_sum += creal(system.x[i]);
    }
    system.x[N] = 1;
    for (int i = 0; i <= N; i++)
        system.x[i] /= coefficient_sum;
    return system;
}

/* A well-conditioned matrix, or a singular one with a consistent b, between two diagonal scalings. */
static linear_system create_scaled_system(weft_type type, uint64_t seed, bool is_singular)
{
    const int n = 3 + (int)(seed % (MAX_ORDER - 2));
    const double range = weft_type_is_double(type) ? 30 : 7;
    linear_system system = {type, .order = n};
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            system.a[i][j] = is_singular && i == n - 1 ? 0.3 * system.a[0][j] - 0.7 * system.a[1][j]
                                                       : get_random_element(type, seed, i * n + j) + (i == j) * n;
    for (int i = 0; i < n; i++) {
        const double row_scale = pow(10, range * (i % 3 - 1) * weft_get_probe_element(seed + 1, i));
        for (int j = 0; j < n; j++) {
            const double column_scale = pow(10, range * (j % 3 - 1) * weft_get_probe_element(seed + 2, j));
            system.x[j] = get_random_element(type, seed + 3, j) / column_scale;
            system.a[i][j] *= row_scale * column_scale;
            system.b[i] += system.a[i][j] * system.x[j];
        }
    }
    return system;
}

/* The Gram matrix of random residuals, for which partial pivoting is unstable in single precision unless the
 * rows are scaled. b is computed from a solution that has the magnitudes of DIIS coefficients. */
static linear_system create_random_diis_system(weft_type type, uint64_t seed)
{
    enum { N = MAX_ORDER - 1, LENGTH = 400 };
    linear_system system = {type, N + 1, .x[N] = 1e-18};
    double norms[N];
    for (int i = 0; i < N; i++) {
        norms[i] = pow(10, -4 - 5.0 * i / (N - 1));
        system.x[i] = 1e-9 / norms[i];
        system.a[i][N] = system.a[N][i] = -1;
    }
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            for (int k = 0; k < LENGTH; k++)
                system.a[i][j] += norms[i] * conj(get_random_element(type, seed, i * LENGTH + k)) * norms[j] *
                                  get_random_element(type, seed, j * LENGTH + k) / LENGTH;
    for (int i = 0; i <= N; i++)
        for (int j = 0; j <= N; j++)
            system.b[i] += system.a[i][j] * system.x[j];
    return system;
}

static void check_scaled_systems(MPI_Comm comm, weft_world *world, weft_type type)
{
    for (uint64_t seed = 0; seed < 7; seed++) {
        set_check_context("%s, scaled system with seed %d", weft_type_get_name(type), (int)seed);
        linear_system system = create_scaled_system(type, seed, false);
        expect_solution(world, &system);
        system = create_random_diis_system(type, seed);
        expect_solution(world, &system);
        system = create_scaled_system(type, seed, true);
        expect_singular(comm, world, &system);
        memset(system.b, 0, sizeof system.b);
        expect_singular(comm, world, &system);
    }
}

void check_badly_scaled_systems(MPI_Comm comm, weft_world *world)
{
    for (weft_type type = WEFT_F32; type <= WEFT_C128; type++) {
        for (int variant = 0; variant < 4; variant++) {
            set_check_context("%s, DIIS variant %d", weft_type_get_name(type), variant);
            linear_system diis = create_diis_system(type, variant < 2 ? 0 : 0.5, variant % 2);
            expect_solution(world, &diis);
            for (int i = 0; i < diis.order; i++) /* residual 1 becomes a combination of 0 and 2 */
                diis.a[i][1] = 0.3 * diis.a[i][0] + 0.7 * diis.a[i][2];
            for (int j = 0; j < diis.order; j++)
                diis.a[1][j] = 0.3 * diis.a[0][j] + 0.7 * diis.a[2][j];
            expect_singular(comm, world, &diis);
        }
        set_check_context("%s, systems of order 2", weft_type_get_name(type));
        expect_solution(world, &(linear_system){type, 2, {{1, 0}, {0, 1e-8}}, {1, 1}, {1, 1e8}});
        expect_solution(world, &(linear_system){type, 2, {{1, 0}, {0, 1e-30}}, {0, 0}, {0, 0}});
        expect_solution(world, &(linear_system){type, 2, {{1, 1e20}, {1, 1}}, {1e20, 2}, {1, 1}});
        /* Rounding b[0] changes x[0] by more than the norm of x. */
        expect_singular(comm, world, &(linear_system){type, 2, {{1e-20, 1}, {0, 1}}, .b = {1, 1}});
        check_scaled_systems(comm, world, type);
    }
}

static void expect_hermitian_status(MPI_Comm comm, weft_world *world, const linear_system *system, bool is_valid)
{
    weft_tensor *a = create_tensor(world, system, true);
    for (int is_cholesky = 0; is_cholesky < 2; is_cholesky++) {
        weft_tensor *result;
        const weft_status status =
            is_cholesky ? weft_cholesky(a, "ij", &result, "ik") : weft_eigh(a, "ij", &result, NULL, "ik");
        if (is_valid) {
            double norm, expected = 0; /* the squared norms of L and of the eigenvalues */
            for (int i = 0; i < system->order; i++)
                for (int j = 0; j <= i; j++)
                    expected += is_cholesky ? (i == j) * creal(system->a[i][i])
                                            : (2 - (i == j)) * pow(cabs(system->a[i][j]), 2);
            CHECK_OK(status);
            CHECK_OK(weft_tensor_norm(result, WEFT_NORM_2, &norm));
            CHECK(fabs(norm * norm - expected) < 100 * weft_get_epsilon(system->type) * expected);
        } else {
            check_error(comm, status, WEFT_ERROR_NUMERICAL, "A is not Hermitian");
            CHECK(!result);
        }
        weft_tensor_destroy(result);
    }
    weft_tensor_destroy(a);
}

enum { ROUNDED, LOWER_ONLY, UPPER_ONLY, SMALL_UPPER_ONLY, ONE_MISMATCH, ONE_MISSING, TRANSPOSED, VARIANT_COUNT };

static linear_system create_triangle_variant(weft_type type, int variant)
{
    linear_system system = {type, .order = MAX_ORDER};
    const double epsilon = weft_get_epsilon(type);
    const double upper_scales[VARIANT_COUNT] = {1 + 50 * epsilon, 0, 1, 1000 * epsilon, 1, 1, 1};
    for (int i = 0; i < MAX_ORDER; i++) {
        system.a[i][i] = 2 * MAX_ORDER;
        for (int j = 0; j < i; j++) {
            const double complex value = get_random_element(type, 1, i * MAX_ORDER + j);
            system.a[i][j] = variant == UPPER_ONLY || variant == SMALL_UPPER_ONLY ? 0 : value;
            system.a[j][i] = upper_scales[variant] * (variant == TRANSPOSED ? value : conj(value));
        }
    }
    system.a[2][7] += variant == ONE_MISMATCH ? 100 * sqrt(epsilon) : 0;
    system.a[7][8] *= variant != ONE_MISSING;
    return system;
}

void check_upper_triangles(MPI_Comm comm, weft_world *world)
{
    for (weft_type type = WEFT_F32; type <= WEFT_C128; type++)
        for (int variant = 0; variant < VARIANT_COUNT; variant++) {
            set_check_context("%s, triangle variant %d", weft_type_get_name(type), variant);
            const linear_system system = create_triangle_variant(type, variant);
            const bool is_valid = variant <= LOWER_ONLY || (variant == TRANSPOSED && !weft_type_is_complex(type));
            expect_hermitian_status(comm, world, &system, is_valid);
            if (variant != UPPER_ONLY && variant != ONE_MISSING)
                continue;
            linear_system with_large_diagonal = system;
            with_large_diagonal.a[0][0] = variant == UPPER_ONLY ? 1e20 : 10 / sqrt(weft_get_epsilon(type));
            expect_hermitian_status(comm, world, &with_large_diagonal, false);
        }
}
