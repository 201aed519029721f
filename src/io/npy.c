/* Reads and writes .npy files through MPI-IO. Only rank 0 reads or writes the header. */
#include "base/element.h"
#include "io/npy_format.h"
#include "io/transfer.h"
#include "ops/checks.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <weft/io.h>

typedef struct {
    weft_call call;
    weft_parallel_file file;
    MPI_File handle;
    weft_npy_header header;
    weft_type type; /* of the tensor */
    char *buffer;   /* WEFT_NPY_MAX_HEADER_BYTES, for the header and then for type conversion */
} npy_file;

static weft_status check_mpi(int code)
{
    if (code == MPI_SUCCESS)
        return WEFT_OK;
    char message[MPI_MAX_ERROR_STRING];
    int length;
    MPI_Error_string(code, message, &length);
    const char *last_line = strrchr(message, '\n'); /* of MPI's error stack, which has the cause */
    return WEFT_FAIL(WEFT_ERROR_FILE, "%s", last_line ? last_line + 1 : message);
}

static weft_status transfer_bytes(const npy_file *npy, int64_t start, int64_t count, void *bytes)
{
    MPI_Status mpi_status;
    WEFT_TRY(check_mpi(npy->file.is_output
                           ? MPI_File_write_at(npy->handle, start, bytes, (int)count, MPI_BYTE, &mpi_status)
                           : MPI_File_read_at(npy->handle, start, bytes, (int)count, MPI_BYTE, &mpi_status)));
    int actual_count;
    MPI_Get_count(&mpi_status, MPI_BYTE, &actual_count);
    if (actual_count == count)
        return WEFT_OK;
    if (npy->file.is_output)
        return WEFT_FAIL(WEFT_ERROR_FILE, "short write: the disk is full, or the file too large");
    return WEFT_FAIL(WEFT_ERROR_FILE, "short read at offset %" PRId64 ": expected %" PRId64 " bytes, got %d", start,
                     count, actual_count);
}

static weft_status transfer_run(void *context, int64_t first, int64_t count, void *elements)
{
    const npy_file *npy = context;
    const weft_npy_element stored = npy->header.element, requested = weft_npy_element_from_type(npy->type);
    const int64_t start = npy->header.data_start + first * stored.size;
    if (stored.kind == requested.kind && stored.size == requested.size && !stored.is_swapped)
        return transfer_bytes(npy, start, count * stored.size, elements);
    for (int64_t offset = 0, batch_size; offset < count; offset += batch_size) {
        batch_size = weft_min(count - offset, WEFT_NPY_MAX_HEADER_BYTES / stored.size);
        WEFT_TRY(transfer_bytes(npy, start + offset * stored.size, batch_size * stored.size, npy->buffer));
        weft_npy_convert(stored, npy->buffer, batch_size, npy->type, (char *)elements + offset * requested.size);
    }
    return WEFT_OK;
}

static weft_status agree_with_path(npy_file *npy, weft_status local_status)
{
    return weft_agree(&npy->call, weft_parallel_file_add_error_context(&npy->file, local_status));
}

/* `header` is what to write first, or NULL. */
static weft_status transfer_elements(npy_file *npy, const weft_tensor *tensor, char *header)
{
    const int mode = npy->file.is_output ? MPI_MODE_WRONLY : MPI_MODE_RDONLY;
    MPI_Comm comm = npy->file.is_output ? npy->call.comm->mpi : npy->call.comm->self_mpi; /* readers share nothing */
    WEFT_TRY(agree_with_path(npy, weft_comm_check_free_contexts(npy->call.comm, 1)));
    WEFT_TRY(
        agree_with_path(npy, check_mpi(MPI_File_open(comm, npy->file.mpi_io_path, mode, MPI_INFO_NULL, &npy->handle))));
    MPI_File_set_errhandler(npy->handle, MPI_ERRORS_RETURN);
    const weft_file_order order = npy->header.is_fortran ? WEFT_FILE_FIRST_FASTEST : WEFT_FILE_LAST_FASTEST;
    weft_status global_status =
        agree_with_path(npy, header ? transfer_bytes(npy, 0, npy->header.data_start, header) : WEFT_OK);
    if (global_status == WEFT_OK)
        global_status = weft_transfer_run(&(weft_transfer){&npy->call, tensor, &npy->file, order, transfer_run, npy});
    const int close_result = MPI_File_close(&npy->handle);
    return global_status == WEFT_OK ? agree_with_path(npy, check_mpi(close_result)) : global_status;
}

static weft_status write_contents(npy_file *npy, const weft_tensor *tensor)
{
    char header[WEFT_NPY_MAX_WRITTEN_HEADER_BYTES];
    weft_npy_print(&npy->header, header);
    const bool is_root = npy->call.comm->rank == 0;
    const int64_t size = weft_saturating_add(
        npy->header.data_start,
        weft_saturating_multiply(weft_shape_get_full_size(&npy->header.shape), npy->header.element.size));
    WEFT_TRY(weft_agree(&npy->call, weft_parallel_file_check_size_limit(&npy->file, size)));
    WEFT_TRY(weft_agree(&npy->call, is_root ? weft_parallel_file_resize(&npy->file, size, size) : WEFT_OK));
    return transfer_elements(npy, tensor, is_root ? header : NULL);
}

weft_status weft_npy_write(const weft_tensor *tensor, const char *path, weft_npy_order order)
{
    npy_file npy = {0};
    WEFT_TRY(weft_call_init_with_dense(&npy.call, tensor, "weft_npy_write"));
    WEFT_PROFILE_OPERATION(tensor->world->profile, npy.call.name);
    weft_call_add_integer(&npy.call, "order", order);
    weft_status status = WEFT_OK;
    if (order != WEFT_NPY_C_ORDER && order != WEFT_NPY_FORTRAN_ORDER)
        status = WEFT_FAIL(WEFT_ERROR_ARGUMENT, "order is %d, expected WEFT_NPY_C_ORDER or WEFT_NPY_FORTRAN_ORDER",
                           (int)order);
    WEFT_TRY(weft_agree(&npy.call, status));
    npy.type = tensor->type;
    npy.header = (weft_npy_header){weft_npy_element_from_type(tensor->type), order == WEFT_NPY_FORTRAN_ORDER,
                                   .shape = *tensor->shape};
    WEFT_TRY(weft_parallel_file_create(&npy.file, &npy.call, path));
    return weft_parallel_file_close(&npy.file, &npy.call, write_contents(&npy, tensor), false);
}

static weft_status read_header(npy_file *npy)
{
    const int64_t requested = weft_min(npy->file.version.size, WEFT_NPY_MAX_HEADER_BYTES);
    const ssize_t actual_bytes = pread(npy->file.descriptor, npy->buffer, (size_t)requested, 0);
    if (actual_bytes < 0)
        return WEFT_FAIL(WEFT_ERROR_FILE, "%s", strerror(errno));
    return weft_npy_parse(&npy->header, npy->buffer, actual_bytes < requested ? actual_bytes : npy->file.version.size);
}

static weft_status broadcast_header(npy_file *npy)
{
    const weft_comm *comm = npy->call.comm;
    npy->buffer = weft_allocate(WEFT_NPY_MAX_HEADER_BYTES, 1);
    WEFT_TRY(agree_with_path(npy, !npy->buffer ? WEFT_ERROR_MEMORY : comm->rank == 0 ? read_header(npy) : WEFT_OK));
    MPI_Bcast(&npy->header, sizeof npy->header, MPI_BYTE, 0, comm->mpi);
    npy->type = weft_npy_element_to_type(npy->header.element);
    return WEFT_OK;
}

static weft_status read_tensor(npy_file *npy, weft_world *world, weft_tensor **tensor)
{
    weft_layout layout;
    weft_status status = weft_tensor_choose_layout(world, npy->type, &npy->header.shape, &layout);
    if (status == WEFT_OK && npy->header.element.kind == 'c' && !weft_type_is_complex(npy->type))
        status = WEFT_FAIL(WEFT_ERROR_ARGUMENT, "type is %s, but the file's dtype is complex",
                           weft_type_get_name(npy->type));
    WEFT_TRY(agree_with_path(npy, status));
    weft_tensor *new_tensor;
    WEFT_TRY(weft_tensor_allocate(world, &npy->call, npy->type, &layout, &new_tensor));
    status = transfer_elements(npy, new_tensor, NULL);
    if (status == WEFT_OK)
        *tensor = new_tensor;
    else
        weft_tensor_destroy(new_tensor);
    return status;
}

typedef struct {
    const char *function_name, *result_name;
    const weft_type *requested_type; /* or NULL for the file's type */
    weft_tensor **tensor;            /* either this or `type` is the result */
    weft_type *type;
} read_request;

static weft_status read_file(weft_world *world, const char *path, read_request request)
{
    if (request.tensor)
        *request.tensor = NULL;
    if (!world)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "%s: world is NULL", request.function_name);
    npy_file npy = {0};
    weft_call_init(&npy.call, &world->comm, request.function_name);
    WEFT_PROFILE_OPERATION(world->profile, request.function_name);
    if (request.requested_type)
        weft_call_add_integer(&npy.call, "type", *request.requested_type);
    WEFT_TRY(weft_agree(&npy.call, weft_check_not_null(request.tensor || request.type, request.result_name)));
    WEFT_TRY(weft_parallel_file_open(&npy.file, &npy.call, path));
    weft_status global_status = broadcast_header(&npy);
    npy.type = request.requested_type ? *request.requested_type : npy.type;
    if (global_status == WEFT_OK && request.tensor)
        global_status = read_tensor(&npy, world, request.tensor);
    free(npy.buffer);
    global_status = weft_parallel_file_close(&npy.file, &npy.call, global_status, false);
    if (global_status == WEFT_OK && request.type)
        *request.type = npy.type;
    if (global_status != WEFT_OK && request.tensor) {
        weft_tensor_destroy(*request.tensor);
        *request.tensor = NULL;
    }
    return global_status;
}

weft_status weft_npy_read(weft_world *world, const char *path, weft_tensor **tensor)
{
    return read_file(world, path, (read_request){"weft_npy_read", "tensor", .tensor = tensor});
}

weft_status weft_npy_read_as(weft_world *world, const char *path, weft_type type, weft_tensor **tensor)
{
    return read_file(world, path, (read_request){"weft_npy_read_as", "tensor", &type, .tensor = tensor});
}

weft_status weft_npy_get_type(weft_world *world, const char *path, weft_type *type)
{
    return read_file(world, path, (read_request){"weft_npy_get_type", "type", .type = type});
}
