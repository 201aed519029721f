/* A static partition into near-equal ranges of whole cache lines. */
#include "tensor/threads.h"

/* Waking a thread takes about as long as streaming this many bytes. */
enum { MIN_BYTES_PER_THREAD = 1 << 18 };

void weft_parallel_for(int threads, int64_t count, int64_t element_size, weft_range_function *function,
                       const void *context)
{
    threads = (int)weft_min(threads, count * element_size / MIN_BYTES_PER_THREAD);
    if (threads <= 1) {
        function((weft_element_range){0, count}, context);
        return;
    }
    const int64_t length = weft_round_up(weft_ceil_div(count, threads), WEFT_CACHE_LINE / element_size);
#ifdef _OPENMP
#pragma omp parallel for schedule(static, 1) num_threads(threads)
#endif
    for (int thread = 0; thread < threads; thread++)
        function((weft_element_range){thread * length, weft_min(count, (thread + 1) * length)}, context);
}
