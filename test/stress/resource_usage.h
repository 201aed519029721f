/* A rank's usage of system and MPI resources, and the size of the stress tests. */
#ifndef WEFT_TEST_RESOURCE_USAGE_H
#define WEFT_TEST_RESOURCE_USAGE_H

#include <stdlib.h>
#include <weft/io.h>

typedef struct {
    int64_t resident_bytes, heap_bytes; /* these and `mappings` are 0 under ASan, which retains freed memory */
    int64_t mappings;
    int64_t shared_segments; /* the mappings of the library's shared memory */
    int64_t descriptors, communicators;
} resource_usage;

/* Local. */
resource_usage get_resource_usage(void);

/* Local. Fails if any field has grown by more than that field of `max_growth`. */
void expect_no_growth(resource_usage before, resource_usage max_growth);

static inline bool is_full_size(void)
{
    return getenv("WEFT_TEST_LARGE");
}

/* Collective. Whether the library was built with HDF5. */
static inline bool supports_checkpoints(weft_world *world)
{
    return weft_checkpoint_read(world, "", 0, NULL, NULL) != WEFT_ERROR_UNSUPPORTED;
}

#endif
