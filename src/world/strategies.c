/* Rank 0 reads and writes the files, and every rank parses the same text. */
#include "world/strategies.h"

#include "base/file.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <weft/planning.h>

/* `text` is rank 0's, if it has one, and is released here. */
static weft_status import_text(weft_world *world, weft_call *call, weft_status local_status, const char *path,
                               char *text)
{
    weft_comm *comm = &world->comm;
    int size = local_status == WEFT_OK && text ? (int)strlen(text) + 1 : 0;
    weft_status status = weft_agree(call, local_status);
    if (status == WEFT_OK) {
        MPI_Bcast(&size, 1, MPI_INT, 0, comm->mpi);
        text = text ? text : weft_allocate(size, 1);
        status = weft_agree(call, text ? WEFT_OK : WEFT_ERROR_MEMORY);
    }
    if (status == WEFT_OK && size > 0) {
        MPI_Bcast(text, size, MPI_CHAR, 0, comm->mpi);
        weft_store parsed;
        status = weft_agree(call, weft_store_parse(&parsed, path, text));
        if (status == WEFT_OK)
            weft_store_swap_pinned(&world->store, &parsed);
        weft_store_finalize(&parsed);
    }
    free(text);
    return status;
}

/* A file that is both imported and exported grows from run to run, and may not exist in the first. */
weft_status weft_strategies_read_file(const weft_options *options, char **text)
{
    const char *imported = options->import_strategies, *exported = options->export_strategies;
    *text = NULL;
    if (*exported)
        WEFT_TRY(weft_file_replace(exported, NULL, NULL));
    if (!*imported || (strcmp(imported, exported) == 0 && access(imported, F_OK) != 0))
        return WEFT_OK;
    return weft_file_read(imported, WEFT_MAX_STORE_FILE_BYTES, text);
}

weft_status weft_strategies_init(weft_world *world, weft_call *call, const weft_options *options)
{
    if (!*options->import_strategies && !*options->export_strategies)
        return WEFT_OK;
    char *text = NULL;
    const weft_status status = world->comm.rank == 0 ? weft_strategies_read_file(options, &text) : WEFT_OK;
    return import_text(world, call, status, options->import_strategies, text);
}

void weft_strategies_finalize(weft_world *world)
{
    const weft_settings *settings = &world->settings;
    if (world->comm.rank == 0 && world->store.has_run) {
        if (settings->reports_strategies)
            weft_store_report(&world->store, stderr);
        if (*settings->export_path && weft_store_export(&world->store, settings->export_path) != WEFT_OK)
            fprintf(stderr, "weft: export_strategies: %s\n", weft_last_error());
    }
    weft_store_finalize(&world->store);
}

static weft_status init_path_call(weft_call *call, weft_world *world, const char *name, const char *path)
{
    if (!world)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "%s: world is NULL", name);
    weft_call_init(call, &world->comm, name);
    weft_call_add_string(call, "path", path);
    return weft_agree(call,
                      path && *path ? WEFT_OK : WEFT_FAIL(WEFT_ERROR_ARGUMENT, "path is %s", path ? "empty" : "NULL"));
}

weft_status weft_strategies_import(weft_world *world, const char *path)
{
    weft_call call;
    WEFT_TRY(init_path_call(&call, world, __func__, path));
    char *text = NULL;
    const weft_status status = world->comm.rank == 0 ? weft_file_read(path, WEFT_MAX_STORE_FILE_BYTES, &text) : WEFT_OK;
    return import_text(world, &call, status, path, text);
}

weft_status weft_strategies_export(weft_world *world, const char *path)
{
    weft_call call;
    WEFT_TRY(init_path_call(&call, world, __func__, path));
    return weft_agree(&call, world->comm.rank == 0 ? weft_store_export(&world->store, path) : WEFT_OK);
}

weft_status weft_strategies_report(const weft_world *world, FILE *stream)
{
    if (!world || !stream)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "%s: %s is NULL", __func__, world ? "stream" : "world");
    weft_store_report(&world->store, stream);
    return fflush(stream) == 0 && !ferror(stream)
               ? WEFT_OK
               : WEFT_FAIL(WEFT_ERROR_FILE, "%s: cannot write to the stream", __func__);
}
