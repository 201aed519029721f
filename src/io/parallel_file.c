/* Each rank calls open() first, since errno is more specific than the errors of MPI-IO or HDF5. */
#include "io/parallel_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

weft_status weft_parallel_file_add_error_context(const weft_parallel_file *file, weft_status status)
{
    if (status == WEFT_OK)
        return status;
    return WEFT_FAIL(status, "cannot %s %.400s: %s", file->is_output ? "write" : "read", file->path, weft_last_error());
}

static weft_status check_error_number(const weft_parallel_file *file, int error)
{
    return error ? weft_parallel_file_add_error_context(
                       file, WEFT_FAIL(WEFT_ERROR_FILE, "%s", weft_get_file_error_message(error)))
                 : WEFT_OK;
}

static weft_status report_errno(const weft_parallel_file *file)
{
    return check_error_number(file, errno);
}

/* An input is named by its descriptor, since the path may lead to another file by the time MPI-IO opens it.
 * So is a path with a colon, whose prefix MPI-IO would parse as the file system type. */
static void set_mpi_io_name(weft_parallel_file *file, const char *path)
{
    if (!file->is_output || strchr(path, ':'))
        snprintf(file->mpi_io_path, sizeof file->mpi_io_path, "/proc/self/fd/%d", file->descriptor);
    else
        snprintf(file->mpi_io_path, sizeof file->mpi_io_path, "%s", path);
}

/* Opening a pipe would block. */
static weft_status open_locally(weft_parallel_file *file, const char *name, int flags)
{
    struct stat attributes;
    file->descriptor = open(name, flags | O_CLOEXEC | O_NONBLOCK);
    if (file->descriptor < 0 || fstat(file->descriptor, &attributes) != 0)
        return report_errno(file);
    if (!S_ISREG(attributes.st_mode))
        return weft_parallel_file_add_error_context(file, WEFT_FAIL(WEFT_ERROR_FILE, "it is not a regular file"));
    set_mpi_io_name(file, name);
    return WEFT_OK;
}

static weft_status init_and_agree(weft_parallel_file *file, weft_call *call, const char *path, bool is_output)
{
    *file = (weft_parallel_file){path, is_output, .descriptor = -1};
    weft_call_add_string(call, "path", path);
    return weft_agree(call,
                      path && *path ? WEFT_OK : WEFT_FAIL(WEFT_ERROR_ARGUMENT, "path is %s", path ? "empty" : "NULL"));
}

static weft_status open_one_version(weft_parallel_file *file, weft_call *call)
{
    weft_status status = open_locally(file, file->path, O_RDONLY);
    if (status == WEFT_OK)
        status = weft_parallel_file_add_error_context(file, weft_get_file_version(file->descriptor, &file->version));
    WEFT_TRY(weft_agree(call, status));
    status = weft_compare_file_versions(call->comm, file->descriptor, &file->version);
    return weft_agree(call, weft_parallel_file_add_error_context(file, status));
}

weft_status weft_parallel_file_open(weft_parallel_file *file, weft_call *call, const char *path)
{
    WEFT_TRY(init_and_agree(file, call, path, false));
    const weft_status global_status = open_one_version(file, call);
    if (global_status != WEFT_OK && file->descriptor >= 0)
        close(file->descriptor);
    return global_status;
}

static weft_status create_temporary(weft_parallel_file *file)
{
    WEFT_TRY(check_error_number(file, weft_replacement_init(&file->replacement, file->path)));
    file->descriptor = file->replacement.descriptor;
    set_mpi_io_name(file, file->replacement.temporary_path);
    return WEFT_OK;
}

weft_status weft_parallel_file_create(weft_parallel_file *file, weft_call *call, const char *path)
{
    WEFT_TRY(init_and_agree(file, call, path, true));
    const bool is_root = call->comm->rank == 0;
    char *temporary_path = file->replacement.temporary_path;
    weft_status global_status = weft_agree(call, is_root ? create_temporary(file) : WEFT_OK);
    if (global_status == WEFT_OK) {
        MPI_Bcast(temporary_path, PATH_MAX, MPI_CHAR, 0, call->comm->mpi);
        global_status = weft_agree(call, is_root ? WEFT_OK : open_locally(file, temporary_path, O_RDWR));
    }
    return global_status == WEFT_OK ? global_status : weft_parallel_file_close(file, call, global_status, false);
}

weft_status weft_parallel_file_check_size_limit(const weft_parallel_file *file, int64_t size)
{
    return check_error_number(file, weft_check_file_size_limit(size));
}

/* fallocate only reports a full disk early, so any error that means "unsupported" is ignored. File systems
 * differ in that one: older Lustre clients return the kernel's ENOTSUPP, 524. */
weft_status weft_parallel_file_resize(const weft_parallel_file *file, int64_t size, int64_t reserved_bytes)
{
    if (ftruncate(file->descriptor, size) != 0)
        return report_errno(file);
    const int error = fallocate(file->descriptor, 0, 0, reserved_bytes) == 0 ? 0 : errno;
    const bool is_fatal = error == ENOSPC || error == EDQUOT || error == EFBIG || error == EIO;
    return check_error_number(file, is_fatal ? error : 0);
}

weft_status weft_parallel_file_preallocate(const weft_parallel_file *file)
{
    struct stat attributes;
    return fstat(file->descriptor, &attributes) == 0
               ? weft_parallel_file_resize(file, attributes.st_size, attributes.st_size)
               : report_errno(file);
}

/* A modification takes precedence over `global_status`, since it explains any other failure of the read. */
static weft_status close_input(const weft_parallel_file *file, weft_call *call, weft_status global_status)
{
    const weft_status status = weft_check_file_unmodified(file->descriptor, &file->version);
    close(file->descriptor);
    WEFT_TRY(weft_agree(call, weft_parallel_file_add_error_context(file, status)));
    return global_status;
}

/* For other ranks than 0. NFS may report a failed write only when the file is closed. */
static weft_status close_output(const weft_parallel_file *file, bool is_durable)
{
    const int error = is_durable && fsync(file->descriptor) != 0 ? errno : 0;
    return check_error_number(file, close(file->descriptor) == 0 ? error : errno);
}

weft_status weft_parallel_file_close(weft_parallel_file *file, weft_call *call, weft_status global_status,
                                     bool is_durable)
{
    if (!file->is_output)
        return close_input(file, call, global_status);
    if (file->descriptor < 0)
        return global_status;
    const bool is_root = call->comm->rank == 0;
    if (global_status == WEFT_OK)
        global_status = weft_agree(call, is_root ? WEFT_OK : close_output(file, is_durable));
    else if (!is_root)
        close(file->descriptor);
    if (global_status == WEFT_OK) {
        const int error = is_root ? weft_replacement_commit(&file->replacement, is_durable) : 0;
        return weft_agree(call, check_error_number(file, error));
    }
    if (is_root)
        weft_replacement_abort(&file->replacement);
    return global_status;
}
