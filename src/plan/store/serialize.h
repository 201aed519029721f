/* Converts a strategy to and from the lines of a record. */
#ifndef WEFT_PLAN_STORE_SERIALIZE_H
#define WEFT_PLAN_STORE_SERIALIZE_H

#include "plan/builder.h"
#include "plan/store/record.h"

/* Bounds the planning memory, since every round has its own schedules. */
enum { WEFT_MAX_STORED_ROUNDS = 1 << 16 };

extern const char *const weft_method_names[3];
extern const char *const weft_device_names[2];

/* Fails if the strategy has more than WEFT_MAX_STORED_ROUNDS rounds. */
weft_status weft_strategy_serialize(weft_record *record, const weft_strategy *strategy,
                                    const weft_signature *signature);

/* Any strategy that this accepts gives the correct result for `signature`, `ranks` and `threads`. */
weft_status weft_strategy_parse(weft_record *record, const weft_signature *signature, int ranks, int threads,
                                weft_strategy *strategy);

#endif
