/* The partition of a problem among up to thousands of workers. */
#include "kernel/cost/work_partition.h"
#include "harness/check.h"
#include "unit/expression_fixture.h"

#include <criterion/criterion.h>
#include <stdlib.h>

typedef struct {
    const weft_problem *problem;
    int64_t lengths[WEFT_MAX_INDICES];
    bool *covered; /* of each tuple of positions */
    int *writers;  /* of each stored element in each split-k buffer, plus 1 */
    int64_t visit_count;
    const char *error;
} coverage;

static void visit_tuple(coverage *state, const int64_t *positions, int worker, int split_k_index)
{
    const weft_view *output = &state->problem->views[WEFT_OUTPUT];
    int64_t key = 0, values[WEFT_MAX_INDICES], indices[WEFT_MAX_ORDER], address;
    for (int i = 0; i < state->problem->index_count; i++) {
        key = key * state->lengths[i] + positions[i];
        weft_index_seek(&state->problem->indices[i], positions[i], values);
    }
    if (state->covered[key])
        state->error = "a tuple is covered twice";
    state->covered[key] = true;
    state->visit_count++;
    for (int mode = 0; mode < output->layout->shape.order; mode++)
        indices[mode] = values[output->label_of[mode]];
    if (weft_layout_locate(output->layout, indices, &address) == 0)
        return;
    int *writer = &state->writers[split_k_index * output->layout->local_size + address];
    if (*writer != 0 && *writer != worker + 1)
        state->error = "two workers write one element";
    *writer = worker + 1;
}

static void visit_box(coverage *state, const weft_interval *box, int worker, int split_k_index)
{
    int64_t volume = 1, positions[WEFT_MAX_INDICES];
    for (int i = 0; i < state->problem->index_count; i++)
        volume *= box[i].count;
    for (int64_t key = 0; key < volume; key++) {
        int64_t remaining_key = key;
        for (int i = 0; i < state->problem->index_count; remaining_key /= box[i++].count)
            positions[i] = box[i].start + remaining_key % box[i].count;
        visit_tuple(state, positions, worker, split_k_index);
    }
}

/* Returns an error message, or NULL. */
static const char *find_partition_error(const weft_work_partition *partition, const weft_problem *problem)
{
    coverage state = {.problem = problem};
    weft_problem_get_lengths(problem, state.lengths);
    int64_t volume = 1;
    for (int i = 0; i < problem->index_count; i++)
        volume *= state.lengths[i];
    state.covered = checked_calloc(volume, sizeof *state.covered);
    state.writers =
        checked_calloc(partition->split_k_count * problem->views[WEFT_OUTPUT].layout->local_size, sizeof(int));
    for (int worker = 0; worker < partition->workers; worker++)
        for (int box_index = 0; box_index < weft_work_partition_count_boxes(partition); box_index++) {
            weft_interval box[WEFT_MAX_INDICES];
            const int split_k_index = weft_work_partition_get_box(partition, problem, worker, box_index, box);
            visit_box(&state, box, worker, split_k_index);
        }
    free(state.covered);
    free(state.writers);
    return state.visit_count < volume ? "a tuple is not covered" : state.error;
}

Test(work_partition, covers_every_tuple_once_and_gives_each_stored_element_to_one_worker)
{
    static const struct {
        const char *expression;
        int min_workers; /* of 4096 workers */
    } problems[] = {{"x,y->(xy)", 16},   {"ai,bj->[ab][ij]", 16},   {"[ab],c->[abc]", 4}, {"ab,c->(ab)(bc)", 4},
                    {"ax,bx->(ab)", 16}, {"(ab)i,j->(ab)[ij]", 16}, {"xy,xy->", 16},      {"a,bi->(aab)i", 2}};
    static const int worker_counts[] = {2, 3, 7, 12, 64, 2310, 4096};
    const weft_processor processor = create_single_rank_machine().processor;
    for (int e = 0; e < WEFT_COUNT_OF(problems); e++) {
        expression_fixture fixture;
        expression_fixture_init(&fixture, problems[e].expression,
                                EXTENTS(['a' ... 'c'] = 23, ['i' ... 'j'] = 9, ['x' ... 'y'] = 190));
        weft_work_partition partition;
        for (int w = 0; w < WEFT_COUNT_OF(worker_counts); w++) {
            weft_work_partition_search(&WEFT_TOP_K(&partition, 1), &fixture.analysis.problem, worker_counts[w], true,
                                       &processor);
            const char *error = find_partition_error(&partition, &fixture.analysis.problem);
            cr_assert_null(error, "%s in %s for %d workers", error, problems[e].expression, worker_counts[w]);
            cr_assert_eq(worker_counts[w] % partition.workers, 0);
        }
        cr_expect_geq(partition.workers, problems[e].min_workers, "%s has only %d workers", problems[e].expression,
                      partition.workers);
    }
}
