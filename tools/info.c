/* weft info: prints the build configuration, the selected kernels and the detected topology. */
#include "commands.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static void print_info(const weft_world_info *info)
{
    char mpi[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    MPI_Get_library_version(mpi, &length);
    mpi[strcspn(mpi, ",\n")] = '\0';
    for (char *tab; (tab = strchr(mpi, '\t'));)
        *tab = ' ';

    printf("version        %s\n", info->version);
    printf("compiler       %s\n", __VERSION__);
    printf("MPI            %s\n", mpi);
    printf("BLAS           %s\n", info->blas);
    printf("kernels        %s\n", info->kernels);
    printf("nodes          %d\n", info->nodes);
    printf("ranks          %d\n", info->ranks);
    printf("ranks a node   %s%d\n", info->most_ranks_per_node * (int64_t)info->nodes > info->ranks ? "up to " : "",
           info->most_ranks_per_node);
    printf("sockets        %d\n", info->sockets);
    printf("NUMA domains   %d\n", info->numa_domains);
    printf("network        %s", info->network);
    printf(info->node_groups > 1 ? ", with the nodes in %d groups\n" : "\n", info->node_groups);
    printf("topology       %s\n", info->topology ? "on" : "off");
    printf("threads        %d on rank 0\n", info->threads);
    printf("shared memory  %s\n", info->shared_memory ? "on" : "off");
    printf("cache size     %" PRId64 " KiB a core\n", info->cache_size >> 10);
    printf("memory limit   %" PRId64 " MiB a rank\n", info->memory_limit >> 20);
}

static void print_device(const weft_world *world)
{
    weft_device_info device;
    weft_world_get_device(world, &device);
    if (!device.is_used) {
        printf("GPU            none on rank 0: %s\n", device.why_not);
        return;
    }
    printf("GPU            %s at %s on rank 0, for %d of the ranks\n", device.name, device.bus, device.sharers);
    printf("GPU memory     %" PRId64 " MiB a rank\n", device.memory_limit >> 20);
    printf("GPU messages   %s\n", device.is_reached_by_mpi ? "straight from its memory" : "through pinned buffers");
}

bool run_info(const arguments *args, weft_world *world, const weft_world_info *info)
{
    (void)args;
    if (info->rank == 0) {
        print_info(info);
        print_device(world);
    }
    return true;
}
