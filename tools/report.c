/* Prints results, and their means and sums. */
#include "report.h"

#include <math.h>
#include <string.h>
#include <strings.h>

/* The OpenBLAS core that matches Weft's kernels, if the one in use is narrower. */
static const char *find_wider_core(const char *core, const char *kernels)
{
    static const char *const avx512_cores[] = {"SkylakeX", "Cooperlake", "SapphireRapids"};
    for (size_t i = 0; i < sizeof avx512_cores / sizeof *avx512_cores; i++)
        if (strcasecmp(core, avx512_cores[i]) == 0)
            return NULL;
    if (strcmp(kernels, "avx512") == 0)
        return "SkylakeX";
    const bool has_avx2 = strcasecmp(core, "Haswell") == 0 || strcasecmp(core, "Zen") == 0;
    return strcmp(kernels, "avx2") == 0 && !has_avx2 ? "Haswell" : NULL;
}

void report_rates(FILE *out, const machine_rates *rates, const char *blas_core, const char *kernels)
{
    fprintf(out, "# floor: %.1f GF/s f64, %.1f GF/s f32, %.1f GB/s", rates->f64_flops / 1e9, rates->f32_flops / 1e9,
            rates->bytes / 1e9);
    if (!blas_core) { /* the BLAS is not OpenBLAS */
        fputc('\n', out);
        return;
    }
    fprintf(out, ", on OpenBLAS's %s kernels\n", blas_core);
    const char *recommended_core = find_wider_core(blas_core, kernels);
    if (recommended_core)
        fprintf(out,
                "# warning: those are narrower than Weft's %s kernels, so this floor flatters Weft; "
                "set OPENBLAS_CORETYPE=%s\n",
                kernels, recommended_core);
}

/* Prints a dash for a missing value, which is 0. */
static void print_value(FILE *out, int digits, double value)
{
    if (value > 0)
        fprintf(out, "\t%.*g", digits, value);
    else
        fputs("\t-", out);
}

static double divide_or_zero(double numerator, double denominator)
{
    return denominator > 0 ? numerator / denominator : 0;
}

void report_header(FILE *out, bool has_peer)
{
    fprintf(out, "# case\tseconds\tGF/s\tfloor\t/floor\tworkspace MiB\tshare MiB%s\n",
            has_peer ? "\tpeer\tspeed-up" : "");
}

void report_result(FILE *out, const bench_result *result, bool has_peer)
{
    const measurement *m = &result->measured;
    const double mebibyte = 1 << 20;
    fprintf(out, "%s\t%.4g", result->definition->id, m->seconds);
    print_value(out, 4, divide_or_zero(count_flops(result->definition) / 1e9, m->seconds));
    print_value(out, 4, result->roofline_seconds);
    print_value(out, 3, divide_or_zero(m->seconds, result->roofline_seconds));
    fprintf(out, "\t%.1f\t%.1f", (double)m->workspace_bytes / mebibyte, (double)m->operand_bytes / mebibyte);
    if (has_peer) {
        print_value(out, 4, result->definition->peer_seconds);
        print_value(out, 3, divide_or_zero(result->definition->peer_seconds, m->seconds));
    }
    fputc('\n', out);
    fflush(out);
}

/* Ratios of times, over the cases that have both. */
typedef struct {
    int count;
    double log_sum, numerator_sum, denominator_sum;
} ratio_statistics;

static void add_ratio(ratio_statistics *statistics, double numerator, double denominator)
{
    if (numerator <= 0 || denominator <= 0)
        return;
    statistics->count++;
    statistics->log_sum += log(numerator / denominator);
    statistics->numerator_sum += numerator;
    statistics->denominator_sum += denominator;
}

static double get_geometric_mean(const ratio_statistics *statistics)
{
    return statistics->count > 0 ? exp(statistics->log_sum / statistics->count) : 0;
}

/* A NULL family means all but the small cases. */
static void report_family(FILE *out, const bench_result *results, int count, const char *family, bool has_peer)
{
    ratio_statistics seconds = {0}, over_roofline = {0}, speed_up = {0};
    for (const bench_result *result = results; result < results + count; result++)
        if (family ? strcmp(result->definition->family, family) == 0 : !is_small(result->definition)) {
            add_ratio(&seconds, result->measured.seconds, 1);
            add_ratio(&over_roofline, result->measured.seconds, result->roofline_seconds);
            add_ratio(&speed_up, result->definition->peer_seconds, result->measured.seconds);
        }
    if (seconds.count == 0)
        return;
    fprintf(out, "# %s\t%d\t%.4g", family ? family : "all but small", seconds.count, get_geometric_mean(&seconds));
    print_value(out, 3, get_geometric_mean(&over_roofline));
    print_value(out, 4, seconds.numerator_sum);
    print_value(out, 3, divide_or_zero(over_roofline.numerator_sum, over_roofline.denominator_sum));
    if (has_peer) {
        fprintf(out, "\t%d", speed_up.count);
        print_value(out, 3, get_geometric_mean(&speed_up));
        print_value(out, 3, divide_or_zero(speed_up.numerator_sum, speed_up.denominator_sum));
    }
    fputc('\n', out);
}

void report_summary(FILE *out, const bench_result *results, int count, bool has_peer)
{
    fprintf(out, "#\n# family\tcases\tgeomean\t/floor\tsum\t/floor%s\n",
            has_peer ? "\tpeer's cases\tgeomean speed-up\tspeed-up of sum" : "");
    for (int i = 0; i < count; i++) {
        int first = 0;
        while (strcmp(results[first].definition->family, results[i].definition->family) != 0)
            first++;
        if (first == i)
            report_family(out, results, count, results[i].definition->family, has_peer);
    }
    report_family(out, results, count, NULL, has_peer);
}
