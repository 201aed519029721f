/* HDF5's collective calls may hang if they fail on some ranks only. So each rank opens an input
 * independently, and rank 0 creates all metadata of an output: only its elements are written in parallel. */
#include "base/element.h"
#include "io/checksum.h"
#include "io/hdf5_file.h"
#include "io/transfer.h"
#include "ops/checks.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <weft/io.h>

enum { MAX_NAME_LENGTH = 255 };

/* An upper bound on the communicators that HDF5 and MPI-IO create for an open file. */
enum { COMMUNICATOR_COUNT = 6 };

/* Upper bounds on the bytes of HDF5 metadata for a file, and for each tensor. */
enum { FILE_OVERHEAD = 16 << 10, TENSOR_OVERHEAD = 4 << 10 };

typedef struct {
    weft_world *world;
    int count;
    const char *const *names;
    const weft_tensor *const *inputs; /* one of these two is NULL */
    weft_tensor **outputs;
    uint64_t *checksums; /* of `inputs` */
    weft_call call;
    weft_parallel_file file;
    weft_hdf5_file hdf5;
} checkpoint_call;

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static weft_status check_distinct(const checkpoint_call *checkpoint)
{
    const char **sorted = weft_allocate(checkpoint->count, sizeof *sorted);
    if (!sorted)
        return WEFT_ERROR_MEMORY;
    for (int t = 0; t < checkpoint->count; t++)
        sorted[t] = checkpoint->names[t];
    qsort((void *)sorted, (size_t)checkpoint->count, sizeof *sorted, compare_names);
    weft_status status = WEFT_OK;
    for (int t = 1; t < checkpoint->count; t++)
        if (strcmp(sorted[t - 1], sorted[t]) == 0)
            status = WEFT_FAIL(WEFT_ERROR_ARGUMENT, "the name \"%s\" is given twice", sorted[t]);
    free((void *)sorted);
    return status;
}

static weft_status check_arguments(checkpoint_call *checkpoint)
{
    if (checkpoint->count < 0 || checkpoint->count > WEFT_MAX_CHECKPOINT_TENSORS)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "count is %d, expected 0 to %d", checkpoint->count,
                         WEFT_MAX_CHECKPOINT_TENSORS);
    WEFT_TRY(weft_check_not_null(checkpoint->names || checkpoint->count == 0, "names"));
    WEFT_TRY(weft_check_not_null(checkpoint->inputs || checkpoint->outputs || checkpoint->count == 0, "tensors"));
    uint64_t hash = 0;
    for (int t = 0; t < checkpoint->count; t++) {
        const char *name = checkpoint->names[t];
        if (!name || !*name || strlen(name) > MAX_NAME_LENGTH || strchr(name, '/') || strcmp(name, ".") == 0)
            return WEFT_FAIL(WEFT_ERROR_ARGUMENT,
                             "names[%d] is \"%.80s\", but a name has 1 to %d bytes and no '/', and is not \".\"", t,
                             name ? name : "(NULL)", MAX_NAME_LENGTH);
        if (checkpoint->inputs && (!checkpoint->inputs[t] || checkpoint->inputs[t]->world != checkpoint->world))
            return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "tensors[%d] %s", t,
                             checkpoint->inputs[t] ? "belongs to another world" : "is NULL");
        const weft_tensor *tensor = checkpoint->inputs ? checkpoint->inputs[t] : NULL;
        WEFT_TRY(weft_check_dense(tensor));
        weft_call_reject_borrowed(&checkpoint->call, "one of the tensors", tensor);
        hash = weft_hash_bytes(weft_mix_bits(hash + (tensor ? (uint64_t)tensor->serial : 0)), name, strlen(name));
    }
    weft_call_add_integer(&checkpoint->call, "count", checkpoint->count);
    weft_call_add_integer(&checkpoint->call, checkpoint->inputs ? "the names and tensors" : "the names", (int64_t)hash);
    checkpoint->checksums = weft_allocate(checkpoint->count, sizeof *checkpoint->checksums);
    return checkpoint->checksums ? check_distinct(checkpoint) : WEFT_ERROR_MEMORY;
}

static weft_status agree_with_path(checkpoint_call *checkpoint, weft_status local_status)
{
    return weft_agree(&checkpoint->call, weft_parallel_file_add_error_context(&checkpoint->file, local_status));
}

/* Local. */
static weft_status create_datasets(checkpoint_call *checkpoint)
{
    weft_hdf5_file *hdf5 = &checkpoint->hdf5;
    weft_status status =
        weft_hdf5_open(hdf5, checkpoint->world->comm.self_mpi, checkpoint->file.mpi_io_path, WEFT_HDF5_CREATE);
    for (int t = 0; t < checkpoint->count && status == WEFT_OK; t++)
        status = weft_hdf5_create_dataset(hdf5, checkpoint->names[t], checkpoint->inputs[t], checkpoint->checksums[t]);
    return weft_parallel_file_add_error_context(&checkpoint->file, weft_hdf5_close(hdf5, status));
}

static int64_t compute_metadata_bound(const checkpoint_call *checkpoint)
{
    return FILE_OVERHEAD + (int64_t)checkpoint->count * TENSOR_OVERHEAD;
}

static int64_t compute_size_bound(const checkpoint_call *checkpoint)
{
    int64_t size = compute_metadata_bound(checkpoint);
    for (int t = 0; t < checkpoint->count; t++)
        size = weft_saturating_add(size, weft_shape_get_unique_size(checkpoint->inputs[t]->shape) *
                                             weft_type_get_size(checkpoint->inputs[t]->type));
    return size;
}

/* Local. HDF5 does not recover from a failure to close a file, so disk space is checked first. */
static weft_status create_file_structure(checkpoint_call *checkpoint)
{
    WEFT_TRY(weft_parallel_file_resize(&checkpoint->file, compute_size_bound(checkpoint),
                                       compute_metadata_bound(checkpoint)));
    WEFT_TRY(create_datasets(checkpoint));
    return weft_parallel_file_preallocate(&checkpoint->file);
}

/* Writeback overlaps with gathering the next chunk. If it fails, the final fsync reports that. */
static weft_status transfer_run(void *context, int64_t first, int64_t count, void *elements)
{
    checkpoint_call *checkpoint = context;
    WEFT_TRY(weft_hdf5_transfer(&checkpoint->hdf5, first, count, elements));
    if (checkpoint->file.is_output)
        sync_file_range(checkpoint->file.descriptor, 0, 0, SYNC_FILE_RANGE_WRITE);
    return WEFT_OK;
}

static weft_status transfer_dataset(checkpoint_call *checkpoint, const weft_tensor *tensor)
{
    return weft_transfer_run(
        &(weft_transfer){&checkpoint->call, tensor, &checkpoint->file, WEFT_FILE_PACKED, transfer_run, checkpoint});
}

static weft_status close_hdf5(checkpoint_call *checkpoint, weft_status global_status)
{
    const weft_status status = weft_hdf5_close(&checkpoint->hdf5, global_status);
    return global_status == WEFT_OK ? agree_with_path(checkpoint, status) : global_status;
}

static weft_status write_tensor(checkpoint_call *checkpoint, int t)
{
    WEFT_TRY(agree_with_path(checkpoint, weft_hdf5_open_dataset(&checkpoint->hdf5, checkpoint->names[t])));
    return transfer_dataset(checkpoint, checkpoint->inputs[t]);
}

static weft_status write_tensors(checkpoint_call *checkpoint)
{
    const weft_comm *comm = &checkpoint->world->comm;
    WEFT_TRY(weft_agree(&checkpoint->call,
                        weft_parallel_file_check_size_limit(&checkpoint->file, compute_size_bound(checkpoint))));
    for (int t = 0; t < checkpoint->count; t++)
        WEFT_TRY(weft_tensor_compute_checksum(&checkpoint->call, checkpoint->inputs[t], &checkpoint->checksums[t]));
    WEFT_TRY(weft_agree(&checkpoint->call, comm->rank == 0 ? create_file_structure(checkpoint) : WEFT_OK));
    weft_status global_status = agree_with_path(
        checkpoint, weft_hdf5_open(&checkpoint->hdf5, comm->mpi, checkpoint->file.mpi_io_path, WEFT_HDF5_WRITE));
    for (int t = 0; t < checkpoint->count && global_status == WEFT_OK; t++)
        global_status = write_tensor(checkpoint, t);
    return close_hdf5(checkpoint, global_status);
}

/* Ranks parse the file independently, so a concurrent write can give them different descriptions. */
static weft_status agree_on_description(checkpoint_call *checkpoint, const char *name)
{
    const weft_hdf5_file *hdf5 = &checkpoint->hdf5;
    char description[2 * WEFT_MESSAGE_SIZE];
    weft_string_buffer text = weft_string_init(description, sizeof description);
    weft_string_append(&text, "%d %" PRIx64 " %d ", hdf5->has_checksum, hdf5->has_checksum ? hdf5->checksum : 0,
                       (int)hdf5->type);
    weft_string_append(&text, "%s", weft_format_shape(&hdf5->shape).text);
    if (weft_is_equal_on_ranks(checkpoint->call.comm, weft_hash_bytes(0, description, text.length), true))
        return WEFT_OK;
    return agree_with_path(checkpoint,
                           WEFT_FAIL(WEFT_ERROR_FILE, "the ranks read different descriptions of tensor \"%s\"", name));
}

static weft_status read_tensor(checkpoint_call *checkpoint, int t)
{
    weft_hdf5_file *hdf5 = &checkpoint->hdf5;
    weft_layout layout;
    weft_status status = weft_hdf5_open_dataset(hdf5, checkpoint->names[t]);
    if (status == WEFT_OK)
        status = weft_tensor_choose_layout(checkpoint->world, hdf5->type, &hdf5->shape, &layout);
    WEFT_TRY(agree_with_path(checkpoint, status));
    WEFT_TRY(agree_on_description(checkpoint, checkpoint->names[t]));
    WEFT_TRY(weft_tensor_allocate(checkpoint->world, &checkpoint->call, hdf5->type, &layout, &checkpoint->outputs[t]));
    WEFT_TRY(transfer_dataset(checkpoint, checkpoint->outputs[t]));
    if (!hdf5->has_checksum)
        return WEFT_OK;
    uint64_t checksum;
    WEFT_TRY(weft_tensor_compute_checksum(&checkpoint->call, checkpoint->outputs[t], &checksum));
    if (checksum == hdf5->checksum)
        return WEFT_OK;
    return agree_with_path(
        checkpoint, WEFT_FAIL(WEFT_ERROR_FILE, "tensor \"%s\" is damaged: checksum mismatch", checkpoint->names[t]));
}

/* Rank 0 opens all datasets first, so that a wrong name fails before any tensor is read. */
static weft_status read_tensors(checkpoint_call *checkpoint)
{
    weft_status status = weft_hdf5_open(&checkpoint->hdf5, checkpoint->world->comm.self_mpi,
                                        checkpoint->file.mpi_io_path, WEFT_HDF5_READ);
    for (int t = 1; t < checkpoint->count && status == WEFT_OK && checkpoint->world->comm.rank == 0; t++)
        status = weft_hdf5_open_dataset(&checkpoint->hdf5, checkpoint->names[t]);
    weft_status global_status = agree_with_path(checkpoint, status);
    for (int t = 0; t < checkpoint->count && global_status == WEFT_OK; t++)
        global_status = read_tensor(checkpoint, t);
    return close_hdf5(checkpoint, global_status);
}

static weft_status open_and_transfer(checkpoint_call *checkpoint, const char *path, bool is_write)
{
    WEFT_TRY(weft_agree(&checkpoint->call, check_arguments(checkpoint)));
    WEFT_TRY(
        weft_agree(&checkpoint->call, weft_comm_check_free_contexts(&checkpoint->world->comm, COMMUNICATOR_COUNT)));
    WEFT_TRY(
        (is_write ? weft_parallel_file_create : weft_parallel_file_open)(&checkpoint->file, &checkpoint->call, path));
    return weft_parallel_file_close(&checkpoint->file, &checkpoint->call,
                                    is_write ? write_tensors(checkpoint) : read_tensors(checkpoint), true);
}

static weft_status run_call(checkpoint_call *checkpoint, const char *name, const char *path, bool is_write)
{
    if (!checkpoint->world)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "%s: world is NULL", name);
    weft_call_init(&checkpoint->call, &checkpoint->world->comm, name);
    WEFT_PROFILE_OPERATION(checkpoint->world->profile, name);
    const weft_status global_status = open_and_transfer(checkpoint, path, is_write);
    free(checkpoint->checksums);
    return global_status;
}

weft_status weft_checkpoint_write(weft_world *world, const char *path, int count, const char *const *names,
                                  const weft_tensor *const *tensors)
{
    return run_call(&(checkpoint_call){world, count, names, .inputs = tensors}, "weft_checkpoint_write", path, true);
}

weft_status weft_checkpoint_read(weft_world *world, const char *path, int count, const char *const *names,
                                 weft_tensor **tensors)
{
    const int handle_count = tensors && count <= WEFT_MAX_CHECKPOINT_TENSORS ? count : 0;
    for (int t = 0; t < handle_count; t++)
        tensors[t] = NULL;
    const weft_status global_status =
        run_call(&(checkpoint_call){world, count, names, .outputs = tensors}, "weft_checkpoint_read", path, false);
    for (int t = 0; t < handle_count && global_status != WEFT_OK; t++) {
        weft_tensor_destroy(tensors[t]);
        tensors[t] = NULL;
    }
    return global_status;
}
