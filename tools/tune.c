/* weft tune: times the algorithms of each collective, and writes the fastest as rules. */
#include "base/replacement.h"
#include "collective_timer.h"
#include "commands.h"
#include "rates.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_BYTES = 64 << 20, SIZE_FACTOR = 4, MAX_RANK_COUNTS = 3, FILE_SIZE = 1 << 16 };
enum { DEFAULT_SECONDS = 60, MAX_SECONDS = 3600 };
enum { MPI_VARIANT, DEFAULT_VARIANT, FIRST_CANDIDATE };

/* Hysteresis: a new rule needs this speed-up over the current one, so that noise creates few rules. */
static const double MIN_SPEEDUP = 1.08;

/* Overrides WEFT_OPTIONS and --options, which must not affect the variants. */
static const char neutral_options[] = "bcast=auto allreduce=auto reduce_scatter=auto allgather=auto alltoall=auto "
                                      "bcast_segment=auto bcast_fanout=auto direct_peers=auto chunk_size=auto "
                                      "composition=auto";

static const struct {
    collective first, last;
    const char *algorithm, *parameters;
} candidates[] = {
    {BCAST, ALLTOALL, "shared", ""},
    {BCAST, BCAST, "linear", ""},
    {BCAST, BCAST, "binomial", ""},
    {BCAST, BCAST, "knomial", ""},
    {BCAST, BCAST, "binary", ""},
    {BCAST, BCAST, "split-binary", ""},
    {BCAST, BCAST, "split-binary", " bcast_segment=8K"},
    {BCAST, BCAST, "chain", ""},
    {BCAST, BCAST, "pipeline", ""},
    {BCAST, BCAST, "pipeline", " bcast_segment=16K"},
    {BCAST, BCAST, "pipeline", " bcast_segment=1M"},
    {BCAST, BCAST, "scatter-allgather", ""},
    {ALLREDUCE, ALLTOALL, "ring", ""},
    {ALLREDUCE, ALLTOALL, "direct", ""},
    {ALLREDUCE, ALLTOALL, "direct", " direct_peers=4"},
    {ALLREDUCE, ALLTOALL, "halving-doubling", ""},
    {ALLREDUCE, REDUCE_SCATTER, "ring", " chunk_size=16M"},
    {ALLREDUCE, REDUCE_SCATTER, "ring", " chunk_size=256K"},
    {ALLREDUCE, ALLREDUCE, "recursive-doubling", ""},
    {ALLREDUCE, ALLREDUCE, "recursive-doubling", " composition=baseline"},
    {ALLREDUCE, ALLREDUCE, "double-binary-tree", ""},
};

typedef struct {
    char *options;
    FILE *rules; /* NULL on all ranks but the first */
    double start, seconds;
    int remaining_sweeps;
    int64_t max_buffer_bytes;
} tuner_state;

/* Each candidate runs at each level that has work, with the default at the other. */
static void add_variants(collective_timer *timer, const weft_world_info *info)
{
    const bool has_level[2] = {info->ranks > info->nodes, info->nodes > 1};
    const bool can_share_memory[2] = {info->shared_memory || info->nodes > 1, false};
    const char *name = collective_names[timer->kind];
    timer->variants[MPI_VARIANT].is_mpi = true;
    snprintf(timer->variants[MPI_VARIANT].options, OPTIONS_SIZE, "%s=mpi", name);
    timer->variant_count = FIRST_CANDIDATE;
    for (size_t c = 0; c < sizeof candidates / sizeof *candidates; c++)
        for (int level = 0; level < 2 && candidates[c].first <= timer->kind && timer->kind <= candidates[c].last;
             level++)
            if (has_level[level] && (can_share_memory[level] || strcmp(candidates[c].algorithm, "shared") != 0))
                snprintf(timer->variants[timer->variant_count++].options, OPTIONS_SIZE, "%s=%s,%s%s", name,
                         level == 0 ? candidates[c].algorithm : "auto", level == 1 ? candidates[c].algorithm : "auto",
                         candidates[c].parameters);
}

/* MPI is never selected for a reduction, since it does not guarantee identical bits on all ranks. */
static const timed_variant *select_variant(const collective_timer *timer, const timed_variant *current)
{
    const timed_variant *best = &timer->variants[FIRST_CANDIDATE];
    for (const timed_variant *variant = best; variant < timer->variants + timer->variant_count; variant++)
        best = variant->seconds < best->seconds ? variant : best;
    if (timer->kind != ALLREDUCE && timer->kind != REDUCE_SCATTER &&
        timer->variants[MPI_VARIANT].seconds < best->seconds)
        best = &timer->variants[MPI_VARIANT];
    return current && current->seconds < best->seconds * MIN_SPEEDUP ? current : best;
}

typedef struct {
    char text[24];
} size_string;

static size_string format_size(int64_t bytes)
{
    const int shift = bytes >= 1 << 20 ? 20 : bytes >= 1 << 10 ? 10 : 0;
    size_string size;
    snprintf(size.text, sizeof size.text, "%" PRId64 "%s", bytes >> shift, shift == 20 ? "M" : shift ? "K" : "");
    return size;
}

static void print_row(const collective_timer *timer, int64_t bytes, const timed_variant *selected)
{
    const double mpi_seconds = timer->variants[MPI_VARIANT].seconds,
                 default_seconds = timer->variants[DEFAULT_VARIANT].seconds;
    printf("%7s %11.2f %11.2f %6.2f %11.2f %6.2f  %s\n", format_size(bytes).text, 1e6 * mpi_seconds,
           1e6 * default_seconds, mpi_seconds / default_seconds, 1e6 * selected->seconds,
           mpi_seconds / selected->seconds, selected->options);
    fflush(stdout);
}

static int64_t get_next_size(int64_t bytes)
{
    return bytes < MAX_BYTES && bytes * SIZE_FACTOR > MAX_BYTES ? MAX_BYTES : bytes * SIZE_FACTOR;
}

/* A size between the previous measured one and `bytes`. */
static int64_t get_rule_threshold(int64_t bytes)
{
    return bytes == MAX_BYTES ? bytes / 4 * 3 : bytes / 2;
}

/* Stops before a size that would exceed the deadline. */
static bool sweep_sizes(const tuner_state *tuner, collective_timer *timer, int rank_count, int64_t max_bytes,
                        double deadline)
{
    const timed_variant *current = NULL;
    for (int64_t bytes = sizeof(double); bytes <= max_bytes; bytes = get_next_size(bytes)) {
        int remaining_sizes = 0;
        for (int64_t later = bytes; later <= max_bytes; later = get_next_size(later))
            remaining_sizes++;
        const double remaining_seconds = deadline - get_max_elapsed(timer->comm, tuner->start);
        double min_seconds = 0;
        for (int i = 0; i < timer->variant_count; i++)
            min_seconds += 2 * SIZE_FACTOR * timer->variants[i].seconds;
        if (current && min_seconds > remaining_seconds) {
            if (tuner->rules)
                printf("%7s and more: no time left, so the last rule stands\n", format_size(bytes).text);
            break;
        }
        if (!time_variants(timer, bytes, remaining_seconds / (remaining_sizes + 2) / timer->variant_count))
            return false;
        const timed_variant *selected = select_variant(timer, current);
        if (tuner->rules)
            print_row(timer, bytes, selected);
        if (tuner->rules && selected != current)
            fprintf(tuner->rules, "rule ranks=%d bytes=%-5s %s\n", rank_count,
                    format_size(current ? get_rule_threshold(bytes) : 0).text, selected->options);
        current = selected;
    }
    return true;
}

static bool tune_collective(tuner_state *tuner, MPI_Comm comm, const weft_world_info *info, collective kind)
{
    const double now = get_max_elapsed(comm, tuner->start);
    const double deadline = now + (tuner->seconds - now) / tuner->remaining_sweeps--;
    int64_t max_bytes = sizeof(double);
    while (max_bytes < MAX_BYTES &&
           get_next_size(max_bytes) * get_block_count(kind, info->ranks) <= tuner->max_buffer_bytes)
        max_bytes = get_next_size(max_bytes);
    if (tuner->rules) {
        printf("\n%s: ranks %d, nodes %d (%.0f of about %.0f seconds gone)\n", collective_names[kind], info->ranks,
               info->nodes, now, tuner->seconds);
        printf("%7s %11s %11s %6s %11s %6s  %s\n", "bytes", "MPI us", "default us", "gain", "tuned us", "gain", "rule");
        fprintf(tuner->rules, "\n# %s: ranks %d, nodes %d\n", collective_names[kind], info->ranks, info->nodes);
    }
    collective_timer timer = {.comm = comm, .kind = kind};
    add_variants(&timer, info);
    const bool ok = init_collective_timer(&timer, tuner->options, max_bytes) &&
                    sweep_sizes(tuner, &timer, info->ranks, max_bytes, deadline);
    finalize_collective_timer(&timer);
    return ok;
}

static bool is_true_on_all_ranks(bool ok)
{
    int all = ok;
    MPI_Allreduce(MPI_IN_PLACE, &all, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
    return all;
}

static bool tune_first_ranks(tuner_state *tuner, int rank_count, int rank)
{
    MPI_Comm comm;
    MPI_Comm_split(MPI_COMM_WORLD, rank < rank_count ? 0 : MPI_UNDEFINED, rank, &comm);
    if (comm == MPI_COMM_NULL)
        return is_true_on_all_ranks(true);
    weft_world *world;
    weft_world_info info;
    bool ok = CHECK_STATUS(weft_world_create(comm, tuner->options, &world)) &&
              CHECK_STATUS(weft_world_get_info(world, &info));
    weft_world_destroy(world);
    for (collective kind = BCAST; ok && kind < COLLECTIVE_COUNT; kind++)
        ok = tune_collective(tuner, comm, &info, kind);
    MPI_Comm_free(&comm);
    return is_true_on_all_ranks(ok);
}

static bool has_processor_per_rank(void)
{
    MPI_Comm node;
    int rank_count;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_size(node, &rank_count);
    MPI_Comm_free(&node);
    return is_true_on_all_ranks(rank_count <= sysconf(_SC_NPROCESSORS_ONLN));
}

static void write_header(const tuner_state *tuner, const weft_world_info *info)
{
    static const char warning[] = "# Warning: ranks outnumbered processors, so these times say little.\n";
    const bool is_oversubscribed = !has_processor_per_rank();
    if (!tuner->rules)
        return;
    fprintf(tuner->rules,
            "# Written by weft tune %s. To use it, set WEFT_CONFIG to this file's path.\n"
            "# A rule holds from its ranks and bytes up. Of those that hold, the one with the most ranks wins,\n"
            "# and then the one with the most bytes. Two values are for inside a node and between nodes.\n"
            "%sversion = 1\n",
            info->version, is_oversubscribed ? warning : "");
    fputs(is_oversubscribed ? warning : "", stdout);
}

/* Groups within a contraction are smaller than the world, so fewer ranks get rules too. */
static bool tune_all(tuner_state *tuner, const weft_world_info *info)
{
    int rank_counts[MAX_RANK_COUNTS], count = 0;
    for (int rank_count = info->ranks; rank_count >= 2 && count < MAX_RANK_COUNTS; rank_count /= SIZE_FACTOR)
        rank_counts[count++] = rank_count;
    tuner->remaining_sweeps = count * COLLECTIVE_COUNT;
    write_header(tuner, info);
    write_rates(tuner->rules);
    for (int i = 0; i < count; i++)
        if (!tune_first_ranks(tuner, rank_counts[i], info->rank))
            return false;
    return true;
}

static void print_text(const void *text, FILE *stream)
{
    fputs(text, stream);
}

/* Returns 0 or an error number. */
static int write_in_place(const char *path, const char *text)
{
    const int descriptor = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (descriptor < 0)
        return errno;
    const int error = text ? weft_write_to_descriptor(descriptor, print_text, text) : 0;
    close(descriptor);
    return error;
}

/* A NULL text only checks that `path` can be written. */
static bool save_rules(const char *path, const char *text)
{
    const int error = weft_is_stream_path(path) ? write_in_place(path, text)
                                                : weft_replace_file(path, text ? print_text : NULL, text);
    return !error || FAIL("cannot write %s: %s", path, weft_get_file_error_message(error));
}

static bool parse_seconds(const char *text, double *seconds)
{
    char *end;
    *seconds = strtod(text, &end);
    return (!*end && *seconds >= 1 && *seconds <= MAX_SECONDS) ||
           FAIL("--seconds is \"%s\", and not a number from 1 to %d", text, MAX_SECONDS);
}

/* Checks that the file is writable before tuning, and replaces it only afterwards. */
bool run_tune(const arguments *args, weft_world *world, const weft_world_info *info)
{
    (void)world;
    static char rules[FILE_SIZE];
    const char *path = args->flags[OUTPUT], *options = args->flags[OPTIONS];
    const bool is_root = info->rank == 0;
    tuner_state tuner = {.start = MPI_Wtime(), .seconds = DEFAULT_SECONDS};
    if (args->flags[SECONDS] && !parse_seconds(args->flags[SECONDS], &tuner.seconds))
        return mark_usage_error();
    if (info->ranks < 2)
        return FAIL("tune needs at least 2 ranks; start it with mpirun, as you would a job");
    tuner.rules = is_root ? fmemopen(rules, sizeof rules, "w") : NULL;
    tuner.max_buffer_bytes =
        info->memory_limit / 8 < 2 * (int64_t)MAX_BYTES ? info->memory_limit / 8 : 2 * (int64_t)MAX_BYTES;
    if (asprintf(&tuner.options, "%s\n%s", options ? options : "", neutral_options) < 0)
        tuner.options = NULL;
    bool ok = is_true_on_all_ranks(tuner.options && (!is_root || (tuner.rules && save_rules(path, NULL)))) &&
              tune_all(&tuner, info);
    if (tuner.rules)
        fclose(tuner.rules);
    free(tuner.options);
    ok = ok && is_true_on_all_ranks(!is_root || save_rules(path, rules));
    if (ok && is_root)
        printf("\nWrote %s. To use it, set WEFT_CONFIG to its path.\n", path);
    return ok;
}
