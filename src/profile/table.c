/* Reduces the ranks' rows, and prints them by operation and by region. */
#include "profile/record.h"

#include <stdlib.h>
#include <string.h>

/* One rank's metrics, or their sums or maxima over the ranks. */
typedef struct {
    weft_profile_counters total;
    double busy_seconds; /* the basis of the imbalance */
    double region_seconds[WEFT_PROFILE_REGION_COUNT];
} profile_metrics;

typedef struct {
    double calls, flops, bytes; /* rank 0's */
    profile_metrics sum, max;
} table_line;

static table_line reduce_metrics(const weft_comm *comm, const profile_metrics *local, double flops, double bytes)
{
    enum { COUNT = sizeof(profile_metrics) / sizeof(double) };
    table_line line = {local->total.calls, flops, bytes, .sum = *local};
    MPI_Reduce(local, &line.sum, COUNT, MPI_DOUBLE, MPI_SUM, 0, comm->mpi);
    MPI_Reduce(local, &line.max, COUNT, MPI_DOUBLE, MPI_MAX, 0, comm->mpi);
    return line;
}

static profile_metrics get_metrics(const weft_profile_row *row)
{
    profile_metrics local = {.busy_seconds = 0};
    for (int region = 0; row && region < WEFT_PROFILE_REGION_COUNT; region++) {
        weft_profile_counters_add(&local.total, &row->regions[region]);
        local.region_seconds[region] = row->regions[region].seconds;
        if (region != WEFT_PROFILE_AGREE && region != WEFT_PROFILE_WAIT)
            local.busy_seconds += row->regions[region].seconds;
    }
    local.total.calls = row ? row->regions[WEFT_PROFILE_OTHER].calls : 0;
    return local;
}

static double divide_or_zero(double numerator, double denominator)
{
    return denominator > 0 ? numerator / denominator : 0;
}

static void print_heading(FILE *stream)
{
    fprintf(stream, "\n%9s %11s %10s %8s %10s %10s %9s %9s ", "calls", "seconds", "Gflop", "Gflop/s", "MB", "sent-MB",
            "imbalance", "peak-MB");
}

static void print_line(const table_line *line, int ranks, FILE *stream)
{
    const double seconds = line->sum.total.seconds / ranks;
    fprintf(stream, "%9.0f %11.6f %10.4g %8.2f %10.4g %10.4g %9.2f %9.4g ", line->calls, seconds, line->flops / 1e9,
            divide_or_zero(line->flops / 1e9, seconds), line->bytes / 1e6, line->sum.total.bytes_sent / 1e6,
            divide_or_zero(line->max.busy_seconds * ranks, line->sum.busy_seconds), line->max.total.peak_bytes / 1e6);
}

static void print_operation(const table_line *line, const weft_profile_row *row, int ranks, FILE *stream)
{
    print_line(line, ranks, stream);
    for (int region = 0; region < WEFT_PROFILE_REGION_COUNT; region++)
        fprintf(stream, "%*.0f ", (int)strlen(weft_profile_region_names[region]),
                100 * divide_or_zero(line->sum.region_seconds[region], line->sum.total.seconds));
    char name[8 * WEFT_NAME_SIZE];
    weft_string_buffer text = weft_string_init(name, sizeof name);
    weft_name_print(row->name, false, &text);
    fprintf(stream, " %s%s%s%s\n", name, *row->algorithms ? " {" : "", row->algorithms, *row->algorithms ? "}" : "");
}

static int compare_by_time(const void *a, const void *b)
{
    const double first = get_metrics(*(const weft_profile_row *const *)a).total.seconds,
                 second = get_metrics(*(const weft_profile_row *const *)b).total.seconds;
    return (first < second) - (first > second);
}

/* Rank 0 broadcasts its names, since a call on which ranks disagreed may have left them different rows. */
static void print_operations(weft_profile *profile, FILE *stream)
{
    const weft_comm *comm = profile->comm;
    const weft_profile_row *sorted_rows[WEFT_MAX_ROWS];
    int count = profile->row_count;
    for (int r = 0; r < count; r++)
        sorted_rows[r] = &profile->rows[r];
    qsort(sorted_rows, (size_t)count, sizeof(const weft_profile_row *), compare_by_time);
    MPI_Bcast(&count, 1, MPI_INT, 0, comm->mpi);
    for (int r = 0; r < count; r++) {
        weft_profile_row root_row =
            comm->rank == 0 && r < profile->row_count ? *sorted_rows[r] : (weft_profile_row){.flops = 0};
        MPI_Bcast(root_row.name, sizeof root_row.name, MPI_CHAR, 0, comm->mpi);
        const profile_metrics local = get_metrics(weft_profile_find_row(profile, root_row.name));
        const table_line line = reduce_metrics(comm, &local, root_row.flops, root_row.bytes);
        if (comm->rank == 0)
            print_operation(&line, &root_row, comm->size, stream);
    }
}

static void print_region(const weft_profile *profile, weft_profile_region region, FILE *stream)
{
    profile_metrics local = {.busy_seconds = 0};
    double flops = 0, bytes = 0;
    for (const weft_profile_row *row = profile->rows; row < profile->rows + profile->row_count; row++) {
        weft_profile_counters_add(&local.total, &row->regions[region]);
        flops += region == WEFT_PROFILE_COMPUTE ? row->flops : 0;
        bytes += region == WEFT_PROFILE_COMPUTE ? row->bytes : 0;
    }
    local.busy_seconds = local.total.seconds;
    const table_line line = reduce_metrics(profile->comm, &local, flops, bytes);
    if (profile->comm->rank == 0 && line.max.total.calls > 0) {
        print_line(&line, profile->comm->size, stream);
        fprintf(stream, " %s\n", weft_profile_region_names[region]);
    }
}

void weft_profile_print_table(weft_profile *profile, double lifetime, FILE *stream)
{
    const bool is_root = profile->comm->rank == 0;
    if (is_root) {
        fprintf(stream, "\nWeft profile of %d rank%s over %.6f seconds; phases are in percent\n", profile->comm->size,
                profile->comm->size > 1 ? "s" : "", lifetime);
        print_heading(stream);
        for (int region = 0; region < WEFT_PROFILE_REGION_COUNT; region++)
            fprintf(stream, "%s ", weft_profile_region_names[region]);
        fputs(" operation\n", stream);
    }
    print_operations(profile, stream);
    if (is_root) {
        print_heading(stream);
        fputs(" phase\n", stream);
    }
    for (weft_profile_region region = 0; region < WEFT_PROFILE_REGION_COUNT; region++)
        print_region(profile, region, stream);
}
