/* The replica rule of all data movement: read one replica, write all. */
#ifndef WEFT_REDIST_REPLICA_RULE_H
#define WEFT_REDIST_REPLICA_RULE_H

#include "mapping/layout.h"

/* Whether an access by `rank` includes the local array of `target`. A rank reads only its replica. */
static inline bool weft_is_replica_accessed(const weft_layout *layout, int rank, int target, bool is_write)
{
    return is_write || weft_layout_get_replica_offset(layout, target) == weft_layout_get_replica_offset(layout, rank);
}

#endif
