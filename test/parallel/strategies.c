/* Stored strategies in real worlds: round trips, edits, reports and autotuning. */
#include "harness/parallel.h"
#include "harness/temp_file.h"
#include "reference/conversion.h"
#include "reference/generate.h"

#include "plan/store/serialize.h"
#include "plan/store/strategy_key.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <weft/planning.h>

#define FIXTURE SOURCE_DIRECTORY "/test/data/strategies-1.txt"
#define FIXTURE_OPTIONS "threads=1 kernels=portable cache_size=256K replicate_below=0 "

/* The result is valid until the next call. */
static const char *get_report(const weft_world *world)
{
    static char report[1 << 15];
    *report = '\0';
    FILE *stream = fmemopen(report, sizeof report, "w");
    CHECK_OK(weft_strategies_report(world, stream));
    fclose(stream);
    return report;
}

#define CHECK_CONTAINS(text, substring) CHECK_THAT(strstr(text, substring), "\"%s\" is not in:\n%s", substring, text)

static problem create_mapped_problem(const char *expression, const char *a, const char *b, const char *c)
{
    problem p = parse_problem(expression, EXTENTS(['i'] = 40, ['j'] = 20, ['k'] = 30, ['a' ... 'b'] = 6, ['.'] = 3));
    const char *const mappings[] = {a, b, c};
    for (int o = 0; o <= p.input_count; o++)
        snprintf(p.operands[o].mapping, sizeof p.operands[o].mapping, "%s", mappings[o]);
    return p;
}

static const char *describe_plan(weft_world *world, const problem *p)
{
    static char description[1024];
    reference_tensor shapes[3];
    weft_tensor *tensors[3];
    for (int o = 0; o < 3; o++) {
        shapes[o] = reference_create_shape(p->type, p->operands[o].spec, &p->extents);
        tensors[o] = create_zero_tensor(world, &shapes[o], p->operands[o].mapping);
    }
    weft_plan *plan;
    CHECK_OK(weft_plan_create(
        &(weft_expression){.input_count = 2,
                           {{tensors[0], .labels = shapes[0].labels}, {tensors[1], .labels = shapes[1].labels}},
                           .output = tensors[2],
                           shapes[2].labels},
        &plan));
    snprintf(description, sizeof description, "%s", weft_plan_describe(plan));
    return description;
}

PARALLEL_TEST(strategies, a_file_of_version_1_is_applied, 2)
{
    weft_world *world = create_world(comm, FIXTURE_OPTIONS "import_strategies=\"" FIXTURE "\"");
    problem problems[] = {create_mapped_problem("ik,kj->ij", "2: -, p0/15", "2: -, p0/10", "2: -, p0/10"),
                          create_mapped_problem("ik,kj->ji", "2: -, p0/15", "2: -, p0/10", "2: -, p0/20"),
                          create_mapped_problem("a.b->[ab].", "2: -, -, p0", "2: -, p0, -", NULL)};
    problems[2].type = WEFT_C64;
    problems[2].operands[0].conjugate = true;
    CHECK_CONTAINS(get_report(world), "strategies-1.txt, line 4: f64 ik,kj->ij did not run\n");
    for (int p = 0; p < WEFT_COUNT_OF(problems); p++)
        check_problem(comm, world, &problems[p]);
    CHECK_CONTAINS(get_report(world), "line 4: f64 ik,kj->ij was used\n");
    CHECK_CONTAINS(get_report(world), "line 15: f64 ik,kj->ji was used\n");
    CHECK_CONTAINS(get_report(world), "line 30: c64 a%2Eb*->[ab]%2E was used\n");
    CHECK_CONTAINS(describe_plan(world, &problems[0]),
                   "workers cut k in 2; matrix products on tiles of j=7 x i=16 x k=5");
    CHECK_CONTAINS(describe_plan(world, &problems[1]), "i in 3 panels; k in 4 panels; j over 2 ranks");
    weft_world_destroy(world);
}

PARALLEL_TEST(strategies, another_machine_or_shape_is_reported_and_replanned, 2, 3)
{
    weft_world *world = create_world(comm, FIXTURE_OPTIONS);
    CHECK_OK(weft_strategies_import(world, FIXTURE));
    const problem p = create_mapped_problem("ik,kj->ij", "2: -, p0/15", "2: p0, -", "2: -, p0/10");
    check_problem(comm, world, &p);
    CHECK_CONTAINS(get_report(world),
                   get_rank_count(comm) == 3
                       ? "line 4: f64 ik,kj->ij was replanned: it is for ranks=2, but this world has ranks=3"
                       : "line 4: f64 ik,kj->ij was replanned: its B is \"30x20 on 2: -, p0/10\", but "
                         "the program's is \"30x20 on 2: p0, -\"");
    weft_world_destroy(world);
}

PARALLEL_TEST(strategies, a_corrupt_file_fails_collectively_and_preserves_state, 3)
{
    const temp_file s = temp_file_init(comm);
    temp_file_write(comm, &s, "version 1\n\noperation f64 i->j->k\n");
    weft_world *world = create_world(comm, "import_strategies=\"" FIXTURE "\""), *other;
    CHECK(weft_strategies_import(world, s.path) == WEFT_ERROR_FILE);
    CHECK_CONTAINS(weft_last_error(), "/file, line 3: \"->k\" follows the expression");
    CHECK(weft_strategies_import(world, "/nowhere/file") == WEFT_ERROR_FILE);
    CHECK(weft_strategies_export(world, s.directory) == WEFT_ERROR_FILE);
    CHECK_CONTAINS(weft_last_error(), "not a regular file");
    CHECK_CONTAINS(get_report(world), "strategies-1.txt, line 30");
    CHECK(weft_world_create(comm, "export_strategies=/nowhere/file", &other) == WEFT_ERROR_FILE && !other);
    weft_world_destroy(world);
    temp_file_finalize(comm, &s);
}

static void multiply_matrices(weft_world *world, int64_t n)
{
    weft_tensor *a, *c;
    CHECK_OK(weft_tensor_create(world, WEFT_F64, 2, (int64_t[]){n, n}, NULL, &a));
    CHECK_OK(weft_tensor_create_like(a, &c));
    CHECK_OK(weft_contract(1, a, "ik", a, "kj", 0, c, "ij"));
    weft_tensor_destroy(a);
    weft_tensor_destroy(c);
}

PARALLEL_TEST(strategies, one_file_accumulates_the_strategies_of_several_runs, 2)
{
    const temp_file s = temp_file_init(comm);
    char options[256];
    snprintf(options, sizeof options, "import_strategies=%s export_strategies=%s", s.path, s.path);
    for (int64_t n = 10; n <= 20; n += 10) {
        weft_world *world = create_world(comm, options);
        multiply_matrices(world, n);
        weft_world_destroy(world);
        CHECK(get_rank(comm) > 0 || n > 10 || chmod(s.path, 0640) == 0);
    }
    char *text = temp_file_read(comm, &s);
    CHECK_CONTAINS(text, "A         10x10 on");
    CHECK_CONTAINS(text, "A         20x20 on");
    struct stat file;
    CHECK(stat(s.path, &file) == 0 && (file.st_mode & 0777) == 0640);
    free(text);
    temp_file_finalize(comm, &s);
}

PARALLEL_TEST(strategies, a_strategy_that_exceeds_the_memory_limit_is_replanned, 2)
{
    const temp_file s = temp_file_init(comm);
    weft_world *world = create_world(comm, "threads=1 shared_memory=off");
    multiply_matrices(world, 256);
    CHECK_OK(weft_strategies_export(world, s.path));
    weft_world_destroy(world);
    world = create_world(comm, "threads=1 shared_memory=off memory_limit=800K");
    CHECK_OK(weft_strategies_import(world, s.path));
    multiply_matrices(world, 256);
    CHECK_CONTAINS(get_report(world), "was replanned: it needs more memory than was left");
    weft_world_destroy(world);
    temp_file_finalize(comm, &s);
}

PARALLEL_TEST(strategies, autotuning_preserves_results_and_stores_the_best_candidate, 1, 3)
{
    const temp_file s = temp_file_init(comm);
    for (int shared = 0; shared < 2; shared++) {
        weft_world *world = create_world(comm, shared ? "search=3 replicate_below=0 cache_size=4K"
                                                      : "search=3 replicate_below=0 cache_size=4K shared_memory=off");
        problem p = parse_problem("ik,kj->ij", EXTENTS(['i' ... 'k'] = 40));
        p.api = API_PLAN;
        p.operands[2].tensor_index = shared ? 2 : 0;
        check_problem(comm, world, &p);
        const char *report = get_report(world);
        CHECK_CONTAINS(report, "f64 ik,kj->ij was searched: the best of 3 candidates took ");
        CHECK(!strstr(strchr(report, '\n'), "ik,kj") && is_same_on_all_ranks(comm, report, strlen(report)));
        CHECK_OK(weft_strategies_export(world, s.path));
        CHECK_OK(weft_strategies_import(world, s.path));
        check_problem(comm, world, &p);
        CHECK_CONTAINS(get_report(world), "f64 ik,kj->ij was used");
        weft_world_destroy(world);
    }
    temp_file_finalize(comm, &s);
}

/* ---- Random problems, with planned and with mutated strategies ---- */

static void generate_index_assignments(rng_state *d, weft_field field, const weft_analysis *analysis, int axis_count,
                                       weft_string_buffer *text)
{
    const weft_problem *loops = &analysis->problem;
    int order[WEFT_MAX_INDICES] = {0};
    for (int i = 0; i < loops->index_count; i++)
        order[i] = i;
    random_shuffle(d, order, loops->index_count);
    for (const int *i = order; i < order + loops->index_count; i++) {
        if (field != WEFT_FIELD_TILES && random_bool(d, field == WEFT_FIELD_PANELS ? 30 : 50))
            continue;
        const int length = (int)weft_index_get_length(&loops->indices[*i]);
        const bool fuses_indices = field == WEFT_FIELD_CUTS && random_bool(d, 40);
        weft_string_append(text, " ");
        weft_indices_print(analysis, weft_bitset_single(*i) | (fuses_indices ? weft_bitset_single(order[0]) : 0), text);
        if (field == WEFT_FIELD_STARTS)
            weft_string_append(text, "=%c", random_int(d, 'A', 'C'));
        else if (field == WEFT_FIELD_CHAINS)
            weft_string_append(text, "=p%d%s/%d", random_int(d, 0, axis_count - 1), random_bool(d, 20) ? "*p0" : "",
                               random_bool(d, 40) ? 1 : random_int(d, 1, length + 1));
        else
            weft_string_append(text, "=%d",
                               random_int(d, 1, field == WEFT_FIELD_TILES || field == WEFT_FIELD_BLOCKS ? length : 3));
    }
}

static void generate_field(rng_state *d, weft_field field, const weft_analysis *analysis, int axis_count,
                           weft_string_buffer *text)
{
    static const char *const methods[] = {
        "copy", "stream", "product", "product blas", "product beyond_cache", "product beyond_cache blas"};
    if (field == WEFT_FIELD_GRID)
        for (int axis = 0; axis < axis_count; axis++)
            weft_string_append(text, "%s%d", axis > 0 ? "x" : "", random_int(d, 1, 3));
    else if (field == WEFT_FIELD_METHOD)
        weft_string_append(text, "%s", RANDOM_CHOICE(d, methods));
    else if (field == WEFT_FIELD_IN_STEP || field == WEFT_FIELD_LEAD)
        weft_string_append(text, "%d", random_int(d, 1, 3));
    else
        generate_index_assignments(d, field, analysis, axis_count, text);
}

/* Assigns random values to random fields, and keeps those that weft_strategy_parse accepts. */
static void mutate_record(rng_state *d, weft_record *record, const weft_strategy_key *key)
{
    weft_analysis analysis;
    weft_labels_analyze(&analysis, &key->signature);
    const weft_bitset paths = weft_get_applicable_paths(&analysis, key->signature.shared, key->ranks);
    char value[WEFT_VALUE_SIZE];
    if (weft_bitset_test(paths, WEFT_PATH_MESSAGES) && random_bool(d, 30)) {
        for (int field = WEFT_FIELD_PATH; field < WEFT_FIELD_COUNT; field++) {
            weft_string_buffer text = weft_string_init(value, sizeof value);
            weft_string_append(&text, "%s",
                               field == WEFT_FIELD_PATH   ? "messages"
                               : field == WEFT_FIELD_GRID ? "1"
                                                          : "");
            CHECK_OK(weft_record_set(record, field, &text));
        }
    }
    for (int iteration = 0, axis_count = random_int(d, 1, 2); iteration < 200; iteration++) {
        const weft_field field = random_int(d, WEFT_FIELD_GRID, WEFT_FIELD_LEAD);
        char *old_value = record->values[field];
        weft_string_buffer text = weft_string_init(value, sizeof value);
        generate_field(d, field, &analysis, axis_count, &text);
        record->values[field] = NULL;
        CHECK_OK(weft_record_set(record, field, &text));
        weft_strategy strategy;
        const bool is_accepted =
            weft_strategy_parse(record, &key->signature, key->ranks, key->threads, &strategy) == WEFT_OK &&
            weft_strategy_count_rounds(&strategy) <= 100;
        free(is_accepted ? old_value : record->values[field]);
        record->values[field] = is_accepted ? record->values[field] : old_value;
    }
}

static void mutate_file(MPI_Comm comm, const temp_file *s, rng_state *d)
{
    char *text = temp_file_read(comm, s), *edited;
    size_t size;
    FILE *stream = open_memstream(&edited, &size);
    fputs("version 1\n", stream);
    for (weft_record_reader reader = {.next = text};;) {
        weft_record record = {0};
        weft_strategy_key key;
        CHECK_OK(weft_record_read(&reader, &record));
        if (!record.values[WEFT_FIELD_OPERATION])
            break;
        CHECK_OK(weft_strategy_key_parse(&record, &key));
        mutate_record(d, &record, &key);
        weft_record_print(&record, stream);
        weft_record_finalize(&record);
    }
    fclose(stream);
    temp_file_write(comm, s, edited);
    free(text);
    free(edited);
}

static void check_imported_strategy(MPI_Comm comm, weft_world *world, const temp_file *s, const problem *p)
{
    CHECK_OK(weft_strategies_import(world, s->path));
    check_problem(comm, world, p);
    const char *report = get_report(world);
    CHECK_THAT(strstr(report, "was used") && !strstr(report, "replanned") && !strstr(report, "not run"), "%s", report);
}

/* WEFT_TEST_SEEDS sets the number of problems. */
PARALLEL_TEST(strategies, exports_round_trip_and_no_accepted_edit_changes_a_result, 1, 4)
{
    static const char *const option_sets[] = {"replicate_below=0", "replicate_below=0 shared_memory=off panel_size=256",
                                              "ranks_per_node=2 replicate_below=100",
#ifdef _OPENMP
                                              "threads=3 cache_size=1K"
#endif
    };
    const temp_file s = temp_file_init(comm);
    const char *requested = getenv("WEFT_TEST_SEEDS");
    const uint64_t seed_count = requested ? strtoull(requested, NULL, 10) : 16;
    for (uint64_t seed = 0; seed < seed_count; seed++) {
        const problem p = generate_problem(seed, (generator_limits){.rank_count = get_rank_count(comm)});
        const char *options = option_sets[seed % WEFT_COUNT_OF(option_sets)];
        set_check_context("seed %" PRIu64 ", with the strategies in %s", seed, s.path);
        weft_world *world = create_world(comm, options);
        check_problem(comm, world, &p);
        CHECK_OK(weft_strategies_export(world, s.path));
        char *first = temp_file_read(comm, &s);
        check_imported_strategy(comm, world, &s, &p);

        /* After an empty import, the export contains only the strategies of the last executed plans. */
        temp_file_write(comm, &s, "version 1");
        CHECK_OK(weft_strategies_import(world, s.path));
        CHECK_OK(weft_strategies_export(world, s.path));
        char *second = temp_file_read(comm, &s);
        CHECK_THAT(strcmp(first, second) == 0, "%s\nbecame\n%s", first, second);
        free(first);
        free(second);

        rng_state d = rng_init(seed, 7);
        mutate_file(comm, &s, &d);
        check_imported_strategy(comm, world, &s, &p);
        weft_world_destroy(world);
    }
    temp_file_finalize(comm, &s);
}

PARALLEL_TEST(strategies, identical_inputs_have_a_separate_entry, 2)
{
    const temp_file file = temp_file_init(comm);
    char *texts[2];
    for (int run = 0; run < 2; run++) {
        weft_world *world = create_world(comm, "shared_memory=off replicate_below=0");
        if (run > 0)
            CHECK_OK(weft_strategies_import(world, file.path));
        weft_tensor *t[3];
        for (int n = 0; n < 3; n++)
            CHECK_OK(
                weft_tensor_create(world, WEFT_F64, 2, (int64_t[]){60, n < 2 ? 20 : 60}, n < 2 ? NULL : "(ij)", &t[n]));
        for (int second = 0; second < 2; second++)
            CHECK_OK(weft_contract(1, t[0], "ik", t[second], "jk", 0, t[2], "ij"));
        CHECK_OK(weft_strategies_export(world, file.path));
        texts[run] = temp_file_read(comm, &file);
        CHECK(strstr(texts[run], " ik,=jk->(ij)\n") && strstr(texts[run], " ik,jk->(ij)\n"));
        weft_world_destroy(world);
    }
    CHECK(strcmp(texts[0], texts[1]) == 0);
    free(texts[0]);
    free(texts[1]);
    temp_file_finalize(comm, &file);
}
