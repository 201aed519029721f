/* Stores the tool's error message. */
#include "error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static char *error_message;
static bool has_usage_error;

void set_error(const char *format, ...)
{
    char *previous_message = error_message;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&error_message, format, arguments) < 0)
        error_message = NULL;
    va_end(arguments);
    free(previous_message);
}

const char *get_error_message(void)
{
    return error_message ? error_message : "out of memory";
}

bool mark_usage_error(void)
{
    has_usage_error = true;
    return false;
}

bool is_usage_error(void)
{
    return has_usage_error;
}
