/* A world: its ranks, settings, memory and workspace, and the objects that live in it. */
#ifndef WEFT_WORLD_WORLD_H
#define WEFT_WORLD_WORLD_H

#include "coll/pool.h"
#include "device/coherence.h"
#include "plan/store/store.h"
#include "profile/profile.h"
#include "world/settings.h"

#include <stddef.h>
#include <sys/queue.h>

/* Embedded in an object that weft_world_destroy destroys if it is still alive. */
typedef struct weft_cleanup_hook {
    LIST_ENTRY(weft_cleanup_hook) link;
    void (*destroy)(void *object); /* must remove the hook */
    void *object;
} weft_cleanup_hook;

typedef LIST_HEAD(weft_cleanup_list, weft_cleanup_hook) weft_cleanup_list;

/* A higher layer attaches its per-world state under the address of a static key, like an MPI attribute. */
typedef struct {
    void (*finalize)(void *state); /* called by weft_world_destroy, which then frees the state */
} weft_extension_key;

typedef struct weft_extension {
    struct weft_extension *next;
    const weft_extension_key *key;
    _Alignas(max_align_t) char state[];
} weft_extension;

struct weft_world {
    weft_comm comm;
    weft_settings settings;
    weft_pool pool;
    weft_device device;
    weft_profile *profile; /* NULL unless the options ask for a profile or a trace */

    /* Both only grow, unless memory runs out. A call may use them after weft_world_agree. */
    weft_region workspace, shared_workspace;
    int64_t workspace_peak;
    int64_t remote_access_bytes; /* accessed by sums and contractions in other ranks' local arrays */

    weft_store store;
    int64_t last_serial;
    weft_cleanup_list cleanup_hooks, late_cleanup_hooks; /* early objects may own late ones */
    weft_extension *extensions;                          /* at most one for each key, so only a few */
};

/* Local. NULL until weft_world_add_extension has succeeded for `key`. */
static inline void *weft_world_get_extension(const weft_world *world, const weft_extension_key *key)
{
    weft_extension *extension = world->extensions;
    while (extension && extension->key != key)
        extension = extension->next;
    return extension ? extension->state : NULL;
}

/* Local. Attaches `size` zeroed bytes under a new key. Returns them, or NULL if out of memory. */
void *weft_world_add_extension(weft_world *world, const weft_extension_key *key, size_t size);

/* Local. `list` is one of the world's two. */
void weft_add_cleanup_hook(weft_cleanup_list *list, weft_cleanup_hook *hook, void (*destroy)(void *), void *object);
void weft_remove_cleanup_hook(weft_cleanup_hook *hook);

/* Local. The bytes of live tensors' elements on this rank, and those that the limit leaves for workspace. */
int64_t weft_world_get_tensor_bytes(const weft_world *world);
int64_t weft_world_get_available_bytes(const weft_world *world);

/* As weft_agree, and then grows the workspaces to workspace_size, at no cost if they suffice on every rank.
 * This and creating a tensor may reallocate them, which discards their contents. */
weft_status weft_world_agree(weft_world *world, weft_call *call, weft_status local_status,
                             weft_workspace_size workspace_size);

/* Collective. Releases both workspaces to the pool. */
void weft_world_release_workspace(weft_world *world);

#endif
