/* A string builder over a fixed buffer. */
#include "base/string_buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

weft_string_buffer weft_string_init(char *buffer, size_t capacity)
{
    buffer[0] = '\0';
    return (weft_string_buffer){.data = buffer, .capacity = capacity};
}

void weft_string_append(weft_string_buffer *text, const char *format, ...)
{
    char *end = text->data + text->length;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(end, text->capacity - text->length, format, arguments);
    va_end(arguments);
    text->length += strlen(end);
}

weft_byte_string weft_format_bytes(int64_t bytes)
{
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double value = (double)bytes;
    int unit = 0;
    for (; value >= 1024; unit++)
        value /= 1024;
    weft_byte_string result;
    snprintf(result.text, sizeof result.text, "%.*f %s", value != (double)(int64_t)value, value, units[unit]);
    return result;
}
