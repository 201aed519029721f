/* Runs a job on this rank's threads, alone or together with the other ranks of its node. */
#ifndef WEFT_CONTRACT_WORKER_GROUP_H
#define WEFT_CONTRACT_WORKER_GROUP_H

#include "coll/comm.h"
#include "kernel/driver/job.h"
#include "profile/profile.h"

typedef struct {
    weft_comm *comm;
    weft_profile *profile;
    bool spans_ranks;  /* otherwise only this rank's threads */
    bool polls_engine; /* messages are in flight */
    int threads;
    weft_job_workspace workspace;
    char *states, *scratch_buffers; /* one for each thread */
    bool reuses_state;              /* see weft_worker */
} weft_worker_group;

void weft_worker_group_run(const weft_worker_group *worker_group, const weft_job *job, const weft_job_data *data);

/* A barrier that the profile counts as waiting. */
void weft_profiled_barrier(weft_comm *comm, weft_profile *profile);

#endif
