/* The message of each thread's last failure. */
#include "base/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char last_error[WEFT_MESSAGE_SIZE];

const char *weft_last_error(void)
{
    return last_error;
}

void weft_set_error(const char *format, ...)
{
    char message[WEFT_MESSAGE_SIZE] = "";
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    memcpy(last_error, message, sizeof message);
}
