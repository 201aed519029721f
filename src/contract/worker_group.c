/* Each thread is one worker of the job. Only the calling thread calls MPI. */
#include "contract/worker_group.h"

#include "coll/engine.h"
#include "kernel/cpu/blas.h"

static void poll_engine(void *comm)
{
    weft_engine_poll(comm);
}

static void run_thread(const weft_worker_group *worker_group, const weft_job *job, int stage, const weft_job_data *data,
                       int first_worker, int thread)
{
    const weft_worker worker = {.index = first_worker + thread,
                                .state = worker_group->states + thread * worker_group->workspace.state,
                                .scratch = worker_group->scratch_buffers + thread * worker_group->workspace.scratch,
                                .reuses_state = worker_group->reuses_state,
                                .poll = worker_group->polls_engine && thread == 0 ? poll_engine : NULL,
                                .context = worker_group->comm};
    weft_job_run(job, stage, data, &worker);
}

static void run_stage(const weft_worker_group *worker_group, const weft_job *job, int stage, const weft_job_data *data)
{
    WEFT_PROFILE_REGION(worker_group->profile, stage == 0 ? WEFT_PROFILE_COMPUTE : WEFT_PROFILE_REDUCE);
    const int first_worker = worker_group->spans_ranks ? worker_group->comm->rank * worker_group->threads : 0;
    const int threads = (int)weft_min(worker_group->threads, job->stages[stage].partition.workers - first_worker);
    if (threads == 1) {
        run_thread(worker_group, job, stage, data, first_worker, 0);
    } else if (threads > 1) {
#ifdef _OPENMP
#pragma omp parallel for schedule(static, 1) num_threads(threads)
#endif
        for (int thread = 0; thread < threads; thread++)
            run_thread(worker_group, job, stage, data, first_worker, thread);
    }
}

void weft_profiled_barrier(weft_comm *comm, weft_profile *profile)
{
    WEFT_PROFILE_REGION(profile, WEFT_PROFILE_WAIT);
    weft_comm_barrier(comm);
}

void weft_worker_group_run(const weft_worker_group *worker_group, const weft_job *job, const weft_job_data *data)
{
    const bool uses_blas = job->stages[0].tiling.uses_blas;
    const weft_blas_threads serial = {1, 1};
    const weft_blas_threads caller_threads = uses_blas ? weft_blas_exchange_threads(serial) : serial;
    for (int stage = 0; stage < job->stage_count; stage++) {
        run_stage(worker_group, job, stage, data);
        if (worker_group->spans_ranks)
            weft_profiled_barrier(worker_group->comm, worker_group->profile);
    }
    if (uses_blas)
        weft_blas_exchange_threads(caller_threads);
}
