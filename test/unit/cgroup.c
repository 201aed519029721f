/* Limits read from mock cgroup hierarchies. */
#include "system/cgroup.h"
#include "system/process_limits.h"

#include <criterion/criterion.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char directory[] = BUILD_DIRECTORY "/cgroups-XXXXXX";

static void enter_directory(void)
{
    cr_assert(mkdtemp(directory) && chdir(directory) == 0);
}

static int remove_entry(const char *path, const struct stat *properties, int kind, struct FTW *position)
{
    (void)properties, (void)kind, (void)position;
    return remove(path);
}

static void remove_directory(void)
{
    nftw(directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

TestSuite(cgroup, .init = enter_directory, .fini = remove_directory);

static void write_file(const char *path, const char *contents)
{
    char parent[PATH_MAX];
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        snprintf(parent, sizeof parent, "%.*s", (int)(slash - path), path);
        mkdir(parent, S_IRWXU);
    }
    FILE *file = fopen(path, "w");
    cr_assert(file && fputs(contents, file) >= 0 && fclose(file) == 0);
}

static void expect_limits(int64_t memory, int64_t cores)
{
    const weft_cgroup_limits limits = weft_cgroup_read("membership", ".");
    cr_expect(limits.memory == memory && limits.cores == cores, "%ld, %ld", limits.memory, limits.cores);
}

Test(cgroup, version_2_uses_the_minimum_limit_of_all_ancestors)
{
    expect_limits(WEFT_SATURATED_SIZE, WEFT_SATURATED_SIZE);
    write_file("membership", "0::/job/step\n");
    write_file("job/step/memory.max", "max\n");
    write_file("job/step/cpu.max", "max 100000\n");
    write_file("other/memory.max", "1\n");
    expect_limits(WEFT_SATURATED_SIZE, WEFT_SATURATED_SIZE);
    write_file("memory.max", "9000\n");
    write_file("job/memory.max", "5000\n");
    write_file("job/cpu.max", "250000 100000\n");
    expect_limits(5000, 2);
}

Test(cgroup, available_memory_is_the_minimum_and_includes_the_page_cache)
{
    write_file("membership", "0::/job/step\n");
    write_file("job/step/memory.max", "5000\n");
    write_file("job/step/memory.current", "1000\n");
    write_file("job/memory.max", "9000\n");
    write_file("job/memory.current", "8000\n");
    write_file("job/memory.stat", "anon 6000\nfile 2000\nshmem 1500\ninactive_file 300\nactive_file 200\n");
    cr_expect_eq(weft_cgroup_read("membership", ".").available_memory, 1500);

    write_file("membership", "4:memory:/\n");
    write_file("memory/memory.limit_in_bytes", "7000\n");
    write_file("memory/memory.usage_in_bytes", "6900\n");
    write_file("memory/memory.stat", "inactive_file 1\ntotal_inactive_file 40\ntotal_active_file 20\n");
    cr_expect_eq(weft_cgroup_read("membership", ".").available_memory, 160);
}

Test(cgroup, version_1_is_found_even_when_a_container_hides_its_path)
{
    write_file("membership", "5:pids:/\n4:memory:/docker/abc\n2:cpu,cpuacct:/job\n");
    write_file("memory/memory.limit_in_bytes", "7000\n");
    write_file("cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
    write_file("cpu,cpuacct/job/cpu.cfs_quota_us", "50000\n");
    write_file("cpu,cpuacct/job/cpu.cfs_period_us", "100000\n");
    expect_limits(7000, 1);
}

Test(cgroup, the_commit_limit_applies_only_under_strict_overcommit)
{
    cr_assert_eq(weft_get_available_commit("."), WEFT_SATURATED_SIZE);
    write_file("meminfo", "MemAvailable: 9000 kB\nCommitLimit:   5000 kB\nCommitted_AS:  4000 kB\n");
    write_file("sys/vm/overcommit_memory", "0\n");
    cr_assert_eq(weft_get_available_commit("."), WEFT_SATURATED_SIZE);
    write_file("sys/vm/overcommit_memory", "2\n");
    cr_assert_eq(weft_get_available_commit("."), (int64_t)1000 * 1024);
    write_file("meminfo", "CommitLimit:   5000 kB\nCommitted_AS:  6000 kB\n");
    cr_assert_eq(weft_get_available_commit("."), 0);
}
