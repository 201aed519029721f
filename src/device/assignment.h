/* Assigns a host's devices to its ranks. */
#ifndef WEFT_DEVICE_ASSIGNMENT_H
#define WEFT_DEVICE_ASSIGNMENT_H

#include "device/backend.h"

enum { WEFT_NO_DEVICE = -1 };

/* The devices that one rank sees, in its own numbering. */
typedef struct {
    int count;
    uint64_t identities[WEFT_MAX_DEVICES];
    weft_bitset numa_local;

    int assigned; /* one of them, or WEFT_NO_DEVICE */
} weft_visible_devices;

/* Sets `assigned` of each rank: balanced first, and then by locality. */
void weft_assign_devices(weft_visible_devices *ranks, int count);

/* How many ranks are assigned to this device. */
int weft_count_device_users(const weft_visible_devices *ranks, int count, uint64_t identity);

#endif
