/* The tool's error state. Every rank fails with the same message, which rank 0 prints. */
#ifndef WEFT_TOOLS_ERROR_H
#define WEFT_TOOLS_ERROR_H

#include <stdbool.h>

/* The arguments may include get_error_message(), to add context. */
void set_error(const char *format, ...) __attribute__((format(printf, 1, 2)));
const char *get_error_message(void);

/* Classifies the last error as a usage error. Returns false. */
bool mark_usage_error(void);
bool is_usage_error(void);

#define FAIL(...) (set_error(__VA_ARGS__), false)

/* True if the library call returns WEFT_OK; otherwise stores its error message. */
#define CHECK_STATUS(call) ((call) == WEFT_OK || FAIL("%s", weft_last_error()))

#endif
