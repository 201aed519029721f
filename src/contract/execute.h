/* Executes a plan. */
#ifndef WEFT_CONTRACT_EXECUTE_H
#define WEFT_CONTRACT_EXECUTE_H

#include "contract/path/path.h"

/* Collective, after an agreement on the plan's workspace size. Cannot fail. */
void weft_execute(const weft_execution *execution);

#endif
