/* Invalid arguments, on all ranks or only on the last. Every rank gets the same status and message, which
 * names the call and the values; no tensor changes; and the world remains usable. */
#include "harness/parallel.h"
#include "reference/conversion.h"

#include <string.h>

enum { TENSOR_COUNT = 3 };

typedef struct {
    MPI_Comm comm;
    weft_world *world;
    bool is_faulty_rank; /* whether this rank passes the invalid argument */
    bool all_ranks_faulty;
    reference_tensor references[TENSOR_COUNT];
    union {
        weft_tensor *tensors[TENSOR_COUNT];
        struct {
            weft_tensor *a, *b, *c; /* 13x17, 17x[11x11] and 13x[11x11] */
        };
    };
} error_fixture;

static void expect_state_preserved(const error_fixture *s)
{
    CHECK_OK(weft_contract(0, s->a, "ik", s->b, "kxy", 1, s->c, "ixy"));
    for (int i = 0; i < TENSOR_COUNT; i++)
        expect_tensor_equals(s->comm, s->tensors[i], &s->references[i], "a tensor after the error");
}

static void expect_message(const char *call, const char *const *substrings)
{
    const char *message = weft_last_error();
    CHECK_THAT(strncmp(message, call, strcspn(call, "(")) == 0, "the call is not named in: %s", message);
    for (; *substrings; substrings++)
        CHECK_THAT(strstr(message, *substrings), "\"%s\" is missing from: %s", *substrings, message);
}

static void expect_collective_error(const error_fixture *s, weft_status actual, weft_status expected, const char *call,
                                    const char *const *substrings)
{
    CHECK_THAT(actual == expected, "status %d, expected %d; the last message is: %s", actual, expected,
               weft_last_error());
    CHECK_THAT(is_same_on_all_ranks(s->comm, weft_last_error(), strlen(weft_last_error())),
               "the messages differ; this rank's is: %s", weft_last_error());
    expect_message(call, substrings);
    expect_state_preserved(s);
}

/* Both macros require an error_fixture pointer named `s`. The message must contain all the substrings. */
#define IF_FAULTY(invalid, valid) (s->is_faulty_rank ? (invalid) : (valid))
#define EXPECT_ERROR(status, call, ...)                                                                                \
    (set_check_context("line %d, from %s: %s", __LINE__, s->all_ranks_faulty ? "all ranks" : "the last rank", #call),  \
     expect_collective_error(s, call, WEFT_ERROR_##status, #call, (const char *[]){__VA_ARGS__, NULL}))

static void run_error_test(MPI_Comm comm, const char *options, bool all_ranks_faulty,
                           void (*body)(const error_fixture *s))
{
    static const char *const specs[TENSOR_COUNT] = {"ik", "k[xy]", "i[xy]"};
    error_fixture s = {.comm = comm, .world = create_world(comm, options), .all_ranks_faulty = all_ranks_faulty};
    s.is_faulty_rank = all_ranks_faulty || get_rank(comm) == get_rank_count(comm) - 1;
    for (int i = 0; i < TENSOR_COUNT; i++) {
        s.references[i] = reference_create_random(WEFT_F64, specs[i],
                                                  EXTENTS(['i'] = 13, ['k'] = 17, ['x' ... 'y'] = 11), (uint64_t)i);
        s.tensors[i] = create_tensor_from_reference(comm, s.world, &s.references[i], NULL);
    }
    /* Makes sure that a cached plan cannot bypass a check. */
    expect_state_preserved(&s);
    body(&s);
    for (int i = 0; i < TENSOR_COUNT; i++)
        reference_destroy(&s.references[i]);
    weft_world_destroy(s.world);
}

static void run_error_test_on_all_paths(MPI_Comm comm, void (*body)(const error_fixture *s))
{
    static const char *const paths[] = {"memory_limit=16M", "memory_limit=16M replicate_below=0",
                                        "memory_limit=16M replicate_below=0 shared_memory=off"};
    for (size_t path = 0; path < sizeof paths / sizeof *paths; path++) {
        run_error_test(comm, paths[path], true, body);
        if (get_rank_count(comm) > 1)
            run_error_test(comm, paths[path], false, body);
    }
}

#define ERROR_TEST(name)                                                                                               \
    static void name(const error_fixture *s);                                                                          \
    PARALLEL_TEST(errors, name, 1, 2, 3)                                                                               \
    {                                                                                                                  \
        run_error_test_on_all_paths(comm, name);                                                                       \
    }                                                                                                                  \
    static void name(const error_fixture *s)

static weft_tensor *create_tensor(weft_world *world, weft_type type, const char *spec, const label_extents *extents)
{
    const reference_tensor shape = reference_create_shape(type, spec, extents);
    return create_zero_tensor(world, &shape, NULL);
}

static weft_expression get_product_expression(const error_fixture *s)
{
    return (weft_expression){.alpha = {1, 0},
                             .input_count = 2,
                             .inputs = {{s->a, .labels = "ik"}, {s->b, .labels = "kxy"}},
                             .output = s->c,
                             .output_labels = "ixy"};
}

ERROR_TEST(a_wrong_number_of_labels)
{
    EXPECT_ERROR(ARGUMENT, weft_contract(1, s->a, IF_FAULTY("ikq", "ik"), s->b, "kxy", 0, s->c, "ixy"), "ikq", "2");
    EXPECT_ERROR(ARGUMENT, weft_contract(1, s->a, "ik", s->b, IF_FAULTY("kx", "kxy"), 0, s->c, "ixy"), "kx", "3");
    EXPECT_ERROR(ARGUMENT, weft_contract(1, s->a, "ik", s->b, "kxy", 0, s->c, IF_FAULTY("", "ixy")), "3");
    EXPECT_ERROR(ARGUMENT, weft_sum(1, s->a, "ik", 0, s->c, IF_FAULTY("i[xy]", "ixy")), "i[xy]", "3");
    char long_labels[5000] = "";
    memset(long_labels, 'i', sizeof long_labels - 1);
    EXPECT_ERROR(ARGUMENT, weft_sum(1, s->a, IF_FAULTY(long_labels, "ik"), 0, s->c, "ixy"), "iiii");
}

ERROR_TEST(unequal_extents_of_one_label)
{
    EXPECT_ERROR(ARGUMENT, weft_contract(1, s->a, IF_FAULTY("ki", "ik"), s->b, "kxy", 0, s->c, "ixy"), "13", "17");
    EXPECT_ERROR(ARGUMENT, weft_contract(1, s->a, "ik", s->b, "kxy", 0, s->c, IF_FAULTY("kxy", "ixy")), "13", "17");
    EXPECT_ERROR(ARGUMENT, weft_sum(1, s->a, IF_FAULTY("ii", "ik"), 0, s->c, "ixy"), "13", "17");
    EXPECT_ERROR(ARGUMENT, weft_sum(1, s->a, "ik", 0, s->c, IF_FAULTY("zzy", "ixy")), "13", "11");
}

ERROR_TEST(null_in_an_expression)
{
    EXPECT_ERROR(ARGUMENT, weft_contract(1, IF_FAULTY(NULL, s->a), "ik", s->b, "kxy", 0, s->c, "ixy"), "NULL");
    EXPECT_ERROR(ARGUMENT, weft_contract(1, s->a, "ik", IF_FAULTY(NULL, s->b), "kxy", 0, s->c, "ixy"), "NULL");
    EXPECT_ERROR(ARGUMENT, weft_contract(1, s->a, "ik", s->b, "kxy", 0, IF_FAULTY(NULL, s->c), "ixy"), "NULL");
    EXPECT_ERROR(ARGUMENT, weft_contract(1, s->a, IF_FAULTY(NULL, "ik"), s->b, "kxy", 0, s->c, "ixy"), "NULL");
    EXPECT_ERROR(ARGUMENT, weft_sum(1, s->a, "ik", 0, s->c, IF_FAULTY(NULL, "ixy")), "NULL");
    EXPECT_ERROR(ARGUMENT, weft_sum(1, s->a, "ik", 0, IF_FAULTY(NULL, s->c), "ixy"), "NULL");
    const weft_expression product = get_product_expression(s);
    weft_plan *plan;
    EXPECT_ERROR(ARGUMENT, weft_plan_create(&product, IF_FAULTY(NULL, &plan)), "NULL");
}

ERROR_TEST(no_valid_handle)
{
    if (!s->all_ranks_faulty)
        return;
    weft_world *world;
    weft_tensor *tensor;
    weft_plan *plan;
    weft_world_info info;
    EXPECT_ERROR(ARGUMENT, weft_world_create(MPI_COMM_NULL, NULL, &world), "NULL");
    EXPECT_ERROR(ARGUMENT, weft_world_get_info(NULL, &info), "NULL");
    EXPECT_ERROR(ARGUMENT, weft_world_get_info(s->world, NULL), "NULL");
    EXPECT_ERROR(ARGUMENT, weft_tensor_create(NULL, WEFT_F64, 0, NULL, NULL, &tensor), "NULL");
    EXPECT_ERROR(ARGUMENT, weft_tensor_fill_random(NULL, 0), "NULL");
    EXPECT_ERROR(ARGUMENT, weft_tensor_write(NULL, 0, NULL, NULL), "NULL");
    EXPECT_ERROR(ARGUMENT, weft_tensor_read(NULL, 0, NULL, NULL), "NULL");
    EXPECT_ERROR(ARGUMENT, weft_tensor_read_all(NULL, NULL), "NULL");
    EXPECT_ERROR(ARGUMENT, weft_tensor_set_mapping(NULL, "1:"), "NULL");
    EXPECT_ERROR(ARGUMENT, weft_sum(1, NULL, "", 0, NULL, ""), "NULL");
    EXPECT_ERROR(ARGUMENT, weft_contract(1, NULL, "", NULL, "", 0, NULL, ""), "NULL");
    EXPECT_ERROR(ARGUMENT, weft_evaluate(NULL), "NULL");
    EXPECT_ERROR(ARGUMENT, weft_plan_create(NULL, &plan), "NULL");
    EXPECT_ERROR(ARGUMENT, weft_plan_execute(NULL, (weft_scalar){0}, NULL, (weft_scalar){0}, NULL), "NULL");
}

ERROR_TEST(mixed_types_or_worlds)
{
    const label_extents *extents = EXTENTS(['k'] = 17, ['x' ... 'y'] = 11);
    const weft_tensor *single = create_tensor(s->world, WEFT_F32, "k[xy]", extents);
    EXPECT_ERROR(ARGUMENT, weft_contract(1, s->a, "ik", IF_FAULTY(single, s->b), "kxy", 0, s->c, "ixy"), "32", "64");

    weft_world *other = create_world(s->comm, NULL);
    const weft_tensor *foreign = create_tensor(other, WEFT_F64, "k[xy]", extents);
    EXPECT_ERROR(ARGUMENT, weft_contract(1, s->a, "ik", IF_FAULTY(foreign, s->b), "kxy", 0, s->c, "ixy"), "world");
    weft_world_destroy(other);
}

ERROR_TEST(a_malformed_general_expression)
{
    weft_expression e = get_product_expression(s);
    e.input_count = IF_FAULTY(3, 2);
    EXPECT_ERROR(ARGUMENT, weft_evaluate(&e), "input_count", "3");
    e.input_count = IF_FAULTY(0, 2);
    EXPECT_ERROR(ARGUMENT, weft_evaluate(&e), "input_count", "0");
    e = get_product_expression(s);
    e.alpha.imag = IF_FAULTY(2.5, 0);
    EXPECT_ERROR(ARGUMENT, weft_evaluate(&e), "alpha");
    e = get_product_expression(s);
    e.beta.imag = IF_FAULTY(2.5, 0);
    EXPECT_ERROR(ARGUMENT, weft_evaluate(&e), "beta");
}

ERROR_TEST(tensors_that_do_not_match_a_plan)
{
    const weft_expression product = get_product_expression(s);
    const weft_scalar one = {1, 0};
    weft_plan *plan;
    CHECK_OK(weft_plan_create(&product, &plan));
    const weft_tensor *inputs[] = {s->a, s->b};
    EXPECT_ERROR(ARGUMENT, weft_plan_execute(plan, one, IF_FAULTY(NULL, inputs), one, s->c), "NULL");
    EXPECT_ERROR(ARGUMENT, weft_plan_execute(plan, one, inputs, one, IF_FAULTY(NULL, s->c)), "NULL");

    const label_extents *extents = EXTENTS(['i'] = 13, ['j'] = 19, ['x' ... 'y'] = 11);
    weft_tensor *longer = create_tensor(s->world, WEFT_F64, "j[xy]", extents);
    weft_tensor *symmetric = create_tensor(s->world, WEFT_F64, "i(xy)", extents);
    weft_tensor *single = create_tensor(s->world, WEFT_F32, "i[xy]", extents);
    EXPECT_ERROR(ARGUMENT, weft_plan_execute(plan, one, inputs, one, IF_FAULTY(longer, s->c)), "13", "19");
    EXPECT_ERROR(ARGUMENT, weft_plan_execute(plan, one, inputs, one, IF_FAULTY(symmetric, s->c)), "11");
    EXPECT_ERROR(ARGUMENT, weft_plan_execute(plan, one, inputs, one, IF_FAULTY(single, s->c)), "32", "64");
}

ERROR_TEST(invalid_keys)
{
    const int64_t valid[] = {0, 1, 220}, out_of_range[] = {0, 1, 221}, negative[] = {0, -7, 2};
    double values[] = {1, 2, 3};
    EXPECT_ERROR(ARGUMENT, weft_tensor_write(s->a, 3, IF_FAULTY(out_of_range, valid), values), "keys[2]", "221");
    EXPECT_ERROR(ARGUMENT, weft_tensor_write(s->a, 3, IF_FAULTY(negative, valid), values), "keys[1]", "-7");
    EXPECT_ERROR(ARGUMENT, weft_tensor_write(s->a, IF_FAULTY(-3, 3), valid, values), "count", "-3");
    EXPECT_ERROR(ARGUMENT, weft_tensor_write(s->a, 3, IF_FAULTY(NULL, valid), values), "keys", "NULL");
    EXPECT_ERROR(ARGUMENT, weft_tensor_write(s->a, 3, valid, IF_FAULTY(NULL, values)), "values", "NULL");
    EXPECT_ERROR(ARGUMENT, weft_tensor_read(s->a, 3, IF_FAULTY(out_of_range, valid), values), "keys[2]", "221");
    EXPECT_ERROR(ARGUMENT, weft_tensor_read(s->a, 3, valid, IF_FAULTY(NULL, values)), "values", "NULL");
}

ERROR_TEST(a_nonzero_where_antisymmetry_forces_zero)
{
    /* Elements (0, 1, 0) and (2, 1, 1). */
    const int64_t keys[] = {13, 2 + 13 + 13 * 11};
    const double values[] = {5, IF_FAULTY(1e-300, 0)};
    EXPECT_ERROR(ARGUMENT, weft_tensor_write(s->c, 2, keys, values), "158", "antisymmetry");
}

ERROR_TEST(an_invalid_shape)
{
    const int64_t valid[] = {4, 4, 4}, negative[] = {4, -5, 4}, overflowing[] = {1 << 21, 1 << 21, 1 << 21};
    weft_world *w = s->world;
    weft_tensor *t;
    EXPECT_ERROR(ARGUMENT, weft_tensor_create(w, WEFT_F64, IF_FAULTY(-1, 3), valid, NULL, &t), "order", "-1");
    EXPECT_ERROR(ARGUMENT, weft_tensor_create(w, WEFT_F64, IF_FAULTY(65, 3), valid, NULL, &t), "65", "64");
    EXPECT_ERROR(ARGUMENT, weft_tensor_create(w, WEFT_F64, 3, IF_FAULTY(NULL, valid), NULL, &t), "extents", "NULL");
    EXPECT_ERROR(ARGUMENT, weft_tensor_create(w, WEFT_F64, 3, IF_FAULTY(negative, valid), NULL, &t), "extents[1]",
                 "-5");
    EXPECT_ERROR(ARGUMENT, weft_tensor_create(w, WEFT_F64, 3, IF_FAULTY(overflowing, valid), NULL, &t), "2097152",
                 "overflow");
    EXPECT_ERROR(ARGUMENT, weft_tensor_create(w, IF_FAULTY((weft_type)9, WEFT_F64), 3, valid, NULL, &t), "type", "9");
    EXPECT_ERROR(ARGUMENT, weft_tensor_create(w, WEFT_F64, 3, valid, NULL, IF_FAULTY(NULL, &t)), "NULL");
}

ERROR_TEST(mismatched_bundles)
{
    static const char *const error_cases[][2] = {{"(aib|j)", "character 5 separates bundles of different lengths"},
                                                 {"((ab)|ij)", "character 7 has another inner symmetry"},
                                                 {"((ab)|[ij])", "character 7 has another inner symmetry"},
                                                 {"(ab|ij)", "mode 0, of extent 4, with mode 2, of extent 9"}};
    weft_tensor *t;
    for (size_t i = 0; i < sizeof error_cases / sizeof *error_cases; i++)
        EXPECT_ERROR(ARGUMENT,
                     weft_tensor_create(s->world, WEFT_F64, 4, (int64_t[]){4, 4, 9, 9},
                                        IF_FAULTY(error_cases[i][0], "abij"), &t),
                     error_cases[i][1]);
}

ERROR_TEST(a_violation_of_pair_symmetry)
{
    weft_tensor *t;
    CHECK_OK(weft_tensor_create(s->world, WEFT_F64, 4, (int64_t[]){2, 2, 2, 2}, "[ai|bj]", &t));
    const double array[16] = {[5] = IF_FAULTY(1, 0)}, one[] = {1, 2}, other[] = {3, 4};
    EXPECT_ERROR(ARGUMENT, weft_tensor_put_box(t, NULL, array, NULL), "array[5]", "bundles");
    EXPECT_ERROR(ARGUMENT, weft_tensor_write(t, 1, (int64_t[]){5}, &array[5]), "key 5", "antisymmetry");
    EXPECT_ERROR(ARGUMENT, weft_tensor_divide(t, 0, (const double *[]){one, other, one, IF_FAULTY(one, other)}),
                 "modes 1 and 3");
    weft_tensor_destroy(t);
}

ERROR_TEST(an_invalid_symmetry)
{
    static const char *const error_cases[][2] = {
        {"[abc", "character 1"}, {"ab]c", "character 3"}, {"(ab]c", "character 4"}, {"[a(bc)]", "character 3"},
        {"[ab]", "2 letters"},   {"[ab]cd", "4 letters"}, {"a(bc)", "extent 9"}};
    weft_tensor *t;
    for (size_t i = 0; i < sizeof error_cases / sizeof *error_cases; i++)
        EXPECT_ERROR(
            ARGUMENT,
            weft_tensor_create(s->world, WEFT_F64, 3, (int64_t[]){4, 4, 9}, IF_FAULTY(error_cases[i][0], "[ab]c"), &t),
            error_cases[i][0], error_cases[i][1]);
}

ERROR_TEST(an_invalid_mapping)
{
    static const char *const error_cases[] = {
        "",           "1: -, -",     "1: -, -, -, -", "1: p1, -, -", "1: p0, p0, -", "9: p0, -, -",
        "0: -, -, -", "1: v0, -, -", "1: -, p0/2, -", "1: q, -, -"};
    for (size_t i = 0; i < sizeof error_cases / sizeof *error_cases; i++)
        EXPECT_ERROR(ARGUMENT, weft_tensor_set_mapping(s->c, IF_FAULTY(error_cases[i], "1: -, -, -")), "mapping",
                     error_cases[i]);
    EXPECT_ERROR(ARGUMENT, weft_tensor_set_mapping(s->c, IF_FAULTY(NULL, "1: -, -, -")), "NULL");
}

ERROR_TEST(invalid_options)
{
    weft_world *w;
    EXPECT_ERROR(ARGUMENT, weft_world_create(s->comm, IF_FAULTY("colour=red", ""), &w), "colour", "shared_memory",
                 "bcast");
    EXPECT_ERROR(ARGUMENT, weft_world_create(s->comm, IF_FAULTY("shared_memory=maybe", ""), &w), "maybe", "on", "off");
    EXPECT_ERROR(ARGUMENT, weft_world_create(s->comm, IF_FAULTY("memory_limit=4X", ""), &w), "memory_limit", "4X");
    EXPECT_ERROR(ARGUMENT, weft_world_create(s->comm, IF_FAULTY("ranks_per_node", ""), &w), "ranks_per_node");
    EXPECT_ERROR(ARGUMENT, weft_world_create(s->comm, "", IF_FAULTY(NULL, &w)), "NULL");
}

/* memory_limit is 16 MiB. With the last mapping, only rank 0 would exceed it. */
ERROR_TEST(a_size_that_does_not_fit)
{
    if (!s->all_ranks_faulty)
        return;
    weft_tensor *t;
    const int64_t initial_bytes = get_world_info(s->world).tensor_bytes;
    EXPECT_ERROR(MEMORY, weft_tensor_create(s->world, WEFT_F64, 2, (int64_t[]){4000, 4000}, NULL, &t), "memory_limit");
    EXPECT_ERROR(MEMORY, weft_tensor_create(s->world, WEFT_C128, 2, (int64_t[]){1 << 30, 1 << 30}, NULL, &t), "");
    EXPECT_ERROR(MEMORY, weft_tensor_set_mapping(s->a, "1: v4000, v4000"), "memory_limit");
    CHECK(get_world_info(s->world).tensor_bytes == initial_bytes);
}

ERROR_TEST(ranks_that_disagree)
{
    if (s->all_ranks_faulty)
        return;
    weft_world *w;
    weft_tensor *t, *other_tensor = create_zero_tensor(s->world, &s->references[0], NULL);
    const int64_t square[] = {6, 6}, larger[] = {7, 7};
    EXPECT_ERROR(DISAGREEMENT, weft_world_create(s->comm, IF_FAULTY("shared_memory=off", ""), &w), "shared_memory");
    EXPECT_ERROR(DISAGREEMENT, weft_tensor_create(s->world, WEFT_F64, 2, IF_FAULTY(larger, square), NULL, &t), "6",
                 "7");
    EXPECT_ERROR(DISAGREEMENT, weft_tensor_create(s->world, IF_FAULTY(WEFT_F32, WEFT_F64), 2, square, NULL, &t),
                 "type");
    EXPECT_ERROR(DISAGREEMENT, weft_tensor_create(s->world, WEFT_F64, 2, square, IF_FAULTY("[ab]", "(ab)"), &t),
                 "symmetry");
    EXPECT_ERROR(DISAGREEMENT, weft_tensor_fill_random(s->a, IF_FAULTY(77, 88)), "seed", "77", "88");
    EXPECT_ERROR(DISAGREEMENT, weft_tensor_fill_random(IF_FAULTY(other_tensor, s->a), 1), "tensor");
    EXPECT_ERROR(DISAGREEMENT, weft_tensor_write(IF_FAULTY(other_tensor, s->a), 1, (int64_t[]){0}, (double[]){1}),
                 "tensor");
    EXPECT_ERROR(DISAGREEMENT, weft_tensor_read_all(IF_FAULTY(other_tensor, s->a), NULL), "tensor");
    EXPECT_ERROR(DISAGREEMENT, weft_tensor_set_mapping(s->a, IF_FAULTY("2: p0, -", "2: -, p0")), "mapping");
    EXPECT_ERROR(DISAGREEMENT, weft_contract(IF_FAULTY(2.5, 1), s->a, "ik", s->b, "kxy", 0, s->c, "ixy"), "alpha",
                 "2.5");
    EXPECT_ERROR(DISAGREEMENT, weft_contract(1, s->a, "ik", s->b, "kxy", IF_FAULTY(2.5, 0), s->c, "ixy"), "beta",
                 "2.5");
    EXPECT_ERROR(DISAGREEMENT, weft_contract(1, s->a, "ik", s->b, "kxy", 0, s->c, IF_FAULTY("iyx", "ixy")), "iyx",
                 "ixy");
    EXPECT_ERROR(DISAGREEMENT, weft_contract(1, IF_FAULTY(other_tensor, s->a), "ik", s->b, "kxy", 0, s->c, "ixy"),
                 "disagree");

    set_check_context("ranks in different calls");
    const weft_status status = IF_FAULTY(weft_tensor_fill_random(s->c, 1), weft_sum(1, s->a, "ik", 0, s->c, "ixy"));
    expect_collective_error(s, status, WEFT_ERROR_DISAGREEMENT, "weft_sum",
                            (const char *[]){"weft_tensor_fill_random", NULL});
}

#define ROWS(selection) ((weft_selection[]){selection, weft_all()})

ERROR_TEST(invalid_boxes)
{
    const weft_selection *valid = ROWS(weft_between(0, 2));
    EXPECT_ERROR(ARGUMENT, weft_slice(1, s->a, IF_FAULTY(ROWS(weft_between(12, 14)), valid), 0, s->a, valid),
                 "a_box[0]", "out of range", "14", "13");
    EXPECT_ERROR(ARGUMENT, weft_slice(1, s->a, IF_FAULTY(ROWS(weft_between(-1, 1)), valid), 0, s->a, valid),
                 "out of range", "-1");
    EXPECT_ERROR(ARGUMENT,
                 weft_slice(1, s->a, IF_FAULTY(ROWS(weft_between(INT64_MIN, INT64_MAX)), valid), 0, s->a, valid),
                 "out of range");
    EXPECT_ERROR(ARGUMENT, weft_slice(1, s->a, IF_FAULTY(ROWS(weft_between(5, 3)), valid), 0, s->a, valid), "before",
                 "5", "3");
    EXPECT_ERROR(ARGUMENT, weft_slice(1, s->a, IF_FAULTY(ROWS(weft_stepping(0, 2, 0)), valid), 0, s->a, valid),
                 "step 0");
    EXPECT_ERROR(ARGUMENT, weft_slice(1, s->a, IF_FAULTY(ROWS(weft_at(13)), valid), 0, s->a, valid), "out of range",
                 "13");
    EXPECT_ERROR(ARGUMENT,
                 weft_slice(1, s->a, IF_FAULTY(ROWS(weft_among(2, (int64_t[]){1, 99})), valid), 0, s->a, valid),
                 "out of range", "99");
    EXPECT_ERROR(ARGUMENT, weft_slice(1, s->a, IF_FAULTY(ROWS(weft_among(2, NULL)), valid), 0, s->a, valid), "NULL");
    EXPECT_ERROR(ARGUMENT, weft_slice(1, s->a, IF_FAULTY(ROWS(weft_between(0, 3)), valid), 0, s->a, valid), "3x17",
                 "2x17");
    EXPECT_ERROR(ARGUMENT, weft_slice(1, s->a, IF_FAULTY(ROWS(weft_at(0)), valid), 0, s->a, valid), "extents 17",
                 "2x17");
    if (!s->all_ranks_faulty)
        EXPECT_ERROR(DISAGREEMENT, weft_slice(1, s->a, IF_FAULTY(ROWS(weft_between(1, 3)), valid), 0, s->a, valid),
                     "a_box");
    EXPECT_ERROR(ARGUMENT,
                 weft_slice(1, s->a, valid, 0, s->a, IF_FAULTY(ROWS(weft_among(2, (int64_t[]){4, 4})), valid)),
                 "index 4", "more than once");
    EXPECT_ERROR(ARGUMENT, weft_slice(1, IF_FAULTY(NULL, s->a), valid, 0, s->a, valid), "A is NULL");
    weft_expression product = get_product_expression(s);
    product.inputs[0].box = IF_FAULTY(ROWS(weft_at(1)), NULL);
    EXPECT_ERROR(ARGUMENT, weft_evaluate(&product), "inputs[0].box", "order 1", "2 labels");

    double array[2 * 17] = {0, 1, 0, 1};
    EXPECT_ERROR(ARGUMENT, weft_tensor_get_box(s->a, IF_FAULTY(ROWS(weft_between(12, 14)), valid), array, NULL),
                 "box[0]", "14");
    EXPECT_ERROR(ARGUMENT,
                 weft_tensor_put_box(s->a, IF_FAULTY(ROWS(weft_among(1, (int64_t[]){0})), valid), array, NULL), "list");
    EXPECT_ERROR(ARGUMENT, weft_tensor_get_box(s->a, valid, array, (int64_t[]){1, IF_FAULTY(0, 2)}), "strides[1] is 0");
    EXPECT_ERROR(ARGUMENT, weft_tensor_put_box(s->a, valid, array, (int64_t[]){1, IF_FAULTY(INT64_MIN, 2)}),
                 "overflow");
    EXPECT_ERROR(ARGUMENT, weft_tensor_get_box(s->a, valid, array, (int64_t[]){1, IF_FAULTY(INT64_MAX, 2)}),
                 "overflow");
    const weft_selection corner[] = {weft_at(0), weft_between(0, 2), weft_between(IF_FAULTY(0, 2), IF_FAULTY(2, 4))};
    EXPECT_ERROR(ARGUMENT, weft_tensor_accumulate_box(s->c, corner, array, NULL), "array[3]", "antisymmetry");
}

ERROR_TEST(incompatible_tensors)
{
    const label_extents *extents = EXTENTS(['i'] = 13, ['k'] = 17, ['x'] = 11, ['z'] = 121, ['w'] = 143);
    weft_tensor *merged = create_tensor(s->world, WEFT_F64, "iz", extents),
                *group_splitting = create_tensor(s->world, WEFT_F64, "wx", extents),
                *other_type = create_tensor(s->world, WEFT_C64, "ik", extents);
    weft_scalar result;
    EXPECT_ERROR(ARGUMENT, weft_tensor_reshape(IF_FAULTY(s->a, s->c), s->c), "221", "1573");
    EXPECT_ERROR(ARGUMENT, weft_tensor_reshape(IF_FAULTY(merged, s->c), s->c), "cuts a group", "of B", "13x121");
    EXPECT_ERROR(ARGUMENT, weft_tensor_reshape(IF_FAULTY(s->c, merged), group_splitting), "cuts a group", "of A",
                 "143x11");
    EXPECT_ERROR(ARGUMENT, weft_tensor_reshape(IF_FAULTY(other_type, s->a), s->a), "c64", "f64");
    EXPECT_ERROR(ARGUMENT, weft_tensor_copy(IF_FAULTY(s->b, s->c), s->c), "17x[11x11]", "13x[11x11]");
    EXPECT_ERROR(ARGUMENT, weft_tensor_dot(IF_FAULTY(NULL, s->a), s->a, &result), "A is NULL");
    EXPECT_ERROR(ARGUMENT, weft_tensor_dot(s->a, s->a, IF_FAULTY(NULL, &result)), "dot is NULL");
    EXPECT_ERROR(ARGUMENT, weft_tensor_combine(s->a, s->a, NULL, NULL), "function is NULL");
    EXPECT_ERROR(ARGUMENT, weft_tensor_norm(s->a, IF_FAULTY((weft_norm)7, WEFT_NORM_1), &result.real), "kind 7");
    EXPECT_ERROR(ARGUMENT, weft_tensor_max(IF_FAULTY(other_type, s->a), &result.real), "c64");
    EXPECT_ERROR(ARGUMENT, weft_tensor_copy_to_world(s->c, IF_FAULTY(s->b, s->c)), "guest", "17x[11x11]");
    EXPECT_ERROR(ARGUMENT, weft_tensor_add_from_world(1, IF_FAULTY(NULL, s->a), 0, s->a), "guest is NULL");

    weft_block block;
    EXPECT_ERROR(ARGUMENT, weft_tensor_return(group_splitting), "not borrowed");
    CHECK_OK(weft_tensor_borrow(group_splitting, &block));
    EXPECT_ERROR(ARGUMENT, weft_tensor_borrow(group_splitting, &block), "already");
    EXPECT_ERROR(ARGUMENT, weft_tensor_set_mapping(group_splitting, "1: -, -"), "borrowed");
    CHECK(weft_tensor_local_index(group_splitting, 0, block.counts[0]) == -1 &&
          weft_tensor_local_offset(group_splitting, 2, 0) == -1);
}

/* Squaring a matrix in place needs a copy of it. */
PARALLEL_TEST(errors, insufficient_workspace_preserves_state, 1, 2)
{
    reference_tensor m = reference_create_random(WEFT_F64, "ij", EXTENTS(['i' ... 'j'] = 500), 1);
    weft_world *world = create_world(comm, get_rank_count(comm) == 1 ? "memory_limit=3500K" : "memory_limit=1750K");
    weft_tensor *tensor = create_tensor_from_reference(comm, world, &m, NULL);
    CHECK(weft_contract(1, tensor, "ik", tensor, "kj", 0, tensor, "ij") == WEFT_ERROR_MEMORY);
    CHECK(is_same_on_all_ranks(comm, weft_last_error(), strlen(weft_last_error())));
    expect_message("weft_contract", (const char *[]){"memory_limit", NULL});
    expect_tensor_equals(comm, tensor, &m, "the tensor after the error");
    weft_world_destroy(world);
    reference_destroy(&m);
}
