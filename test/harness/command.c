/* Runs a shell command and captures its output. */
#include "harness/command.h"

#include <criterion/criterion.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

const command_result *run_command(const char *format, ...)
{
    static command_result result;
    char command[4096] = "exec 2>&1; ";
    const size_t start = strlen(command);
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(command + start, sizeof command - start, format, arguments);
    va_end(arguments);
    cr_assert_lt(start + length, sizeof command);
    cr_assert_eq(chdir(BUILD_DIRECTORY), 0);
    setenv("srcdir", SOURCE_DIRECTORY, 1);
    unsetenv("WEFT_OPTIONS");
    unsetenv("WEFT_CONFIG");

    FILE *stream = popen(command, "r");
    cr_assert_not_null(stream);
    result.output[fread(result.output, 1, sizeof result.output - 1, stream)] = '\0';
    while (fgetc(stream) != EOF)
        continue;
    const int status = pclose(stream);
    result.status = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
    return &result;
}

const char *expect_success(const command_result *result)
{
    cr_assert_eq(result->status, 0, "exit status %d\n%s", result->status, result->output);
    return result->output;
}

void expect_exit_status(const command_result *result, int status, const char *expected_text)
{
    cr_assert(result->status == status && strstr(result->output, expected_text),
              "expected status %d and \"%s\", but got status %d and:\n%s", status, expected_text, result->status,
              result->output);
}
