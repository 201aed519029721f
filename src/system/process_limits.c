/* Reads resource limits and the kernel's commit accounting. */
#include "system/process_limits.h"

#include "system/cgroup.h"

#include <sys/resource.h>

enum { KIB = 1024, STRICT_OVERCOMMIT = 2 };

static int64_t get_soft_limit(unsigned resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur < WEFT_SATURATED_SIZE ? (int64_t)limit.rlim_cur
                                                                                    : WEFT_SATURATED_SIZE;
}

int64_t weft_get_file_size_limit(void)
{
    return get_soft_limit(RLIMIT_FSIZE);
}

int64_t weft_get_available_address_space(void)
{
    const int64_t limit = get_soft_limit(RLIMIT_AS);
    if (limit == WEFT_SATURATED_SIZE)
        return WEFT_SATURATED_SIZE;
    return weft_max(0, limit - KIB * weft_read_statistic("/proc/self", "status", "VmSize:", 0));
}

int64_t weft_get_available_commit(const char *proc_directory)
{
    if (weft_read_statistic(proc_directory, "sys/vm/overcommit_memory", "", 0) != STRICT_OVERCOMMIT)
        return WEFT_SATURATED_SIZE;
    const int64_t limit = weft_read_statistic(proc_directory, "meminfo", "CommitLimit:", WEFT_SATURATED_SIZE);
    const int64_t committed = weft_read_statistic(proc_directory, "meminfo", "Committed_AS:", 0);
    return weft_saturating_multiply(weft_max(0, limit - committed), KIB);
}
