/* Atomic replacement of a file, by renaming a temporary file. It depends on libc alone, since the tool
 * compiles it too. Functions that return an int return 0 or an error number. */
#ifndef WEFT_BASE_REPLACEMENT_H
#define WEFT_BASE_REPLACEMENT_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

typedef struct {
    int descriptor;                /* of the temporary file, open for reading and writing */
    char target_path[PATH_MAX];    /* with symbolic links resolved */
    char temporary_path[PATH_MAX]; /* in the same directory */
} weft_replacement;

/* Creates an empty temporary file with the owner, group and permissions of `path`, if that exists. After a
 * success, exactly one of the next two functions must be called. */
int weft_replacement_init(weft_replacement *replacement, const char *path);

/* Renames the temporary file to the target, or removes it on failure. `is_durable` syncs it first. */
int weft_replacement_commit(weft_replacement *replacement, bool is_durable);
void weft_replacement_abort(weft_replacement *replacement);

typedef void weft_file_writer(const void *context, FILE *stream);

/* All the steps, with the content that `writer` prints. A NULL writer only checks that they would succeed. */
int weft_replace_file(const char *path, weft_file_writer *writer, const void *context);

/* Whether `path` cannot be replaced: a device, a pipe, or a descriptor's alias such as /dev/stdout. */
bool weft_is_stream_path(const char *path);

/* Runs `writer` on a stream over `descriptor`, which fails with EFBIG instead of raising SIGXFSZ. */
int weft_write_to_descriptor(int descriptor, weft_file_writer *writer, const void *context);

/* EFBIG if a file of `size` bytes exceeds RLIMIT_FSIZE, so that writing it would raise SIGXFSZ. */
int weft_check_file_size_limit(int64_t size);

/* strerror, extended by the error numbers of this file. */
const char *weft_get_file_error_message(int error);

#endif
