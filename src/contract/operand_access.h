/* Acquires the operands of an evaluation, on the host or on the device. */
#ifndef WEFT_CONTRACT_OPERAND_ACCESS_H
#define WEFT_CONTRACT_OPERAND_ACCESS_H

#include "contract/execute.h"
#include "contract/expression.h"
#include "tensor/acquire.h"

/* Both are local. */
weft_device_preference weft_evaluation_get_device_preference(const weft_evaluation *evaluation);
weft_data_access weft_evaluation_get_access(const weft_evaluation *evaluation, const weft_execution_plan *plan);

/* Collective. Acquires the data, and sets execution->operands and execution->execution_mode. */
weft_status weft_execution_acquire_data(weft_execution *execution, weft_data_access *access, weft_call *call);

#endif
