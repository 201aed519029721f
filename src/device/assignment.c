/* Every device gets one rank before any gets two, and in each round the NUMA-local ranks choose first. */
#include "device/assignment.h"

int weft_count_device_users(const weft_visible_devices *ranks, int count, uint64_t identity)
{
    int user_count = 0;
    for (const weft_visible_devices *rank = ranks; rank < ranks + count; rank++)
        user_count += rank->assigned != WEFT_NO_DEVICE && rank->identities[rank->assigned] == identity;
    return user_count;
}

/* Returns whether any rank that sees a device is still unassigned. */
static bool assign_round(weft_visible_devices *ranks, int count, int max_users, bool only_local)
{
    bool has_unassigned = false;
    for (weft_visible_devices *rank = ranks; rank < ranks + count; rank++) {
        WEFT_FOR_EACH (device, only_local ? rank->numa_local : weft_bitset_first_n(rank->count))
            if (rank->assigned == WEFT_NO_DEVICE &&
                weft_count_device_users(ranks, count, rank->identities[device]) < max_users)
                rank->assigned = device;
        has_unassigned |= rank->assigned == WEFT_NO_DEVICE && rank->count > 0;
    }
    return has_unassigned;
}

void weft_assign_devices(weft_visible_devices *ranks, int count)
{
    for (int rank = 0; rank < count; rank++)
        ranks[rank].assigned = WEFT_NO_DEVICE;
    for (int max_users = 1; assign_round(ranks, count, max_users, true); max_users++)
        assign_round(ranks, count, max_users, false);
}
