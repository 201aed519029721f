/* Parses and prints the network option. */
#include "base/network.h"

#include "base/integer.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const struct {
    const char *name;
    int max_dimensions;
} kinds[] = {[WEFT_ANY_NETWORK] = {"auto", 0},
             [WEFT_FLAT] = {"flat", 0},
             [WEFT_TORUS] = {"torus", WEFT_MAX_DIMENSIONS},
             [WEFT_MESH] = {"mesh", WEFT_MAX_DIMENSIONS},
             [WEFT_SWITCHES] = {"switches", WEFT_MAX_SWITCH_LEVELS}};

/* Reads ":4x4x2". */
static bool parse_extents(weft_network *network, const char *next)
{
    const int max_dimensions = kinds[network->kind].max_dimensions;
    for (int separator = ':'; tolower((unsigned char)*next) == separator && isdigit((unsigned char)next[1]);
         separator = 'x') {
        char *end;
        const int64_t extent = strtoll(next + 1, &end, 10);
        if (extent < 1 || extent > INT_MAX || network->dimension_count == max_dimensions)
            return false;
        network->extents[network->dimension_count++] = (int)extent;
        next = end;
    }
    return !*next && (network->dimension_count > 0 || max_dimensions == 0) &&
           weft_network_count_nodes(network, network->dimension_count) <= INT_MAX;
}

weft_status weft_network_parse(weft_network *network, const char *text)
{
    for (int kind = 0; kind < WEFT_COUNT_OF(kinds); kind++) {
        const size_t length = strlen(kinds[kind].name);
        weft_network parsed = {.kind = (weft_network_kind)kind};
        if (strncasecmp(text, kinds[kind].name, length) == 0 && parse_extents(&parsed, text + length)) {
            *network = parsed;
            return WEFT_OK;
        }
    }
    return WEFT_FAIL(WEFT_ERROR_ARGUMENT,
                     "option network cannot be \"%s\"; its values are auto, flat, torus:AxBx... and "
                     "mesh:AxBx... with up to %d extents, switches:NODES and switches:NODESxSWITCHES, for 1 to "
                     "%d nodes",
                     text, WEFT_MAX_DIMENSIONS, INT_MAX);
}

void weft_network_print(const weft_network *network, weft_string_buffer *text)
{
    weft_string_append(text, "%s", kinds[network->kind].name);
    for (int dimension = 0; dimension < network->dimension_count; dimension++)
        weft_string_append(text, "%c%d", dimension > 0 ? 'x' : ':', network->extents[dimension]);
}

int64_t weft_network_count_nodes(const weft_network *network, int dimensions)
{
    int64_t node_count = 1;
    for (int dimension = 0; dimension < dimensions; dimension++)
        node_count = weft_saturating_multiply(node_count, network->extents[dimension]);
    return node_count;
}
