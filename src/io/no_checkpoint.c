/* The checkpoint functions in a build without HDF5. */
#include "world/world.h"

#include <weft/io.h>

/* Agrees as every call does, since a rank with invalid Fortran arguments waits in that agreement. */
static weft_status report_unsupported(weft_world *world, const char *name, ...)
{
    static const char reason[] =
        "checkpoints need parallel HDF5, and Weft was built without it; configure it with --with-hdf5";
    if (!world)
        return WEFT_FAIL(WEFT_ERROR_UNSUPPORTED, "%s: %s", name, reason);
    weft_call call;
    weft_call_init(&call, &world->comm, name);
    return weft_agree(&call, WEFT_FAIL(WEFT_ERROR_UNSUPPORTED, "%s", reason));
}

weft_status weft_checkpoint_write(weft_world *world, const char *path, int count, const char *const *names,
                                  const weft_tensor *const *tensors)
{
    return report_unsupported(world, "weft_checkpoint_write", path, count, names, tensors);
}

weft_status weft_checkpoint_read(weft_world *world, const char *path, int count, const char *const *names,
                                 weft_tensor **tensors)
{
    for (int t = 0; tensors && count <= WEFT_MAX_CHECKPOINT_TENSORS && t < count; t++)
        tensors[t] = NULL;
    return report_unsupported(world, "weft_checkpoint_read", path, names);
}
