/* A world's options, with every "auto" that depends on the machine resolved. */
#ifndef WEFT_WORLD_SETTINGS_H
#define WEFT_WORLD_SETTINGS_H

#include "base/cost_parameters.h"
#include "base/options.h"
#include "coll/comm.h"
#include "coll/schedule/selection.h"
#include "plan/machine.h"

/* All but `threads`, and part of `devices`, are the same on every rank. */
typedef struct {
    weft_isa isa;
    int threads, min_threads;
    int blas; /* WEFT_AUTO, WEFT_BLAS_ON or WEFT_BLAS_OFF */
    int64_t cache_size;
    int64_t panel_size; /* or WEFT_AUTO */
    int64_t replicate_below, memory_limit;
    weft_device_config devices;
    weft_cost_parameters costs;
    weft_tiers tiers;
    char network[sizeof(weft_token)]; /* in the option's syntax */
    weft_coll_config coll_config;     /* points into the comm's topology */
    int search;                       /* candidates to time, or 0 */
    bool reports_strategies;          /* when the world is destroyed */
    char export_path[WEFT_FILE_NAME_SIZE];
    int solver, solver_block_size; /* the arguments of weft_world_set_solver */
} weft_settings;

/* Collective, but the status is local. */
weft_status weft_settings_resolve(weft_settings *settings, const weft_options *options, weft_comm *comm);

/* Local. Assumes this host's processor, one thread per rank and unlimited memory. */
void weft_settings_init_simulated(weft_settings *settings, const weft_options *options, const weft_topology *topology);

/* Local. The planner's description of one rank, with memory_limit as its workspace_limit. */
weft_machine weft_settings_get_machine(const weft_settings *settings, int rank, int ranks);

#endif
