/* Singles and doubles, taken together as one vector. */
#ifndef AMPLITUDES_H
#define AMPLITUDES_H

#include "program.h"

typedef struct {
    weft_tensor *singles, *doubles;
    int multiplicity; /* how often a double excitation occurs in the full tensor */
} amplitudes;

static inline amplitudes create_amplitudes_like(amplitudes prototype)
{
    amplitudes zeros = prototype;
    require(weft_tensor_create_like(prototype.singles, &zeros.singles));
    require(weft_tensor_create_like(prototype.doubles, &zeros.doubles));
    return zeros;
}

static inline void destroy_amplitudes(amplitudes t)
{
    weft_tensor_destroy(t.singles);
    weft_tensor_destroy(t.doubles);
}

/* y = alpha x + beta y */
static inline void add_amplitudes(double alpha, amplitudes x, double beta, amplitudes y)
{
    require(weft_sum(alpha, x.singles, "ai", beta, y.singles, "ai"));
    require(weft_sum(alpha, x.doubles, "abij", beta, y.doubles, "abij"));
}

/* Each distinct excitation counts once. */
static inline double dot_amplitudes(amplitudes x, amplitudes y)
{
    const double singles = dot(x.singles, y.singles);
    return singles + dot(x.doubles, y.doubles) / x.multiplicity;
}

#endif
