/* Discovers a world's devices, and assigns one to each rank. */
#ifndef WEFT_WORLD_DEVICES_H
#define WEFT_WORLD_DEVICES_H

#include "world/world.h"

/* Collective, after weft_settings_resolve. Sets settings.devices, and ends in an agreement. */
weft_status weft_devices_find(weft_world *world, weft_call *call, const weft_options *options);

#endif
