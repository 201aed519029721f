/* The HDF5 format of a checkpoint: a version, and a dataset for each tensor. Every status is local. */
#ifndef WEFT_IO_HDF5_FILE_H
#define WEFT_IO_HDF5_FILE_H

#include "mapping/shape.h"

#include <hdf5.h>

typedef struct {
    bool is_writable;
    hid_t file;
    H5E_auto2_t error_handler; /* the caller's, which is disabled while the file is open */
    void *error_handler_data;

    /* The open dataset. */
    hid_t dataset, datatype;
    weft_type type;
    weft_shape shape;
    bool has_checksum;
    uint64_t checksum;
} weft_hdf5_file;

typedef enum { WEFT_HDF5_READ, WEFT_HDF5_WRITE, WEFT_HDF5_CREATE } weft_hdf5_mode;

/* Both are collective over `comm`. The file must be closed even if opening it failed. Closing returns
 * `status`, unless that is WEFT_OK. */
weft_status weft_hdf5_open(weft_hdf5_file *hdf5, MPI_Comm comm, const char *name, weft_hdf5_mode mode);
weft_status weft_hdf5_close(weft_hdf5_file *hdf5, weft_status status);

/* Collective over `comm`. Writes the tensor's attributes and allocates its elements, but writes none. */
weft_status weft_hdf5_create_dataset(weft_hdf5_file *hdf5, const char *name, const weft_tensor *tensor,
                                     uint64_t checksum);

/* Local. Finds a dataset, and checks that its type and shape are those of a tensor. */
weft_status weft_hdf5_open_dataset(weft_hdf5_file *hdf5, const char *name);

/* A weft_io_function for the open dataset. */
weft_status weft_hdf5_transfer(void *hdf5, int64_t first, int64_t count, void *elements);

#endif
