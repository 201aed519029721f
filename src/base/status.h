/* Error reporting and propagation. */
#ifndef WEFT_BASE_STATUS_H
#define WEFT_BASE_STATUS_H

#include "base/string_buffer.h"

#include <weft.h>

enum { WEFT_MESSAGE_SIZE = 1024 };

/* Sets this thread's message. The arguments may include weft_last_error(), to add context to it. */
void weft_set_error(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* A macro, so that static analysis sees which status comes back. */
#define WEFT_FAIL(status, ...) (weft_set_error(__VA_ARGS__), (status))

#define WEFT_TRY(call)                                                                                                 \
    do {                                                                                                               \
        const weft_status tried_ = (call);                                                                             \
        if (tried_ != WEFT_OK)                                                                                         \
            return tried_;                                                                                             \
    } while (0)

#endif
