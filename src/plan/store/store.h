/* A world's stored strategies, and the record of the plans that it has executed. */
#ifndef WEFT_PLAN_STORE_STORE_H
#define WEFT_PLAN_STORE_STORE_H

#include "plan/execution_plan.h"
#include "plan/store/strategy_key.h"

enum { WEFT_MAX_STORE_ENTRIES = 4096, WEFT_MAX_STORE_FILE_BYTES = 16 << 20 };

typedef struct weft_store_entry weft_store_entry;

typedef struct {
    int count;
    weft_store_entry **entries; /* NULL, or of capacity WEFT_MAX_STORE_ENTRIES */
} weft_store_entry_list;

/* All zeros is an empty store. */
typedef struct {
    char machine[256]; /* from weft_machine_print */
    int ranks, threads;
    char *source;                   /* the file that was imported, or NULL */
    weft_store_entry_list pinned;   /* imported or autotuned; the same on all ranks */
    weft_store_entry_list recorded; /* of executed plans; only exported */
    int64_t dropped_count;          /* plans that could not be recorded */
    int64_t generation;             /* incremented when `pinned` changes */
    bool has_run;
} weft_store;

/* Sets the machine, which all functions need except those that import, export and report. */
void weft_store_init(weft_store *store, const weft_machine *machine, const weft_topology *topology);

void weft_store_finalize(weft_store *store);

/* Parses a file's text into `parsed`, which must be finalized even after a failure. */
weft_status weft_store_parse(weft_store *parsed, const char *path, const char *text);

/* Swaps `pinned` and `source` between the stores. */
void weft_store_swap_pinned(weft_store *store, weft_store *parsed);

/* Looks up the pinned strategy for a signature with checked labels. `strategy` may be NULL. If it is not, a
 * signature with a workspace_limit has no match: it is a retry after that strategy ran out of memory. */
weft_status weft_store_find(const weft_store *store, const weft_signature *signature, weft_strategy *strategy,
                            bool *is_found);

/* Records the execution of a plan without receivers. is_stored: it follows a pinned strategy. */
void weft_store_record_use(weft_store *store, const weft_execution_plan *plan, bool is_stored);

/* Pinning a strategy takes two steps, so that ranks can agree in between. Only the first can fail. */
weft_status weft_store_prepare_entry(weft_store *store, const weft_execution_plan *plan, const char *detail,
                                     weft_store_entry **entry);
void weft_store_pin_entry(weft_store *store, weft_store_entry *entry);

/* NULL is ignored. */
void weft_store_entry_destroy(weft_store_entry *entry);

/* Replaces the file with all pinned and recorded strategies. */
weft_status weft_store_export(const weft_store *store, const char *path);

/* Prints one line with the outcome of each pinned strategy. */
void weft_store_report(const weft_store *store, FILE *stream);

#endif
