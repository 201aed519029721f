/* Options: "key=value" pairs from a call, an environment variable or a file. */
#ifndef WEFT_BASE_OPTIONS_H
#define WEFT_BASE_OPTIONS_H

#include "base/cost_parameters.h"
#include "base/network.h"
#include "base/option_spec.h"
#include "base/tuning.h"

/* A keyword's value is its index in the key's choices, and "auto" is 0 wherever it is allowed. */
enum { WEFT_AUTO = 0 };
enum { WEFT_BLAS_ON = 1, WEFT_BLAS_OFF };
enum { WEFT_DEVICE_CPU = 1, WEFT_DEVICE_CUDA };
enum { WEFT_MAX_SEARCH_CANDIDATES = 16 };

typedef struct {
    int64_t shared_memory; /* 0 or 1 */
    int64_t replicate_below, ranks_per_node, memory_limit;
    int64_t device, device_memory, device_messages, profile;
    char device_plugin[WEFT_FILE_NAME_SIZE]; /* empty for the installed one */
    char import_strategies[WEFT_FILE_NAME_SIZE], export_strategies[WEFT_FILE_NAME_SIZE];
    int64_t search; /* candidates to time, or 0 */
    int64_t threads;
    int64_t kernels; /* the weft_isa plus 1 */
    int64_t blas;
    int64_t cache_size, panel_size;
    char trace[WEFT_FILE_NAME_SIZE]; /* empty if there is none */
    int64_t queue;                   /* 1 for LIFO polling of requests */
    int64_t send_cycles[WEFT_MAX_LEVELS], message_cycles[WEFT_MAX_LEVELS], copy_cycles; /* decimal */
    int64_t domain_cycles, socket_cycles, hop_cycles, taper;                            /* decimal */
    int64_t topology;                                                                   /* 0 or 1 */
    weft_network network;
    weft_tuning_table tuning_table;
} weft_options;

weft_options weft_options_get_defaults(void);

/* Each of these changes only the options that its source names. NULL names none. */
weft_status weft_options_parse(weft_options *options, const char *text);
weft_status weft_options_load(weft_options *options, const char *path);

/* The file that WEFT_CONFIG names, and then WEFT_OPTIONS. */
weft_status weft_options_load_environment(weft_options *options);

/* Bytes that hold the printed form of any options, without truncation. */
enum { WEFT_OPTIONS_TEXT_SIZE = 8192 };

/* The normal form: the options that differ from their defaults, without the rules. */
void weft_options_print(const weft_options *options, weft_string_buffer *text);

/* The default rates, overridden by the options. */
weft_rates weft_options_get_rates(const weft_options *options);

#endif
