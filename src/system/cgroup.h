/* The limits that Linux control groups, of either version, put on this process. */
#ifndef WEFT_SYSTEM_CGROUP_H
#define WEFT_SYSTEM_CGROUP_H

#include "base/integer.h"

/* WEFT_SATURATED_SIZE where there is no limit. */
typedef struct {
    int64_t memory, cores;
    int64_t available_memory; /* the minimum over all ancestors, counting page cache as free */
} weft_cgroup_limits;

weft_cgroup_limits weft_cgroup_read(const char *membership_file, const char *mount);

/* Those of this process, with no more memory than the machine has. */
weft_cgroup_limits weft_cgroup_read_self(void);

/* The number after `key`, on the first line of a procfs or sysfs file that starts with it. */
int64_t weft_read_statistic(const char *directory, const char *name, const char *key, int64_t default_value);

#endif
