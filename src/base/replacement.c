/* Replaces a file atomically: all file output of the library and the tool uses this. */
#include "base/replacement.h"

#include "base/temporary_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stddef.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { ERROR_NOT_REGULAR_FILE = -1, MAX_LINK_DEPTH = 40, MAX_ACL_SIZE = 1 << 13 };

const char *weft_get_file_error_message(int error)
{
    return error == ERROR_NOT_REGULAR_FILE ? "it is not a regular file"
           : error == EFBIG                ? "File too large for ulimit -f or for the file system"
                                           : strerror(error);
}

/* Unlike realpath, this also follows a link whose target does not exist. */
static int resolve_symbolic_links(const char *path, char resolved_path[PATH_MAX])
{
    if (snprintf(resolved_path, PATH_MAX, "%s", path) >= PATH_MAX)
        return ENAMETOOLONG;
    for (int depth = 0; depth < MAX_LINK_DEPTH; depth++) {
        char link[PATH_MAX];
        const ssize_t length = readlink(resolved_path, link, sizeof link);
        if (length < 0)
            return errno == EINVAL || errno == ENOENT ? 0 : errno;
        const ptrdiff_t offset = *link == '/' ? 0 : basename(resolved_path) - resolved_path;
        if (offset + length >= PATH_MAX)
            return ENAMETOOLONG;
        memcpy(resolved_path + offset, link, (size_t)length);
        resolved_path[offset + length] = '\0';
    }
    return ELOOP;
}

/* Only root can keep the owner, and only a member the group. Another group gets no more than all users. */
static int copy_permissions(const weft_replacement *replacement, const struct stat *target)
{
    static const char acl_name[] = "system.posix_acl_access";
    const int descriptor = replacement->descriptor;
    const bool keeps_group =
        fchown(descriptor, target->st_uid, target->st_gid) == 0 || fchown(descriptor, (uid_t)-1, target->st_gid) == 0;
    char acl[MAX_ACL_SIZE];
    const ssize_t acl_size = getxattr(replacement->target_path, acl_name, acl, sizeof acl);
    if (acl_size > 0 && fsetxattr(descriptor, acl_name, acl, (size_t)acl_size, 0) != 0)
        return errno;
    const mode_t mask = keeps_group ? ACCESSPERMS : S_IRWXU | S_IRWXO | (target->st_mode & S_IRWXO) << 3;
    return fchmod(descriptor, target->st_mode & mask) == 0 ? 0 : errno;
}

int weft_replacement_init(weft_replacement *replacement, const char *path)
{
    struct stat target;
    const bool exists = stat(path, &target) == 0;
    if (exists && !S_ISREG(target.st_mode))
        return ERROR_NOT_REGULAR_FILE;
    if (exists && access(path, W_OK) != 0)
        return errno;
    int error = resolve_symbolic_links(path, replacement->target_path);
    if (error)
        return error;
    if (!weft_format_temporary_path(replacement->target_path, replacement->temporary_path))
        return ENAMETOOLONG;
    weft_remove_stale_temporary_files(replacement->target_path);
    replacement->descriptor = open(replacement->temporary_path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC,
                                   exists ? S_IRUSR | S_IWUSR : DEFFILEMODE);
    if (replacement->descriptor < 0)
        return errno;
    error = exists ? copy_permissions(replacement, &target) : 0;
    if (error)
        weft_replacement_abort(replacement);
    return error;
}

void weft_replacement_abort(weft_replacement *replacement)
{
    close(replacement->descriptor);
    unlink(replacement->temporary_path);
}

/* Errors are ignored: the rename has happened, and not every file system can sync a directory. */
static void sync_parent_directory(const char *path)
{
    char directory_path[PATH_MAX];
    snprintf(directory_path, sizeof directory_path, "%.*s.", (int)(basename(path) - path), path);
    const int descriptor = open(directory_path, O_RDONLY | O_CLOEXEC);
    if (descriptor >= 0) {
        fsync(descriptor);
        close(descriptor);
    }
}

int weft_replacement_commit(weft_replacement *replacement, bool is_durable)
{
    int error = is_durable && fsync(replacement->descriptor) != 0 ? errno : 0;
    if (close(replacement->descriptor) != 0 && !error)
        error = errno;
    if (!error && rename(replacement->temporary_path, replacement->target_path) != 0)
        error = errno;
    if (error)
        unlink(replacement->temporary_path);
    else if (is_durable)
        sync_parent_directory(replacement->target_path);
    return error;
}

int weft_check_file_size_limit(int64_t size)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && (rlim_t)size > limit.rlim_cur ? EFBIG : 0;
}

typedef struct {
    int descriptor;
    int error; /* of the first write that failed */
} output_stream;

/* RLIMIT_FSIZE applies to regular files alone. */
static ssize_t write_stream_bytes(void *cookie, const char *bytes, size_t size)
{
    output_stream *output = cookie;
    struct stat attributes;
    if (!output->error && fstat(output->descriptor, &attributes) == 0 && S_ISREG(attributes.st_mode))
        output->error = weft_check_file_size_limit(attributes.st_size + (int64_t)size);
    for (size_t offset = 0; offset < size && !output->error;) {
        const ssize_t count = write(output->descriptor, bytes + offset, size - offset);
        if (count >= 0)
            offset += (size_t)count;
        else if (errno != EINTR)
            output->error = errno;
    }
    return output->error ? 0 : (ssize_t)size;
}

int weft_write_to_descriptor(int descriptor, weft_file_writer *writer, const void *context)
{
    output_stream output = {descriptor, 0};
    FILE *stream = fopencookie(&output, "w", (cookie_io_functions_t){.write = write_stream_bytes});
    if (!stream)
        return ENOMEM;
    writer(context, stream);
    fclose(stream);
    return output.error;
}

int weft_replace_file(const char *path, weft_file_writer *writer, const void *context)
{
    weft_replacement replacement = {.descriptor = -1};
    int error = weft_replacement_init(&replacement, path);
    if (error)
        return error;
    error = writer ? weft_write_to_descriptor(replacement.descriptor, writer, context) : 0;
    if (writer && !error)
        return weft_replacement_commit(&replacement, true);
    weft_replacement_abort(&replacement);
    return error;
}

bool weft_is_stream_path(const char *path)
{
    static const char *const prefixes[] = {"/proc/", "/dev/fd/", "/dev/std"};
    for (size_t index = 0; index < sizeof prefixes / sizeof *prefixes; index++)
        if (strncmp(path, prefixes[index], strlen(prefixes[index])) == 0)
            return true;
    struct stat attributes;
    return stat(path, &attributes) == 0 && !S_ISREG(attributes.st_mode);
}
