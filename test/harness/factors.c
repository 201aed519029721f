/* The factors are multiplied back by contractions, which share no code with the decompositions. */
#include "harness/factors.h"

#include "base/element.h"
#include "harness/check_error.h"
#include "reference/conversion.h"
#include "reference/generate.h"
#include "world/world.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    weft_tensor *tensor;
    char labels[8];
} labeled_tensor;

static labeled_tensor concatenate_labels(const char *first, const char *second)
{
    labeled_tensor result = {0};
    snprintf(result.labels, sizeof result.labels, "%s%s", first, second);
    return result;
}

/* Interleaves two lists of labels, each in its own order. */
static labeled_tensor interleave_labels(rng_state *rng, const char *first, const char *second)
{
    labeled_tensor result = {0};
    for (char *next = result.labels; *first || *second;)
        *next++ = *(!*second || (*first && random_bool(rng, 50)) ? first++ : second++);
    return result;
}

static labeled_tensor shuffle_labels(rng_state *rng, const char *first, const char *second)
{
    labeled_tensor result = concatenate_labels(first, second);
    for (int i = (int)strlen(result.labels) - 1; i > 0; i--) {
        const int other = random_int(rng, 0, i);
        const char label = result.labels[i];
        result.labels[i] = result.labels[other];
        result.labels[other] = label;
    }
    return result;
}

static labeled_tensor create_zeros(const matrix_case *test_case, labeled_tensor operand)
{
    char mapping[MAPPING_SIZE] = "";
    const reference_tensor shape = reference_create_shape(test_case->type, operand.labels, &test_case->extents);
    if (random_bool(test_case->rng, 50))
        generate_mapping(test_case->rng, &shape, get_rank_count(test_case->comm), mapping);
    operand.tensor = create_zero_tensor(test_case->world, &shape, mapping);
    return operand;
}

static labeled_tensor create_random(const matrix_case *test_case, labeled_tensor operand, double scale)
{
    operand = create_zeros(test_case, operand);
    CHECK_OK(weft_tensor_fill_random(operand.tensor, random_uint64(test_case->rng)));
    CHECK_OK(weft_tensor_scale(operand.tensor, scale));
    return operand;
}

static void fill_pattern(const weft_fiber *fiber, void *context)
{
    const matrix_case *test_case = context;
    for (int64_t k = 0; k < fiber->count; k++) {
        const bool is_set =
            test_case->pattern == ALL_ONES ||
            (test_case->pattern == UNIT_DIAGONAL && weft_fiber_index(fiber, 0, k) == weft_fiber_index(fiber, 1, k));
        set_element(test_case->type, fiber->values, k, is_set);
    }
}

static labeled_tensor create_patterned(const matrix_case *test_case, labeled_tensor operand, double scale)
{
    operand = create_random(test_case, operand, scale);
    if (test_case->pattern != RANDOM && strlen(operand.labels) > 1)
        CHECK_OK(weft_tensor_fill(operand.tensor, fill_pattern, (void *)test_case));
    return operand;
}

/* Fills the workspace with NaN, as an earlier call may. */
static void poison_workspace(const matrix_case *test_case)
{
    if (test_case->world->workspace.local)
        memset(test_case->world->workspace.local, 0xff, (size_t)test_case->world->workspace.bytes);
}

static int64_t get_fused_extent(const matrix_case *test_case, const char *labels)
{
    return reference_create_shape(test_case->type, labels, &test_case->extents).size;
}

static double get_tolerance(const matrix_case *test_case)
{
    const double size =
        (double)(get_fused_extent(test_case, test_case->rows) + get_fused_extent(test_case, test_case->columns));
    return (weft_type_is_double(test_case->type) ? DBL_EPSILON : FLT_EPSILON) * (100 + 3 * size);
}

static double get_norm(labeled_tensor operand)
{
    double norm;
    CHECK_OK(weft_tensor_norm(operand.tensor, WEFT_NORM_2, &norm));
    return norm;
}

/* z = x conj(y) + beta z, or without the conjugate. */
static void multiply_tensors(labeled_tensor x, labeled_tensor y, bool conjugate, double beta, labeled_tensor z)
{
    CHECK_OK(
        weft_evaluate(&(weft_expression){weft_scalar_from_real(1),
                                         2,
                                         {{x.tensor, x.labels, false, NULL}, {y.tensor, y.labels, conjugate, NULL}},
                                         weft_scalar_from_real(beta),
                                         z.tensor,
                                         z.labels,
                                         NULL}));
}

/* Returns norm(x y - target) / norm(target). */
static double compute_relative_residual(labeled_tensor x, labeled_tensor y, bool conjugate, labeled_tensor target)
{
    labeled_tensor difference = target;
    CHECK_OK(weft_tensor_clone(target.tensor, &difference.tensor));
    multiply_tensors(x, y, conjugate, -1, difference);
    const double distance = get_norm(difference);
    weft_tensor_destroy(difference.tensor);
    return distance == 0 ? 0 : distance / get_norm(target);
}

static void expect_product(const matrix_case *test_case, labeled_tensor x, labeled_tensor y, bool conjugate,
                           labeled_tensor target)
{
    const double actual = compute_relative_residual(x, y, conjugate, target);
    CHECK_THAT(actual <= get_tolerance(test_case), "%s,%s has relative residual %g against %s", x.labels, y.labels,
               actual, target.labels);
}

static labeled_tensor rename_labels(labeled_tensor operand, const char *from, const char *to)
{
    for (char *label = operand.labels; *label; label++)
        if (strchr(from, *label))
            *label = to[strchr(from, *label) - from];
    return operand;
}

/* Reads the operand in the label order `first`, `second`. Checks its extents, and that ranks read equal bits. */
static reference_tensor read_transposed(const matrix_case *test_case, labeled_tensor operand, const char *first,
                                        const char *second)
{
    labeled_tensor ordered = concatenate_labels(first, second);
    weft_tensor_info info;
    CHECK_OK(weft_tensor_get_info(operand.tensor, &info));
    const reference_tensor stored_shape = reference_create_shape(info.type, operand.labels, &test_case->extents),
                           shape = reference_create_shape(info.type, ordered.labels, &test_case->extents);
    CHECK(info.order == stored_shape.order &&
          memcmp(info.extents, stored_shape.extents, (size_t)stored_shape.order * sizeof(int64_t)) == 0);
    reference_tensor as_stored = read_reference(test_case->comm, operand.tensor, &stored_shape),
                     actual = reference_create(shape.type, ordered.labels, &test_case->extents);
    reference_accumulate(1, &as_stored, 1, 0, &actual);
    reference_destroy(&as_stored);
    return actual;
}

/* Each rank reads its local replica, and read_transposed compares the bits across ranks. */
static void expect_identical_replicas(const matrix_case *test_case, labeled_tensor result)
{
    reference_tensor values = read_transposed(test_case, result, result.labels, "");
    reference_destroy(&values);
}

static void expect_orthonormal(const matrix_case *test_case, labeled_tensor operand)
{
    labeled_tensor product = create_zeros(test_case, concatenate_labels("k", "l"));
    multiply_tensors(operand, rename_labels(operand, "k", "l"), true, 0, product);
    reference_tensor actual = read_transposed(test_case, product, "k", "l"),
                     identity = reference_create(test_case->type, "kl", &test_case->extents);
    for (int64_t k = 0; k < test_case->extents.by_label['k']; k++)
        identity.values[k * (test_case->extents.by_label['k'] + 1)] = 1;
    expect_close(&actual, &identity, get_tolerance(test_case), operand.labels);
    reference_destroy(&actual);
    reference_destroy(&identity);
    weft_tensor_destroy(product.tensor);
}

/* Zero wherever the bond's index exceeds that of the other labels. */
static void expect_triangular(const matrix_case *test_case, labeled_tensor operand, const char *other_labels)
{
    reference_tensor actual = read_transposed(test_case, operand, "k", other_labels);
    for (int64_t key = 0, k = test_case->extents.by_label['k']; key < actual.size; key++)
        CHECK(key % k <= key / k || actual.values[key] == 0);
    reference_destroy(&actual);
}

static void expect_same_values(const matrix_case *test_case, labeled_tensor values_only, labeled_tensor with_vectors)
{
    reference_tensor actual = read_transposed(test_case, values_only, "k", ""),
                     expected = read_transposed(test_case, with_vectors, "k", "");
    expect_close(&actual, &expected, get_tolerance(test_case) * reference_get_max_abs(&expected),
                 "the values without vectors");
    reference_destroy(&actual);
    reference_destroy(&expected);
    weft_tensor_destroy(values_only.tensor);
}

static matrix_case copy_with_bond_extent(const matrix_case *test_case, int64_t max_extent)
{
    matrix_case case_with_bond = *test_case;
    case_with_bond.extents.by_label['k'] = case_with_bond.extents.by_label['l'] =
        weft_min(max_extent, weft_min(get_fused_extent(test_case, test_case->rows),
                                      get_fused_extent(test_case, test_case->columns)));
    return case_with_bond;
}

static void destroy_all(const labeled_tensor *tensors)
{
    for (; tensors->tensor; tensors++)
        weft_tensor_destroy(tensors->tensor);
}

#define DESTROY(...) destroy_all((labeled_tensor[]){__VA_ARGS__, {0}})

void check_qr(const matrix_case *input)
{
    const matrix_case case_with_bond = copy_with_bond_extent(input, WEFT_SATURATED_SIZE), *test_case = &case_with_bond;
    labeled_tensor a = create_patterned(
        test_case, interleave_labels(test_case->rng, test_case->rows, test_case->columns), test_case->scale);
    labeled_tensor q = shuffle_labels(test_case->rng, test_case->rows, "k"),
                   r = shuffle_labels(test_case->rng, "k", test_case->columns);
    poison_workspace(test_case);
    CHECK_OK(weft_qr(a.tensor, a.labels, &q.tensor, q.labels, &r.tensor, r.labels));
    expect_product(test_case, q, r, false, a);
    expect_identical_replicas(test_case, q);
    expect_orthonormal(test_case, q);
    expect_triangular(test_case, r, test_case->columns);
    DESTROY(a, q, r);
}

/* Checks that `values` are real and sorted in `direction`. Returns factor * values^power. */
static labeled_tensor scale_by_values(const matrix_case *test_case, labeled_tensor factor, labeled_tensor values,
                                      int direction, double power)
{
    reference_tensor actual = read_transposed(test_case, values, "k", "");
    CHECK(actual.type == (weft_type_is_double(test_case->type) ? WEFT_F64 : WEFT_F32));
    for (int64_t k = 1; k < actual.size; k++)
        CHECK(direction * creal(actual.values[k] - actual.values[k - 1]) >= 0);
    for (int64_t k = 0; k < actual.size; k++)
        actual.values[k] = pow(creal(actual.values[k]), power);
    actual.type = test_case->type;
    const labeled_tensor weights = {create_tensor_from_reference(test_case->comm, test_case->world, &actual, NULL),
                                    "k"},
                         product = create_zeros(test_case, factor);
    multiply_tensors(factor, weights, false, 0, product);
    reference_destroy(&actual);
    DESTROY(weights);
    return product;
}

void check_svd(const matrix_case *input)
{
    const weft_truncation truncation = {random_bool(input->rng, 50) ? 0 : random_int(input->rng, 1, 9), 0,
                                        input->pattern == RANDOM ? random_int(input->rng, 0, 3) : WEFT_ABSORB_NONE};
    const matrix_case case_with_bond = copy_with_bond_extent(input, truncation.max_rank > 0 ? truncation.max_rank
                                                                                            : WEFT_SATURATED_SIZE),
                      *test_case = &case_with_bond;
    labeled_tensor a = create_patterned(test_case,
                                        interleave_labels(test_case->rng, test_case->rows, test_case->columns),
                                        test_case->scale),
                   s = concatenate_labels("k", "");
    labeled_tensor u = shuffle_labels(test_case->rng, test_case->rows, "k"),
                   vh = shuffle_labels(test_case->rng, "k", test_case->columns);
    double discarded = -1;
    poison_workspace(test_case);
    CHECK_OK(
        weft_svd(a.tensor, a.labels, &u.tensor, u.labels, &s.tensor, &vh.tensor, vh.labels, &truncation, &discarded));
    expect_identical_replicas(test_case, u);
    expect_identical_replicas(test_case, vh);
    static const double u_exponents[] = {0, 1, 0, 0.5}, vh_exponents[] = {0, 0, 1, 0.5};
    const labeled_tensor unscaled_u = scale_by_values(test_case, u, s, -1, -u_exponents[truncation.absorb]),
                         unscaled_vh = scale_by_values(test_case, vh, s, -1, -vh_exponents[truncation.absorb]);
    expect_orthonormal(test_case, unscaled_u);
    expect_orthonormal(test_case, unscaled_vh);
    const labeled_tensor left = scale_by_values(test_case, unscaled_u, s, -1, 1);
    const double actual = compute_relative_residual(left, unscaled_vh, false, a);
    CHECK_THAT(fabs(actual - sqrt(discarded)) <= get_tolerance(test_case),
               "the discarded weight is %g, but weft_svd reports %g", actual * actual, discarded);
    labeled_tensor values_only = s;
    CHECK_OK(weft_svd(a.tensor, a.labels, NULL, u.labels, &values_only.tensor, NULL, vh.labels, &truncation, NULL));
    expect_same_values(test_case, values_only, s);
    DESTROY(a, u, s, vh, unscaled_u, unscaled_vh, left);
}

/* X X^H + shift, at the case's scale. */
static labeled_tensor create_hermitian(const matrix_case *test_case, double shift)
{
    const labeled_tensor x = create_patterned(test_case, concatenate_labels(test_case->rows, "k"), 1),
                         a = create_zeros(test_case,
                                          interleave_labels(test_case->rng, test_case->rows, test_case->columns));
    multiply_tensors(x, rename_labels(x, "ab", "cd"), true, 0, a);
    const labeled_tensor one = {
        create_zero_tensor(test_case->world, &(reference_tensor){test_case->type, .size = 1}, NULL), ""};
    double complex element;
    set_element(test_case->type, &element, 0, 1);
    CHECK_OK(weft_tensor_write(one.tensor, 1, (int64_t[]){0}, &element));
    CHECK_OK(weft_sum(shift * (double)test_case->extents.by_label['k'], one.tensor, "", 1, a.tensor,
                      rename_labels(a, "cd", "ab").labels));
    CHECK_OK(weft_tensor_scale(a.tensor, test_case->scale));
    DESTROY(x, one);
    return a;
}

void check_eigh(const matrix_case *input)
{
    const matrix_case case_with_bond = copy_with_bond_extent(input, WEFT_SATURATED_SIZE), *test_case = &case_with_bond;
    labeled_tensor a = create_hermitian(test_case, -0.5), values = concatenate_labels("k", ""),
                   vectors = shuffle_labels(test_case->rng, test_case->rows, "k");
    poison_workspace(test_case);
    CHECK_OK(weft_eigh(a.tensor, a.labels, &values.tensor, &vectors.tensor, vectors.labels));
    expect_identical_replicas(test_case, vectors);
    expect_orthonormal(test_case, vectors);
    const labeled_tensor scaled = scale_by_values(test_case, vectors, values, 1, 1);
    expect_product(test_case, scaled, rename_labels(vectors, "ab", "cd"), true, a);
    labeled_tensor values_only = values;
    CHECK_OK(weft_eigh(a.tensor, a.labels, &values_only.tensor, NULL, vectors.labels));
    expect_same_values(test_case, values_only, values);
    DESTROY(a, values, vectors, scaled);
}

void check_cholesky(const matrix_case *input)
{
    const matrix_case case_with_bond = copy_with_bond_extent(input, WEFT_SATURATED_SIZE), *test_case = &case_with_bond;
    labeled_tensor a = create_hermitian(test_case, 1), l = shuffle_labels(test_case->rng, test_case->rows, "k");
    poison_workspace(test_case);
    CHECK_OK(weft_cholesky(a.tensor, a.labels, &l.tensor, l.labels));
    expect_product(test_case, l, rename_labels(l, "ab", "cd"), true, a);
    expect_triangular(test_case, l, test_case->rows);
    DESTROY(a, l);
}

void check_solve(const matrix_case *input)
{
    static const char *const rhs_label_choices[] = {"", "r", "rs"};
    const matrix_case case_with_bond = copy_with_bond_extent(input, WEFT_SATURATED_SIZE), *test_case = &case_with_bond;
    const char *rhs_labels = RANDOM_CHOICE(test_case->rng, rhs_label_choices);
    labeled_tensor a = create_hermitian(test_case, 2), noise = create_random(test_case, a, test_case->scale),
                   x = shuffle_labels(test_case->rng, test_case->columns, rhs_labels);
    CHECK_OK(weft_sum(0.5, noise.tensor, a.labels, 1, a.tensor, a.labels));
    const labeled_tensor b = create_random(test_case, shuffle_labels(test_case->rng, test_case->rows, rhs_labels), 1);
    poison_workspace(test_case);
    CHECK_OK(weft_solve(a.tensor, a.labels, b.tensor, b.labels, &x.tensor, x.labels));
    expect_identical_replicas(test_case, x);
    expect_product(test_case, a, x, false, b);
    DESTROY(a, noise, b, x);
}

static void check_all_decompositions(matrix_case test_case)
{
    const int64_t bytes = get_world_info(test_case.world).tensor_bytes;
    check_qr(&test_case);
    check_svd(&test_case);
    test_case.extents.by_label['c'] = test_case.extents.by_label['a'];
    test_case.extents.by_label['d'] = test_case.extents.by_label['b'];
    test_case.columns = (const char *[]){"", "c", "cd"}[strlen(test_case.rows)];
    check_eigh(&test_case);
    check_cholesky(&test_case);
    check_solve(&test_case);
    CHECK(get_world_info(test_case.world).tensor_bytes == bytes);
}

void check_random_matrices(MPI_Comm comm, weft_world *world, weft_solver solver, uint64_t seed, int count)
{
    static const char *const rows[] = {"", "a", "a", "ab", "ab", "ab"}, *const columns[] = {"", "c", "c", "cd", "cd"};
    for (int iteration = 0; iteration < count; iteration++, seed++) {
        rng_state rng = rng_init(seed, 0);
        matrix_case test_case = {comm, world, (weft_type)(seed % WEFT_TYPE_COUNT), .scale = 1, .rng = &rng};
        test_case.rows = RANDOM_CHOICE(&rng, rows);
        test_case.columns = RANDOM_CHOICE(&rng, columns);
        for (const char *label = "abcdrs"; *label; label++)
            test_case.extents.by_label[(int)*label] =
                random_bool(&rng, 3) ? 0 : random_int(&rng, 1, strchr("ac", *label) ? 9 : 4);
        const int block_length = random_int(&rng, 0, 5);
        test_case.pattern = random_bool(&rng, 70) ? RANDOM : random_int(&rng, ALL_ZEROS, UNIT_DIAGONAL);
        set_check_context("seed %llu on %d ranks, solver %d", (unsigned long long)seed, get_rank_count(comm), solver);
        CHECK_OK(weft_world_set_solver(world, solver, block_length));
        check_all_decompositions(test_case);
    }
}

void check_matrices(MPI_Comm comm, weft_world *world, weft_type type, int m, int n, double scale)
{
    set_check_context("%s, %d by %d at scale %g, on %d ranks", weft_type_get_name(type), m, n, scale,
                      get_rank_count(comm));
    rng_state rng = rng_init((uint64_t)m, (uint64_t)n);
    check_all_decompositions((matrix_case){comm, world, type, *EXTENTS(['a'] = m, ['c'] = n, ['r'] = 3, ['s'] = 2), "a",
                                           "c", scale, &rng, RANDOM});
}

static void write_element(const matrix_case *test_case, labeled_tensor operand, int64_t key, double value)
{
    double complex element;
    set_element(test_case->type, &element, 0, value);
    CHECK_OK(weft_tensor_write(operand.tensor, 1, &key, &element));
}

static void expect_all_decompositions_fail(const matrix_case *test_case, weft_tensor *a, weft_tensor *b,
                                           const char *expected_text)
{
    MPI_Comm comm = test_case->comm;
    weft_tensor *x = a, *y = a, *z = a;
    CHECK_ERROR(NUMERICAL, weft_svd(a, "ij", &x, "ik", &y, &z, "kj", NULL, NULL), expected_text);
    CHECK(!x && !y && !z);
    CHECK_ERROR(NUMERICAL, weft_qr(a, "ij", &x, "ik", &y, "kj"), expected_text);
    CHECK_ERROR(NUMERICAL, weft_eigh(a, "ij", &x, &y, "ik"), expected_text);
    CHECK_ERROR(NUMERICAL, weft_cholesky(a, "ij", &x, "ik"), expected_text);
    CHECK_ERROR(NUMERICAL, weft_solve(a, "ij", b, "i", &x, "j"), expected_text);
}

void check_numerical_errors(MPI_Comm comm, weft_world *world)
{
    enum { N = 12 };
    rng_state rng = rng_init(1, 0);
    const int64_t bytes = get_world_info(world).tensor_bytes;
    for (weft_type type = WEFT_F32; type <= WEFT_C128; type++) {
        const matrix_case test_case = {comm, world, type,  *EXTENTS(['a'] = N, ['c'] = N, ['k'] = N - 1), "a", "c",
                                       1,    &rng,  RANDOM};
        labeled_tensor a = create_hermitian(&test_case, 0),
                       b = create_random(&test_case, concatenate_labels("a", ""), 1), x = {0}, y = {0};
        CHECK_ERROR(NUMERICAL, weft_solve(a.tensor, "ij", b.tensor, "i", &x.tensor, "j"), "A is singular");
        write_element(&test_case, a, 7 * (N + 1), -1);
        CHECK_ERROR(NUMERICAL, weft_cholesky(a.tensor, "ij", &x.tensor, "ik"),
                    "not positive definite: its leading minor of order 8");
        write_element(&test_case, a, N * N - 2, NAN);
        expect_all_decompositions_fail(&test_case, a.tensor, b.tensor, "A holds a NaN");
        write_element(&test_case, a, N * N - 2, -INFINITY);
        expect_all_decompositions_fail(&test_case, a.tensor, b.tensor, "A holds an infinity");
        write_element(&test_case, a, N * N - 2, (weft_type_is_double(type) ? DBL_MAX : FLT_MAX) / 2);
        expect_all_decompositions_fail(&test_case, a.tensor, b.tensor, "too large to work on");

        CHECK_OK(weft_tensor_zero(a.tensor));
        CHECK_ERROR(NUMERICAL, weft_solve(a.tensor, "ij", b.tensor, "i", &x.tensor, "j"), "pivot 1 of 12 is zero");
        double discarded = -1;
        CHECK_OK(weft_svd(a.tensor, "ij", &x.tensor, "ik", &y.tensor, NULL, "kj", &(weft_truncation){.tolerance = 0.1},
                          &discarded));
        CHECK(discarded == 0 && get_norm(x) == 1 && get_norm(y) == 0);
        DESTROY(x, y);
        write_element(&test_case, b, 3, NAN);
        CHECK_ERROR(NUMERICAL, weft_solve(a.tensor, "ij", b.tensor, "i", &x.tensor, "j"), "B holds a NaN");
        DESTROY(a, b);
    }
    CHECK(get_world_info(world).tensor_bytes == bytes);
}

void run_on_test_device(MPI_Comm comm, void (*body)(MPI_Comm comm, weft_world *world))
{
    static const char *const options[] = {TEST_DEVICE_OPTIONS, TEST_DEVICE_OPTIONS "replicate_below=0",
                                          TEST_DEVICE_OPTIONS "replicate_below=0 shared_memory=off"};
    for (int index = 0; index < WEFT_COUNT_OF(options); index++) {
        weft_world *world = create_world(comm, options[index]);
        body(comm, world);
        weft_world_destroy(world);
    }
}
