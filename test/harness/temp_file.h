/* Temporary files that a test writes and reads back. */
#ifndef WEFT_TEST_TEMP_FILE_H
#define WEFT_TEST_TEMP_FILE_H

#include "base/file.h"
#include "harness/check.h"

#include <stdlib.h>
#include <unistd.h>

typedef struct {
    char directory[32], path[48]; /* the file does not exist at first */
} temp_file;

/* Collective, as is temp_file_finalize, which checks that the directory contains no other file. */
static inline temp_file temp_file_init(MPI_Comm comm)
{
    temp_file result = {.directory = "/tmp/weft-test-XXXXXX"};
    CHECK(get_rank(comm) > 0 || mkdtemp(result.directory));
    MPI_Bcast(result.directory, sizeof result.directory, MPI_CHAR, 0, comm);
    snprintf(result.path, sizeof result.path, "%s/file", result.directory);
    return result;
}

static inline void temp_file_finalize(MPI_Comm comm, const temp_file *temporary)
{
    MPI_Barrier(comm);
    if (get_rank(comm) == 0) {
        unlink(temporary->path);
        CHECK(rmdir(temporary->directory) == 0);
    }
}

/* Both are collective. free() releases the text. */
static inline void temp_file_write(MPI_Comm comm, const temp_file *temporary, const char *text)
{
    FILE *file = get_rank(comm) == 0 ? fopen(temporary->path, "w") : NULL;
    CHECK(get_rank(comm) > 0 || (file && fputs(text, file) >= 0 && fclose(file) == 0));
    MPI_Barrier(comm);
}

static inline char *temp_file_read(MPI_Comm comm, const temp_file *temporary)
{
    char *text;
    MPI_Barrier(comm);
    CHECK_OK(weft_file_read(temporary->path, 1 << 20, &text));
    MPI_Barrier(comm);
    return text;
}

#endif
