/* Reads the clock at each change of region, and accumulates each finished operation under its name. */
#include "profile/record.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

const char *const weft_profile_region_names[WEFT_PROFILE_REGION_COUNT] = {
    "agree", "plan", "scale", "compute", "pack", "unpack", "wait", "reduce", "transfer", "other"};

static int64_t get_elapsed_nanoseconds(const weft_profile *profile)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec - profile->origin;
}

static void free_profile(weft_profile *profile)
{
    if (profile && profile->trace.file)
        fclose(profile->trace.file);
    if (profile)
        free(profile->trace.events);
    free(profile);
}

weft_status weft_profile_create(weft_call *call, const weft_options *options, const weft_memory_budget *budget,
                                weft_profile **profile)
{
    *profile = NULL;
    if (!options->profile && !*options->trace)
        return WEFT_OK;
    weft_profile *new_profile = weft_allocate(1, sizeof *new_profile);
    weft_status status = new_profile ? WEFT_OK : WEFT_ERROR_MEMORY;
    if (new_profile && *options->trace)
        status = weft_trace_open(&new_profile->trace, options->trace, call->comm->rank);
    status = weft_agree(call, status);
    if (status != WEFT_OK) {
        free_profile(new_profile);
        return status;
    }
    new_profile->comm = call->comm;
    new_profile->budget = budget;
    new_profile->prints_table = options->profile;
    new_profile->origin = get_elapsed_nanoseconds(new_profile); /* the agreement has just synchronized the ranks */
    *profile = new_profile;
    return WEFT_OK;
}

void weft_profile_destroy(weft_profile *profile)
{
    if (!profile)
        return;
    int is_finalized;
    MPI_Finalized(&is_finalized);
    if (is_finalized && profile->comm->rank == 0)
        fputs("weft: there is no profile or trace of a world that outlives MPI_Finalize\n", stderr);
    if (!is_finalized && profile->prints_table)
        weft_profile_print_table(profile, 1e-9 * (double)get_elapsed_nanoseconds(profile), stderr);
    if (!is_finalized && profile->trace.events)
        weft_trace_write(profile);
    free_profile(profile);
}

static int *find_slot(weft_profile *profile, const char *name)
{
    for (uint64_t hash = weft_hash_bytes(0, name, strlen(name));; hash++) {
        int *slot = &profile->slots[hash % WEFT_COUNT_OF(profile->slots)];
        if (*slot == 0 || strcmp(profile->rows[*slot - 1].name, name) == 0)
            return slot;
    }
}

weft_profile_row *weft_profile_find_row(weft_profile *profile, const char *name)
{
    const int row_number = *find_slot(profile, name);
    return row_number > 0 ? &profile->rows[row_number - 1] : NULL;
}

/* Once the table is full, the last row accumulates all new names. */
static weft_profile_row *find_or_add_row(weft_profile *profile, const char *name)
{
    int *slot = find_slot(profile, name);
    if (*slot == 0 && profile->row_count >= WEFT_MAX_ROWS - 1) {
        name = "(all further kinds of call)";
        slot = find_slot(profile, name);
    }
    if (*slot == 0) {
        *slot = ++profile->row_count;
        snprintf(profile->rows[*slot - 1].name, WEFT_NAME_SIZE, "%s", name);
    }
    return &profile->rows[*slot - 1];
}

void weft_name_print(const char *name, bool is_json, weft_string_buffer *text)
{
    for (const unsigned char *byte = (const unsigned char *)name; *byte; byte++)
        if (*byte >= ' ' && *byte <= '~' && *byte != '\\' && *byte != '"')
            weft_string_append(text, "%c", *byte);
        else
            weft_string_append(text, "%sx%02x", is_json ? "\\\\" : "\\", *byte);
}

/* Counts beyond the capacity, so that weft_profile_end detects the overflow. */
static void add_event(weft_trace *trace, weft_trace_event event)
{
    if (trace->count < trace->capacity)
        trace->events[trace->count] = event;
    trace->count++;
}

static void end_region(weft_profile *profile)
{
    const int64_t now = get_elapsed_nanoseconds(profile);
    const double memory = (double)profile->budget->used;
    weft_profile_counters *counters = &profile->current.regions[profile->region];
    counters->seconds += 1e-9 * (double)(now - profile->region_start);
    counters->bytes_sent += (double)(profile->comm->bytes_sent - profile->start_bytes_sent);
    if (memory > counters->peak_bytes)
        counters->peak_bytes = memory;
    profile->region_start = now;
    profile->start_bytes_sent = profile->comm->bytes_sent;
}

weft_profile *weft_profile_begin(weft_profile *profile, const char *name)
{
    if (profile->depth++ > 0)
        return profile;
    profile->current = (weft_profile_row){.regions[WEFT_PROFILE_OTHER].calls = 1};
    profile->name = weft_string_init(profile->current.name, WEFT_NAME_SIZE);
    weft_string_append(&profile->name, "%s", name);
    profile->region = WEFT_PROFILE_OTHER;
    profile->start_bytes_sent = profile->comm->bytes_sent;
    profile->first_event = profile->trace.count;
    profile->region_start = get_elapsed_nanoseconds(profile);
    add_event(&profile->trace, (weft_trace_event){profile->region_start, WEFT_EVENT_BEGIN, 0});
    return profile;
}

weft_profile_region weft_profile_switch_region(weft_profile *profile, weft_profile_region region, bool resumes)
{
    const weft_profile_region previous = profile->region;
    if (profile->depth == 0 || region == previous)
        return previous;
    end_region(profile);
    profile->region = region;
    profile->current.regions[region].calls += !resumes && region != WEFT_PROFILE_OTHER;
    add_event(&profile->trace, (weft_trace_event){profile->region_start, WEFT_EVENT_SWITCH, (int)region});
    return previous;
}

/* Appends the words that `list` lacks, as far as they fit. Each is enclosed in spaces. */
static void add_words(char list[WEFT_NAME_SIZE], const char *words)
{
    while (*words) {
        const size_t size = strcspn(words + 1, " ") + 2, length = strlen(list);
        if (!memmem(list, length, words, size) && length + size < WEFT_NAME_SIZE)
            memcpy(list + length, words, size);
        words += size;
    }
}

static void add_row(weft_profile_row *total, const weft_profile_row *part)
{
    total->flops += part->flops;
    total->bytes += part->bytes;
    add_words(total->algorithms, part->algorithms);
    for (int region = 0; region < WEFT_PROFILE_REGION_COUNT; region++)
        weft_profile_counters_add(&total->regions[region], &part->regions[region]);
}

void weft_profile_end(weft_profile *profile)
{
    if (--profile->depth > 0)
        return;
    end_region(profile);
    weft_profile_row *row = find_or_add_row(profile, profile->current.name);
    add_row(row, &profile->current);

    weft_trace *trace = &profile->trace;
    add_event(trace, (weft_trace_event){profile->region_start, WEFT_EVENT_END, 0});
    if (trace->count <= trace->capacity) {
        trace->events[profile->first_event].id = (int)(row - profile->rows);
    } else {
        trace->count = trace->capacity = profile->first_event;
        trace->dropped_call_count++;
    }
}

weft_string_buffer *weft_profile_get_name(weft_profile *profile)
{
    return profile && profile->depth == 1 ? &profile->name : NULL;
}

void weft_profile_add_work(weft_profile *profile, double flops, double bytes)
{
    if (!profile)
        return;
    profile->current.flops += flops;
    profile->current.bytes += bytes;
}

void weft_profile_add_algorithm(weft_profile *profile, const char *collective, const char *algorithm)
{
    if (!profile)
        return;
    char word[WEFT_NAME_SIZE];
    snprintf(word, sizeof word, " %.60s=%.120s ", collective, algorithm);
    for (char *letter = word + 1; letter[1]; letter++)
        if (*letter == ' ')
            *letter = '-';
    add_words(profile->current.algorithms, word);
}
