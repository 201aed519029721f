/* The key of a stored strategy: an expression, its operands' layouts and a machine. */
#ifndef WEFT_PLAN_STORE_STRATEGY_KEY_H
#define WEFT_PLAN_STORE_STRATEGY_KEY_H

#include "mapping/topology.h"
#include "plan/machine.h"
#include "plan/store/record.h"

/* Points into itself, so it cannot be copied. */
typedef struct {
    weft_signature signature;
    weft_layout layouts[WEFT_OPERANDS];
    char labels[WEFT_OPERANDS][WEFT_MAX_ORDER + 1];
    int ranks, threads;
} weft_strategy_key;

/* Prints the machine field of a key, except for shared_memory. */
void weft_machine_print(const weft_machine *machine, const weft_topology *topology, weft_string_buffer *text);

/* Sets the key fields in canonical form. The signature has no boxes. */
weft_status weft_strategy_key_serialize(weft_record *record, const weft_signature *signature, const char *machine);

/* Parses a record's key, and rewrites it in canonical form. */
weft_status weft_strategy_key_parse(weft_record *record, weft_strategy_key *key);

#endif
