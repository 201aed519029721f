/* A killed job leaks none of the library's shared memory. */
#include "harness/command.h"
#include "harness/parallel.h"
#include "reference/conversion.h"
#include "stress/resource_usage.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

/* Counts the shared mappings of files that are not unlinked, which would outlive their processes. */
static int count_persistent_mappings(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    CHECK(maps);
    int count = 0;
    for (char line[4096]; fgets(line, sizeof line, maps);)
        count += strstr(line, " rw-s ") && !strstr(line, "(deleted)");
    fclose(maps);
    return count;
}

/* MPI's own mappings are counted before the world is created, after an all-to-all has connected the ranks. */
SCENARIO(killed, after_transpose, 3)
{
    int warmup_data[3] = {0};
    MPI_Alltoall(MPI_IN_PLACE, 1, MPI_INT, warmup_data, 1, MPI_INT, comm);
    const int initial_count = count_persistent_mappings();
    weft_world *world = create_world(comm, NULL);
    const reference_tensor shape = reference_create_shape(WEFT_F64, "ij", EXTENTS(['i' ... 'j'] = 600));
    weft_tensor *a = create_zero_tensor(world, &shape, NULL), *b = create_zero_tensor(world, &shape, NULL);
    CHECK_OK(weft_sum(1, a, "ij", 0, b, "ji"));
    CHECK(get_resource_usage().shared_segments > 0 && count_persistent_mappings() <= initial_count);
    MPI_Barrier(comm);
    fprintf(stderr, "all shared mappings are unlinked\n");
    raise(SIGKILL);
}

Test(killed, a_job_leaks_no_shared_memory)
{
    const command_result *result = run_command("test/launch 3 test/parallel-tests --scenario killed/after_transpose");
    cr_assert(result->status != 0 && strstr(result->output, "are unlinked"), "%s", result->output);
}
