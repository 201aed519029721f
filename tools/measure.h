/* Times cases on Weft, and the machine's rates on the BLAS. All calls are collective. */
#ifndef WEFT_TOOL_MEASURE_H
#define WEFT_TOOL_MEASURE_H

#include "roofline.h"

/* Bytes are maxima over ranks. */
typedef struct {
    double seconds;
    int64_t workspace_bytes, operand_bytes;
} measurement;

typedef bool case_timer(const bench_case *c, const char *options, measurement *result);

/* Times a call with a cached plan, in a new world, so that the workspace peak is this case's. */
case_timer measure_case;

/* Times a call that plans, in worlds that are warmed up by another case. */
case_timer measure_first_call;

/* Runs on all ranks concurrently, each with thread_count threads. */
bool measure_rates(int thread_count, machine_rates *rates);

#endif
