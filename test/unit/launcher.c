/* The number of ranks on a node, from the launchers' variables. */
#include "system/launcher.h"

#include <criterion/criterion.h>
#include <stdlib.h>

static int count_ranks(const char *task_counts, const char *node_id)
{
    setenv("SLURM_STEP_TASKS_PER_NODE", task_counts, 1);
    if (node_id)
        setenv("SLURM_NODEID", node_id, 1);
    else
        unsetenv("SLURM_NODEID");
    return weft_get_launched_rank_count();
}

Test(launcher, reads_this_nodes_entry_of_the_slurm_list)
{
    clearenv();
    cr_assert_eq(weft_get_launched_rank_count(), 1);
    cr_assert_eq(count_ranks("32", "0"), 32);
    cr_assert_eq(count_ranks("4(x2),3,7(x3)", "1"), 4);
    cr_assert_eq(count_ranks("4(x2),3,7(x3)", "2"), 3);
    cr_assert_eq(count_ranks("4(x2),3,7(x3)", "5"), 7);
    cr_assert_eq(count_ranks("4(x2),9,7", "4"), 9);
    cr_assert_eq(count_ranks("4(x2),9,7", NULL), 9);
    cr_assert_eq(count_ranks("", "0"), 1);
    cr_assert_eq(count_ranks("(x,-3(x", "1"), 1);
}

Test(launcher, mpirun_overrides_an_inherited_slurm_step)
{
    clearenv();
    setenv("MPI_LOCALNRANKS", "1", 1);
    cr_assert_eq(count_ranks("32", "0"), 1);
    clearenv();
    setenv("OMPI_COMM_WORLD_LOCAL_SIZE", "2", 1);
    cr_assert_eq(count_ranks("32", "0"), 2);
}
