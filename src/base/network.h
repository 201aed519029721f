/* The interconnect's topology: "flat", "torus:4x4x4", "mesh:8x2" or "switches:16x4". */
#ifndef WEFT_BASE_NETWORK_H
#define WEFT_BASE_NETWORK_H

#include "base/status.h"
#include "base/string_buffer.h"

enum { WEFT_MAX_DIMENSIONS = 6, WEFT_MAX_SWITCH_LEVELS = 2 };

typedef enum { WEFT_ANY_NETWORK, WEFT_FLAT, WEFT_TORUS, WEFT_MESH, WEFT_SWITCHES } weft_network_kind;

/* Nodes fill the first dimension first. The extents of switches are the nodes on a switch, and then the
 * switches on one above. All zeros is "auto". */
typedef struct {
    weft_network_kind kind;
    int dimension_count;
    int extents[WEFT_MAX_DIMENSIONS];
} weft_network;

weft_status weft_network_parse(weft_network *network, const char *text);
void weft_network_print(const weft_network *network, weft_string_buffer *text);

/* The nodes that the first `dimensions` span; saturates. */
int64_t weft_network_count_nodes(const weft_network *network, int dimensions);

#endif
