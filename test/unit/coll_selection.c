/* The selection of collective algorithms from options, tuning rules and defaults. */
#include "coll/schedule/selection.h"

#include "base/options.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static weft_options options;

static weft_status load_config(const char *contents)
{
    char path[64];
    const int file = memfd_create("rules", 0);
    cr_assert_eq(write(file, contents, strlen(contents)), (ssize_t)strlen(contents));
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    options = weft_options_get_defaults();
    const weft_status status = weft_options_load(&options, path);
    close(file);
    return status;
}

/* Assumes a shared-memory channel in each node. */
static weft_coll_selection select_algorithms(weft_collective collective, int rank_count, int ranks_per_node,
                                             int64_t bytes)
{
    static weft_coll_config coll_config;
    int node_of[256];
    for (int rank = 0; rank < rank_count; rank++)
        node_of[rank] = rank / ranks_per_node;
    coll_config = (weft_coll_config){{WEFT_LEVEL_COUNT, {node_of}}, 1, .tuning_table = options.tuning_table};
    weft_hierarchy hierarchy;
    cr_assert_eq(weft_hierarchy_init(&hierarchy, &coll_config.levels, NULL, rank_count, 0), WEFT_OK);
    const weft_coll_selection selection = weft_select_algorithms(&coll_config, &hierarchy, collective, bytes, true);
    weft_hierarchy_finalize(&hierarchy);
    return selection;
}

static const char *format_selection(weft_coll_selection selection)
{
    static char names[128];
    weft_string_buffer text = weft_string_init(names, sizeof names);
    weft_algorithm_usage usage = {0};
    weft_usage_add(&usage, &selection);
    weft_usage_print(&usage, &text);
    return names;
}

static const char rules[] = "version=1\n"
                            "rule ranks=8 bytes=1K bcast=chain,binary bcast_segment=512 bcast_fanout=3\n"
                            "rule ranks=4 bytes=1M bcast=mpi\n"
                            "rule ranks=4 bcast=linear allreduce=direct,ring\n"
                            "send_cycles=0.25,3\n";

Test(selection, uses_the_rule_with_the_highest_rank_then_byte_threshold)
{
    cr_assert_eq(load_config(rules), WEFT_OK, "%s", weft_last_error());
    cr_expect_str_eq(format_selection(select_algorithms(WEFT_BCAST, 3, 4, 1 << 20)), "shared");
    cr_expect_str_eq(format_selection(select_algorithms(WEFT_BCAST, 4, 2, (1 << 20) - 1)), "linear,linear");
    cr_expect_str_eq(format_selection(select_algorithms(WEFT_BCAST, 7, 2, 1 << 20)), "mpi");
    cr_expect_str_eq(format_selection(select_algorithms(WEFT_BCAST, 8, 2, 1023)), "linear,linear");
    cr_expect_str_eq(format_selection(select_algorithms(WEFT_BCAST, 8, 2, 1 << 20)), "chain,binary");
    cr_expect_str_eq(format_selection(select_algorithms(WEFT_ALLREDUCE, 8, 2, 1 << 20)), "direct,ring");
}

Test(selection, options_override_rules)
{
    cr_assert_eq(load_config(rules), WEFT_OK);
    cr_assert_eq(weft_options_parse(&options, "bcast_fanout=5"), WEFT_OK);
    weft_coll_selection selection = select_algorithms(WEFT_BCAST, 8, 2, 2000);
    cr_expect(selection.algorithms[0] == WEFT_CHAIN && selection.segments[0] == 512 && selection.fanout == 5);
    cr_assert_eq(weft_options_parse(&options, "bcast=knomial"), WEFT_OK);
    selection = select_algorithms(WEFT_BCAST, 8, 2, 2000);
    cr_expect_str_eq(format_selection(selection), "knomial,knomial");
    cr_expect_neq(selection.segments[0], 512);
}

Test(selection, reports_the_fallback_for_an_inapplicable_algorithm)
{
    cr_assert_eq(load_config("bcast=shared allreduce=double-binary-tree"), WEFT_OK);
    cr_expect_str_eq(format_selection(select_algorithms(WEFT_BCAST, 8, 2, 100)), "shared,binomial");
    cr_expect_str_eq(format_selection(select_algorithms(WEFT_ALLREDUCE, 8, 8, 800)), "double-binary-tree");
    cr_expect_str_eq(format_selection(select_algorithms(WEFT_ALLREDUCE, 8, 2, 800)),
                     "halving-doubling,double-binary-tree");
    cr_assert_eq(weft_options_parse(&options, "composition=baseline"), WEFT_OK);
    cr_expect_str_eq(format_selection(select_algorithms(WEFT_ALLREDUCE, 8, 2, 800)),
                     "double-binary-tree,double-binary-tree");
}

Test(selection, the_classic_rule_has_its_seven_cases)
{
    static const struct {
        int ranks;
        weft_algorithm algorithm;
        int64_t bytes, segment;
    } cases[] = {{64, WEFT_BINOMIAL, 2047, WEFT_SATURATED_SIZE}, {64, WEFT_SPLIT_BINARY, 2048, 1 << 10},
                 {2, WEFT_SPLIT_BINARY, 370727, 1 << 10},        {2, WEFT_PIPELINE, 370728, 128 << 10},
                 {12, WEFT_SPLIT_BINARY, 1 << 20, 8 << 10},      {20, WEFT_PIPELINE, 8 << 20, 64 << 10},
                 {35, WEFT_PIPELINE, 8 << 20, 16 << 10},         {36, WEFT_PIPELINE, 8 << 20, 8 << 10}};
    cr_assert_eq(load_config("bcast=classic"), WEFT_OK);
    for (int i = 0; i < WEFT_COUNT_OF(cases); i++) {
        const weft_coll_selection selection = select_algorithms(WEFT_BCAST, cases[i].ranks, 256, cases[i].bytes);
        cr_expect(selection.algorithms[0] == cases[i].algorithm && selection.segments[0] == cases[i].segment, "case %d",
                  i);
    }
}

Test(rules, parsing_ignores_case_whitespace_and_line_endings)
{
    static weft_options clean;
    cr_assert_eq(load_config(rules), WEFT_OK);
    clean = options;
    cr_expect(clean.send_cycles[0] == 250000 && clean.send_cycles[1] == 3000000);
    cr_assert_eq(
        load_config("\xEF\xBB\xBF# rule bcast=ring\r\n\r\nVersion\t= 1\r\n"
                    "\tRULE\tranks = 8\tbytes=1KiB  bcast = chain , binary bcast_segment=512 bcast_fanout=3 #\r\n"
                    "rule bytes=1M ranks=4 bcast=MPI\t\r\n \r\n"
                    "rule ranks=4 bytes=0 bcast=linear,linear allreduce=direct, ring# fastest\r"
                    "send_cycles = .250, 3.0"),
        WEFT_OK, "%s", weft_last_error());
    cr_expect_eq(clean.tuning_table.rule_count, options.tuning_table.rule_count);
    cr_expect_arr_eq(&clean.tuning_table.forced, &options.tuning_table.forced, sizeof clean.tuning_table.forced);
    cr_expect_arr_eq(clean.tuning_table.rules, options.tuning_table.rules, sizeof clean.tuning_table.rules);
    cr_expect(memcmp(clean.send_cycles, options.send_cycles, sizeof clean.send_cycles) == 0);
}

Test(rules, errors_report_the_line_and_the_valid_values)
{
    static const char *const cases[][2] = {
        {"version=2\nnovelty=1", "line 1: the file's format has version 2, but this Weft reads up to version 1"},
        {"version=one", "line 1: option version cannot be \"one\""},
        {"\nrule bcast=chain", "line 2: write version=1 before the first rule"},
        {"version=1\r\nrule bcast=ring", "line 2: option bcast cannot be \"ring\"; its values are auto, mpi, "
                                         "shared, linear, chain, pipeline, split-binary, binary, binomial, "
                                         "knomial, scatter-allgather, classic"},
        {"version=1\nrule ranks=4 bytes=1K\nbcast=chain", "line 2: the rule names no algorithm"},
        {"version=1\nrule ranks=4 byt", "line 2: unknown option \"byt\"; the options of a rule are ranks, bytes,"},
        {"version=1\nrule bcast=chain threads=2", "unknown option \"threads\""},
        {"version=1\nrule ranks=0 bcast=chain", "option ranks cannot be \"0\""},
        {"version=1\nranks=4 bcast=chain", "line 2: unknown option \"ranks\""},
        {"allreduce=direct,ring,ring", "allreduce names 3 levels, but the machine has 2 (node, network)"},
        {"allreduce=direct,\nqueue=lifo", "line 1: option allreduce cannot be \"\""},
        {"allgather=double-binary-tree", "its values are auto, mpi, shared, ring, direct, halving-doubling"},
        {"bcast=mpi,binomial", "mpi spans all levels"},
        {"bcast=binomial,shared", "shared cannot cross the network"},
        {"copy_cycles=0,08", "copy_cycles cannot be \"0,08\"; its values are auto, numbers such as 0.25"},
        {"send_cycles=1e3", "send_cycles cannot be \"1e3\""},
        {"queue=stack", "its values are fifo, lifo"},
    };
    for (int i = 0; i < WEFT_COUNT_OF(cases); i++) {
        cr_expect_neq(load_config(cases[i][0]), WEFT_OK, "%s", cases[i][0]);
        cr_expect(strstr(weft_last_error(), cases[i][1]), "\"%s\" lacks \"%s\"", weft_last_error(), cases[i][1]);
    }
}

Test(rules, are_limited_in_count_and_accepted_only_in_files)
{
    static char contents[32 * WEFT_MAX_RULES];
    weft_string_buffer text = weft_string_init(contents, sizeof contents);
    weft_string_append(&text, "version=1\n");
    for (int i = 0; i < WEFT_MAX_RULES; i++)
        weft_string_append(&text, "rule bytes=%d bcast=chain\n", i);
    cr_expect_eq(load_config(contents), WEFT_OK);
    weft_string_append(&text, "rule bcast=linear");
    cr_expect_eq(load_config(contents), WEFT_ERROR_ARGUMENT);
    cr_expect(strstr(weft_last_error(), "line 258: there are more than 256 rules"));
    cr_expect_eq(weft_options_parse(&options, "rule bcast=chain"), WEFT_ERROR_ARGUMENT);
    cr_expect(strstr(weft_last_error(), "WEFT_CONFIG"));
}
