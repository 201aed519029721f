/* The tuples of an index, against an enumeration of all tuples. */
#include "kernel/index.h"

#include <criterion/criterion.h>
#include <string.h>

enum { EXTENT = 9, MAX_LABELS = 4, FIRST_LABEL = 3 };

/* Counts through every tuple below EXTENT, first label fastest. */
static bool advance_tuple(int64_t *tuple, int size)
{
    for (int label = 0; label < size; label++) {
        if (++tuple[label] < EXTENT)
            return true;
        tuple[label] = 0;
    }
    return false;
}

static bool contains_tuple(const weft_index *index, const int64_t *tuple)
{
    for (int label = 1; label < index->size; label++)
        if (tuple[label - 1] + index->strict > tuple[label])
            return false;
    const int64_t distance = tuple[index->size - 1] - index->range.first;
    return distance >= 0 && distance % index->range.step == 0 && distance / index->range.step < index->range.count;
}

/* Returns the name of the operation that disagrees with the enumeration, or NULL. */
static const char *find_index_error(const weft_index *index)
{
    int64_t tuple[MAX_LABELS] = {0}, counts_below[EXTENT + 1] = {0}, position = 0;
    int64_t seek_result[FIRST_LABEL + MAX_LABELS], advanced[FIRST_LABEL + MAX_LABELS];
    const size_t bytes = (size_t)index->size * sizeof *tuple;
    do {
        if (!contains_tuple(index, tuple))
            continue;
        weft_index_seek(index, position, seek_result);
        if (memcmp(seek_result + FIRST_LABEL, tuple, bytes) != 0)
            return "seek";
        if (position++ > 0 && memcmp(advanced + FIRST_LABEL, tuple, bytes) != 0)
            return "advance";
        memcpy(advanced + FIRST_LABEL, tuple, bytes);
        weft_index_advance(index, advanced);
        for (int64_t bound = tuple[index->size - 1] + 1; bound <= EXTENT; bound++)
            counts_below[bound]++;
    } while (advance_tuple(tuple, index->size));
    for (int64_t bound = 0; bound <= EXTENT; bound++)
        if (weft_index_count_below(index, bound) != counts_below[bound])
            return "position";
    return weft_index_get_length(index) == position ? NULL : "length";
}

Test(index, seek_advance_and_position_agree_with_enumeration)
{
    static const weft_range ranges[] = {{0, 1, EXTENT}, {0, 1, 2}, {4, 1, 3}, {0, 2, 5},
                                        {1, 3, 3},      {8, 5, 1}, {2, 2, 0}};
    for (int r = 0; r < WEFT_COUNT_OF(ranges); r++)
        for (int size = 1; size <= MAX_LABELS; size++)
            for (int strict = 0; strict <= (size > 1); strict++) {
                const char *error = find_index_error(&(weft_index){FIRST_LABEL, size, strict, ranges[r]});
                cr_assert_null(error, "%s is wrong for range %d, size %d, strict %d", error, r, size, strict);
            }
}

Test(index, positions_exceed_32_bits)
{
    const int64_t extent = 3000000000;
    const weft_index pairs = {.size = 2, .strict = true, .range = {0, 1, extent}};
    cr_assert_eq(weft_index_get_length(&pairs), extent / 2 * (extent - 1));
    int64_t last[2];
    weft_index_seek(&pairs, weft_index_get_length(&pairs) - 1, last);
    cr_assert(last[0] == extent - 2 && last[1] == extent - 1);
}
