/* Verifies that all ranks read one version of a file, and that it does not change meanwhile. */
#ifndef WEFT_IO_FILE_VERSION_H
#define WEFT_IO_FILE_VERSION_H

#include "coll/comm.h"

/* The device number is left out, since it differs between the clients of a network file system. */
typedef struct {
    int64_t inode, size, modification_time, change_time; /* times are in nanoseconds */
} weft_file_version;

/* Local. Any write that starts after this call changes the version. */
weft_status weft_get_file_version(int descriptor, weft_file_version *version);

/* Collective, but the status is local. Fails unless all ranks have opened one file, or identical copies. */
weft_status weft_compare_file_versions(weft_comm *comm, int descriptor, const weft_file_version *version);

/* Local. Fails if the content has been modified in place since `version`. */
weft_status weft_check_file_unmodified(int descriptor, const weft_file_version *version);

/* Collective. Whether `value` is equal on all ranks that set `participates`. */
bool weft_is_equal_on_ranks(weft_comm *comm, uint64_t value, bool participates);

#endif
