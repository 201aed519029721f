/* Reading options from text, files and the environment. */
#include "base/options.h"

#include "base/integer.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const char *format_options(const weft_options *options)
{
    static char buffer[WEFT_MESSAGE_SIZE];
    weft_string_buffer text = weft_string_init(buffer, sizeof buffer);
    weft_options_print(options, &text);
    return buffer;
}

static const char *create_memory_file(const char *contents, size_t size)
{
    static char path[64];
    const int file = memfd_create("options", 0);
    cr_assert_eq(write(file, contents, size), (ssize_t)size);
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    return path;
}

static void expect_error(weft_status status, weft_status expected, const char *expected_text)
{
    cr_expect_eq(status, expected, "%s", expected_text);
    cr_expect(strstr(weft_last_error(), expected_text), "\"%s\" lacks \"%s\"", weft_last_error(), expected_text);
}

Test(options, text_is_normalized)
{
    static const char *const cases[][2] = {
        {NULL, ""},
        {" \t", ""},
        {"shared_memory=on replicate_below=64K threads=auto panel_size=0", ""},
        {"blas=off  kernels=avx2 shared_memory=OFF", "shared_memory=off kernels=avx2 blas=off"},
        {"threads=2 threads=3 replicate_below=0", "replicate_below=0 threads=3"},
        {"memory_limit=2T cache_size=3k", "memory_limit=2199023255552 cache_size=3072"},
        {"memory_limit=1GiB panel_size=2MB cache_size=2000B",
         "memory_limit=1073741824 cache_size=2000 panel_size=2097152"},
    };
    for (int i = 0; i < WEFT_COUNT_OF(cases); i++) {
        weft_options options = weft_options_get_defaults();
        cr_assert_eq(weft_options_parse(&options, cases[i][0]), WEFT_OK, "%s", weft_last_error());
        cr_expect_str_eq(format_options(&options), cases[i][1]);
    }
}

Test(options, errors_report_the_invalid_token_and_the_valid_values)
{
    static const char *const cases[][2] = {
        {"colour=red", "unknown option \"colour\"; the options are shared_memory, replicate_below, "},
        {"threads", "option threads has no value"},
        {"threads= blas=on", "threads cannot be \"blas=on\""},
        {"shared_memory=1", "shared_memory cannot be \"1\"; its values are off, on"},
        {"threads=0", "its values are auto, integers from 1 to 1024"},
        {"threads=1K", "cannot be \"1K\""},
        {"cache_size=1023", "from 1024"},
        {"replicate_below=", "cannot be \"\""},
        {"replicate_below=-1", "cannot be \"-1\""},
        {"replicate_below=K", "cannot be \"K\""},
        {"memory_limit=1.5G", "cannot be \"1.5G\""},
        {"memory_limit=4Gi", "cannot be \"4Gi\""},
        {"memory_limit=4 G", "unknown option \"G\""},
        {"memory_limit=9000000T", "cannot be \"9000000T\""},
        {"memory_limit=99999999999999999999", "cannot be \"99999999999999999999\""},
        {"threads=\u00A02", "cannot be \"??2\""},
        {"threads=2,blas=on", "cannot be \"2,blas=on\""},
    };
    for (int i = 0; i < WEFT_COUNT_OF(cases); i++) {
        weft_options options = weft_options_get_defaults();
        expect_error(weft_options_parse(&options, cases[i][0]), WEFT_ERROR_ARGUMENT, cases[i][1]);
    }
}

Test(options, file_parsing_accepts_a_bom_and_any_line_ending)
{
    static const char *const files[] = {
        "threads=2\nblas=off\n",
        "\xEF\xBB\xBFthreads=2\r\n\r\nblas=off",
        "# threads=9\rthreads\t=\t2 # two\r  blas = off#\r",
    };
    for (int i = 0; i < WEFT_COUNT_OF(files); i++) {
        weft_options options = weft_options_get_defaults();
        cr_assert_eq(weft_options_load(&options, create_memory_file(files[i], strlen(files[i]))), WEFT_OK);
        cr_expect_str_eq(format_options(&options), "threads=2 blas=off");
    }
}

Test(options, invalid_file_reports_the_cause)
{
    static const char malformed[] = "threads=2\r\n\r\nblas=\r\noff", utf16_text[] = "\xFF\xFEt\0h\0";
    weft_options options = weft_options_get_defaults();
    expect_error(weft_options_load(&options, create_memory_file(malformed, sizeof malformed - 1)), WEFT_ERROR_ARGUMENT,
                 "line 3: option blas cannot be \"\"");
    expect_error(weft_options_load(&options, create_memory_file(utf16_text, sizeof utf16_text - 1)), WEFT_ERROR_FILE,
                 "UTF-16");
    expect_error(weft_options_load(&options, "/dev/zero"), WEFT_ERROR_FILE, "longer than 1048576 bytes");
    expect_error(weft_options_load(&options, SOURCE_DIRECTORY), WEFT_ERROR_FILE, "cannot read");
    expect_error(weft_options_load(&options, SOURCE_DIRECTORY "/absent"), WEFT_ERROR_FILE, "cannot open");
}

Test(options, environment_variable_overrides_the_file)
{
    static const char file[] = "threads=2 blas=off";
    setenv("WEFT_CONFIG", create_memory_file(file, sizeof file - 1), true);
    setenv("WEFT_OPTIONS", "threads=3", true);
    weft_options options = weft_options_get_defaults();
    cr_assert_eq(weft_options_load_environment(&options), WEFT_OK);
    cr_expect_str_eq(format_options(&options), "threads=3 blas=off");
    setenv("WEFT_OPTIONS", "threads=many", true);
    expect_error(weft_options_load_environment(&options), WEFT_ERROR_ARGUMENT, "WEFT_OPTIONS: option threads");
}
