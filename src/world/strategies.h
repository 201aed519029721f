/* Imports and exports a world's stored strategies. */
#ifndef WEFT_WORLD_STRATEGIES_H
#define WEFT_WORLD_STRATEGIES_H

#include "world/world.h"

/* Local. The text of the file that the options import, or NULL if there is none; free() releases it. This
 * also checks that the file that they export could be written. */
weft_status weft_strategies_read_file(const weft_options *options, char **text);

/* Collective. These apply import_strategies and export_strategies at creation and destruction. */
weft_status weft_strategies_init(weft_world *world, weft_call *call, const weft_options *options);
void weft_strategies_finalize(weft_world *world);

#endif
