/* The arena allocator and its memory segments. */
#include "system/arena.h"

#include <criterion/criterion.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static weft_allocation allocate_growing(weft_arena *arena, int64_t bytes)
{
    weft_segment segment;
    cr_assert_eq(weft_arena_prepare(arena), WEFT_OK);
    if (!weft_arena_fits(arena, bytes)) {
        weft_arena_trim(arena, WEFT_HUGE_PAGE / 16);
        cr_assert(weft_segment_map(&segment, weft_arena_get_segment_size(arena, bytes)));
        weft_arena_add_segment(arena, segment);
    }
    return weft_arena_allocate(arena, bytes);
}

Test(arena, allocations_are_aligned_and_survive_trimming)
{
    enum { LIVE_COUNT = 40 };
    weft_arena arena = {0};
    weft_allocation allocations[LIVE_COUNT] = {0};
    for (uint64_t iteration = 0; iteration < 3000; iteration++) {
        const int slot = (int)(weft_mix_bits(iteration) % LIVE_COUNT);
        weft_allocation *allocation = &allocations[slot];
        if (allocation->slab) {
            const char *start = weft_allocation_get_address(*allocation);
            cr_assert(start[0] == slot && memcmp(start, start + 1, (size_t)allocation->bytes - 1) == 0);
            weft_arena_free(&arena, *allocation);
        }
        const int64_t bytes = (int64_t)(weft_mix_bits(~iteration) >> (44 + iteration % 20));
        *allocation = allocate_growing(&arena, bytes);
        const int64_t alignment = bytes < 64 << 10 ? WEFT_CACHE_LINE : weft_get_page_size();
        cr_assert(allocation->bytes >= bytes && (intptr_t)weft_allocation_get_address(*allocation) % alignment == 0);
        memset(weft_allocation_get_address(*allocation), slot, (size_t)allocation->bytes);
    }
    weft_arena_finalize(&arena);
}

Test(arena, free_order_does_not_affect_later_allocations)
{
    enum { COUNT = 60 };
    weft_arena arenas[2] = {0};
    weft_allocation allocations[2][COUNT];
    for (int a = 0; a < 2; a++) {
        for (int i = 0; i < COUNT; i++)
            allocations[a][i] = allocate_growing(&arenas[a], 20000 * (int64_t)(i % 7));
        for (int iteration = 0; iteration < COUNT; iteration++) {
            const int i = a == 0 ? iteration : iteration * 37 % COUNT;
            if (i % 4 != 0)
                weft_arena_free(&arenas[a], allocations[a][i]);
        }
    }
    for (int64_t i = 0; i < COUNT; i++) {
        cr_assert_eq(allocate_growing(&arenas[0], 3000 * i).offset, allocate_growing(&arenas[1], 3000 * i).offset);
        cr_assert_eq(arenas[0].fingerprint, arenas[1].fingerprint);
    }
    weft_arena_free(&arenas[0], allocations[0][0]);
    weft_arena_free(&arenas[1], allocations[1][28]);
    cr_assert_neq(arenas[0].fingerprint, arenas[1].fingerprint);
    weft_arena_finalize(&arenas[0]);
    weft_arena_finalize(&arenas[1]);
}

Test(arena, small_allocations_share_a_segment_and_coalesce_when_freed)
{
    enum { COUNT = 5000 };
    static weft_allocation allocations[COUNT];
    weft_arena arena = {0};
    weft_arena_free(&arena, allocate_growing(&arena, 200)); /* so that the next segment is retained */
    for (int i = 0; i < COUNT; i++)
        allocations[i] = allocate_growing(&arena, 200);
    for (int i = 0; i < COUNT; i++)
        weft_arena_free(&arena, allocations[i * 7 % COUNT]);
    cr_assert(arena.created_slab_count == 2 && arena.free_range_count == 1);
    cr_assert_eq(arena.free_bytes, WEFT_HUGE_PAGE);
    weft_arena_trim(&arena, WEFT_SATURATED_SIZE);
    cr_assert(LIST_EMPTY(&arena.slabs) && arena.free_range_count == 0);
    weft_arena_finalize(&arena);
}

Test(arena, retains_only_segments_of_recurring_sizes)
{
    enum { BYTES = 8 * WEFT_HUGE_PAGE + 200 };
    weft_arena arena = {0};
    for (int iteration = 0; iteration < 10; iteration++) {
        weft_arena_free(&arena, allocate_growing(&arena, BYTES));
        cr_assert_eq(arena.slab_count, iteration > 0);
        if (iteration > 0)
            weft_arena_decay(&arena);
    }
    cr_assert_eq(arena.created_slab_count, 2);
    weft_arena_decay(&arena);
    cr_assert_eq(arena.slab_count, 0);

    const weft_allocation large = allocate_growing(&arena, BYTES), small = allocate_growing(&arena, 8);
    cr_assert_neq(large.slab, small.slab);
    weft_arena_free(&arena, large);
    cr_assert_eq(arena.slab_count, 1);
    weft_arena_finalize(&arena);
}

static int get_height(const weft_range_node *node)
{
    return node ? 1 + (int)weft_max(get_height(node->left), get_height(node->right)) : 0;
}

Test(arena, finds_the_best_fit_among_many_free_ranges_in_a_shallow_tree)
{
    enum { FREE_COUNT = 100000, SIZE_COUNT = 50 };
    static weft_allocation allocations[FREE_COUNT];
    weft_arena arena = {0};
    for (int i = 0; i < FREE_COUNT; i++) {
        allocations[i] = allocate_growing(&arena, (int64_t)WEFT_CACHE_LINE * (2 + i % SIZE_COUNT));
        allocate_growing(&arena, allocations[i].bytes);
    }
    for (int i = 0; i < FREE_COUNT; i++)
        weft_arena_free(&arena, allocations[i]);
    cr_assert_gt(arena.free_range_count, FREE_COUNT * 9 / 10);
    cr_assert_lt(get_height(arena.free_ranges), 60);
    const int64_t free_count = arena.free_range_count;
    for (int i = 0; i < FREE_COUNT / 2; i++)
        allocate_growing(&arena, allocations[i].bytes);
    cr_assert_eq(arena.free_range_count, free_count - FREE_COUNT / 2);
    weft_arena_finalize(&arena);
}

/* The segments are never touched, so they consume address space but no memory. */
Test(arena, megabyte_allocations_use_few_segments_with_low_fragmentation)
{
    enum { COUNT = 5000, BYTES = 1 << 20 };
    weft_arena arena = {0};
    for (int i = 0; i < COUNT; i++)
        allocate_growing(&arena, BYTES);
    cr_assert_lt(arena.slab_count, COUNT / 10);
    cr_assert_lt(arena.free_bytes, (int64_t)COUNT * BYTES / 100);
    weft_arena_finalize(&arena);
}

Test(segment, attach_checks_the_inode_and_shares_memory)
{
    const int64_t bytes = 3 * weft_get_page_size();
    weft_segment first, second;
    weft_segment_handle handle;
    cr_assert(weft_segment_create_shared(&first, bytes, &handle));
    weft_segment_handle wrong_handle = handle;
    wrong_handle.inode++;
    cr_assert(!weft_segment_attach(&second, bytes, &wrong_handle) && !second.start);
    cr_assert(weft_segment_attach(&second, bytes, &handle));
    weft_segment_close_handle(&handle);

    memset(first.start, 1, (size_t)bytes);
    weft_segment_discard(&first, 1, bytes - 2);
    weft_segment_unmap(&first);
    for (int page = 0; page < 4; page++)
        cr_assert_eq(second.start[(page + 1) * weft_get_page_size() - 1], page % 2 == 0);
    weft_segment_unmap(&second);
}

/* A page past the end of the file fails as one past the commit limit does. */
Test(segment, prefault_fails_without_raising_a_signal)
{
    weft_segment segment;
    weft_segment_handle handle;
    cr_assert(weft_segment_create_shared(&segment, 2 * (int64_t)WEFT_HUGE_PAGE, &handle));
    if (madvise(segment.start, 1, MADV_POPULATE_WRITE) != 0)
        cr_skip_test("MADV_POPULATE_WRITE needs Linux 5.14");
    cr_assert_eq(ftruncate((int)handle.descriptor, WEFT_HUGE_PAGE), 0);
    cr_assert(weft_segment_prefault(&segment, 0, WEFT_HUGE_PAGE));
    cr_assert(!weft_segment_prefault(&segment, WEFT_HUGE_PAGE, WEFT_HUGE_PAGE));
    weft_segment_close_handle(&handle);
    weft_segment_unmap(&segment);
}
