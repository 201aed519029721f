/* Measures the rates of the planner's cost model. */
#ifndef WEFT_TOOL_RATES_H
#define WEFT_TOOL_RATES_H

#include <stdio.h>

/* Collective over all ranks. Those with a non-NULL `file` write the rates to it as options. */
void write_rates(FILE *file);

#endif
