/* Passes indexed arrays to the copy kernel tile by tile, or copies large ones with non-temporal stores. */
#include "redist/indexed_copy.h"

#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { TILE_ROWS = 1024, TILE_COLUMNS = 256 };

static int64_t get_offset(const weft_indexed_array *array, int dimension, int64_t position)
{
    if (array->offsets[dimension])
        return array->offsets[dimension][position];
    return dimension == WEFT_ROWS ? position : position * array->counts[WEFT_ROWS];
}

/* Returns 0 unless the offsets ascend with a constant stride. */
static int64_t get_constant_stride(const weft_indexed_array *array, int dimension, int64_t first, int64_t count)
{
    if (count == 1)
        return 1;
    const int64_t stride = get_offset(array, dimension, first + 1) - get_offset(array, dimension, first);
    const int64_t *offsets = array->offsets[dimension];
    for (int64_t position = first + 2; offsets && position < first + count; position++)
        if (offsets[position] - offsets[position - 1] != stride)
            return 0;
    return weft_max(stride, 0);
}

/* Adds the loop over one dimension of a tile. */
static void add_loop(weft_loop_nest *nest, const weft_indexed_array *from, const weft_indexed_array *to, int dimension,
                     int64_t first, weft_scatter_entry *entries)
{
    const int64_t count = weft_min(from->counts[dimension] - first, dimension == WEFT_ROWS ? TILE_ROWS : TILE_COLUMNS);
    const int64_t from_stride = get_constant_stride(from, dimension, first, count),
                  to_stride = get_constant_stride(to, dimension, first, count);
    if (from_stride > 0 && to_stride > 0) {
        nest->from += get_offset(from, dimension, first);
        nest->to += get_offset(to, dimension, first);
        weft_nest_append(nest, weft_make_strided_loop(count, from_stride, to_stride));
        return;
    }
    for (int64_t e = 0; e < count; e++)
        entries[e] = (weft_scatter_entry){get_offset(from, dimension, first + e), get_offset(to, dimension, first + e),
                                          .weight = 1};
    weft_nest_append(nest, weft_make_scatter_loop(entries, count));
}

#ifdef __SSE2__
enum { MIN_NONTEMPORAL_BYTES = 16 << 20, LONG_RUN_BYTES = 4096, MAX_RUN_COUNT = 512 };

/* Rows that are contiguous in both arrays. All three fields count bytes. */
typedef struct {
    int64_t from, to, bytes;
} row_run;

/* Lists up to MAX_RUN_COUNT runs from *row on, and advances *row past them. */
static int find_runs(const weft_indexed_array *from, const weft_indexed_array *to, int64_t size, int64_t *row,
                     row_run *runs)
{
    int count = 0;
    for (; *row < from->counts[WEFT_ROWS]; ++*row) {
        const row_run next = {get_offset(from, WEFT_ROWS, *row) * size, get_offset(to, WEFT_ROWS, *row) * size, size};
        row_run *last = count > 0 ? &runs[count - 1] : NULL;
        if (last && next.from == last->from + last->bytes && next.to == last->to + last->bytes)
            last->bytes += size;
        else if (count < MAX_RUN_COUNT)
            runs[count++] = next;
        else
            break;
    }
    return count;
}

/* Non-temporal stores avoid reading the destination's cache lines first. */
static void copy_nontemporal(char *to, const char *from, int64_t bytes)
{
    const int64_t head = weft_min(bytes, (int64_t)(-(uintptr_t)to % sizeof(__m128i)));
    memcpy(to, from, (size_t)head);
    int64_t offset = head;
    for (; offset + (int64_t)sizeof(__m128i) <= bytes; offset += (int64_t)sizeof(__m128i))
        _mm_stream_si128((__m128i *)(to + offset), _mm_loadu_si128((const __m128i *)(from + offset)));
    memcpy(to + offset, from + offset, (size_t)(bytes - offset));
}

/* Short runs gain only if the source has no gaps and the destination is aligned to cache lines. */
static bool is_nontemporal_faster(const row_run *runs, int count, const weft_indexed_array *to, int64_t size)
{
    int64_t bytes = 0, address_bits = (int64_t)(uintptr_t)to->data;
    for (int r = 0; r < count; r++) {
        bytes += runs[r].bytes;
        address_bits |= runs[r].to;
    }
    for (int64_t column = 0; column < to->counts[WEFT_COLUMNS]; column++)
        address_bits |= get_offset(to, WEFT_COLUMNS, column) * size;
    const bool has_gaps = runs[count - 1].from + runs[count - 1].bytes - runs[0].from != bytes;
    return bytes / count >= LONG_RUN_BYTES || (!has_gaps && address_bits % WEFT_CACHE_LINE == 0);
}

/* Returns false without copying unless the array exceeds the cache and its first runs gain. */
static bool try_copy_nontemporal(int64_t size, const weft_indexed_array *from, const weft_indexed_array *to)
{
    if (from->counts[WEFT_ROWS] * from->counts[WEFT_COLUMNS] * size < MIN_NONTEMPORAL_BYTES)
        return false;
    for (int64_t row = 0; row < from->counts[WEFT_ROWS];) {
        row_run runs[MAX_RUN_COUNT];
        const bool is_first = row == 0;
        const int count = find_runs(from, to, size, &row, runs);
        if (is_first && !is_nontemporal_faster(runs, count, to, size))
            return false;
        for (int64_t column = 0; column < from->counts[WEFT_COLUMNS]; column++) {
            const char *source = from->data + get_offset(from, WEFT_COLUMNS, column) * size;
            char *destination = to->data + get_offset(to, WEFT_COLUMNS, column) * size;
            for (const row_run *next = runs; next < runs + count; next++)
                copy_nontemporal(destination + next->to, source + next->from, next->bytes);
        }
    }
    _mm_sfence();
    return true;
}
#endif

void weft_copy_indexed(const weft_kernels *kernels, const weft_indexed_array *from, const weft_indexed_array *to)
{
    if (!from->offsets[WEFT_ROWS] && !to->offsets[WEFT_ROWS]) {
        const int64_t bytes = from->counts[WEFT_ROWS] * from->counts[WEFT_COLUMNS] * kernels->element_size;
        if (bytes > 0 && to->data != from->data)
            memcpy(to->data, from->data, (size_t)bytes);
        return;
    }
#ifdef __SSE2__
    if (try_copy_nontemporal(kernels->element_size, from, to))
        return;
#endif

    weft_scatter_entry rows[TILE_ROWS], columns[TILE_COLUMNS];
    for (int64_t column = 0; column < from->counts[WEFT_COLUMNS]; column += TILE_COLUMNS)
        for (int64_t row = 0; row < from->counts[WEFT_ROWS]; row += TILE_ROWS) {
            weft_loop_nest nest;
            weft_nest_init(&nest);
            add_loop(&nest, from, to, WEFT_ROWS, row, rows);
            add_loop(&nest, from, to, WEFT_COLUMNS, column, columns);
            weft_nest_copy(&nest, kernels, WEFT_ASSIGN, from->data, to->data);
        }
}
