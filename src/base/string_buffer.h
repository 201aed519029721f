/* A string builder over a fixed buffer. */
#ifndef WEFT_BASE_STRING_BUFFER_H
#define WEFT_BASE_STRING_BUFFER_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
    char *data;
    size_t capacity, length;
} weft_string_buffer;

weft_string_buffer weft_string_init(char *buffer, size_t capacity);

/* Truncates at the capacity; the string is always null-terminated. */
void weft_string_append(weft_string_buffer *text, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* For messages: "512 bytes", "64 MiB", "72.9 MiB". Pass weft_format_bytes(n).text directly as an argument. */
typedef struct {
    char text[32];
} weft_byte_string;
weft_byte_string weft_format_bytes(int64_t bytes);

#endif
