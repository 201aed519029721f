/* Memory mapped from the system in huge pages, for one process or for several on one host. */
#ifndef WEFT_SYSTEM_SEGMENT_H
#define WEFT_SYSTEM_SEGMENT_H

#include "base/integer.h"

#include <sys/mman.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23 /* since Linux 5.14 */
#endif

enum { WEFT_HUGE_PAGE = 2 << 20 };

typedef struct {
    char *start; /* on a huge page; at least a page past the end can be read */
    int64_t bytes;
    bool is_shared;
} weft_segment;

/* Lets another process open a shared segment, and verify its identity. */
typedef struct {
    int64_t process, descriptor, device, inode;
} weft_segment_handle;

int64_t weft_get_page_size(void);

/* These three return false, and leave the segment empty, on failure. */
bool weft_segment_map(weft_segment *segment, int64_t bytes);
bool weft_segment_create_shared(weft_segment *segment, int64_t bytes, weft_segment_handle *handle);
bool weft_segment_attach(weft_segment *segment, int64_t bytes, const weft_segment_handle *handle);

/* No process can attach afterwards. The memory lasts until the last one unmaps it. */
void weft_segment_close_handle(const weft_segment_handle *handle);

/* Faults in a range of a new segment, by first touch and in huge pages if possible. `offset` is a multiple of
 * WEFT_HUGE_PAGE. Returns false on failure. */
bool weft_segment_prefault(const weft_segment *segment, int64_t offset, int64_t bytes);

/* Returns the whole pages of a range to the system, for every process. They stay readable. */
void weft_segment_discard(const weft_segment *segment, int64_t offset, int64_t bytes);

/* An empty segment is ignored. */
void weft_segment_unmap(weft_segment *segment);

#endif
