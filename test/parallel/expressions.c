/* Specific expressions: the semantics on known values, and inputs that have exposed bugs in similar libraries. */
#include "base/integer.h"
#include "harness/parallel.h"
#include "reference/conversion.h"
#include "reference/problem.h"

#include <math.h>
#include <stdlib.h>

static void check_described_problem(MPI_Comm comm, weft_world *world, const problem *p)
{
    char description[4096];
    weft_string_buffer text = weft_string_init(description, sizeof description);
    format_problem(p, &text);
    set_check_context("%s", description);
    check_problem(comm, world, p);
}

/* For every element type: once accumulating into the output, and once overwriting an output of NaNs. */
static void check_expression(MPI_Comm comm, weft_world *world, const char *expression, const label_extents *extents)
{
    problem p = parse_problem(expression, extents);
    for (p.type = WEFT_F32; p.type <= WEFT_C128; p.type++)
        for (int overwrites = 0; overwrites < 2; overwrites++) {
            p.beta = overwrites ? 0 : 10;
            p.has_nan_output = overwrites;
            check_described_problem(comm, world, &p);
        }
}

static void check_tiny_operands(MPI_Comm comm, weft_world *world)
{
    check_expression(comm, world, "abdi,isup->absdup",
                     EXTENTS(['a'] = 1, ['b'] = 2, ['d'] = 1, ['i'] = 2, ['s'] = 2, ['u'] = 1, ['p'] = 2));
    check_expression(comm, world, "absdup,s->absdup", EXTENTS(['a' ... 'd'] = 1, ['s'] = 2, ['u'] = 1, ['p'] = 2));
    check_expression(comm, world, "ik,kj->ij", EXTENTS(['i' ... 'k'] = 1));
}

PARALLEL_TEST(expressions, ranks_may_outnumber_the_elements, 2, 8)
{
    run_in_every_configuration(comm, check_tiny_operands);
}

static void check_uneven_extents(MPI_Comm comm, weft_world *world)
{
    const problem problems[] = {parse_problem("ik,kj->ij", EXTENTS(['i'] = 2, ['j' ... 'k'] = 7)),
                                parse_problem("ik,jk->ij", EXTENTS(['i' ... 'j'] = 7, ['k'] = 2)),
                                parse_problem("ij->ji", EXTENTS(['i'] = 2, ['j'] = 7))};
    for (size_t i = 0; i < sizeof problems / sizeof *problems; i++)
        check_described_problem(comm, world, &problems[i]);
}

PARALLEL_TEST(expressions, ranks_with_unequal_local_sizes_choose_the_same_plan, 4, 6, 12)
{
    run_in_every_configuration(comm, check_uneven_extents);
}

static void check_empty_sums(MPI_Comm comm, weft_world *world)
{
    check_expression(comm, world, "ik,kj->ij", EXTENTS(['i' ... 'j'] = 2, ['k'] = 0));
    check_expression(comm, world, "[abc],[abc]i->i", EXTENTS(['a' ... 'i'] = 2));
    check_expression(comm, world, "(ab),[ab]->", EXTENTS(['a' ... 'b'] = 5));
    check_expression(comm, world, "[ab],[ab]->[ab]", EXTENTS(['a' ... 'b'] = 5));
}

PARALLEL_TEST(expressions, beta_applies_when_the_sum_is_empty_or_cancels, 1, 2, 3)
{
    run_in_every_configuration(comm, check_empty_sums);
}

/* An earlier product of NaNs leaves them in whatever workspace the next one reuses. */
static void check_poisoned_workspace(MPI_Comm comm, weft_world *world)
{
    const label_extents *extents = EXTENTS(['i' ... 'j'] = 9, ['k'] = 400);
    reference_tensor nans = reference_create(WEFT_F64, "ki", extents);
    for (int64_t key = 0; key < nans.size; key++)
        nans.values[key] = NAN;
    const reference_tensor square = reference_create_shape(WEFT_F64, "ij", extents);
    weft_tensor *a = create_tensor_from_reference(comm, world, &nans, "2: p0, -"),
                *c = create_zero_tensor(world, &square, NULL);
    CHECK_OK(weft_contract(1, a, "ki", a, "kj", 0, c, "ij"));
    weft_tensor_destroy(a);
    weft_tensor_destroy(c);
    reference_destroy(&nans);

    problem p = parse_problem("ki,kj->ij", extents);
    p.operands[0] = (operand){"ki", "2: p0, -", .tensor_index = 0};
    p.operands[1] = (operand){"kj", "2: p0, -", .tensor_index = 1};
    p.beta = 0;
    p.has_nan_output = true;
    check_described_problem(comm, world, &p);
}

PARALLEL_TEST(expressions, beta_zero_reads_neither_the_old_output_nor_old_workspace, 2)
{
    run_in_every_configuration(comm, check_poisoned_workspace);
}

static void check_pair_symmetries(MPI_Comm comm, weft_world *world)
{
    static const char *const expressions[] = {"(ae|bf),(ei|fj)->(ai|bj)",
                                              "(ae|bf),[ei|fj]->[ai|bj]",
                                              "[ai|bj],(ai|bj)->",
                                              "(ai|bj),(aj|bi)->",
                                              "(ai|bj),[ab]->[ij]",
                                              "((ea)|(bf)),(ei|fj)->(ai|bj)",
                                              "(ae|bf),(ab)(ef)->",
                                              "(ai|ck),bjck->(ai|bj)",
                                              "([ab]|[cd]),[cd]i->[ab]i",
                                              "((ab)|(cd))->((ac)|(bd))",
                                              "(ai|bj)->(aj|bi)",
                                              "(ai|bj)->(ab)(ij)",
                                              "ai->(ai|ai)",
                                              "aij->[ai|aj]",
                                              "(ai|bj),(ck|dl)->(ai|bj)(ck|dl)"};
    for (size_t i = 0; i < sizeof expressions / sizeof *expressions; i++) {
        problem p = parse_problem(expressions[i], EXTENTS(['a' ... 'f'] = 4, ['i' ... 'l'] = 3));
        p.type = i % 2 ? WEFT_C128 : WEFT_F64;
        check_described_problem(comm, world, &p);
    }
}

PARALLEL_TEST(expressions, pair_symmetry_swaps_entire_bundles, 1, 3)
{
    run_in_every_configuration(comm, check_pair_symmetries);
}

/* Both inputs are the same tensor. The last case conjugates one, so the product is not symmetric. */
static void check_identical_inputs(MPI_Comm comm, weft_world *world)
{
    static const char *const expressions[] = {
        "xk,yk->(xy)",          "kx,ky->(yx)",     "xk,yk->[xy]",       "x,y->(xy)",
        "aik,bjk->(ai|bj)",     "aik,bjk->(ab)ij", "aik,bjk->[ab][ij]", "(ab)k,(cd)k->((ab)|(cd))",
        "abk,cdk->([ab]|[cd])", "aij,bji->(ab)",   "aik,bik->(abc)i",   "xk,yk->(xy)"};
    const size_t count = sizeof expressions / sizeof *expressions;
    for (size_t i = 0; i < count; i++) {
        problem p = parse_problem(expressions[i], EXTENTS(['a' ... 'd'] = 7, ['i' ... 'k'] = 5, ['x' ... 'y'] = 75));
        p.type = i % 2 ? WEFT_C128 : WEFT_F64;
        p.operands[1].tensor_index = 0;
        p.operands[1].conjugate = i + 1 == count;
        p.api = (api_variant)(i % API_COUNT);
        check_described_problem(comm, world, &p);
    }
}

PARALLEL_TEST(expressions, identical_inputs_give_the_full_product, 1, 3)
{
    run_in_every_configuration(comm, check_identical_inputs);
}

/* Tiles of equal shape share their product descriptor, but differ in the skipped part of the triangle. */
PARALLEL_TEST(expressions, a_triangular_product_may_span_many_tiles, 1)
{
    static const char *const caches[] = {"cache_size=8K", "cache_size=32K"};
    for (size_t cache = 0; cache < sizeof caches / sizeof *caches; cache++) {
        weft_world *world = create_world(comm, caches[cache]);
        problem p = parse_problem("xk,yk->(xy)", EXTENTS(['k'] = 9, ['x' ... 'y'] = 192));
        p.operands[1].tensor_index = 0;
        check_described_problem(comm, world, &p);
        weft_world_destroy(world);
    }
}

static void check_diagonals(MPI_Comm comm, weft_world *world)
{
    const label_extents *extents = EXTENTS(['a' ... 'c'] = 5, ['d'] = 3, ['i' ... 'j'] = 7);
    static const char *const expressions[] = {"bbcdc->d",   "i->ii",      "(aa)[bc],bc->", "i->(ii)",
                                              "i,j->(ij)i", "i,j->[ij]j", "i->(iii)",      "ij->(iij)j"};
    for (size_t i = 0; i < sizeof expressions / sizeof *expressions; i++)
        check_expression(comm, world, expressions[i], extents);
}

PARALLEL_TEST(expressions, a_repeated_label_is_a_diagonal, 1, 3, 4)
{
    run_in_every_configuration(comm, check_diagonals);
}

/* Off-diagonal tiles and panels have one scatter vector for each mode, instead of one for the group. */
PARALLEL_TEST(expressions, a_split_group_may_be_many_tiles_wide, 1, 2, 4)
{
    static const char *const paths[] = {"replicate_below=0 cache_size=128K",
                                        "replicate_below=0 cache_size=128K shared_memory=off panel_size=64K"};
    static const char *const expressions[] = {"(xy),y->x", "[xy]->yx",    "xk,yk->[xy]",
                                              "yx->(xy)",  "[abc],c->ab", "ab,c->(abc)"};
    for (int path = 0; path < 2; path++) {
        weft_world *world = create_world(comm, paths[path]);
        for (size_t i = 0; i < sizeof expressions / sizeof *expressions; i++) {
            const problem p =
                parse_problem(expressions[i], EXTENTS(['a' ... 'c'] = 30, ['k'] = 3, ['x' ... 'y'] = 170));
            check_described_problem(comm, world, &p);
        }
        weft_world_destroy(world);
    }
}

static void check_batch_labels(MPI_Comm comm, weft_world *world)
{
    const label_extents *extents = EXTENTS(['b' ... 'd'] = 4, ['i' ... 'l'] = 5, ['r'] = 3);
    static const char *const expressions[] = {"rbd,rdij->rbij", "ik,ik->ik", "ik,ikl->ikl", "ikl,lj->ijkl"};
    for (size_t i = 0; i < sizeof expressions / sizeof *expressions; i++)
        check_expression(comm, world, expressions[i], extents);
}

PARALLEL_TEST(expressions, batch_labels_may_be_at_any_position, 1, 2, 6)
{
    run_in_every_configuration(comm, check_batch_labels);
}

static void check_high_orders(MPI_Comm comm, weft_world *world)
{
    const problem p =
        parse_problem("abcdefghijklmnopqrstuvwxyzABCD,DcBeHgFmGoEyIa->IHGFECAzxwvutsrqpnlkjihfdb",
                      EXTENTS(['a' ... 'h'] = 2, ['i' ... 'z'] = 1, ['A' ... 'F'] = 2, ['G' ... 'I'] = 1));
    check_described_problem(comm, world, &p);
}

PARALLEL_TEST(expressions, order_30_works_like_order_3, 1, 4, 7)
{
    run_in_every_configuration(comm, check_high_orders);
}

static void check_coupled_cluster_terms(MPI_Comm comm, weft_world *world)
{
    static const char *const expressions[] = {"[ab][ef],[ef][ij]->[ab][ij]",
                                              "(ab)(ef),(fe)(ij)->(ab)(ij)",
                                              "[ae][im],mbej->[ab][ij]",
                                              "[mn][ef],[fb][jn]->mbej",
                                              "[ae][ij],be->[ab][ij]",
                                              "ma[ef],[ef][im]->ai",
                                              "[ae][jk],[bc]ei->[abc][ijk]",
                                              "(ab)(ce),ei->(ab)ci",
                                              "[abc]i,[bc]j->aij",
                                              "ai,bj->[ab][ij]",
                                              "abij->[ab][ij]",
                                              "[ab][ij]->aibj"};
    for (size_t i = 0; i < sizeof expressions / sizeof *expressions; i++) {
        const problem p = parse_problem(expressions[i], EXTENTS(['a' ... 'f'] = 7, ['i' ... 'n'] = 4));
        check_described_problem(comm, world, &p);
    }
}

PARALLEL_TEST(expressions, coupled_cluster_terms_agree_with_the_reference, 1, 2, 3, 4, 6)
{
    run_in_every_configuration(comm, check_coupled_cluster_terms);
}

static void check_known_values(MPI_Comm comm, weft_world *world)
{
    const label_extents *extents = EXTENTS(['a' ... 'b'] = 2);
    reference_tensor x = reference_create_shape(WEFT_C128, "ab", extents),
                     p = reference_create_shape(WEFT_C128, "[ab]", extents);
    reference_tensor norm = reference_create_shape(WEFT_C128, "", extents);
    x.values = (double complex[]){1, 2 + I, 7, 3 * I};
    p.values = (double complex[]){0, -5 + I, 5 - I, 0};
    norm.values = (double complex[]){52};

    weft_tensor *permuted = create_zero_tensor(world, &p, NULL), *square = create_zero_tensor(world, &norm, NULL);
    CHECK_OK(weft_sum(2, create_tensor_from_reference(comm, world, &x, NULL), "ab", 0, permuted, "ab"));
    expect_tensor_equals(comm, permuted, &p, "X(ab) - X(ba)");
    CHECK_OK(
        weft_evaluate(&(weft_expression){.alpha = {1, 0},
                                         .input_count = 2,
                                         .inputs = {{permuted, "ab", .conjugate = true}, {permuted, .labels = "ab"}},
                                         .output = square,
                                         .output_labels = ""}));
    expect_tensor_equals(comm, square, &norm, "the square of the norm");
}

PARALLEL_TEST(expressions, alpha_2_antisymmetrizes_and_a_norm_is_that_of_the_full_tensor, 1, 2, 3)
{
    run_in_every_configuration(comm, check_known_values);
}

static void check_many_small_products(MPI_Comm comm, weft_world *world)
{
    enum { EXTENT = 32, CALL_COUNT = 1000 };
    reference_tensor m = reference_create(WEFT_F64, "ij", EXTENTS(['i' ... 'j'] = EXTENT));
    weft_tensor *c = create_zero_tensor(world, &m, NULL);
    for (int64_t key = 0; key < m.size; key++)
        m.values[key] = 1;
    const weft_tensor *ones = create_tensor_from_reference(comm, world, &m, NULL);
    CHECK_OK(weft_contract(1, ones, "ik", ones, "kj", 1, c, "ij"));
    const int64_t initial_bytes = get_world_info(world).tensor_bytes;
    for (int call = 1; call < CALL_COUNT; call++)
        CHECK_OK(weft_contract(1, ones, "ik", ones, "kj", 1, c, "ij"));
    CHECK(get_world_info(world).tensor_bytes == initial_bytes);
    for (int64_t key = 0; key < m.size; key++)
        m.values[key] = EXTENT * CALL_COUNT;
    expect_tensor_equals(comm, c, &m, "the sum of the products");
    reference_destroy(&m);
}

PARALLEL_TEST(expressions, a_thousand_small_products_accumulate_without_leaking, 1, 2)
{
    run_in_every_configuration(comm, check_many_small_products);
}

/* At the largest k, memory_limit fits panels, but not both full inputs. */
PARALLEL_TEST(expressions, workspace_stays_within_the_memory_limit_as_k_grows, 4)
{
    static const char *const paths[] = {"memory_limit=3M", "memory_limit=3M shared_memory=off"};
    for (int path = 0; path < 2; path++) {
        weft_world *world = create_world(comm, paths[path]);
        for (int64_t k = 1; k <= 32768; k *= 8) {
            const problem p = parse_problem("ik,kj->ij", EXTENTS(['i' ... 'j'] = 16, ['k'] = k));
            check_described_problem(comm, world, &p);
        }
        CHECK(get_world_info(world).workspace_peak <= 3 << 20);
        weft_world_destroy(world);
    }
}

/* Computing a communication pattern would need scatter vectors four times the size of the local array. */
PARALLEL_TEST(expressions, a_packed_matrix_without_redistribution_needs_little_workspace, 2)
{
    weft_world *world = create_world(comm, "shared_memory=off");
    weft_tensor *matrix, *total;
    CHECK_OK(weft_tensor_create(world, WEFT_F64, 2, (int64_t[]){2000, 2000}, "(ij)", &matrix));
    CHECK_OK(weft_tensor_create(world, WEFT_F64, 0, NULL, NULL, &total));
    CHECK_OK(weft_sum(1, matrix, "ij", 0, total, ""));
    CHECK(get_world_info(world).workspace_peak < get_world_info(world).tensor_bytes / 2);
    weft_world_destroy(world);
}

/* The three matrices leave 350K per rank, a fraction of the default size of tiles and panels. */
PARALLEL_TEST(expressions, low_memory_shrinks_the_panels_and_exhausted_memory_is_an_error, 2)
{
    static const char *const paths[] = {"threads=1 memory_limit=1550K",
                                        "threads=1 memory_limit=1550K shared_memory=off"};
    for (int path = 0; path < 2; path++) {
        weft_world *world = create_world(comm, paths[path]);
        const problem p = parse_problem("ki,jk->ij", EXTENTS(['i' ... 'k'] = 320));
        check_described_problem(comm, world, &p);
        weft_tensor *a, *b;
        CHECK_OK(weft_tensor_create(world, WEFT_F64, 2, (int64_t[]){400, 400}, NULL, &a));
        CHECK_OK(weft_tensor_create(world, WEFT_F64, 2, (int64_t[]){400, 400}, NULL, &b));
        CHECK(weft_sum(1, a, "ij", 0, a, "ji") == WEFT_ERROR_MEMORY); /* in place, so it needs a copy */
        CHECK(strstr(weft_last_error(), "(646144 > ") && strstr(weft_last_error(), "left of"));
        weft_world_destroy(world);
    }
}

static void check_long_pairs(MPI_Comm comm, const char *options)
{
    static const char *const expressions[] = {"[ae]i,be->[ab]i", "(ae)i,be->(ab)i", "abi->[ab]i", "[ab]i->aib",
                                              "(ab)i->[ba]i",    "ai,bi->(ab)",     "[ab]i,b->ai"};
    weft_world *world = create_world(comm, options);
    for (int e = 0; e < WEFT_COUNT_OF(expressions); e++) {
        problem p = parse_problem(expressions[e], EXTENTS(['a' ... 'e'] = 75, ['i'] = 6));
        p.type = e % 2 ? WEFT_C64 : WEFT_F64;
        for (int overwrites = 0; overwrites < 2; overwrites++) {
            p.beta = overwrites ? 0 : 3;
            p.has_nan_output = overwrites;
            set_check_context("%s, beta %d, %s", expressions[e], 3 * !overwrites, options);
            check_problem(comm, world, &p);
        }
    }
    weft_world_destroy(world);
}

PARALLEL_TEST(expressions, a_long_split_pair_is_copied_in_subtiles, 1, 3)
{
    check_long_pairs(comm, "replicate_below=0 cache_size=256K");
    check_long_pairs(comm, "replicate_below=0 cache_size=256K shared_memory=off");
}

PARALLEL_TEST(expressions, a_huge_alpha_times_a_multiplicity_does_not_overflow, 1)
{
    weft_world *world = create_world(comm, NULL);
    weft_tensor *pairs, *total;
    CHECK_OK(weft_tensor_create(world, WEFT_F32, 2, (int64_t[]){4, 4}, "(ij)", &pairs));
    CHECK_OK(weft_tensor_create(world, WEFT_F32, 0, NULL, NULL, &total));
    CHECK_OK(weft_tensor_write(pairs, 1, (int64_t[]){1}, (float[]){0x1p-100F}));
    CHECK_OK(weft_sum(0x1p127, pairs, "ij", 0, total, ""));
    float sum;
    CHECK_OK(weft_tensor_read_all(total, &sum));
    CHECK(sum == 0x1p28F);
    weft_world_destroy(world);
}
