/* Preloaded into oversubscribed ranks and their launcher. MPICH busy-polls UCX, so a waiting rank would
 * consume the time slice that its peer needs. */
#include <dlfcn.h>
#include <sched.h>
#include <unistd.h>

typedef unsigned poll_function(void *worker);

unsigned ucp_worker_progress(void *worker)
{
    static poll_function *poll_ucx;
    if (!poll_ucx) /* By name, since an MPI that loads UCX as a plugin keeps it out of the global scope. */
        poll_ucx = (poll_function *)dlsym(dlopen("libucp.so.0", RTLD_LAZY), __func__);
    const unsigned completed = poll_ucx(worker);
    if (!completed)
        sched_yield();
    return completed;
}

/* Hydra calls setsid for each rank. Linux schedules each session as a separate autogroup, and sched_yield
 * does not cross autogroups. A process group is sufficient for the launcher. */
pid_t setsid(void)
{
    return setpgid(0, 0) == 0 ? getpid() : -1;
}
