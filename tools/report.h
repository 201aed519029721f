/* The table that `weft bench` prints. Every line but a case's is a comment, so it can serve as a peer's. */
#ifndef WEFT_TOOL_REPORT_H
#define WEFT_TOOL_REPORT_H

#include "measure.h"

#include <stdio.h>

typedef struct {
    const bench_case *definition;
    measurement measured;
    double roofline_seconds; /* 0 if there is none */
} bench_result;

/* Warns if OpenBLAS's kernels are narrower than Weft's, which inflates the roofline time. */
void report_rates(FILE *out, const machine_rates *rates, const char *blas_core, const char *kernels);

void report_header(FILE *out, bool has_peer);
void report_result(FILE *out, const bench_result *result, bool has_peer);
void report_summary(FILE *out, const bench_result *results, int count, bool has_peer);

#endif
