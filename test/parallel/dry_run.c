/* Dry runs compared with the counters of real runs, and end-to-end tests of `weft plan`. */
#include "harness/command.h"
#include "harness/parallel.h"
#include "reference/conversion.h"

#include "base/integer.h"
#include "base/status.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <weft/planning.h>

typedef struct {
    weft_type type;
    const char *specs[3]; /* the inputs and the output; a sum's second is NULL */
    label_extents extents;
    const char *mappings[3];
} test_case;

static const test_case TEST_CASES[] = {
    {WEFT_F64, {"ik", "kj", "ij"}, .extents = {{['i' ... 'k'] = 150}}},
    {WEFT_F32, {"ki", "kj", "ij"}, .extents = {{['i' ... 'j'] = 12, ['k'] = 5003}}},
    {WEFT_C128, {"[ab][ef]", "[ef][ij]", "[ab][ij]"}, .extents = {{['a' ... 'f'] = 17, ['i' ... 'j'] = 9}}},
    {WEFT_F64, {"(ae|bf)", "(ei|fj)", "(ai|bj)"}, .extents = {{['a' ... 'f'] = 16, ['i' ... 'j'] = 9}}},
    {WEFT_F64, {"[ae][im]", "mbej", "[ab][ij]"}, .extents = {{['a' ... 'e'] = 16, ['i' ... 'm'] = 10}}},
    {WEFT_C64, {"abcd", NULL, "dbca"}, .extents = {{['a' ... 'd'] = 13}}},
};

typedef struct {
    int64_t max_bytes_received, internode_bytes, peak_bytes;
} usage_counters;

static usage_counters reduce_counters(MPI_Comm comm, const weft_world *world, weft_world_info before)
{
    const weft_world_info info = get_world_info(world);
    usage_counters counters = {info.bytes_received - before.bytes_received,
                               info.internode_bytes - before.internode_bytes, info.peak_bytes};
    MPI_Allreduce(MPI_IN_PLACE, &counters.max_bytes_received, 1, MPI_INT64_T, MPI_MAX, comm);
    MPI_Allreduce(MPI_IN_PLACE, &counters.internode_bytes, 1, MPI_INT64_T, MPI_SUM, comm);
    MPI_Allreduce(MPI_IN_PLACE, &counters.peak_bytes, 1, MPI_INT64_T, MPI_MAX, comm);
    return counters;
}

static weft_status run_real_job(MPI_Comm comm, const test_case *j, const reference_tensor *shapes, const char *options,
                                usage_counters *counters)
{
    weft_world *world = create_world(comm, options);
    weft_tensor *tensors[3] = {0};
    weft_status status = WEFT_OK;
    for (int o = 0; o < 3 && status == WEFT_OK; o++) {
        if (j->specs[o])
            status =
                weft_tensor_create(world, j->type, shapes[o].order, shapes[o].extents, shapes[o].symmetry, &tensors[o]);
        if (j->mappings[o])
            CHECK_OK(weft_tensor_set_mapping(tensors[o], j->mappings[o]));
    }
    const weft_world_info before = get_world_info(world);
    if (status == WEFT_OK)
        status = j->specs[1] ? weft_contract(2, tensors[0], shapes[0].labels, tensors[1], shapes[1].labels, 1,
                                             tensors[2], shapes[2].labels)
                             : weft_sum(2, tensors[0], shapes[0].labels, 1, tensors[2], shapes[2].labels);
    *counters = reduce_counters(comm, world, before);
    weft_world_destroy(world);
    return status;
}

static void copy_error_without_rank(char *message)
{
    snprintf(message, WEFT_MESSAGE_SIZE, "%s", weft_last_error());
    *strchrnul(message, '(') = '\0';
    message[strlen(message) - (message[strlen(message) - 1] == ' ')] = '\0';
}

/* Returns the peak bytes, or 0 if both runs fail with the same error. */
static int64_t compare_with_real_run(MPI_Comm comm, const test_case *j, const char *extra_options)
{
    char options[256], actual_message[WEFT_MESSAGE_SIZE], predicted_message[WEFT_MESSAGE_SIZE];
    snprintf(options, sizeof options, "threads=1 memory_limit=64M %s", extra_options);
    set_check_context("%s -> %s with '%s'", j->specs[0], j->specs[2], options);
    reference_tensor shapes[3];
    weft_dry_operand operands[3];
    for (int o = 0; o < 3; o++) {
        shapes[o] = reference_create_shape(j->type, j->specs[o] ? j->specs[o] : "", &j->extents);
        operands[o] = (weft_dry_operand){shapes[o].labels, shapes[o].extents, shapes[o].symmetry, j->mappings[o]};
    }
    usage_counters actual;
    const weft_status status = run_real_job(comm, j, shapes, options, &actual);
    if (get_rank(comm) > 0)
        return status == WEFT_OK ? actual.peak_bytes : 0;
    if (status != WEFT_OK)
        copy_error_without_rank(actual_message);
    weft_forecast *forecast;
    const weft_dry_job dry_job = {j->type,     j->specs[1] ? 2 : 1,  operands,
                                  operands[2], get_rank_count(comm), .options = options};
    CHECK_THAT(weft_dry_run(&dry_job, &forecast) == status, "the dry run's status differs: %s", weft_last_error());
    if (status != WEFT_OK) {
        copy_error_without_rank(predicted_message);
        CHECK_THAT(strcmp(predicted_message, actual_message) == 0, "predicted \"%s\", but got \"%s\"",
                   predicted_message, actual_message);
        return 0;
    }
    /* weft_tensor_set_mapping has its own peak, which the dry run does not model. */
    const usage_counters predicted = {forecast->max_bytes_received, forecast->internode_bytes,
                                      j->mappings[0] ? actual.peak_bytes : forecast->peak_bytes};
    CHECK_THAT(memcmp(&predicted, &actual, sizeof actual) == 0,
               "predicted %" PRId64 ", %" PRId64 " and %" PRId64 ", but counted %" PRId64 ", %" PRId64 " and %" PRId64,
               predicted.max_bytes_received, predicted.internode_bytes, predicted.peak_bytes, actual.max_bytes_received,
               actual.internode_bytes, actual.peak_bytes);
    CHECK(forecast->planned_ranks == get_rank_count(comm) &&
          (actual.max_bytes_received > 0) == (get_rank_count(comm) > 1));
    CHECK((actual.internode_bytes > 0) == (forecast->nodes > 1));
    weft_forecast_destroy(forecast);
    return actual.peak_bytes;
}

PARALLEL_TEST(dry_run, predicts_the_bytes_and_peak_of_a_real_run, 1, 2, 7, 16)
{
    static const char *const options[] = {"", "ranks_per_node=4 panel_size=32K",
                                          "shared_memory=off ranks_per_node=3 replicate_below=0"};
    for (int j = 0; j < WEFT_COUNT_OF(TEST_CASES); j++)
        for (int o = 0; o < WEFT_COUNT_OF(options); o++)
            CHECK(compare_with_real_run(comm, &TEST_CASES[j], options[o]) > 0);
}

PARALLEL_TEST(dry_run, follows_imposed_mappings_threads_and_networks, 6)
{
    const test_case mapped = {
        WEFT_F64, {"ik", "kj", "ij"}, TEST_CASES[0].extents, {"2x3: p0, -", "4: p0/5, -", "3x2: -, p0"}};
    CHECK(compare_with_real_run(comm, &mapped, "") > 0);
    CHECK(compare_with_real_run(comm, &mapped, "ranks_per_node=2") > 0);
    CHECK(compare_with_real_run(comm, &TEST_CASES[0], "ranks_per_node=1 network=torus:3x2") > 0);
    CHECK(compare_with_real_run(comm, &TEST_CASES[0], "ranks_per_node=2 topology=off") > 0);
#ifdef _OPENMP
    CHECK(compare_with_real_run(comm, &TEST_CASES[1], "threads=2") > 0);
#endif
}

PARALLEL_TEST(dry_run, reduces_workspace_and_fails_like_a_real_run, 4)
{
    for (int shared = 0; shared < 2; shared++) {
        int failure_count = 0, success_count = 0;
        const int64_t unconstrained_peak =
            compare_with_real_run(comm, &TEST_CASES[0], shared ? "" : "ranks_per_node=2");
        for (int64_t limit = 100 << 10; limit < unconstrained_peak; limit += limit / 4) {
            char options[64];
            snprintf(options, sizeof options, "memory_limit=%" PRId64 " %s", limit, shared ? "" : "ranks_per_node=2");
            const int64_t peak = compare_with_real_run(comm, &TEST_CASES[0], options);
            CHECK(peak <= limit);
            *(peak > 0 ? &success_count : &failure_count) += 1;
        }
        CHECK_THAT(failure_count > 1 && success_count > 0, "%d failures, %d successes", failure_count, success_count);
    }
}

static double get_json_number(const char *json, const char *name)
{
    char key[64];
    snprintf(key, sizeof key, "\"%s\": ", name);
    cr_assert(strstr(json, key), "no %s in %s", name, json);
    return strtod(strstr(json, key) + strlen(key), NULL);
}

Test(dry_run, square_products_stay_near_the_communication_lower_bound)
{
    static const int rank_counts[] = {64, 127, 144, 200, 256, 384, 1000, 2191, 4097, 16384};
    const double n = 16384;
    for (int r = 0; r < WEFT_COUNT_OF(rank_counts); r++) {
        const char *json = expect_success(
            run_command("tools/weft plan 'ik,kj->ij' ijk=16384 --ranks %d --ranks-per-node 64 --json", rank_counts[r]));
        const double bound = 3 * pow(n * n * n / rank_counts[r], 2.0 / 3) * sizeof(double);
        const double received = get_json_number(json, "max_bytes_received");
        cr_expect(received > bound / 2 && received <= 1.5 * bound, "%d ranks: %.2f times the bound", rank_counts[r],
                  received / bound);
        cr_expect(get_json_number(json, "peak_bytes") > 3 * n * n * sizeof(double) / rank_counts[r]);
        cr_expect(get_json_number(json, "planning_seconds") > 0);
        cr_expect((get_json_number(json, "internode_bytes") > 0) == (rank_counts[r] > 64));
    }
}

Test(dry_run, topology_awareness_never_increases_internode_bytes)
{
    /* The traffic of these cases is mostly a broadcast or a reduction. */
    static const char *const halved_cases[] = {"08", "09", "10", "11", "20", "flat", "matvec", "hole-ladder", "r1-vvv"};
    char *lines = strdup(expect_success(run_command("cd \"$srcdir/bench\" && grep ^tccg tccg-small.tsv && "
                                                    "grep -Eh '^(matmul|ccsd)' cases.tsv ccsd.tsv")));
    char name[32], type[8], expression[64], extents[64];
    int count = 0;
    for (int offset = 0, length;
         sscanf(lines + offset, "%*s %30s %7s %63s %63s%n", name, type, expression, extents, &length) == 4;
         offset += length, count++) {
        double bytes[2];
        for (int uses_topology = 0; uses_topology < 2; uses_topology++)
            bytes[uses_topology] =
                get_json_number(expect_success(run_command("tools/weft plan '%s' %s --type %s --ranks 16 "
                                                           "--ranks-per-node 4 --options topology=%s --json",
                                                           expression, extents, type, uses_topology ? "on" : "off")),
                                "internode_bytes");
        bool is_halved = false;
        for (int h = 0; h < WEFT_COUNT_OF(halved_cases); h++)
            is_halved |= strcmp(name, halved_cases[h]) == 0;
        cr_expect_leq(bytes[1], bytes[0] / (is_halved ? 2 : 1), "%s: %.0f against %.0f", name, bytes[1], bytes[0]);
    }
    cr_expect_geq(count, 51);
    free(lines);
}

Test(dry_run, the_sampled_peak_slightly_overestimates_the_exact_peak)
{
    double peaks[2];
    for (int plans_every_rank = 0; plans_every_rank < 2; plans_every_rank++) {
        const char *json = expect_success(run_command(
            "tools/weft plan '[ab][im],mj->[ab][ij]' ab=96,ijm=20 --ranks 1030 --ranks-per-node 4 --json %s",
            plans_every_rank ? "--every-rank" : ""));
        cr_expect((get_json_number(json, "planned_ranks") == 1030) == plans_every_rank);
        peaks[plans_every_rank] = get_json_number(json, "peak_bytes");
    }
    cr_expect(peaks[0] >= peaks[1] && peaks[0] <= 1.1 * peaks[1], "%.0f against %.0f", peaks[0], peaks[1]);
}

/* Per rank, the tensors use 24M, and the unconstrained plan about 200M. */
Test(dry_run, a_third_of_the_memory_costs_little_time_on_many_ranks)
{
    double seconds[2];
    for (int is_limited = 0; is_limited < 2; is_limited++)
        seconds[is_limited] = get_json_number(
            expect_success(run_command("tools/weft plan 'ik,kj->ij' ijk=16384 --ranks 256 --memory-limit %s --json",
                                       is_limited ? "64M" : "2G")),
            "estimated_seconds");
    cr_expect(seconds[1] > seconds[0] && seconds[1] < 1.5 * seconds[0], "%g against %g", seconds[1], seconds[0]);
}

Test(dry_run, the_tool_prints_a_plan_and_reports_rank_sampling)
{
    const command_result *result =
        run_command("tools/weft plan '[ab]k,kj->[ab]j' ab=40 jk=96 --ranks 8 --ranks-per-node 2 --torus 2x2 --type c64 "
                    "--memory-limit 2G --mapping 'B=4x2: p0, p1/48'");
    expect_exit_status(result, 0, "ranks=8 nodes=4 network=torus:2x2");
    expect_exit_status(result, 0, "B on grid 4x2: 9 KiB a rank");
    expect_exit_status(result, 0, "    k --> p0\n    j --> p1/48\n");
    expect_exit_status(result, 0, "the limit is 2 GiB");
    expect_exit_status(result, 0, "Every rank was planned for");
    expect_exit_status(run_command("tools/weft plan 'ij->ji' ij=4000 --ranks 1100"), 0, "were sampled of all 1100");
    expect_exit_status(run_command("tools/weft plan 'ij->ji' ij=4000 --ranks 1100 --every-rank --json"), 0,
                       "\"exact\": true");
}

Test(dry_run, the_tool_reports_the_cause_of_an_error)
{
    static const struct {
        const char *arguments;
        int status;
        const char *substring;
    } error_cases[] = {
        {"'ij->ji' ij=9", 2, "--ranks is missing"},
        {"'ij->ji' i=9 --ranks 2", 2, "label 'j' has no extent"},
        {"'ij->ji' ij=9 --ranks 9999999", 2, "from 1 to 262144"},
        {"'ij->ji' ij=9 --ranks 2 --memory-limit '2G threads=4'", 2, "not one word"},
        {"'ij->ji' ij=9 --ranks 2 --mapping 'A=4: p0, -'", 1, "A: mapping \"4: p0, -\""},
        {"'ij->ji' ij=9 --ranks 640 --torus 3x3", 1, "has capacity for 9 nodes"},
        {"'ij->ji' ij=2000000 --ranks 2", 1, "up to 4 TiB a rank"},
        {"'ij->ji' ij=1024 --ranks 2 --memory-limit 6M", 1, "(4200448 > 2091008 bytes)"},
        {"'ik,kj->ij' ijk=99999 --ranks 4096 --options panel_size=1K", 1, "larger panels"},
    };
    for (int r = 0; r < WEFT_COUNT_OF(error_cases); r++)
        expect_exit_status(run_command("tools/weft plan %s", error_cases[r].arguments), error_cases[r].status,
                           error_cases[r].substring);
}
