/* The parts of a plan's description that all paths share. */
#ifndef WEFT_PLAN_PATH_DESCRIBE_H
#define WEFT_PLAN_PATH_DESCRIBE_H

#include "plan/execution_plan.h"

/* Appends the labels of index i. */
void weft_describe_index(const weft_execution_plan *plan, int i, weft_string_buffer *text);

/* Appends the device plan if there is one, and otherwise `job`, unless that is NULL. */
void weft_describe_kernel(const weft_execution_plan *plan, const weft_job *job, weft_string_buffer *text);

#endif
