/* The C side of the Fortran module. It is plain C, so libweft is the same with or without Fortran. */
#include "bridge.h"

#include "tensor/storage/dense.h"

#include <weft/linalg.h>
#include <weft/planning.h>

/* The module mirrors these structs, and must change with them. */
#define MIRRORED(type, bytes) _Static_assert(sizeof(void *) != 8 || sizeof(type) == (bytes), #type " changed")

MIRRORED(weft_world_info, 144);
MIRRORED(weft_device_info, 80);
MIRRORED(weft_tensor_info, 680);
MIRRORED(weft_selection, 40);
MIRRORED(weft_fiber, 48);
MIRRORED(weft_block, 1040);
MIRRORED(weft_expression, 128);
MIRRORED(weft_truncation, 24);
MIRRORED(weft_dry_job, 72);
MIRRORED(weft_forecast, 168);

weft_status weft_fortran_world_create(int comm, const char *options, weft_world **world)
{
    /* Open MPI aborts if a handle is converted while it is not running. weft_world_create reports that error. */
    int has_started, has_ended;
    MPI_Initialized(&has_started);
    MPI_Finalized(&has_ended);
    /* A session needs no MPI_Init. Open MPI's handles 0 to 2 are the predefined communicators. */
    const bool may_be_from_session = MPI_VERSION >= 4 && (unsigned)comm > 2;
    return weft_world_create((has_started || may_be_from_session) && !has_ended ? MPI_Comm_f2c(comm) : MPI_COMM_WORLD,
                             options, world);
}

void weft_fortran_get_properties(weft_world *world, const weft_tensor *tensor, weft_fortran_properties *properties)
{
    *properties = (weft_fortran_properties){.world = tensor ? tensor->world : world};
    if (properties->world)
        properties->ranks = properties->world->comm.size;
    if (!tensor)
        return;
    properties->type = tensor->type;
    properties->order = tensor->shape->order;
    properties->extents = tensor->shape->extents;
    properties->block_size = tensor->dense->layout.local_size;
}

weft_status weft_fortran_report_error(weft_world *world, const char *name, const char *reason)
{
    if (!world)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "%s: %s", name, reason);
    weft_call call;
    weft_call_init(&call, &world->comm, name);
    return weft_agree(&call, WEFT_FAIL(WEFT_ERROR_ARGUMENT, "%s", reason));
}

weft_status weft_fortran_strategies_report(const weft_world *world, char **text)
{
    size_t size;
    *text = NULL;
    FILE *stream = open_memstream(text, &size);
    const weft_status status = stream ? weft_strategies_report(world, stream) : WEFT_OK;
    if (!stream || fclose(stream) != 0)
        return WEFT_FAIL(WEFT_ERROR_MEMORY, "weft_strategies_report: there is no memory for the text");
    return status;
}
