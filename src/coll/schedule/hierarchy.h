/* A set of ranks, arranged by the levels of the machine. Pure. Level 0 joins ranks into units, such as nodes,
 * and each further level joins the units below it. The tree is embedded in a grid with one digit per level,
 * whose width is the level's maximum fan-out; under a smaller fan-out, a unit owns several digit values. As
 * in MPI_Comm_split, the ranks of one color form a level group, which communicates at that level. A color is
 * a value of all digits below the level, the innermost slowest. */
#ifndef WEFT_COLL_SCHEDULE_HIERARCHY_H
#define WEFT_COLL_SCHEDULE_HIERARCHY_H

#include "base/status.h"
#include "base/tuning.h"

/* Level l joins the ranks with equal domain_of[l], and the last level joins all. */
typedef struct {
    int count;
    const int *domain_of[WEFT_MAX_LEVELS - 1];
} weft_levels;

typedef struct {
    weft_levels levels;
    int size, rank;
    int *members; /* ranks, by domain from the outside in */
    int widths[WEFT_MAX_LEVELS];
    int *parents[WEFT_MAX_LEVELS];        /* of each unit that the level joins */
    int *first_children[WEFT_MAX_LEVELS]; /* the inverse, as CSR offsets */
    int local_units[WEFT_MAX_LEVELS + 1]; /* this rank's index in `members`, then its ancestors */
} weft_hierarchy;

/* `ranks` includes `rank`; NULL means 0 to size - 1. */
weft_status weft_hierarchy_init(weft_hierarchy *hierarchy, const weft_levels *levels, const int *ranks, int size,
                                int rank);
void weft_hierarchy_finalize(weft_hierarchy *hierarchy);

/* Selects the member whose schedule is built. */
void weft_hierarchy_set_rank(weft_hierarchy *hierarchy, int rank);

/* The index of `rank` in `members`. */
int weft_hierarchy_find_member(const weft_hierarchy *hierarchy, int rank);

/* The first color of members[index]. Past the last level, that is its cell of the grid. */
int64_t weft_hierarchy_get_first_color(const weft_hierarchy *hierarchy, int level, int index);

int64_t weft_hierarchy_count_colors(const weft_hierarchy *hierarchy, int level);
bool weft_hierarchy_has_color(const weft_hierarchy *hierarchy, int level, int64_t color);

/* The number of levels with a width above 1. */
int weft_hierarchy_get_depth(const weft_hierarchy *hierarchy);

typedef struct {
    const weft_hierarchy *hierarchy;
    int level;
    int64_t color;
    int size, rank;
} weft_level_group;

/* This rank must have `color`. */
weft_level_group weft_get_level_group(const weft_hierarchy *hierarchy, int level, int64_t color);

/* group_rank modulo the size; it must be at least -size. */
static inline int weft_level_group_wrap_rank(const weft_level_group *group, int group_rank)
{
    return (int)(((int64_t)group_rank + group->size) % group->size);
}

int weft_level_group_get_world_rank(const weft_level_group *group, int group_rank);

/* The group rank that owns a value of the level's digit. */
int weft_level_group_get_digit_owner(const weft_level_group *group, int digit);

/* For group_rank up to `size`: the first grid cell that it owns, and the rank count of the units before it. */
int64_t weft_level_group_get_first_cell(const weft_level_group *group, int group_rank);
int weft_level_group_count_ranks_before(const weft_level_group *group, int group_rank);

#endif
