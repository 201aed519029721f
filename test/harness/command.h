/* Runs other programs from a Criterion test. */
#ifndef WEFT_TEST_COMMAND_H
#define WEFT_TEST_COMMAND_H

typedef struct {
    int status;
    char output[1 << 15]; /* the start of standard output and standard error together */
} command_result;

/* Runs a shell command in the build directory, with $srcdir set. The result is valid until the next call. */
const command_result *run_command(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Fails the test, showing the output, unless the command succeeded. Returns the output. */
const char *expect_success(const command_result *result);

/* Fails the test unless the command exited with `status` and printed `expected_text`. */
void expect_exit_status(const command_result *result, int status, const char *expected_text);

#endif
