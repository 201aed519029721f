/* Tensors in files: NumPy's .npy, and checkpoints in HDF5.
 *
 * Every call is collective, and every rank must see the file under the same path. A file is replaced
 * atomically: after a failure or a kill, the old one is intact. A read that fails creates no tensor. */
#ifndef WEFT_IO_H
#define WEFT_IO_H

#include <weft.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* ---- NumPy files ---- */

/* Element (i, j, k) of the tensor is array[i, j, k], in whichever order the file holds it. */
typedef enum { WEFT_NPY_C_ORDER, WEFT_NPY_FORTRAN_ORDER } weft_npy_order;

/* Writes the full tensor, also of a packed one. */
weft_status weft_npy_write(const weft_tensor *tensor, const char *path, weft_npy_order order);

/* Creates a dense tensor of the file's type. Integers and booleans become WEFT_F64, and float16 WEFT_F32. */
weft_status weft_npy_read(weft_world *world, const char *path, weft_tensor **tensor);

/* The same, converted to the given type, which must be complex if the file is. */
weft_status weft_npy_read_as(weft_world *world, const char *path, weft_type type, weft_tensor **tensor);

/* The type that weft_npy_read would give. Only the header is read. */
weft_status weft_npy_get_type(weft_world *world, const char *path, weft_type *type);

/* ---- Checkpoints ---- */

#define WEFT_MAX_CHECKPOINT_TENSORS 65536

/* Both fail with WEFT_ERROR_UNSUPPORTED if Weft was built without HDF5. A name has 1 to 255 bytes, and no
 * '/'. Packed tensors stay packed. Once the call returns, the file is on the disk. */
weft_status weft_checkpoint_write(weft_world *world, const char *path, int count, const char *const *names,
                                  const weft_tensor *const *tensors);

/* Creates a tensor for each name, with the type, extents and symmetry that were written, and the default
 * mapping. The file may hold other tensors, and may come from any number of ranks. */
weft_status weft_checkpoint_read(weft_world *world, const char *path, int count, const char *const *names,
                                 weft_tensor **tensors);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
