/* Reads the limits of this process's groups and of all their ancestors. */
#include "system/cgroup.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static FILE *open_file(const char *directory, const char *name)
{
    char path[PATH_MAX];
    return snprintf(path, sizeof path, "%s/%s", directory, name) < PATH_MAX ? fopen(path, "re") : NULL;
}

int64_t weft_read_statistic(const char *directory, const char *name, const char *key, int64_t default_value)
{
    FILE *file = open_file(directory, name);
    if (!file)
        return default_value;
    char line[128];
    bool has_key = false;
    while (!has_key && fgets(line, sizeof line, file))
        has_key = strncmp(line, key, strlen(key)) == 0;
    fclose(file);
    return has_key ? strtoll(line + strlen(key), NULL, 10) : default_value;
}

/* A file's first or second word. "max", -1 and a missing file all mean no limit. */
static int64_t read_limit(const char *directory, const char *name, bool uses_second_word)
{
    char words[2][32] = {"", ""};
    FILE *file = open_file(directory, name);
    if (!file)
        return WEFT_SATURATED_SIZE;
    const int64_t limit =
        fscanf(file, "%31s %31s", words[0], words[1]) > 0 ? strtoll(words[uses_second_word], NULL, 10) : 0;
    fclose(file);
    return limit > 0 ? limit : WEFT_SATURATED_SIZE;
}

static void apply_quota(weft_cgroup_limits *limits, int64_t quota, int64_t period)
{
    if (quota < WEFT_SATURATED_SIZE)
        limits->cores = weft_min(limits->cores, weft_max(1, quota / period));
}

/* Files, and keys of memory.stat. */
static const struct {
    const char *limit, *usage, *active_cache, *inactive_cache;
} versions[] = {
    {"memory.limit_in_bytes", "memory.usage_in_bytes", "total_active_file ", "total_inactive_file "},
    {"memory.max", "memory.current", "active_file ", "inactive_file "},
};

static void apply_memory(weft_cgroup_limits *limits, const char *directory, int version)
{
    const int64_t limit = read_limit(directory, versions[version].limit, false);
    if (limit > WEFT_SATURATED_SIZE / 2) /* version 1 writes no limit as a number */
        return;
    const int64_t used_bytes = weft_read_statistic(directory, versions[version].usage, "", 0) -
                               weft_read_statistic(directory, "memory.stat", versions[version].active_cache, 0) -
                               weft_read_statistic(directory, "memory.stat", versions[version].inactive_cache, 0);
    limits->memory = weft_min(limits->memory, limit);
    limits->available_memory = weft_min(limits->available_memory, limit - used_bytes);
}

static void apply_group(weft_cgroup_limits *limits, const char *directory)
{
    for (int version = 0; version < WEFT_COUNT_OF(versions); version++)
        apply_memory(limits, directory, version);
    apply_quota(limits, read_limit(directory, "cpu.max", false), read_limit(directory, "cpu.max", true));
    apply_quota(limits, read_limit(directory, "cpu.cfs_quota_us", false),
                read_limit(directory, "cpu.cfs_period_us", false));
}

/* A line is "number:controllers:/path". Version 1 mounts each list of controllers under its own name, and
 * version 2 lists none. A container may see only its own group, at the root. */
static void apply_hierarchy(weft_cgroup_limits *limits, char *line, const char *mount)
{
    strsep(&line, ":");
    const char *controllers = strsep(&line, ":");
    char *path = strsep(&line, "\n");
    if (!path || (*controllers && !strstr(controllers, "memory") && !strstr(controllers, "cpu")))
        return;
    for (char *end = strchr(path, '\0'); end; end = strrchr(path, '/')) {
        char directory[PATH_MAX];
        *end = '\0';
        if (snprintf(directory, sizeof directory, "%s/%s%s", mount, controllers, path) < PATH_MAX)
            apply_group(limits, directory);
    }
}

weft_cgroup_limits weft_cgroup_read(const char *membership_file, const char *mount)
{
    weft_cgroup_limits limits = {WEFT_SATURATED_SIZE, WEFT_SATURATED_SIZE, WEFT_SATURATED_SIZE};
    FILE *file = fopen(membership_file, "r");
    if (!file)
        return limits;
    for (char line[PATH_MAX]; fgets(line, sizeof line, file);)
        apply_hierarchy(&limits, line, mount);
    fclose(file);
    return limits;
}

weft_cgroup_limits weft_cgroup_read_self(void)
{
    weft_cgroup_limits limits = weft_cgroup_read("/proc/self/cgroup", "/sys/fs/cgroup");
    limits.memory = weft_min(limits.memory, sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
    return limits;
}
