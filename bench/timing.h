/* Times several implementations of one operation, interleaved. Collective unless marked. */
#ifndef WEFT_BENCH_TIMING_H
#define WEFT_BENCH_TIMING_H

#include "../examples/require.h"

/* `prepare` may be NULL, and is not timed. */
typedef struct {
    void (*prepare)(void *context);
    void (*run)(void *context);
    void *context;
    double seconds; /* the minimum over rounds */
} benchmark;

/* Runs at least min_rounds rounds, for about `seconds` in all. A run's time is that of its slowest rank. */
void run_benchmarks(benchmark *benchmarks, int count, int min_rounds, double seconds);

/* Local. Aborts if out of memory. */
void *allocate_zeroed(size_t bytes);

/* Prints on rank 0 alone. */
void print_on_root(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
