/* Searches for the partition of the message path. */
#ifndef WEFT_PLAN_PARTITION_SEARCH_H
#define WEFT_PLAN_PARTITION_SEARCH_H

#include "plan/partition/panel_blocking.h"

/* Finds at least one candidate, the same on every rank. With receivers, which must outlive the candidates,
 * only the rounds are chosen. */
void weft_partition_search(const weft_problem *problem, const bool *receivers, const weft_machine *machine,
                           weft_candidate_list *list);

#endif
