/* Memory budgets and heap allocation. */
#include "base/memory.h"

#include <inttypes.h>
#include <stdlib.h>

weft_status weft_budget_reserve(weft_memory_budget *budget, int64_t bytes)
{
    const int64_t available = budget->limit - budget->used;
    if (bytes > available)
        return WEFT_FAIL(WEFT_ERROR_MEMORY,
                         "needs %s on a rank that has %s left of memory_limit=%s (%" PRId64 " > %" PRId64 " bytes)",
                         weft_format_bytes(bytes).text, weft_format_bytes(available).text,
                         weft_format_bytes(budget->limit).text, bytes, available);
    budget->used += bytes;
    budget->peak = weft_max(budget->peak, budget->used);
    if (budget->shrink_caches)
        budget->shrink_caches(budget->cache_context, available - bytes);
    return WEFT_OK;
}

void weft_budget_release(weft_memory_budget *budget, int64_t bytes)
{
    budget->used -= bytes;
}

static void *check_allocation(void *memory, int64_t count, size_t size)
{
    if (!memory)
        weft_set_error("the system has no memory for %" PRId64 " items of %zu bytes", count, size);
    return memory;
}

void *weft_allocate(int64_t count, size_t size)
{
    return check_allocation(calloc((size_t)weft_max(count, 1), size), count, size);
}

void *weft_allocate_uninitialized(int64_t count, size_t size)
{
    return check_allocation(reallocarray(NULL, (size_t)weft_max(count, 1), size), count, size);
}
