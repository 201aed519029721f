/* Autotuning (the `search` option): times an operation's candidate strategies, and pins the fastest. */
#ifndef WEFT_CONTRACT_AUTOTUNE_H
#define WEFT_CONTRACT_AUTOTUNE_H

#include "contract/execute.h"

/* Collective, after an agreement on the execution's workspace size. If the operation has candidates and no
 * stored strategy, times them on its inputs and a scratch output. *has_tuned then means that the plan and the
 * workspace are invalid, and the caller must restart. */
weft_status weft_autotune(weft_call *call, const weft_execution *execution, bool *has_tuned);

#endif
