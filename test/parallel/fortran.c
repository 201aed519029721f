/* Launches the programs of test/fortran, and the Fortran example. */
#include "harness/command.h"

#include <criterion/criterion.h>

static void expect_scenario_passes(int ranks, const char *scenario)
{
    expect_success(run_command("directory=$(mktemp -d); trap 'rm -r \"$directory\"' EXIT; "
                               "test/launch %d test/fortran-tests %s \"$directory/a file\"",
                               ranks, scenario));
}

/* Whether configure set this variable. */
static bool is_configured(const char *variable)
{
    return run_command("grep -q '^%s = [^ ]' Makefile", variable)->status == 0;
}

Test(fortran, the_example_is_correct)
{
    expect_exit_status(run_command("test/launch 2 examples/mp2"), 0, "correct");
}

Test(fortran, results_match_fortran_arrays)
{
    expect_scenario_passes(1, "values");
    expect_scenario_passes(3, "values");
}

Test(fortran, an_associate_name_keeps_its_strides)
{
    expect_scenario_passes(2, "associates");
}

Test(fortran, an_invalid_array_on_one_rank_fails_collectively)
{
    expect_scenario_passes(3, "invalid_arguments");
}

Test(fortran, file_names_may_be_padded_with_blanks)
{
    expect_scenario_passes(2, "files");
    if (is_configured("HDF5_LIBS"))
        expect_scenario_passes(2, "checkpoints");
}

Test(fortran, a_tensor_round_trips_through_scalapack)
{
    if (!is_configured("SCALAPACK_LIBS"))
        cr_skip_test("this build has no ScaLAPACK");
    expect_success(run_command("test/launch 3 test/fortran-scalapack"));
}
