/* The address ranges that are prefetched, which no numerical result depends on. */
#include "kernel/driver/prefetch_planner.h"
#include "harness/check.h"
#include "unit/expression_fixture.h"

#include <criterion/criterion.h>
#include <stdlib.h>

enum { ROWS = 100, COLUMNS = 7 };

static bool is_prefetched(const weft_prefetch_cursor *cursor, const double *element)
{
    const int64_t offset = (int64_t)((uintptr_t)element - cursor->origin);
    for (const weft_byte_range *range = cursor->range; range < cursor->last_range; range++)
        if (range->start <= offset && offset < range->last_range)
            return true;
    return false;
}

static bool interval_contains(weft_interval interval, int64_t position)
{
    return interval.start <= position && position < interval.start + interval.count;
}

/* The second and the last tile are the one before them, shifted. */
Test(prefetch_planner, new_and_reused_ranges_cover_exactly_the_next_tile)
{
    static const weft_interval tiles[][2] = {
        {{0, 40}, {0, 3}}, {{40, 40}, {0, 3}}, {{80, 20}, {0, 3}}, {{80, 20}, {5, 2}}, {{10, 20}, {1, 2}}};
    static double matrix[COLUMNS][ROWS];
    expression_fixture fixture;
    expression_fixture_init(&fixture, "ij->ji", EXTENTS(['i'] = ROWS, ['j'] = COLUMNS));
    const int8_t *index_of = fixture.analysis.problem.views[0].index_of;
    const weft_tiling tiling = {WEFT_METHOD_COPY, .lengths = {ROWS, ROWS}};
    weft_tile_accessor accessor;
    weft_accessor_init(&accessor, &fixture.analysis.problem, &tiling, 0, weft_get_kernels(WEFT_PORTABLE, WEFT_F64),
                       &(weft_bump_allocator){0}, &(weft_bump_allocator){0});
    weft_bump_allocator state = {0};
    weft_prefetch_planner_create(&accessor, &state);
    state = (weft_bump_allocator){.buffer = checked_calloc(state.used, 1)};
    weft_prefetch_planner *planner = weft_prefetch_planner_create(&accessor, &state);

    for (int t = 0; t < WEFT_COUNT_OF(tiles); t++) {
        weft_interval next[2];
        for (int mode = 0; mode < 2; mode++)
            next[index_of[mode]] = tiles[t][mode];
        weft_prefetch_state prefetch = {0};
        weft_prefetch_planner_add_tile(planner, (weft_operand){.data = (char *)matrix}, next, 1, &prefetch);
        cr_assert_eq(prefetch.count, 1);
        for (int j = 0; j < COLUMNS; j++)
            for (int i = 0; i < ROWS; i++)
                cr_assert_eq(is_prefetched(prefetch.cursors, &matrix[j][i]),
                             interval_contains(tiles[t][0], i) && interval_contains(tiles[t][1], j),
                             "tile %d, row %d, column %d", t, i, j);
    }
    free(state.buffer);
}
