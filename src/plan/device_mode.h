/* Chooses what this rank's device does in a plan. Every plan can also run on the host, so a rank without a
 * device, or with a full one, makes the same collective calls as the others. */
#ifndef WEFT_PLAN_DEVICE_MODE_H
#define WEFT_PLAN_DEVICE_MODE_H

#include "plan/execution_plan.h"

/* Whether the host's cycles exceed min_ratio times the cost of the transfers. The same on all ranks. */
bool weft_is_worth_offloading(const weft_problem *problem, const weft_machine *machine, double min_ratio);

/* Sets the device fields of a plan whose path has been planned. */
weft_status weft_plan_init_device(weft_execution_plan *plan, const weft_machine *machine);

#endif
