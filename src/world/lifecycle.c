/* Creates, describes and destroys worlds. */
#include "world/collectives.h"
#include "world/devices.h"
#include "world/strategies.h"

#include <stdlib.h>

/* Ranks compare the normal form of their options. Not inlined, so that its copy of the defaults leaves the
 * stack before MPI needs the space. */
__attribute__((noinline)) static weft_status agree_on_options(weft_call call, const char *text, weft_options *options)
{
    *options = weft_options_get_defaults();
    WEFT_TRY(weft_agree(&call, call.comm->rank == 0 ? weft_options_load_environment(options) : WEFT_OK));
    MPI_Bcast(options, sizeof *options, MPI_BYTE, 0, call.comm->mpi);
    const weft_status status = weft_options_parse(options, text);

    char normal_form[WEFT_OPTIONS_TEXT_SIZE];
    weft_string_buffer printed = weft_string_init(normal_form, sizeof normal_form);
    weft_options_print(options, &printed);
    weft_call_add_string(&call, "options", normal_form);
    return weft_agree(&call, status);
}

static weft_status init_world(weft_world *world, const char *text, weft_options *options)
{
    weft_comm *comm = &world->comm;
    weft_call call;
    weft_call_init(&call, comm, "weft_world_create");
    WEFT_TRY(agree_on_options(call, text, options));
    WEFT_TRY(weft_agree(&call, weft_comm_discover(comm, options)));
    WEFT_TRY(weft_agree(&call, weft_settings_resolve(&world->settings, options, comm)));
    world->pool.budget.limit = world->settings.memory_limit;
    WEFT_TRY(weft_agree(&call, weft_collectives_init(world)));
    WEFT_TRY(weft_devices_find(world, &call, options));
    WEFT_TRY(weft_strategies_init(world, &call, options));
    return weft_profile_create(&call, options, &world->pool.budget, &world->profile);
}

/* Creates a world with only a communicator, on which even a rank that is out of memory can agree. */
static weft_status allocate_world(MPI_Comm user_comm, weft_status local_status, weft_world **world)
{
    weft_comm comm;
    weft_status status = weft_comm_init(&comm, user_comm);
    if (status != WEFT_OK)
        return WEFT_FAIL(status, "weft_world_create: %s", weft_last_error());
    weft_world *new_world = weft_allocate(1, sizeof *new_world);
    weft_call call;
    weft_call_init(&call, &comm, "weft_world_create");
    status = weft_agree(&call, new_world ? local_status : WEFT_ERROR_MEMORY);
    if (status != WEFT_OK) {
        weft_comm_finalize(&comm);
        free(new_world);
        return status;
    }
    new_world->comm = comm;
    *world = new_world;
    return WEFT_OK;
}

weft_status weft_world_create(MPI_Comm comm, const char *options, weft_world **world)
{
    if (world)
        *world = NULL;
    weft_options *resolved = weft_allocate(1, sizeof *resolved); /* too large for a small stack */
    weft_status status = resolved ? WEFT_OK : WEFT_ERROR_MEMORY;
    if (!world)
        status = WEFT_FAIL(WEFT_ERROR_ARGUMENT, "world is NULL");
    weft_world *new_world = NULL;
    status = allocate_world(comm, status, &new_world);
    if (status == WEFT_OK)
        status = init_world(new_world, options, resolved);
    if (status == WEFT_OK)
        *world = new_world;
    else
        weft_world_destroy(new_world);
    free(resolved);
    return status;
}

/* Another rank may be in a collective call that this rank never makes. Each such call fails with
 * WEFT_ERROR_DISAGREEMENT, until that rank arrives here too. */
static void wait_for_all_ranks(weft_comm *comm)
{
    int is_finalized;
    MPI_Finalized(&is_finalized);
    weft_call call;
    weft_call_init(&call, comm, "weft_world_destroy");
    while (!is_finalized && weft_agree(&call, WEFT_OK) != WEFT_OK)
        continue;
}

static void run_cleanup_hooks(weft_cleanup_list *hooks)
{
    while (!LIST_EMPTY(hooks))
        LIST_FIRST(hooks)->destroy(LIST_FIRST(hooks)->object);
}

void weft_world_destroy(weft_world *world)
{
    if (!world)
        return;
    wait_for_all_ranks(&world->comm);
    weft_profile_destroy(world->profile);
    weft_strategies_finalize(world);
    run_cleanup_hooks(&world->cleanup_hooks);
    while (world->extensions) {
        weft_extension *extension = world->extensions;
        extension->key->finalize(extension->state);
        world->extensions = extension->next;
        free(extension);
    }
    run_cleanup_hooks(&world->late_cleanup_hooks);
    weft_device_unload(&world->device);
    weft_pool_finalize(&world->pool);
    weft_comm_finalize(&world->comm);
    free(world);
}

weft_status weft_world_get_info(const weft_world *world, weft_world_info *info)
{
    if (!world || !info)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "weft_world_get_info: %s is NULL", world ? "info" : "world");
    const weft_topology *topology = &world->comm.topology;
    *info = (weft_world_info){
        .version = PACKAGE_VERSION,
        .kernels = weft_isa_get_name(world->settings.isa),
        .blas = weft_blas_get_description(),
        .rank = world->comm.user_rank,
        .machine_rank = world->comm.rank,
        .ranks = world->comm.size,
        .nodes = topology->unit_counts[WEFT_UNIT_NODE],
        .most_ranks_per_node = topology->max_unit_sizes[WEFT_UNIT_NODE],
        .sockets = topology->unit_counts[WEFT_UNIT_SOCKET],
        .numa_domains = topology->unit_counts[WEFT_UNIT_NUMA_DOMAIN],
        .network = world->settings.network,
        .node_groups = topology->unit_counts[WEFT_UNIT_GROUP],
        .topology = !topology->is_ignored,
        .threads = world->settings.threads,
        .shared_memory = world->comm.shares_memory,
        .cache_size = world->settings.cache_size,
        .memory_limit = world->settings.memory_limit,
        .tensor_bytes = weft_world_get_tensor_bytes(world),
        .workspace_peak = world->workspace_peak,
        .peak_bytes = world->pool.budget.peak,
        .bytes_received = world->comm.bytes_received + world->remote_access_bytes,
        .internode_bytes = world->comm.internode_bytes,
    };
    return WEFT_OK;
}
