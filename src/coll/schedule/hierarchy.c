/* Sorts ranks into a tree of units, and embeds that tree in a full grid. */
#include "coll/schedule/hierarchy.h"

#include "base/memory.h"

#include <stdlib.h>

/* The outermost level at which two ranks are in different units. */
static int find_split_level(const weft_levels *levels, int a, int b)
{
    int level = levels->count - 1;
    while (level > 0 && levels->domain_of[level - 1][a] == levels->domain_of[level - 1][b])
        level--;
    return level;
}

static int compare_domains(const void *left, const void *right, void *context)
{
    const weft_levels *levels = context;
    const int a = *(const int *)left, b = *(const int *)right, level = find_split_level(levels, a, b);
    return level == 0 ? a - b : levels->domain_of[level - 1][a] - levels->domain_of[level - 1][b];
}

/* Ranks in machine order are already sorted, and a plan may build thousands of hierarchies. */
static void sort_members(weft_hierarchy *hierarchy)
{
    int *members = hierarchy->members, sorted_count = 1;
    while (sorted_count < hierarchy->size &&
           compare_domains(&members[sorted_count - 1], &members[sorted_count], &hierarchy->levels) < 0)
        sorted_count++;
    if (sorted_count < hierarchy->size)
        qsort_r(members, (size_t)hierarchy->size, sizeof *members, compare_domains, &hierarchy->levels);
}

static int count_children(const weft_hierarchy *hierarchy, int level, int unit)
{
    return hierarchy->first_children[level][unit + 1] - hierarchy->first_children[level][unit];
}

static void link_units(weft_hierarchy *hierarchy)
{
    const int level_count = hierarchy->levels.count, *members = hierarchy->members;
    int unit_counts[WEFT_MAX_LEVELS + 1] = {0};
    for (int index = 0; index < hierarchy->size; index++) {
        const int split_level =
            index == 0 ? level_count : find_split_level(&hierarchy->levels, members[index - 1], members[index]);
        for (int level = split_level; level >= 0; level--) {
            if (level < level_count) {
                const int parent = unit_counts[level + 1] - 1;
                hierarchy->parents[level][unit_counts[level]] = parent;
                hierarchy->first_children[level][parent + 1] = unit_counts[level] + 1;
                hierarchy->widths[level] =
                    (int)weft_max(hierarchy->widths[level], count_children(hierarchy, level, parent));
            }
            unit_counts[level]++;
        }
    }
}

weft_status weft_hierarchy_init(weft_hierarchy *hierarchy, const weft_levels *levels, const int *ranks, int size,
                                int rank)
{
    const int64_t length = (int64_t)size + 1;
    *hierarchy =
        (weft_hierarchy){*levels, size, .members = weft_allocate((2 * levels->count + 1) * length, sizeof(int))};
    if (!hierarchy->members)
        return WEFT_ERROR_MEMORY;
    for (int level = 0; level < levels->count; level++) {
        hierarchy->parents[level] = hierarchy->members + (2 * level + 1) * length;
        hierarchy->first_children[level] = hierarchy->parents[level] + length;
    }
    for (int index = 0; index < size; index++)
        hierarchy->members[index] = ranks ? ranks[index] : index;
    sort_members(hierarchy);
    link_units(hierarchy);
    weft_hierarchy_set_rank(hierarchy, rank);
    return WEFT_OK;
}

void weft_hierarchy_set_rank(weft_hierarchy *hierarchy, int rank)
{
    hierarchy->rank = rank;
    hierarchy->local_units[0] = weft_hierarchy_find_member(hierarchy, rank);
    for (int level = 0; level < hierarchy->levels.count; level++)
        hierarchy->local_units[level + 1] = hierarchy->parents[level][hierarchy->local_units[level]];
}

void weft_hierarchy_finalize(weft_hierarchy *hierarchy)
{
    free(hierarchy->members);
    *hierarchy = (weft_hierarchy){0};
}

int weft_hierarchy_find_member(const weft_hierarchy *hierarchy, int rank)
{
    int index = 0;
    while (hierarchy->members[index] != rank)
        index++;
    return index;
}

/* The values of a digit are block-distributed over the children of a unit. */
static int64_t get_first_digit(int64_t child, int child_count, int width)
{
    return weft_ceil_div(child * width, child_count);
}

static int get_digit_owner(int64_t digit, int child_count, int width)
{
    return (int)(digit * child_count / width);
}

int64_t weft_hierarchy_get_first_color(const weft_hierarchy *hierarchy, int level, int index)
{
    int64_t color = 0;
    for (int inner_level = 0, unit = index; inner_level < level; unit = hierarchy->parents[inner_level++][unit]) {
        const int parent = hierarchy->parents[inner_level][unit], width = hierarchy->widths[inner_level];
        color = color * width + get_first_digit(unit - hierarchy->first_children[inner_level][parent],
                                                count_children(hierarchy, inner_level, parent), width);
    }
    return color;
}

int64_t weft_hierarchy_count_colors(const weft_hierarchy *hierarchy, int level)
{
    int64_t count = 1;
    while (--level >= 0)
        count *= hierarchy->widths[level];
    return count;
}

/* The index of the member that has `color` in `unit`, one of the units that `level` joins. */
static int find_color_owner(const weft_hierarchy *hierarchy, int level, int unit, int64_t color)
{
    while (--level >= 0) {
        const int width = hierarchy->widths[level];
        unit = hierarchy->first_children[level][unit] +
               get_digit_owner(color % width, count_children(hierarchy, level, unit), width);
        color /= width;
    }
    return unit;
}

bool weft_hierarchy_has_color(const weft_hierarchy *hierarchy, int level, int64_t color)
{
    return find_color_owner(hierarchy, level, hierarchy->local_units[level], color) == hierarchy->local_units[0];
}

int weft_hierarchy_get_depth(const weft_hierarchy *hierarchy)
{
    int depth = 0;
    for (int level = 0; level < hierarchy->levels.count; level++)
        depth += hierarchy->widths[level] > 1;
    return depth;
}

weft_level_group weft_get_level_group(const weft_hierarchy *hierarchy, int level, int64_t color)
{
    const int parent = hierarchy->local_units[level + 1];
    return (weft_level_group){hierarchy, level, color, count_children(hierarchy, level, parent),
                              hierarchy->local_units[level] - hierarchy->first_children[level][parent]};
}

static int get_unit(const weft_level_group *group, int group_rank)
{
    return group->hierarchy->local_units[group->level] - group->rank + group_rank;
}

int weft_level_group_get_world_rank(const weft_level_group *group, int group_rank)
{
    const int unit = get_unit(group, weft_level_group_wrap_rank(group, group_rank));
    return group->hierarchy->members[find_color_owner(group->hierarchy, group->level, unit, group->color)];
}

int weft_level_group_get_digit_owner(const weft_level_group *group, int digit)
{
    return get_digit_owner(digit, group->size, group->hierarchy->widths[group->level]);
}

int64_t weft_level_group_get_first_cell(const weft_level_group *group, int group_rank)
{
    const weft_hierarchy *hierarchy = group->hierarchy;
    const int width = hierarchy->widths[group->level];
    int64_t cell = group->color * width + get_first_digit(group_rank, group->size, width);
    for (int level = group->level + 1; level < hierarchy->levels.count; level++)
        cell *= hierarchy->widths[level];
    return cell;
}

static int get_first_member(const weft_hierarchy *hierarchy, int level, int unit)
{
    while (--level >= 0)
        unit = hierarchy->first_children[level][unit];
    return unit;
}

int weft_level_group_count_ranks_before(const weft_level_group *group, int group_rank)
{
    return get_first_member(group->hierarchy, group->level, get_unit(group, group_rank)) -
           get_first_member(group->hierarchy, group->level, get_unit(group, 0));
}
