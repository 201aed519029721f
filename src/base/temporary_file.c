/* A temporary file is named TARGET.draft-HOST-PID-NANOSECONDS, so that its writer can be looked up.
 *
 * O_TMPFILE is unusable, since ranks on other nodes open the file by name. So is a lock on the file:
 * MPI-IO takes its own locks on NFS, and Lustre is often mounted without any. */
#include "base/temporary_file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define TEMPORARY_MARKER ".draft-"

enum { MAX_STEM_LENGTH = NAME_MAX - 48, STALE_AGE_SECONDS = 600, SCANNED_ENTRIES_PER_WRITE = 1024 };
enum { HOST_FIELD, PID_FIELD, TIME_FIELD, FIELD_COUNT };

/* Processes with equal values see each other in /proc: they share the host, PID namespace and user. */
static uint64_t compute_host_id(void)
{
    char host_name[HOST_NAME_MAX + 1] = "";
    struct stat pid_namespace = {0};
    gethostname(host_name, sizeof host_name - 1);
    stat("/proc/self/ns/pid", &pid_namespace);
    uint64_t hash = (uint64_t)geteuid() << 32 ^ pid_namespace.st_ino;
    for (const char *byte = host_name; *byte; byte++)
        hash = (hash ^ (unsigned char)*byte) * UINT64_C(0x100000001b3);
    return hash;
}

/* The length of TARGET, which is the file's name truncated so that the suffix fits NAME_MAX. */
static int get_stem_length(const char *target_path)
{
    return (int)strnlen(basename(target_path), MAX_STEM_LENGTH);
}

bool weft_format_temporary_path(const char *target_path, char temporary_path[PATH_MAX])
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    const int length = (int)(basename(target_path) - target_path) + get_stem_length(target_path);
    return snprintf(temporary_path, PATH_MAX, "%.*s" TEMPORARY_MARKER "%016" PRIx64 "-%x-%lx", length, target_path,
                    compute_host_id(), (unsigned)getpid(), (unsigned long)now.tv_nsec) < PATH_MAX;
}

/* Returns the length of TARGET, or -1 if `name` is not that of a temporary file. */
static int parse_temporary_name(const char *name, uint64_t fields[FIELD_COUNT])
{
    const char *marker = strrchr(name, '.');
    if (!marker || strncmp(marker, TEMPORARY_MARKER, strlen(TEMPORARY_MARKER)) != 0)
        return -1;
    const char *next = marker + strlen(TEMPORARY_MARKER);
    for (int field = 0; field < FIELD_COUNT; field++) {
        const size_t digit_count = strspn(next, "0123456789abcdef");
        if (digit_count < (field == HOST_FIELD ? 16 : 1) || next[digit_count] != (field == TIME_FIELD ? 0 : '-'))
            return -1;
        fields[field] = strtoull(next, NULL, 16);
        next += digit_count + 1;
    }
    return (int)(marker - name);
}

/* Unlike kill(pid, 0), this is also true of a zombie. */
static bool has_process_exited(uint64_t pid)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%" PRIu64 "/cwd", pid);
    char target_byte;
    return readlink(path, &target_byte, 1) < 0 && errno == ENOENT;
}

static bool is_stale_temporary_file(DIR *directory, const char *name, const char *target_path)
{
    uint64_t fields[FIELD_COUNT];
    const int stem_length = parse_temporary_name(name, fields);
    if (stem_length < 0)
        return false;
    if (fields[HOST_FIELD] == compute_host_id() && has_process_exited(fields[PID_FIELD]))
        return true;
    struct stat attributes;
    return stem_length == get_stem_length(target_path) &&
           strncmp(name, basename(target_path), (size_t)stem_length) == 0 &&
           fstatat(dirfd(directory), name, &attributes, AT_SYMLINK_NOFOLLOW) == 0 &&
           time(NULL) - attributes.st_mtime > STALE_AGE_SECONDS;
}

void weft_remove_stale_temporary_files(const char *target_path)
{
    /* Amortizes the scan of a large directory, or else writing n files into one would take O(n^2). */
    static _Thread_local int64_t skipped_scan_count;
    static _Thread_local ino_t scanned_inode;
    char path[PATH_MAX];
    struct stat attributes;
    snprintf(path, sizeof path, "%.*s.", (int)(basename(target_path) - target_path), target_path);
    if (stat(path, &attributes) != 0 || (attributes.st_ino == scanned_inode && skipped_scan_count-- > 0))
        return;
    DIR *directory = opendir(path);
    if (!directory)
        return;
    int64_t entry_count = 0;
    for (const struct dirent *entry; (entry = readdir(directory)) != NULL; entry_count++)
        if (is_stale_temporary_file(directory, entry->d_name, target_path))
            unlinkat(dirfd(directory), entry->d_name, 0);
    closedir(directory);
    scanned_inode = attributes.st_ino;
    skipped_scan_count = entry_count / SCANNED_ENTRIES_PER_WRITE;
}
