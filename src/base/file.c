/* Reads a file within a limit, and replaces one with the library's error reporting. */
#include "base/file.h"

#include "base/memory.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

weft_status weft_file_read(const char *path, int max_bytes, char **text)
{
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    const size_t mark_length = sizeof byte_order_mark - 1;
    char *buffer = *text = weft_allocate((int64_t)max_bytes + 1, 1);
    if (!buffer)
        return WEFT_ERROR_MEMORY;
    FILE *file = fopen(path, "rbe");
    if (!file)
        return WEFT_FAIL(WEFT_ERROR_FILE, "cannot open %s: %s", path, strerror(errno));
    const size_t length = fread(buffer, 1, (size_t)max_bytes + 1, file);
    const int error = ferror(file) ? errno : 0;
    fclose(file);
    if (error)
        return WEFT_FAIL(WEFT_ERROR_FILE, "cannot read %s: %s", path, strerror(error));
    if (length > (size_t)max_bytes)
        return WEFT_FAIL(WEFT_ERROR_FILE, "%s is longer than %d bytes", path, max_bytes);
    if (memchr(buffer, '\0', length))
        return WEFT_FAIL(WEFT_ERROR_FILE, "%s has zero bytes, as UTF-16 does; save it as UTF-8", path);
    if (strncmp(buffer, byte_order_mark, mark_length) == 0)
        memmove(buffer, buffer + mark_length, length - mark_length + 1);
    return WEFT_OK;
}

weft_status weft_file_replace(const char *path, weft_file_writer *writer, const void *context)
{
    const int error = weft_replace_file(path, writer, context);
    return error ? WEFT_FAIL(WEFT_ERROR_FILE, "cannot write %s: %s", path, weft_get_file_error_message(error))
                 : WEFT_OK;
}
