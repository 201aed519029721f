/* End-to-end tests of the examples, the tool and the benchmark scripts. */
#include "harness/command.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CASES "\"$srcdir\"/test/data/cases.tsv"

static void expect_example_correct(const char *example)
{
    static const int rank_counts[] = {1, 2, 3, 7};
    for (size_t i = 0; i < sizeof rank_counts / sizeof *rank_counts; i++)
        expect_exit_status(run_command("test/launch %d examples/%s", rank_counts[i], example), 0, "correct");
}

Test(examples, the_first_program_is_correct)
{
    expect_example_correct("first");
}

Test(examples, the_matrix_product_is_correct)
{
    expect_example_correct("matmul 301");
    expect_exit_status(run_command("examples/matmul 1e3"), 1, "usage");
}

Test(examples, the_integral_transformation_is_correct)
{
    expect_example_correct("transform");
}

Test(random, the_program_prints_a_replay_command)
{
    expect_exit_status(
        run_command("test/launch 3 test/random-expressions --seed 8 --count 4 --options blas=off --verbose"), 0,
        "replay: test/launch 3 test/random-expressions --seed 11 --count 1");
}

Test(tool, info_reflects_the_options)
{
    const command_result *result =
        run_command("test/launch 3 tools/weft info --options 'kernels=portable ranks_per_node=2'");
    expect_exit_status(result, 0, "kernels        portable\nnodes          2\nranks          3\n");
    expect_exit_status(result, 0, "version        " PACKAGE_VERSION);
    expect_exit_status(run_command("WEFT_OPTIONS=shared_memory=off test/launch 2 tools/weft info"), 0,
                       "shared memory  off");
}

Test(tool, an_error_is_printed_once_and_sets_the_exit_status)
{
    static const struct {
        const char *arguments;
        int status;
        const char *substring;
    } error_cases[] = {
        {"", 2, "a command is missing"},
        {"run", 2, "unknown command \"run\""},
        {"bench", 2, "a file of cases"},
        {"info --fast", 2, "unknown switch --fast"},
        {"bench " CASES " --peer", 2, "--peer needs a value"},
        {"info --options colour=red", 1, "unknown option \"colour\""},
        {"info --list", 2, "info does not take --list"},
        {"bench " CASES " --peer a --peer b", 2, "--peer is given twice"},
        {"tune", 2, "tune takes -o FILE"},
        {"tune -o absent/rules --seconds 0", 2, "not a number from 1 to 3600"},
        {"tune -o absent/rules", 1, "cannot write absent/rules"},
        {"bench missing.tsv", 1, "cannot read missing.tsv"},
        {"bench /dev/null", 1, "has no cases"},
        {"bench /dev/zero", 1, "is longer than"},
        {"bench " CASES " dense/none", 1, "dense/none"},
        {"bench " CASES " --no-floor --options memory_limit=1K", 1, "line 3 (dense/matmul): weft_tensor_create"},
    };
    for (size_t i = 0; i < sizeof error_cases / sizeof *error_cases; i++) {
        const command_result *result = run_command("test/launch 2 tools/weft %s", error_cases[i].arguments);
        expect_exit_status(result, error_cases[i].status, error_cases[i].substring);
        cr_assert_null(strstr(strstr(result->output, "weft: ") + 1, "weft: "), "%s", result->output);
    }
}

enum { SECONDS = 1, GIGAFLOPS, ROOFLINE_TIME, ROOFLINE_RATIO, WORKSPACE, OPERAND_SIZE, PEER, SPEEDUP };

/* The value in `column` of the row that starts with `name`; 0 for a dash. */
static double get_table_value(const char *output, const char *name, int column)
{
    char start[64];
    snprintf(start, sizeof start, "\n%s\t", name);
    const char *field = strstr(output, start);
    for (int i = 0; field && i < column; i++)
        field = strchr(field + 1, '\t');
    cr_assert_not_null(field, "no column %d for %s in:\n%s", column, name, output);
    return strtod(field, NULL);
}

static void expect_near(double actual, double expected)
{
    cr_assert(expected > 0 && fabs(actual / expected - 1) < 0.02, "got %g, expected %g", actual, expected);
}

Test(tool, bench_compares_a_time_with_the_flops_the_roofline_and_the_peer)
{
    const char *output =
        expect_success(run_command("test/launch 1 tools/weft bench " CASES " --peer \"$srcdir\"/test/data/peer.tsv"));
    const double seconds = get_table_value(output, "dense/matmul", SECONDS);
    expect_near(get_table_value(output, "dense/matmul", GIGAFLOPS), 2e-9 * 200 * 300 * 400 / seconds);
    expect_near(get_table_value(output, "dense/matmul", ROOFLINE_RATIO),
                seconds / get_table_value(output, "dense/matmul", ROOFLINE_TIME));
    expect_near(get_table_value(output, "dense/matmul", OPERAND_SIZE), 2);
    expect_near(get_table_value(output, "dense/matmul", SPEEDUP), 0.5 / seconds);
    cr_assert_eq(get_table_value(output, "small/ladder", ROOFLINE_TIME), 0);
    cr_assert_eq(get_table_value(output, "dense/transpose", SPEEDUP), 0);
    cr_assert_eq(get_table_value(output, "# all but small", 1), 2);
}

Test(tool, bench_runs_one_family_on_several_ranks)
{
    const char *output = expect_success(
        run_command("test/launch 3 tools/weft bench " CASES " dense --no-floor --options shared_memory=off"));
    cr_assert_gt(get_table_value(output, "dense/transpose", SECONDS), 0);
    cr_assert(strstr(output, "shared memory off") && !strstr(output, "small/ladder"), "%s", output);
}

Test(tool, first_call_times_one_call_in_a_warmed_up_world)
{
    /* Each world's profile has a row for each contraction, which starts with its call count. */
    const command_result *result = run_command(
        "test/launch 2 tools/weft bench " CASES " small --first-call --options profile=on 2>&1 >/dev/null | "
        "awk '/weft_contract f32/ { timed = timed $1 } /weft_contract f64/ { other = other $1 } "
        "END { print timed, other }'");
    expect_exit_status(result, 0, "1111 1111\n");
}

#define SCRIPT(name) "python3 -B \"$srcdir\"/bench/" name " "
#define RESULTS "\"$srcdir\"/test/data/results.tsv"

static void require_python(void)
{
    if (run_command("python3 -c 'int | None'")->status != 0)
        cr_skip_test("the scripts need Python 3.10");
}

Test(scripts, compare_times_each_configuration_and_peer_on_each_case)
{
    enum {
        CASE = 1,
        WORKSPACE_MIB,
        OPERAND_MIB,
        ROOFLINE_SECONDS,
        WEFT,
        MESSAGES,
        THREADS,
        FIRST_CALL,
        PEER_ONE,
        PEER_OTHER
    };
    require_python();
    const command_result *result =
        run_command(SCRIPT("compare") "'test/launch 1' tools/weft " CASES " --only dense/matmul --only small "
                                      "--peer one 'cat \"$srcdir\"/test/data/peer.tsv; true' --peer other false");
    expect_exit_status(result, 1, "no figure, from: false");
    for (int column = ROOFLINE_SECONDS; column <= THREADS; column++)
        cr_assert_gt(get_table_value(result->output, "cases\tdense/matmul", column), 0);
    cr_assert_eq(get_table_value(result->output, "cases\tdense/matmul", PEER_ONE), 0.5);
    cr_assert_eq(get_table_value(result->output, "cases\tdense/matmul", PEER_OTHER), 0);
    cr_assert_gt(get_table_value(result->output, "cases\tsmall/ladder", FIRST_CALL), 0);
    cr_assert_null(strstr(result->output, "dense/transpose"));
}

Test(scripts, the_summary_has_means_target_results_and_losses)
{
    static const char *const lines[] = {"| all but small | 2 | 2 | 2.83 | 1 | 8 | 2 | 4 | 0.5 | 2 | 2.83 |\n",
                                        "| cases | A / Weft | 4 | >= 3 | met |\n",
                                        "| cases | Weft / floor, at worst | 4 | <= 3 | missed |\n",
                                        "| cases | threads / Weft | 1 | <= 1.15 | incomplete |\n",
                                        "| ccsd | A / Weft, by the sums | 2 | >= 1.8 | met |\n",
                                        "| cases | f/far | Weft / B = 2; Weft / floor = 4; workspace is over",
                                        "; threads has no time |\n| cases | small/s | first / A = 1.2 |\n\n"};
    require_python();
    const command_result *result = run_command(SCRIPT("summary") RESULTS);
    for (size_t i = 0; i < sizeof lines / sizeof *lines; i++)
        expect_exit_status(result, 0, lines[i]);
    expect_exit_status(run_command("cut -f 1-10 " RESULTS " | cat " RESULTS
                                   " - | sed '$s/\t3$/\t6/' | " SCRIPT("summary") "/dev/stdin"),
                       0, "by the sums | 2.75 |");
    expect_exit_status(run_command("sed 's/\t25\t/\t2,5\t/' " RESULTS " | " SCRIPT("summary") "/dev/stdin"), 1,
                       "line 5: ");
}

Test(scripts, the_plot_has_a_row_for_each_case_with_a_roofline_time)
{
    require_python();
    const command_result *result = run_command(SCRIPT("plot") RESULTS);
    expect_exit_status(result, 0, ">f/&lt;near&gt;</text>");
    expect_exit_status(result, 0, ">ccsd/b</text>");
    cr_assert_null(strstr(result->output, "small/s"));
}

Test(scripts, an_include_that_violates_the_layering_is_rejected)
{
    static const struct {
        const char *file, *line;
        int status;
    } cases[] = {{"src/plan/a.c", "#include \"base/text.h\"", 0},
                 {"bench/a.c", "#include \"../tools/table.h\"", 0},
                 {"src/base/a.c", "#include \"plan/cost.h\"", 1},
                 {"./src/base/a.c", "#\tinclude <plan/cost.h>", 1},
                 {"src/base/a.c", "#include \"base/../plan/cost.h\"", 1},
                 {"src/io/a.c", "#include \"tools/table.h\"", 1},
                 {"src/plan/a.c", "MPI_Wtime();", 1},
                 {"tools/a.c", "#include \"base/text.h\"", 1},
                 {"examples/a.c", "#include \"src/base/string_buffer.h\"", 1},
                 {"bench/a.c", "#include \"../tools/../src/base/string_buffer.h\"", 1}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        expect_exit_status(
            run_command("file=%s; cd \"$(mktemp -d)\" && trap 'rm -r \"$PWD\"' EXIT && "
                        "mkdir -p ${file%%/*} && echo '%s' >$file && \"$srcdir\"/scripts/check-layers $file",
                        cases[i].file, cases[i].line),
            cases[i].status, cases[i].status ? "a.c:1: " : "");
}

Test(tool, the_tables_in_bench_are_valid)
{
    expect_exit_status(run_command("for table in \"$srcdir\"/bench/*.tsv; do "
                                   "test/launch 1 tools/weft bench --list \"$table\" || exit; done"),
                       0, "matmul/square\t54000000000\t288000000\n");
}

Test(tool, plan_shows_the_contraction_path_and_each_step)
{
    const char *chain = "tools/weft plan '[ab]j,kl,jk->[ab]l' ab=5,j=300,k=20,l=400 --ranks 4";
    const command_result *result = run_command("%s --mapping 'D=4: -, -, p0'", chain);
    expect_exit_status(result, 0, "order: 280000 flops");
    expect_exit_status(result, 0, "A,C->#1  [ab]j,jk->[ab]k\n");
    expect_exit_status(result, 0, "#1,B->D  [ab]k,kl->[ab]l\n");
    expect_exit_status(result, 0, "\nstep 2: ");
    expect_exit_status(result, 0, "  D on grid 4: ");
    expect_exit_status(run_command("%s --order --json", chain), 0, "\"version\": 1,\n  \"flops\": 280000,\n");
    expect_exit_status(run_command("%s --memory-limit 1K", chain), 1, "memory_limit=1 KiB");
    expect_exit_status(run_command("%s --mapping 'E=4:'", chain), 2, "the operands A to D, and no E");
}
