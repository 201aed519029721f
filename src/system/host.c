/* Divides a machine's cores and memory among the ranks on it. */
#include "system/host.h"

#include "system/cgroup.h"
#include "system/launcher.h"
#include "system/process_limits.h"

#include <hwloc.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>
#ifdef _OPENMP
#include <omp.h>
#endif

enum { MAX_PROCESSORS = 4096, DEFAULT_CACHE_SIZE = 512 << 10, NO_UNIT = -1 };

typedef struct {
    int64_t cache_size;
    int launcher_cores;
    int units[WEFT_UNIT_NODE];    /* the NUMA domain and socket that contain the binding, or NO_UNIT */
    int is_bound[MAX_PROCESSORS]; /* 1 at the first processor of each core that this rank may use */
} core_properties;

/* When OpenMP binds threads, it has already narrowed the first thread to one of the process's places. */
static void add_openmp_places(hwloc_bitmap_t binding)
{
#ifdef _OPENMP
    int processors[MAX_PROCESSORS];
    for (int place = 0; place < omp_get_num_places(); place++) {
        const int count = omp_get_place_num_procs(place);
        if (count > MAX_PROCESSORS)
            continue;
        omp_get_place_proc_ids(place, processors);
        for (int i = 0; i < count; i++)
            hwloc_bitmap_set(binding, (unsigned)processors[i]);
    }
#else
    (void)binding;
#endif
}

static int find_enclosing_unit(hwloc_topology_t topology, hwloc_obj_type_t type, hwloc_const_bitmap_t binding)
{
    for (hwloc_obj_t unit = NULL; (unit = hwloc_get_next_obj_by_type(topology, type, unit));)
        if (hwloc_bitmap_isincluded(binding, unit->complete_cpuset))
            return (int)unit->logical_index;
    return NO_UNIT;
}

static void read_binding(hwloc_topology_t topology, hwloc_bitmap_t binding)
{
    if (hwloc_get_cpubind(topology, binding, HWLOC_CPUBIND_THREAD) != 0)
        hwloc_bitmap_fill(binding);
    add_openmp_places(binding);
}

weft_bitset weft_host_find_local_devices(const char *const *buses, int count)
{
    hwloc_topology_t topology;
    if (hwloc_topology_init(&topology) != 0)
        return 0;
    /* OS devices stay filtered out: their discovery connects to X displays, which can hang. */
    hwloc_topology_set_type_filter(topology, HWLOC_OBJ_PCI_DEVICE, HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
    hwloc_bitmap_t binding = hwloc_bitmap_alloc();
    weft_bitset local_devices = 0;
    if (binding && hwloc_topology_load(topology) == 0) {
        read_binding(topology, binding);
        for (int index = 0; index < count; index++) {
            hwloc_obj_t device = hwloc_get_pcidev_by_busidstring(topology, buses[index]);
            if (device && hwloc_bitmap_intersects(hwloc_get_non_io_ancestor_obj(topology, device)->cpuset, binding))
                local_devices |= weft_bitset_single(index);
        }
    }
    hwloc_bitmap_free(binding);
    hwloc_topology_destroy(topology);
    return local_devices;
}

static void read_cores(core_properties *properties, hwloc_topology_t topology, hwloc_bitmap_t binding,
                       hwloc_bitmap_t launcher_binding)
{
    read_binding(topology, binding);
    properties->units[WEFT_UNIT_NUMA_DOMAIN] = find_enclosing_unit(topology, HWLOC_OBJ_NUMANODE, binding);
    properties->units[WEFT_UNIT_SOCKET] = find_enclosing_unit(topology, HWLOC_OBJ_PACKAGE, binding);
    if (hwloc_get_proc_cpubind(topology, getppid(), launcher_binding, 0) != 0)
        hwloc_bitmap_fill(launcher_binding);
    hwloc_bitmap_or(launcher_binding, launcher_binding, binding);

    const int depth = hwloc_get_type_or_below_depth(topology, HWLOC_OBJ_CORE);
    for (hwloc_obj_t core = NULL; (core = hwloc_get_next_obj_by_depth(topology, depth, core));) {
        properties->launcher_cores += hwloc_bitmap_intersects(core->cpuset, launcher_binding);
        if (!hwloc_bitmap_intersects(core->cpuset, binding))
            continue;
        properties->is_bound[hwloc_bitmap_first(core->complete_cpuset) % MAX_PROCESSORS] = 1;
        hwloc_obj_t cache = hwloc_get_ancestor_obj_by_type(topology, HWLOC_OBJ_L2CACHE, core);
        if (cache && cache->attr->cache.size > 0) {
            const int64_t core_count = hwloc_get_nbobjs_inside_cpuset_by_depth(topology, cache->cpuset, depth);
            properties->cache_size = weft_min(properties->cache_size, (int64_t)cache->attr->cache.size / core_count);
        }
    }
}

static void query_cores(core_properties *properties)
{
    hwloc_topology_t topology;
    if (hwloc_topology_init(&topology) != 0)
        return;
    hwloc_bitmap_t binding = hwloc_bitmap_alloc(), launcher_binding = hwloc_bitmap_alloc();
    if (binding && launcher_binding && hwloc_topology_load(topology) == 0)
        read_cores(properties, topology, binding, launcher_binding);
    hwloc_bitmap_free(binding);
    hwloc_bitmap_free(launcher_binding);
    hwloc_topology_destroy(topology);
}

static int64_t get_cache_size(const core_properties *properties)
{
    return properties->cache_size < WEFT_SATURATED_SIZE ? properties->cache_size : DEFAULT_CACHE_SIZE;
}

int64_t weft_host_get_cache_size(void)
{
    core_properties properties = {.cache_size = WEFT_SATURATED_SIZE, .units = {NO_UNIT, NO_UNIT}};
    query_cores(&properties);
    return get_cache_size(&properties);
}

/* Each core is split equally among the ranks that may use it. */
static int64_t compute_core_share(const core_properties *properties, MPI_Comm host_mpi)
{
    const double rounding = 1e-6;
    int rank_counts[MAX_PROCESSORS];
    MPI_Allreduce(properties->is_bound, rank_counts, MAX_PROCESSORS, MPI_INT, MPI_SUM, host_mpi);
    double share = rounding;
    for (int core = 0; core < MAX_PROCESSORS; core++)
        if (properties->is_bound[core])
            share += 1.0 / rank_counts[core];
    return (int64_t)share;
}

/* Sockets or NUMA domains count only if every rank is bound within one. A machine has one address. */
static weft_location find_location(const core_properties *properties, MPI_Comm host_mpi)
{
    weft_location location = {0};
    weft_location_parse_address(&location, getenv("SLURM_TOPOLOGY_ADDR"), getenv("SLURM_TOPOLOGY_ADDR_PATTERN"));
    MPI_Bcast(location.labels, WEFT_UNIT_KIND_COUNT, MPI_INT64_T, 0, host_mpi);
    int min_units[WEFT_UNIT_NODE];
    MPI_Allreduce(properties->units, min_units, WEFT_UNIT_NODE, MPI_INT, MPI_MIN, host_mpi);
    for (int kind = 0; kind < WEFT_UNIT_NODE; kind++)
        location.labels[kind] = min_units[kind] == NO_UNIT ? 0 : properties->units[kind];
    return location;
}

weft_host weft_host_probe(MPI_Comm host_mpi)
{
    int comm_ranks;
    MPI_Comm_size(host_mpi, &comm_ranks);
    /* A communicator need not hold all the ranks on a machine, but their launcher counts them. */
    const int64_t ranks = weft_max(comm_ranks, weft_get_launched_rank_count());
    const weft_cgroup_limits limits = weft_cgroup_read_self();
    core_properties properties = {.cache_size = WEFT_SATURATED_SIZE, .units = {NO_UNIT, NO_UNIT}};
    query_cores(&properties);

    int64_t cores = weft_min(compute_core_share(&properties, host_mpi), limits.cores / ranks);
    if (ranks > comm_ranks)
        cores = weft_min(cores, properties.launcher_cores / ranks);
    return (weft_host){
        .cores = (int)weft_max(cores, 1),
        .cache_size = get_cache_size(&properties),
        .memory = limits.memory,
        .comm_ranks = comm_ranks,
        .ranks = (int)ranks,
        .location = find_location(&properties, host_mpi),
    };
}

/* Ranks, also of other worlds, commit memory concurrently, so each rechecks after this many bytes. */
static int64_t get_commit_step(const weft_host *host)
{
    return weft_round_up(host->memory / 64 / host->ranks + 1, WEFT_HUGE_PAGE);
}

/* The margin is for the other ranks' steps, and for the allocations of MPI, BLAS and page tables. */
weft_status weft_host_check_available(const weft_host *host, int64_t bytes)
{
    const int64_t host_bytes =
        weft_saturating_multiply(weft_read_statistic("/proc", "meminfo", "MemAvailable:", WEFT_SATURATED_SIZE), 1024);
    const int64_t cgroup_bytes = weft_cgroup_read_self().available_memory;
    const int64_t available =
        weft_min(host_bytes, cgroup_bytes) - host->ranks * get_commit_step(host) - host->memory / 32;
    if (bytes <= available)
        return WEFT_OK;
    return WEFT_FAIL(WEFT_ERROR_MEMORY, "needs %s more on a rank, but the %s has only %s available",
                     weft_format_bytes(bytes).text, cgroup_bytes < host_bytes ? "control group" : "machine",
                     weft_format_bytes(weft_max(available, 0)).text);
}

weft_status weft_host_check_heap(int64_t bytes)
{
    return weft_host_check_available(&(weft_host){.memory = weft_cgroup_read_self().memory, .ranks = 1}, bytes);
}

/* A private segment is committed by mmap, but a shared one page by page. */
weft_status weft_host_check_commit(const weft_host *host, int64_t bytes)
{
    const int64_t available = weft_get_available_commit("/proc") - host->ranks * get_commit_step(host);
    if (bytes <= available)
        return WEFT_OK;
    return WEFT_FAIL(WEFT_ERROR_MEMORY, "needs %s more on a rank, but vm.overcommit_memory=2 allows only %s",
                     weft_format_bytes(bytes).text, weft_format_bytes(weft_max(available, 0)).text);
}

/* Linux overcommits, and the OOM killer acts on first touch, so pages are faulted in checked steps. */
weft_status weft_host_commit_pages(const weft_host *host, const weft_segment *segment, int part, int part_count)
{
    const int64_t pages = weft_ceil_div(segment->bytes, WEFT_HUGE_PAGE), step = get_commit_step(host);
    const int64_t end = weft_min(weft_get_part_start(pages, part_count, part + 1) * WEFT_HUGE_PAGE, segment->bytes);
    for (int64_t offset = weft_get_part_start(pages, part_count, part) * WEFT_HUGE_PAGE; offset < end; offset += step) {
        WEFT_TRY(weft_host_check_available(host, end - offset));
        if (segment->is_shared)
            WEFT_TRY(weft_host_check_commit(host, end - offset));
        if (!weft_segment_prefault(segment, offset, weft_min(step, end - offset)))
            return WEFT_FAIL(WEFT_ERROR_MEMORY, "the system cannot commit %s more",
                             weft_format_bytes(end - offset).text);
    }
    return WEFT_OK;
}
