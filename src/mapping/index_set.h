/* An index set is a validated weft_selection. A box has one per mode of a shape; NULL is the full shape. */
#ifndef WEFT_MAPPING_INDEX_SET_H
#define WEFT_MAPPING_INDEX_SET_H

#include "mapping/shape.h"

typedef struct {
    int64_t index, position;
} weft_index_set_entry;

typedef struct {
    int64_t count;
    int64_t low, high;                  /* the minimum index, and the maximum plus 1 */
    int64_t step;                       /* from `low` on, or 0 if there is a list */
    const int64_t *list;                /* NULL if the indices ascend with a constant step */
    const weft_index_set_entry *sorted; /* the list sorted by index; only in the clone of an output's box */
} weft_index_set;

enum { WEFT_NOT_IN_SET = -1 };

static inline int64_t weft_index_set_get(const weft_index_set *index_set, int64_t position)
{
    return index_set->list ? index_set->list[position] : index_set->low + position * index_set->step;
}

/* The position of an index, or WEFT_NOT_IN_SET. A list must have been sorted. */
int64_t weft_index_set_find(const weft_index_set *index_set, int64_t index);

bool weft_index_set_equal(const weft_index_set *a, const weft_index_set *b);

static inline weft_index_set weft_box_get_index_set(const weft_shape *shape, const weft_index_set *box, int mode)
{
    return box ? box[mode] : (weft_index_set){shape->extents[mode], 0, shape->extents[mode], .step = 1};
}

static inline int64_t weft_box_get_extent(const weft_shape *shape, const weft_index_set *box, int mode)
{
    return box ? box[mode].count : shape->extents[mode];
}

/* Whether the box takes all of a mode, in order. */
static inline bool weft_box_covers_mode(const weft_shape *shape, const weft_index_set *box, int mode)
{
    return !box || (!box[mode].list && box[mode].count == shape->extents[mode]);
}

/* Validates `selections`, which may be NULL, and is called `name` in messages. Lists are not copied. */
weft_status weft_box_init(weft_index_set *box, const weft_shape *shape, const weft_selection *selections,
                          const char *name);

/* The modes that a user's selections, or NULL, fix. */
weft_bitset weft_get_fixed_modes(const weft_selection *selections, int order);

/* A deep copy, which free() releases. An output's lists are sorted, and may repeat no index. */
weft_status weft_box_clone(const weft_index_set *box, int order, bool is_output, weft_index_set **clone,
                           int64_t *bytes);

bool weft_box_equal(const weft_index_set *a, const weft_index_set *b, int order);

/* Whether the modes of each orbit have equal index sets, so that the box has the group's symmetry. */
bool weft_box_preserves_group(const weft_index_set *box, weft_group group);

/* Whether the box has fewer elements than full_shape stores. If so, sets `shape` to that of the box, with all
 * its modes and the groups that it preserves. */
bool weft_box_get_smaller_shape(const weft_shape *full_shape, const weft_index_set *box, weft_shape *shape);

/* Whether the index set of one of `modes` contains `index`. */
bool weft_box_contains(const weft_index_set *box, weft_bitset modes, int64_t index);

/* The bounds of the union of the index sets of `modes`. */
void weft_box_get_bounds(const weft_index_set *box, weft_bitset modes, int64_t *low, int64_t *high);

/* True only if no stored element is in both boxes. */
bool weft_box_is_disjoint(const weft_shape *shape, const weft_index_set *a, const weft_index_set *b);

/* Translates the set to index 0, or to 1 if it started later, so that a group does not appear covered. */
weft_index_set weft_index_set_normalize(weft_index_set index_set);

/* Whether two boxes have equal normalized index sets, and the same equalities within each group. */
bool weft_box_is_congruent(const weft_shape *shape, const weft_index_set *a, const weft_index_set *b);

#endif
