/* The tool's table parser, its flop and byte counts, and its summary. */
#include "../../tools/report.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

static case_list list;

static void reset_cases(void)
{
    free(list.cases);
    list = (case_list){0};
}

TestSuite(tables, .fini = reset_cases);

static bool parse_text(const char *text, row_reader *read)
{
    char *copy = strdup(text);
    const bool is_valid = parse_table(copy, "t.tsv", read, &list);
    free(copy);
    return is_valid;
}

static const bench_case *parse_cases(const char *text)
{
    reset_cases();
    cr_assert(parse_text(text, read_case), "%s\n%s", text, get_error_message());
    return list.cases;
}

static void expect_parse_error(const char *text, row_reader *read, const char *expected_text)
{
    cr_assert_not(parse_text(text, read), "%s", text);
    cr_assert(strstr(get_error_message(), expected_text), "\"%s\" is missing from: %s", expected_text,
              get_error_message());
}

Test(tables, parsing_ignores_separators_quoting_and_line_endings)
{
    static const char *const texts[] = {"f\tn\tc64\t[ab]k,k->(ab)\tab=5,k=7\n",
                                        "f\tn\tc64\t[ab]k,k->(ab)\tab=5,k=7",
                                        "\xEF\xBB\xBF# comment\r\n\r\nf\tn\tc64\t[ab]k,k->(ab)\tab=5,k=7\r\n",
                                        "# weft table version 1\rf\tn\tc64\t[ab]k,k->(ab)\tab=5,k=7\r",
                                        "  f   n  C64  [ab]k,k->(ab)  ab=5,k=7  # why\n \t\n",
                                        "f\t\tn \t c64\t[ab]k, k -> (ab)\ta = 5, b = 5, k = 7, unused = 3,\t\t\n",
                                        "Family\tName\tType\tExpression\tExtents\nf\tn\tc64\t[ab]k,k->(ab)\tab=5,k=7\n",
                                        "\"# a, b\"\t\t\nf\tn\tc64\t\"[ab]k,k->(ab)\"\t\"ab=5,k=7\"\n"};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        const bench_case *c = parse_cases(texts[i]);
        cr_assert(list.count == 1 && c->type == WEFT_C64 && c->operand_count == 3, "%s", texts[i]);
        cr_assert_str_eq(c->id, "f/n");
        cr_assert_str_eq(c->operands[0].labels, "abk");
        cr_assert_str_eq(c->operands[2].symmetry, "(ab)");
        cr_assert_arr_eq(c->operands[0].extents, ((int64_t[]){5, 5, 7}), 3 * sizeof(int64_t));
    }
    cr_assert_eq(parse_cases("f n f32 ,->")->operand_count, 3);
}

Test(tables, errors_report_the_line)
{
    static const char *const invalid_cases[][2] = {
        {"\r\n\r\nf n f16 i->i i=2", "t.tsv, line 3: type \"f16\""},
        {"f,n,f64,i->i,i=2", "found 1 field"},
        {"f n f64 i -> i i=2", "found 7 fields"},
        {"f\tn\tf64\ti->i i=2", "found 4 fields"},
        {"f n f64 ij i=2", "no \"->\""},
        {"f n f64 i,i,i->i i=2", "more than 2 inputs"},
        {"f n f64 ij->i i=2", "label 'j' has no extent"},
        {"f n f64 i->i i=2,i=3", "extents 2 and 3"},
        {"f n f64 i->i i=-2", "i=-2"},
        {"f n f64 i->i i=1,000", "\"000\""},
        {"f n f64 i->i i=1.5", "\"1.5\""},
        {"f n f64 i->i i=99999999999999999999", "below 2^63"},
        {"f n f64 [ij->i ij=2", "']' is missing"},
        {"f n f64 [i(j)]->i ij=2", "'('"},
        {"f n f64 ()i->i i=2", "')'"},
        {"f n f64 [ij]->i i=2,j=3", "extents differ"},
        {"f n f64 iiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiiii-> i=1", "more than 64"},
        {"f n f64 i->i i=2\nf n f64 i->i i=3", "line 2: f/n is already on line 1"},
        {"# weft table version 2", "version 1, not 2"}};
    for (size_t i = 0; i < sizeof invalid_cases / sizeof *invalid_cases; i++) {
        reset_cases();
        expect_parse_error(invalid_cases[i][0], read_case, invalid_cases[i][1]);
    }
}

static bool accept_any(const table_row *row, void *context)
{
    return row && context;
}

Test(tables, row_count_is_limited)
{
    static char text[2 * MAX_ROWS + 16];
    char *end = text;
    for (int row = 0; row < MAX_ROWS; row++)
        end = stpcpy(end, "x\n");
    end = stpcpy(end, "\n#\n");
    cr_assert(parse_text(text, accept_any));
    stpcpy(end, "x");
    expect_parse_error(text, accept_any, "10000 rows");
}

Test(tables, peer_times_are_matched_to_cases)
{
    const bench_case *cases = parse_cases("f a f64 i->i i=2\nf b f64 i->i i=2\ng a f64 i->i i=2");
    cr_assert(parse_text("# rates\ng/a\t2.5e-3\tmore\tcolumns\r\nh/a\t1\n", read_peer_time));
    cr_assert(cases[0].peer_seconds == 0 && cases[2].peer_seconds == 2.5e-3);
    expect_parse_error("g/a\t1", read_peer_time, "second time");
    expect_parse_error("f/a\t0,25", read_peer_time, "\"0,25\"");
    expect_parse_error("f/b\tnan", read_peer_time, "\"nan\"");
    expect_parse_error("f/b,0.25", read_peer_time, "a tab");
}

Test(tables, selection_matches_an_exact_family_or_name)
{
    parse_cases("f a f64 i->i i=2\nff a f64 i->i i=2\nf ab f64 i->i i=2");
    cr_assert(select_cases(&list, "f") && list.count == 2);
    cr_assert(select_cases(&list, "f/ab") && list.count == 1 && list.cases[0].line == 3);
    cr_assert_not(select_cases(&list, "f/a"));
}

Test(tables, roofline_accounts_for_symmetry)
{
    static const struct {
        const char *text;
        int flops, bytes;
    } counts[] = {{"f n f64 ik,kj->ij i=2,j=3,k=5", 2 * 30, 8 * (10 + 15 + 2 * 6)},
                  {"f n f64 is,i->it i=2,s=3,t=5", 2 * 2, 8 * (6 + 2 + 2 * 10)},
                  {"f n c64 ij->ji i=2,j=3", 0, 8 * 3 * 6},
                  {"f n c128 [ab][ef],[fe](ij)->[ab](ij) abef=5,ij=3", 8 * 600, 16 * (100 + 3 * 60)},
                  {"f n f32 [ae],be->[ab] abe=5", 2 * 125, 4 * (10 + 25 + 2 * 10)},
                  {"f n f64 (ae|bf),(ei|fj)->(ai|bj) abef=4,ij=2", 1024, 8 * (128 + 3 * 32)},
                  {"f n f64 ((ab)|(ef)),ef->ab abef=3", 2 * 81, 8 * (18 + 3 * 9)},
                  {"f n f64 (abc),(bc)->a abc=4", 2 * 4 * 10, 8 * (20 + 10 + 2 * 4)}};
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) {
        const bench_case *c = parse_cases(counts[i].text);
        cr_assert(count_flops(c) == counts[i].flops && count_bytes(c) == counts[i].bytes, "%s", counts[i].text);
    }
    const bench_case *c = parse_cases("f n f32 i,i-> i=99");
    cr_assert_eq(get_roofline_seconds(c, &(machine_rates){1, 2, 800}), 99);
    cr_assert_eq(get_roofline_seconds(c, &(machine_rates){1, 2, 4}), 200);
}

Test(tables, the_summary_has_geometric_means_and_sums)
{
    const bench_case *c = parse_cases("f a f64 i->i i=2\nsmall a f64 i->i i=2\nf b f64 i->i i=2");
    cr_assert(parse_text("f/a 2\nf/b 32\n", read_peer_time));
    const bench_result results[] = {{&c[0], {.seconds = 1}, 1}, {&c[1], {.seconds = 7}, 0}, {&c[2], {.seconds = 4}, 1}};
    char text[1024];
    FILE *out = fmemopen(text, sizeof text, "w");
    report_summary(out, results, 3, true);
    fclose(out);
    cr_assert(strstr(text, "\n# f\t2\t2\t2\t5\t2.5\t2\t4\t6.8\n"
                           "# small\t1\t7\t-\t7\t-\t0\t-\t-\n"
                           "# all but small\t2\t2\t2\t5\t2.5\t2\t4\t6.8\n"),
              "%s", text);
}

static bool prints_warning(const char *blas_core, const char *kernels)
{
    char text[1024];
    FILE *out = fmemopen(text, sizeof text, "w");
    report_rates(out, &(machine_rates){1, 1, 1}, blas_core, kernels);
    fclose(out);
    return strstr(text, "warning");
}

Test(tables, roofline_from_narrower_blas_kernels_prints_a_warning)
{
    cr_assert(prints_warning("Haswell", "avx512") && prints_warning("Prescott", "avx2"));
    cr_assert(!prints_warning("Cooperlake", "avx512") && !prints_warning("SkylakeX", "avx2") &&
              !prints_warning("Zen", "avx2"));
    cr_assert(!prints_warning("neoversen1", "portable") && !prints_warning(NULL, "avx512"));
}
