/* The specification of one option: its valid values, as text and as numbers. */
#ifndef WEFT_BASE_OPTION_SPEC_H
#define WEFT_BASE_OPTION_SPEC_H

#include "base/integer.h"
#include "base/status.h"
#include "base/string_buffer.h"

#define WEFT_BLANKS " \t"
#define WEFT_LINE_ENDS "\r\n"

enum { WEFT_MAX_CHOICES = 4, WEFT_FILE_NAME_SIZE = 512, WEFT_DECIMAL_UNIT = 1000000 };

/* The field is an int64_t, one for each level, a network, or the characters of a file name. A decimal number
 * is kept as a multiple of 1 / WEFT_DECIMAL_UNIT. */
typedef struct {
    const char *name;
    size_t field_offset;
    const char *choices[WEFT_MAX_CHOICES + 1]; /* the keywords for 0, 1, ... */
    enum {
        WEFT_OPTION_KEYWORD,
        WEFT_OPTION_INTEGER,
        WEFT_OPTION_BYTES,
        WEFT_OPTION_DECIMAL,
        WEFT_OPTION_FILE_NAME,
        WEFT_OPTION_NETWORK
    } kind;
    int64_t min, max, default_value;
    weft_bitset algorithms; /* replaces `choices` if nonzero */
    bool is_per_level;
} weft_option_spec;

/* Truncated if too long to be valid. Unprintable bytes, as of a no-break space, become question marks. */
typedef struct {
    char text[64];
} weft_token;

weft_token weft_read_token(const char **next, const char *delimiters);

/* Reads "= VALUE" into the key's field of a struct. */
weft_status weft_option_parse(const weft_option_spec *spec, const char **next, void *fields);

/* Appends "key=value", after a space unless `text` is empty, if the value is not the default. */
void weft_option_print(const weft_option_spec *spec, const void *fields, weft_string_buffer *text);

#endif
