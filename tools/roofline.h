/* The roofline model: a lower bound on a case's time, from the flop rate and the memory bandwidth. */
#ifndef WEFT_TOOLS_ROOFLINE_H
#define WEFT_TOOLS_ROOFLINE_H

#include "cases.h"

/* Per second, summed over ranks. */
typedef struct {
    double f64_flops, f32_flops, bytes;
} machine_rates;

/* A contraction's flops after the savings of symmetry; 0 for a sum. */
double count_flops(const bench_case *c);

/* The unique elements of the inputs once, and of the output twice. */
double count_bytes(const bench_case *c);

double get_roofline_seconds(const bench_case *c, const machine_rates *rates);

#endif
