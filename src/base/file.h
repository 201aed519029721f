/* Small text files, read and replaced in full. */
#ifndef WEFT_BASE_FILE_H
#define WEFT_BASE_FILE_H

#include "base/replacement.h"
#include "base/status.h"

/* Drops a byte order mark. free() releases the text, also after a failure. */
weft_status weft_file_read(const char *path, int max_bytes, char **text);

/* Atomic. A NULL writer only checks that `path` could be replaced. */
weft_status weft_file_replace(const char *path, weft_file_writer *writer, const void *context);

#endif
