/* Error messages, string buffers, memory budgets and the bump allocator. */
#include "base/memory.h"
#include "base/string_buffer.h"

#include <criterion/criterion.h>
#include <pthread.h>
#include <string.h>

Test(status, message_can_embed_the_previous_one_and_is_truncated)
{
    weft_set_error("inner %d", 1);
    cr_assert_eq(WEFT_FAIL(WEFT_ERROR_FILE, "outer: %s", weft_last_error()), WEFT_ERROR_FILE);
    cr_assert_str_eq(weft_last_error(), "outer: inner 1");
    weft_set_error("%*s", 2 * WEFT_MESSAGE_SIZE, "long");
    cr_assert_eq(strlen(weft_last_error()), WEFT_MESSAGE_SIZE - 1);
}

static void *set_thread_error(void *message)
{
    weft_set_error("%s", (const char *)message);
    return NULL;
}

Test(status, message_is_thread_local)
{
    weft_set_error("main thread");
    pthread_t thread;
    cr_assert_eq(pthread_create(&thread, NULL, set_thread_error, "other thread"), 0);
    pthread_join(thread, NULL);
    cr_assert_str_eq(weft_last_error(), "main thread");
}

Test(string_buffer, truncates_at_capacity)
{
    char buffer[8];
    weft_string_buffer text = weft_string_init(buffer, sizeof buffer);
    weft_string_append(&text, "%d,", 123);
    weft_string_append(&text, "%s", "abcdef");
    weft_string_append(&text, "more");
    cr_assert_str_eq(buffer, "123,abc");
    cr_assert_eq(text.length, 7);
}

Test(memory, budget_enforces_its_limit_and_records_its_peak)
{
    weft_memory_budget budget = {.limit = 1000};
    cr_assert_eq(weft_budget_reserve(&budget, 600), WEFT_OK);
    cr_assert_eq(weft_budget_reserve(&budget, 401), WEFT_ERROR_MEMORY);
    cr_assert(strstr(weft_last_error(), "401") && strstr(weft_last_error(), "400"), "%s", weft_last_error());
    cr_assert_eq(weft_budget_reserve(&budget, WEFT_SATURATED_SIZE), WEFT_ERROR_MEMORY);
    cr_assert_eq(weft_budget_reserve(&budget, 400), WEFT_OK);
    weft_budget_release(&budget, 600);
    cr_assert(budget.used == 400 && budget.peak == 1000);
}

Test(memory, bump_allocator_measures_and_allocates_in_cache_lines)
{
    char buffer[256];
    weft_bump_allocator size_query = {0}, allocator = {.buffer = buffer};
    static const int64_t sizes[] = {1, 0, 65, 64}, starts[] = {0, 64, 64, 192};
    for (int i = 0; i < WEFT_COUNT_OF(sizes); i++) {
        cr_assert_null(weft_bump_allocate(&size_query, sizes[i]));
        cr_assert_eq(weft_bump_allocate(&allocator, sizes[i]), buffer + starts[i]);
    }
    cr_assert_eq(size_query.used, sizeof buffer);
    weft_bump_allocate(&size_query, WEFT_SATURATED_SIZE - 1);
    cr_assert_eq(size_query.used, WEFT_SATURATED_SIZE);
}
