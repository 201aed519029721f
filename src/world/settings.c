/* Resolves options against the machine. */
#include "world/settings.h"

#include "kernel/cpu/blas.h"
#include "system/process_limits.h"

#include <stdlib.h>
#include <string.h>

#ifdef _OPENMP
enum { HAS_THREADS = true };
#else
enum { HAS_THREADS = false };
#endif

static int64_t get_default_threads(const weft_host *host)
{
    if (!HAS_THREADS)
        return 1;
    const char *variable = getenv("OMP_NUM_THREADS");
    const int64_t max_threads = variable ? strtol(variable, NULL, 10) : 0;
    return max_threads > 0 ? weft_min(host->cores, max_threads) : host->cores;
}

/* The rest is for the program, MPI and the system. */
static int64_t get_default_memory_limit(const weft_host *host)
{
    return weft_min(host->memory / host->ranks, weft_get_available_address_space()) / 5 * 4;
}

static weft_status check_support(const weft_settings *settings)
{
    if (settings->isa > weft_isa_detect())
        return WEFT_FAIL(WEFT_ERROR_UNSUPPORTED, "kernels=%s: the widest that this processor runs is %s",
                         weft_isa_get_name(settings->isa), weft_isa_get_name(weft_isa_detect()));
    if (settings->threads > 1 && !HAS_THREADS)
        return WEFT_FAIL(WEFT_ERROR_UNSUPPORTED, "threads=%d: this build of Weft has no OpenMP", settings->threads);
    return weft_blas_check_integer_size();
}

/* Settings whose "auto" value is the minimum over the ranks. */
enum { KERNELS, THREADS, CACHE_SIZE, MEMORY_LIMIT, VALUE_COUNT };

static void get_local_values(int64_t *values, const weft_options *options, int64_t threads, int64_t cache_size,
                             int64_t memory_limit)
{
    values[KERNELS] = weft_resolve_auto(options->kernels, weft_isa_detect() + 1);
    values[THREADS] = weft_resolve_auto(options->threads, threads);
    values[CACHE_SIZE] = weft_resolve_auto(options->cache_size, cache_size);
    values[MEMORY_LIMIT] = weft_resolve_auto(options->memory_limit, memory_limit);
}

static void init_settings(weft_settings *settings, const weft_options *options, const int64_t *minima,
                          const weft_topology *topology, bool has_channel)
{
    *settings = (weft_settings){
        .isa = (weft_isa)(minima[KERNELS] - 1),
        .threads = (int)minima[THREADS],
        .min_threads = (int)minima[THREADS],
        .blas = (int)options->blas,
        .cache_size = minima[CACHE_SIZE],
        .panel_size = options->panel_size,
        .replicate_below = options->replicate_below,
        .memory_limit = minima[MEMORY_LIMIT],
        .costs = weft_default_costs,
        .coll_config = weft_make_coll_config(topology, has_channel, &options->tuning_table),
        .search = (int)options->search,
        .reports_strategies = options->profile,
    };
    memcpy(settings->export_path, options->export_strategies, sizeof settings->export_path);
    settings->costs.rates = weft_options_get_rates(options);
    settings->tiers = weft_topology_get_tiers(topology, &settings->costs.rates);
    weft_string_buffer network = weft_string_init(settings->network, sizeof settings->network);
    weft_network_print(&topology->network, &network);
}

weft_status weft_settings_resolve(weft_settings *settings, const weft_options *options, weft_comm *comm)
{
    const weft_host *host = &comm->host;
    int64_t minima[VALUE_COUNT];
    get_local_values(minima, options, get_default_threads(host), host->cache_size, get_default_memory_limit(host));
    const int threads = (int)minima[THREADS];
    weft_comm_allreduce_min(comm, minima, VALUE_COUNT);
    init_settings(settings, options, minima, &comm->topology, comm->channel.memory.start != NULL);
    settings->threads = threads;
    comm->is_lifo = options->queue;
    return check_support(settings);
}

void weft_settings_init_simulated(weft_settings *settings, const weft_options *options, const weft_topology *topology)
{
    int64_t values[VALUE_COUNT];
    get_local_values(values, options, 1, weft_host_get_cache_size(), WEFT_SATURATED_SIZE);
    init_settings(settings, options, values, topology,
                  options->shared_memory && weft_topology_has_shared_nodes(topology));
}

weft_machine weft_settings_get_machine(const weft_settings *settings, int rank, int ranks)
{
    const weft_blas_policy blas = settings->blas == WEFT_BLAS_ON    ? WEFT_BLAS_ALWAYS
                                  : settings->blas == WEFT_BLAS_OFF ? WEFT_BLAS_NEVER
                                                                    : WEFT_BLAS_WHERE_FASTER;
    const weft_machine machine = {.rank = rank,
                                  .ranks = ranks,
                                  .threads = settings->min_threads,
                                  .processor = {settings->isa, blas, settings->cache_size, .costs = &settings->costs},
                                  .panel_size = settings->panel_size,
                                  .coll_config = &settings->coll_config,
                                  .tiers = settings->tiers,

                                  .devices = settings->devices,
                                  .check_memory = weft_host_check_heap};
    return weft_machine_limit_workspace(machine, settings->memory_limit);
}
