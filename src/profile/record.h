/* One rank's profile data, and the two reports: table and trace. */
#ifndef WEFT_PROFILE_RECORD_H
#define WEFT_PROFILE_RECORD_H

#include "profile/profile.h"

#include <limits.h>
#include <stdio.h>

enum { WEFT_NAME_SIZE = 256, WEFT_MAX_ROWS = 4096, WEFT_MAX_EVENTS = 1 << 20 };

typedef struct {
    double calls, seconds, bytes_sent, peak_bytes;
} weft_profile_counters;

static inline void weft_profile_counters_add(weft_profile_counters *total, const weft_profile_counters *part)
{
    total->calls += part->calls;
    total->seconds += part->seconds;
    total->bytes_sent += part->bytes_sent;
    total->peak_bytes = part->peak_bytes > total->peak_bytes ? part->peak_bytes : total->peak_bytes;
}

/* All calls of one name. */
typedef struct {
    char name[WEFT_NAME_SIZE];
    char algorithms[WEFT_NAME_SIZE]; /* each enclosed in spaces */
    double flops, bytes;
    weft_profile_counters regions[WEFT_PROFILE_REGION_COUNT]; /* WEFT_PROFILE_OTHER counts the operation's calls */
} weft_profile_row;

typedef struct {
    int64_t time; /* nanoseconds since weft_profile_create */
    enum { WEFT_EVENT_BEGIN, WEFT_EVENT_SWITCH, WEFT_EVENT_END } kind;
    int id; /* the row that begins, or the new region */
} weft_trace_event;

typedef struct {
    char path[PATH_MAX]; /* on rank 0 */
    FILE *file;          /* on rank 0, if the path is a stream that cannot be replaced */
    weft_trace_event *events;
    int64_t count, capacity;
    int64_t dropped_call_count;
} weft_trace;

struct weft_profile {
    weft_comm *comm;
    const weft_memory_budget *budget;
    bool prints_table;
    int64_t origin;

    /* The current operation. */
    int depth;
    weft_profile_row current;
    weft_string_buffer name;
    weft_profile_region region;
    int64_t region_start, start_bytes_sent, first_event;

    weft_trace trace; /* `events` is NULL without the trace option */
    int row_count;
    int slots[2 * WEFT_MAX_ROWS]; /* a hash table of row numbers plus one */
    weft_profile_row rows[WEFT_MAX_ROWS];
};

extern const char *const weft_profile_region_names[WEFT_PROFILE_REGION_COUNT];

/* NULL if this rank has none of that name. */
weft_profile_row *weft_profile_find_row(weft_profile *profile, const char *name);

/* Escapes unprintable bytes, backslashes and quotes as \xNN, with a doubled backslash in JSON. */
void weft_name_print(const char *name, bool is_json, weft_string_buffer *text);

/* Both are collective. A failure to write the trace is reported on standard error. */
void weft_profile_print_table(weft_profile *profile, double lifetime, FILE *stream);
void weft_trace_write(weft_profile *profile);

/* Local. */
weft_status weft_trace_open(weft_trace *trace, const char *path, int rank);

#endif
