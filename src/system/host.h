/* The cores, caches and memory of the host that a rank runs on. */
#ifndef WEFT_SYSTEM_HOST_H
#define WEFT_SYSTEM_HOST_H

#include "mapping/topology.h"
#include "system/segment.h"

typedef struct {
    int cores;              /* this rank's share; at least 1 */
    int64_t cache_size;     /* L2 bytes per core */
    int64_t memory;         /* all that the machine and the control group allow */
    int comm_ranks;         /* the communicator's ranks on this machine */
    int ranks;              /* including those outside the communicator, according to the launcher */
    weft_location location; /* the labels that hwloc and Slurm give it; none for its node */
} weft_host;

/* Local, and needs no MPI. */
int64_t weft_host_get_cache_size(void);

/* Local. Which devices, given by PCI address, are local to a core in this rank's binding. */
weft_bitset weft_host_find_local_devices(const char *const *buses, int count);

/* Collective over the ranks of one machine. */
weft_host weft_host_probe(MPI_Comm host_mpi);

/* Local. Fails unless the host and the control group have `bytes` available now, plus a margin. */
weft_status weft_host_check_available(const weft_host *host, int64_t bytes);

/* Local. The same for a heap allocation of this process. */
weft_status weft_host_check_heap(int64_t bytes);

/* Local. Fails if strict overcommit would refuse these bytes of shared memory. */
weft_status weft_host_check_commit(const weft_host *host, int64_t bytes);

/* Local. Faults in one of part_count near-equal parts of a new segment, unless memory runs out. */
weft_status weft_host_commit_pages(const weft_host *host, const weft_segment *segment, int part, int part_count);

#endif
