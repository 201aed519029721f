/* A world's time profile, by operation and region. To instrument a function:
 *
 *     WEFT_PROFILE_OPERATION(world->profile, "weft_tensor_scale");
 *     WEFT_PROFILE_REGION(world->profile, WEFT_PROFILE_COMPUTE);
 *
 * Each lasts to the end of its scope. A nested operation counts as part of the outer one; a nested region
 * suspends the outer one. All hooks are local, belong to the calling thread, and cost one branch when the
 * profile is NULL. */
#ifndef WEFT_PROFILE_PROFILE_H
#define WEFT_PROFILE_PROFILE_H

#include "base/memory.h"
#include "base/options.h"
#include "coll/agree.h"

typedef enum {
    WEFT_PROFILE_AGREE,
    WEFT_PROFILE_PLAN,
    WEFT_PROFILE_SCALE,
    WEFT_PROFILE_COMPUTE,
    WEFT_PROFILE_PACK,
    WEFT_PROFILE_UNPACK,
    WEFT_PROFILE_WAIT,
    WEFT_PROFILE_REDUCE,
    WEFT_PROFILE_TRANSFER, /* between the host and a device */
    WEFT_PROFILE_OTHER,    /* whatever an operation does outside the rest */
    WEFT_PROFILE_REGION_COUNT
} weft_profile_region;

typedef struct weft_profile weft_profile;

/* Collective. Gives NULL without the profile and trace options. Keeps pointers to call->comm and `budget`. */
weft_status weft_profile_create(weft_call *call, const weft_options *options, const weft_memory_budget *budget,
                                weft_profile **profile);

/* Collective. Prints the table, writes the trace, and frees the profile. NULL is ignored. */
void weft_profile_destroy(weft_profile *profile);

/* The name of the current operation, which the caller may extend with any bytes: calls of one name share a
 * row. NULL if there is no profile, or if the operation is nested. */
weft_string_buffer *weft_profile_get_name(weft_profile *profile);

/* Adds to the current operation's flops and operand bytes, both totals over all ranks. */
void weft_profile_add_work(weft_profile *profile, double flops, double bytes);

/* Records that the current operation ran a collective, such as "bcast", with `algorithm`. */
void weft_profile_add_algorithm(weft_profile *profile, const char *collective, const char *algorithm);

#define WEFT_PROFILE_OPERATION(profile, name)                                                                          \
    weft_profile *const weft_operation_ __attribute__((cleanup(weft_profile_leave_operation), unused)) =               \
        (profile) ? weft_profile_begin(profile, name) : NULL

#define WEFT_PROFILE_REGION(profile, region) WEFT_PROFILE_REGION_AT(__LINE__, profile, region)

/* ---- Implementation of the macros ---- */

weft_profile *weft_profile_begin(weft_profile *profile, const char *name);
void weft_profile_end(weft_profile *profile);

/* Returns the previous region. */
weft_profile_region weft_profile_switch_region(weft_profile *profile, weft_profile_region region, bool resumes);

typedef struct {
    weft_profile *profile;
    weft_profile_region interrupted;
} weft_region_scope;

static inline void weft_profile_leave_operation(weft_profile *const *profile)
{
    if (*profile)
        weft_profile_end(*profile);
}

static inline void weft_profile_leave_region(const weft_region_scope *scope)
{
    if (scope->profile)
        weft_profile_switch_region(scope->profile, scope->interrupted, true);
}

#define WEFT_CONCATENATE(a, b) a##b
#define WEFT_PROFILE_REGION_AT(line, profile, region)                                                                  \
    const weft_region_scope WEFT_CONCATENATE(weft_region_, line)                                                       \
        __attribute__((cleanup(weft_profile_leave_region), unused)) = {                                                \
            profile, (profile) ? weft_profile_switch_region(profile, region, false) : WEFT_PROFILE_OTHER}

#endif
