/* Parsing strategy files, and the count of remote bytes that a rank accesses in place. */
#include "plan/store/store.h"
#include "base/file.h"
#include "mapping/notation.h"
#include "plan/builder.h"
#include "plan/path/job_plan.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

/* The fixture, with the first `old` replaced. */
static weft_status parse_edited(weft_store *store, const char *old, const char *new)
{
    char *text, *edited;
    cr_assert(weft_file_read(SOURCE_DIRECTORY "/test/data/strategies-1.txt", 1 << 16, &text) == WEFT_OK);
    const char *match = strstr(text, old);
    cr_assert(match && asprintf(&edited, "%.*s%s%s", (int)(match - text), text, new, match + strlen(old)) > 0);
    const weft_status status = weft_store_parse(store, "plans", edited);
    free(text);
    free(edited);
    return status;
}

Test(store, errors_report_the_line)
{
    static const char *const edits[][3] = {
        {"version 1", "", "line 4: a file of strategies starts with \"version 1\""},
        {"version 1", "version 2", "line 2: the format has version 2"},
        {"f64", "f16", "line 4: the type is \"f16\", expected f32, f64, c64 or c128"},
        {"ik,kj->ij", "ik,kj,j->ij", "line 4: expected \"->\""},
        {"40x30", "40x31", "line 4: label 'k' has extent 31 in A"},
        {"30x20 on 2", "30x20 on 3", "line 6: mapping \"3: -, p0/10\""},
        {"    B    ", "  # B    ", "line 4: the operation lacks B"},
        {" threads=1", "", "line 8: the machine lacks threads="},
        {"cpu", "abacus", "line 9: the device is \"abacus\", expected cpu or cuda"},
        {"path      shared", "path local", "line 10: the path of this operation is \"local\", expected shared or"},
        {"memory=on", "memory=off", "line 10: the path of this operation is \"shared\", expected messages"},
        {"cuts ", "cut ", "line 11: the keyword is \"cut\""},
        {"cuts      k=2", "grid 2", "line 11: path shared has no grid"},
        {"k=2", "k=2 i=2", "line 11: the cuts need more workers than the 2"},
        {"k=2", "z=2", "line 11: \"z\" is not an index; the operation has i, k, j"},
        {"product beyond_cache", "copy", "line 12: copy is the method of all sums"},
        {"i=16", "i=0", "line 13: i is \"0\", expected an integer from 1 to 40"},
        {" k=5", "", "line 13: tiles needs a length for each"},
        {" k=5", " k=5\nlead 2", "line 14: lead is \"2\", expected an integer from 1 to 1"},
        {" k=5", " k=5\ntiles k=1", "line 14: the operation already has tiles, on line 13"},
        {"grid      2", "grid 2x2", "line 23: the grid needs at least 4 ranks, but the world has 2"},
        {"j=p0", "j=p0 i=p0", "line 24: i=p0: axis p0 is used twice"},
        {"j=p0", "j=p0/9", "line 24: block length 9 does not cover j, expected at least 10"},
        {"k=4 i=3", "k=3", "line 25: k has 2 blocks"},
        {"k=4 i=3", "k=400 i=300", "line 25: the panels make more than 65536 rounds"},
        {"k=A", "k=B", "line 27: the mapping of B does not distribute k in blocks"},
        {"ab=2", "a=2", "line 36: a cannot be cut"},
        {"ik,kj->ji\n    A         40x30 on 2: -, p0/15\n    B         30x20 on 2: -, p0/10\n    C         "
         "20x40 on "
         "2: -, p0/20",
         "ik , kj -> ij\nA 40x30 on 2:-,p0/15\nB 30x20 on 2:-,p0/10\nC 40x20 on 2:-,p0/10",
         "line 15: line 4 has the same operation"},
    };
    for (int e = 0; e < WEFT_COUNT_OF(edits); e++) {
        weft_store store;
        cr_expect(parse_edited(&store, edits[e][0], edits[e][1]) != WEFT_OK, "accepted %s", edits[e][1]);
        cr_expect(strncmp(weft_last_error(), "plans, ", 7) == 0 && strstr(weft_last_error(), edits[e][2]),
                  "expected \"%s\", got \"%s\"", edits[e][2], weft_last_error());
        weft_store_finalize(&store);
    }
}

Test(store, parsing_ignores_case_whitespace_and_separators)
{
    static const char *const edits[][2] = {{"version 1\n", "Version = 1\r\n"},
                                           {"    cuts      k=2\n", "\tCUTS:\tk = 2  # halves\r\r"},
                                           {"j=7 i=16 k=5", "j=7, i=16, k=5"},
                                           {"40x30 on", "40 x 30  on"},
                                           {"%2E=3\n", "%2e=3"}};
    for (int e = 0; e < WEFT_COUNT_OF(edits); e++) {
        weft_store store;
        cr_expect(parse_edited(&store, edits[e][0], edits[e][1]) == WEFT_OK, "%s", weft_last_error());
        cr_expect(store.pinned.count == 3);
        weft_store_finalize(&store);
    }
}

enum { RANK_COUNT = 6, N = 60 };

/* Counts the distinct elements in other ranks' local arrays that the threads of `rank` access. */
static int64_t count_remote_elements(const weft_execution_plan *plan, int operand, int rank)
{
    const weft_job *job = weft_plan_get_job(plan);
    const weft_stage *stage = &job->stages[operand == WEFT_OUTPUT ? job->stage_count - 1 : 0];
    const weft_view *view = &stage->problem.views[operand];
    bool seen[N][N] = {{false}};
    int64_t count = 0;
    const int threads = plan->threads;
    for (int worker = rank * threads; worker < weft_min((rank + 1) * threads, stage->partition.workers); worker++) {
        weft_interval box[WEFT_MAX_INDICES];
        weft_work_partition_get_box(&stage->partition, &stage->problem, worker, 0, box);
        const weft_interval rows = box[view->index_of[0]], columns = box[view->index_of[1]];
        for (int64_t row = rows.start; row < rows.start + rows.count; row++)
            for (int64_t column = columns.start; column < columns.start + columns.count; column++) {
                int64_t address;
                weft_layout_locate(view->layout, (int64_t[]){row, column}, &address);
                count += !seen[row][column] && address / view->layout->local_size != rank;
                seen[row][column] = true;
            }
    }
    return count;
}

Test(in_place, counts_each_remote_element_once)
{
    static const char *const mappings[] = {"2x3: p0/7, p1", "5: -, p0/12", "3x2: p1*p0/4, -"};
    weft_shape shape;
    weft_layout layouts[WEFT_OPERANDS];
    cr_assert(weft_shape_init(&shape, 2, (int64_t[]){N, N}, NULL) == WEFT_OK);
    for (int operand = 0; operand < WEFT_OPERANDS; operand++)
        cr_assert(weft_layout_parse(&layouts[operand], &shape, RANK_COUNT, mappings[operand]) == WEFT_OK);
    const weft_signature signature = {
        WEFT_F32, 2, {&layouts[0], &layouts[1], &layouts[2]}, {"ik", "kj", "ij"}, .shared = true};
    for (int threads = 1; threads <= 5; threads++)
        for (int rank = 0; rank < RANK_COUNT; rank++) {
            const weft_machine machine = {
                rank, RANK_COUNT, threads,
                .processor = {.cache_size = 1 << 18, .workspace_limit = 1 << 24, .costs = &weft_default_costs}};
            weft_execution_plan *plan;
            cr_assert(weft_execution_plan_create(&signature, (weft_planner_hints){0}, &machine, &plan) == WEFT_OK);
            cr_assert(weft_plan_get_job(plan)->stages[0].partition.workers > RANK_COUNT / 2 * threads);
            for (int operand = 0; operand < WEFT_OPERANDS; operand++)
                cr_expect(plan->remote_access_bytes[operand] == 4 * count_remote_elements(plan, operand, rank),
                          "operand %d on rank %d with %d threads", operand, rank, threads);
            weft_execution_plan_destroy(plan);
        }
}
