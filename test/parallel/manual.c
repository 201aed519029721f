/* Checks the manual's code samples and API reference against the library. */
#include "harness/command.h"

#include <criterion/criterion.h>

#define RUN_CODE "\"$srcdir\"/test/manual/run-code "
#define CHECK_REFERENCE "\"$srcdir\"/test/manual/check-reference "

Test(manual, its_code_compiles_and_prints_the_documented_output)
{
    expect_success(run_command(RUN_CODE "\"$srcdir\"/README.md \"$srcdir\"/doc/*.md"));
}

Test(manual, wrong_code_and_wrong_output_are_detected)
{
    expect_exit_status(run_command("printf '```c\\nweft_tensor_zero(t, 1);\\n```\\n' | " RUN_CODE "/dev/stdin"), 1,
                       "/dev/stdin:2");
    expect_exit_status(run_command("sed 's/^ 32  77$/ 32  78/' \"$srcdir\"/doc/tutorial.md | " RUN_CODE "-"), 1,
                       "- 32  78\n+ 32  77\n");
}

Test(manual, the_reference_has_a_row_for_each_public_function)
{
    expect_success(run_command(CHECK_REFERENCE "\"$srcdir\"/doc/api.md"));
    expect_exit_status(run_command("grep -v weft_among \"$srcdir\"/doc/api.md | " CHECK_REFERENCE "-"), 1,
                       "\n-weft_among\n");
}
