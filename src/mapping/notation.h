/* Mappings as text: "2x3: -, p0*v2, p1/16". */
#ifndef WEFT_MAPPING_NOTATION_H
#define WEFT_MAPPING_NOTATION_H

#include "mapping/layout.h"

/* The size of the longest mapping string. */
enum { WEFT_MAPPING_SIZE = 4096 };

void weft_layout_print(const weft_layout *layout, weft_string_buffer *text);

/* Gives a normalized layout of `shape`, on a grid of at most `ranks` ranks. */
weft_status weft_layout_parse(weft_layout *layout, const weft_shape *shape, int ranks, const char *mapping);

/* The same for the parts of a mapping. A chain may take only axes that are not used yet, and adds its own. */
void weft_grid_print(const weft_grid *grid, weft_string_buffer *text);
void weft_chain_print(const weft_chain *chain, weft_string_buffer *text);
weft_status weft_grid_parse(weft_grid *grid, int ranks, const char *text);
weft_status weft_chain_parse(weft_chain *chain, const weft_grid *grid, weft_bitset *axes_used, const char *text);

#endif
