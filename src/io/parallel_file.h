/* A file that all ranks have open: an input, or a temporary file that will replace the output. */
#ifndef WEFT_IO_PARALLEL_FILE_H
#define WEFT_IO_PARALLEL_FILE_H

#include "base/replacement.h"
#include "coll/agree.h"
#include "io/file_version.h"

#include <limits.h>

typedef struct {
    const char *path; /* the user's argument */
    bool is_output;
    int descriptor;
    char mpi_io_path[PATH_MAX];
    weft_file_version version;    /* of an input */
    weft_replacement replacement; /* of an output; ranks other than 0 have only temporary_path */
} weft_parallel_file;

/* Collective; both end in an agreement. Only after a success is there anything to close. */
weft_status weft_parallel_file_open(weft_parallel_file *file, weft_call *call, const char *path);
weft_status weft_parallel_file_create(weft_parallel_file *file, weft_call *call, const char *path);

/* Local. Puts "cannot read PATH" or "cannot write PATH" before the message of a failure. */
weft_status weft_parallel_file_add_error_context(const weft_parallel_file *file, weft_status status);

/* Local, but every rank that writes must call it: fails if `size` bytes exceed this rank's RLIMIT_FSIZE. */
weft_status weft_parallel_file_check_size_limit(const weft_parallel_file *file, int64_t size);

/* Local. Sets an output's size, and allocates its first reserved_bytes, to detect a full disk early. */
weft_status weft_parallel_file_resize(const weft_parallel_file *file, int64_t size, int64_t reserved_bytes);

/* Local. Allocates disk space for an output's current size. */
weft_status weft_parallel_file_preallocate(const weft_parallel_file *file);

/* Collective. If global_status is WEFT_OK, the temporary file replaces the output, after fsync if is_durable;
 * otherwise it is removed. A read fails here if the file was modified meanwhile. */
weft_status weft_parallel_file_close(weft_parallel_file *file, weft_call *call, weft_status global_status,
                                     bool is_durable);

#endif
