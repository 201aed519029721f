/* Ranks compare the attributes of their open files, and a hash of the content only if those differ. */
#include "io/file_version.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { HASH_BUFFER_SIZE = 1 << 18, CLOCK_POLL_MICROSECONDS = 250 };

static int64_t convert_to_nanoseconds(int64_t seconds, int64_t nanoseconds)
{
    return (int64_t)((uint64_t)seconds * 1000000000 + (uint64_t)nanoseconds);
}

/* AT_STATX_FORCE_SYNC bypasses the attribute cache of an NFS client. */
static weft_status query_version(int descriptor, weft_file_version *version)
{
    struct statx attributes;
    if (statx(descriptor, "", AT_EMPTY_PATH | AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &attributes) != 0)
        return WEFT_FAIL(WEFT_ERROR_FILE, "%s", strerror(errno));
    *version = (weft_file_version){(int64_t)attributes.stx_ino, (int64_t)attributes.stx_size,
                                   convert_to_nanoseconds(attributes.stx_mtime.tv_sec, attributes.stx_mtime.tv_nsec),
                                   convert_to_nanoseconds(attributes.stx_ctime.tv_sec, attributes.stx_ctime.tv_nsec)};
    return WEFT_OK;
}

static int64_t read_coarse_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    return convert_to_nanoseconds(now.tv_sec, now.tv_nsec);
}

/* Writes within one tick of the kernel's clock get equal timestamps, so this waits for the tick to end. */
weft_status weft_get_file_version(int descriptor, weft_file_version *version)
{
    WEFT_TRY(query_version(descriptor, version));
    while (read_coarse_clock() == version->modification_time)
        usleep(CLOCK_POLL_MICROSECONDS);
    return WEFT_OK;
}

/* The change time is not compared: it also changes when the file is unlinked, which preserves the content. */
weft_status weft_check_file_unmodified(int descriptor, const weft_file_version *version)
{
    weft_file_version current;
    WEFT_TRY(query_version(descriptor, &current));
    if (current.size == version->size && current.modification_time == version->modification_time)
        return WEFT_OK;
    return WEFT_FAIL(WEFT_ERROR_FILE,
                     "it was modified during the read: its size was %" PRId64 " bytes, and is now %" PRId64,
                     version->size, current.size);
}

static weft_status hash_content(int descriptor, int64_t size, uint64_t *hash)
{
    char *buffer = weft_allocate_uninitialized(HASH_BUFFER_SIZE, 1);
    weft_status status = buffer ? WEFT_OK : WEFT_ERROR_MEMORY;
    for (int64_t offset = 0; offset < size && status == WEFT_OK; offset += HASH_BUFFER_SIZE) {
        const int64_t expected = weft_min(HASH_BUFFER_SIZE, size - offset);
        const int64_t actual = pread(descriptor, buffer, (size_t)expected, offset);
        if (actual == expected)
            *hash = weft_hash_bytes(*hash, buffer, (size_t)actual);
        else if (actual < 0)
            status = WEFT_FAIL(WEFT_ERROR_FILE, "%s", strerror(errno));
        else
            status =
                WEFT_FAIL(WEFT_ERROR_FILE, "short read at offset %" PRId64 ": expected %" PRId64 " bytes, got %" PRId64,
                          offset, expected, actual);
    }
    free(buffer);
    return status;
}

bool weft_is_equal_on_ranks(weft_comm *comm, uint64_t value, bool participates)
{
    int64_t minima[] = {participates ? (int64_t)value : INT64_MAX, participates ? (int64_t)~value : INT64_MAX};
    weft_comm_allreduce_min(comm, minima, 2);
    return minima[0] == ~minima[1];
}

/* Collective. Whether no lower rank has the same version, so that each copy is hashed only once. */
static weft_status select_hashing_rank(weft_comm *comm, uint64_t version_hash, bool *is_hashing_rank)
{
    uint64_t *hashes = weft_allocate(comm->size, sizeof *hashes);
    const bool is_allocated = weft_comm_allreduce_and(comm, hashes != NULL) && hashes;
    *is_hashing_rank = is_allocated;
    if (is_allocated)
        MPI_Allgather(&version_hash, 1, MPI_UINT64_T, hashes, 1, MPI_UINT64_T, comm->mpi);
    for (int rank = 0; is_allocated && rank < comm->rank; rank++)
        *is_hashing_rank &= hashes[rank] != version_hash;
    free(hashes);
    return is_allocated ? WEFT_OK : WEFT_FAIL(WEFT_ERROR_MEMORY, "no memory to compare the ranks' copies");
}

weft_status weft_compare_file_versions(weft_comm *comm, int descriptor, const weft_file_version *version)
{
    const uint64_t version_hash = weft_hash_bytes(0, version, sizeof *version);
    if (weft_is_equal_on_ranks(comm, version_hash, true))
        return WEFT_OK;
    if (weft_is_equal_on_ranks(comm, (uint64_t)version->size, true)) {
        bool is_hashing_rank;
        uint64_t hash = 0;
        WEFT_TRY(select_hashing_rank(comm, version_hash, &is_hashing_rank));
        const weft_status status = is_hashing_rank ? hash_content(descriptor, version->size, &hash) : WEFT_OK;
        if (weft_is_equal_on_ranks(comm, hash, is_hashing_rank && status == WEFT_OK) || status != WEFT_OK)
            return status;
    }
    return WEFT_FAIL(WEFT_ERROR_FILE, "the ranks see different contents under this path: the file was "
                                      "replaced while they opened it, or their node-local copies differ");
}
