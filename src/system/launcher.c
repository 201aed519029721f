/* Reads the number of ranks on this node from the environment. */
#include "system/launcher.h"

#include "base/integer.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* task_counts is a list such as "4(x2),3". Returns its maximum if node_index is outside the list. */
static int64_t parse_task_count(const char *task_counts, int64_t node_index)
{
    int64_t max_count = 0;
    for (const char *entry = task_counts; entry;) {
        char *end;
        const int64_t count = strtoll(entry, &end, 10);
        const int64_t node_count = strncmp(end, "(x", 2) == 0 ? weft_max(1, strtoll(end + 2, NULL, 10)) : 1;
        if (node_index >= 0 && node_index < node_count)
            return count;
        node_index -= node_index >= 0 ? node_count : 0;
        max_count = weft_max(max_count, count);
        entry = strchr(end, ',');
        entry = entry ? entry + 1 : NULL;
    }
    return max_count;
}

/* An mpirun inside a Slurm step inherits that step's variables, so its own take precedence. */
int weft_get_launched_rank_count(void)
{
    static const char *const names[] = {"MPI_LOCALNRANKS", "OMPI_COMM_WORLD_LOCAL_SIZE", "MV2_COMM_WORLD_LOCAL_SIZE",
                                        "PALS_LOCAL_SIZE"};
    int64_t count = 0;
    for (int i = 0; i < WEFT_COUNT_OF(names); i++) {
        const char *value = getenv(names[i]);
        if (value)
            count = weft_max(count, strtoll(value, NULL, 10));
    }
    if (count == 0) {
        const char *node_id = getenv("SLURM_NODEID");
        count = parse_task_count(getenv("SLURM_STEP_TASKS_PER_NODE"), node_id ? strtoll(node_id, NULL, 10) : -1);
    }
    return (int)weft_min(weft_max(count, 1), INT_MAX);
}
