/* Measures resource usage through /proc, mallinfo2 and MPI's profiling interface. */
#include "stress/resource_usage.h"

#include "harness/check.h"
#include "system/cgroup.h"

#include <glob.h>
#include <inttypes.h>
#include <malloc.h>
#include <stdio.h>
#include <string.h>

static int64_t communicators;

static int count_if_created(int error, const MPI_Comm *new_comm)
{
    communicators += error == MPI_SUCCESS && *new_comm != MPI_COMM_NULL;
    return error;
}

/* Calls from BLACS and HDF5 must resolve to these definitions too. */
#define EXPORTED __attribute__((visibility("default")))

EXPORTED int MPI_Comm_dup(MPI_Comm comm, MPI_Comm *newcomm)
{
    return count_if_created(PMPI_Comm_dup(comm, newcomm), newcomm);
}

EXPORTED int MPI_Comm_create(MPI_Comm comm, MPI_Group group, MPI_Comm *newcomm)
{
    return count_if_created(PMPI_Comm_create(comm, group, newcomm), newcomm);
}

EXPORTED int MPI_Comm_split(MPI_Comm comm, int color, int key, MPI_Comm *newcomm)
{
    return count_if_created(PMPI_Comm_split(comm, color, key, newcomm), newcomm);
}

EXPORTED int MPI_Comm_split_type(MPI_Comm comm, int split_type, int key, MPI_Info info, MPI_Comm *newcomm)
{
    return count_if_created(PMPI_Comm_split_type(comm, split_type, key, info, newcomm), newcomm);
}

EXPORTED int MPI_Comm_free(MPI_Comm *comm)
{
    communicators--;
    return PMPI_Comm_free(comm);
}

static int64_t count_mappings(const char *substring)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    CHECK(maps);
    int64_t count = 0;
    for (char line[4096]; fgets(line, sizeof line, maps);)
        count += strstr(line, substring) != NULL;
    fclose(maps);
    return count;
}

static int64_t count_descriptors(void)
{
    glob_t matches;
    CHECK(glob("/proc/self/fd/*", GLOB_NOSORT, NULL, &matches) == 0);
    const int64_t count = (int64_t)matches.gl_pathc;
    globfree(&matches);
    return count;
}

resource_usage get_resource_usage(void)
{
    resource_usage usage = {.shared_segments = count_mappings("memfd:weft"),
                            .descriptors = count_descriptors(),
                            .communicators = communicators};
    if (is_sanitized())
        return usage;
    malloc_trim(0);
    const struct mallinfo2 heap = mallinfo2();
    usage.heap_bytes = (int64_t)(heap.uordblks + heap.hblkhd);
    usage.resident_bytes = 1024 * weft_read_statistic("/proc/self", "status", "VmRSS:", 0);
    usage.mappings = count_mappings("") - count_mappings(".so"); /* Open MPI loads components lazily */
    return usage;
}

#define EXPECT_NO_GROWTH_OF(count)                                                                                     \
    CHECK_THAT(after.count <= before.count + max_growth.count, #count " grew from %" PRId64 " to %" PRId64,            \
               before.count, after.count)

void expect_no_growth(resource_usage before, resource_usage max_growth)
{
    const resource_usage after = get_resource_usage();
    EXPECT_NO_GROWTH_OF(communicators);
    EXPECT_NO_GROWTH_OF(descriptors);
    EXPECT_NO_GROWTH_OF(shared_segments);
    EXPECT_NO_GROWTH_OF(mappings);
    EXPECT_NO_GROWTH_OF(heap_bytes);
    EXPECT_NO_GROWTH_OF(resident_bytes);
}
