/* Prints a forecast as text or JSON. */
#include "forecast.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_PRINTED_RANKS = 8 };

byte_string format_bytes(int64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    int unit = 0;
    while (unit < 6 && bytes >> (10 * unit) >= 1024)
        unit++;
    const double number = (double)bytes / (double)((int64_t)1 << (10 * unit));
    byte_string string;
    snprintf(string.text, sizeof string.text, "%.4g %s", number, units[unit]);
    return string;
}

static bool has_link(const char *chain, int axis)
{
    for (const char *link = chain; (link = strchr(link, 'p')); link++)
        if (strtol(link + 1, NULL, 10) == axis)
            return true;
    return false;
}

/* Prints the ranks along a grid axis, with a bar at each node boundary. */
static void print_axis(const weft_forecast_step *step, int axis, int size, int stride, int ranks_per_node)
{
    int width = printf("    p%-2d ", axis);
    for (const weft_forecast_index *index = step->indices; index < step->indices + step->index_count; index++)
        if (has_link(index->chain, axis))
            width += printf("%s", index->labels);
    printf("%*s[", width < 14 ? 14 - width : 1, "");
    for (int coordinate = 0; coordinate < size; coordinate++) {
        if (coordinate == MAX_PRINTED_RANKS && size > MAX_PRINTED_RANKS + 1) {
            printf(" ...");
            coordinate = size - 1;
        }
        const bool is_node_boundary =
            coordinate > 0 && coordinate * stride / ranks_per_node != (coordinate - 1) * stride / ranks_per_node;
        printf("%s %d", is_node_boundary ? " |" : "", coordinate * stride);
    }
    printf(" ]\n");
}

static void print_grid(const weft_forecast *forecast, const weft_forecast_step *step)
{
    const bool spans_nodes = forecast->nodes > 1 && strcmp(step->path, "messages") == 0;
    printf("  grid %s%s\n", step->grid, spans_nodes ? ", with | between nodes" : "");
    const char *next = step->grid;
    for (int axis = 0, stride = 1; *next; axis++) {
        char *end;
        const int size = (int)strtol(next, &end, 10);
        if (size > 1)
            print_axis(step, axis, size, stride, spans_nodes ? forecast->ranks_per_node : INT32_MAX);
        stride *= size;
        next = end + (*end == 'x');
    }
    printf("    %-9s %12s %6s %7s  %s\n", "index", "length", "ways", "panels", "chain");
    for (const weft_forecast_index *index = step->indices; index < step->indices + step->index_count; index++)
        printf("    %-9s %12" PRId64 " %6d %7" PRId64 "  %s\n", index->labels, index->length, index->ways,
               index->panels, index->chain);
}

static void print_operand(const weft_forecast_operand *operand)
{
    const char *next = strchr(operand->mapping, ':');
    printf("  %s on grid %.*s: %s a rank; a rank takes up to %s from others\n", operand->name,
           (int)(next - operand->mapping), operand->mapping, format_bytes(operand->block_bytes).text,
           format_bytes(operand->max_bytes_received).text);
    for (const char *label = operand->labels; *label; label++) {
        next += strlen(", ");
        printf("    %c --> %.*s\n", *label, (int)strcspn(next, ","), next);
        next += strcspn(next, ",");
    }
}

void print_forecast(const weft_forecast *forecast)
{
    printf("machine: %s\n", forecast->machine);
    for (int s = 0; s < forecast->step_count; s++) {
        const weft_forecast_step *step = &forecast->steps[s];
        printf("\nstep %d%s: %s\n", s + 1, step->stored ? ", as stored" : "", step->description);
        printf("  %d of %d ranks work, for about %.3g s\n", step->working_ranks, forecast->ranks, step->seconds);
        print_grid(forecast, step);
        for (int operand = 0; operand < step->operand_count; operand++)
            print_operand(&step->operands[operand]);
    }
    printf("\ntraffic of all ranks\n");
    for (const weft_forecast_level *level = forecast->levels; level < forecast->levels + forecast->level_count; level++)
        printf("  across %s %-8s %s\n", strcmp(level->name, "machine") == 0 ? "the" : "one", level->name,
               format_bytes(level->bytes).text);
    printf("  between nodes       %s\n", format_bytes(forecast->internode_bytes).text);
    printf("most that one rank\n");
    printf("  receives            %s\n", format_bytes(forecast->max_bytes_received).text);
    printf("  holds               %s, of which tensors are %s; the limit is %s\n",
           format_bytes(forecast->peak_bytes).text, format_bytes(forecast->tensor_bytes).text,
           forecast->memory_limit ? format_bytes(forecast->memory_limit).text : "none");
    printf("estimated time        %.3g s\n", forecast->seconds);
    printf("planning time         %.3g s on one rank\n", forecast->planning_seconds);
    if (forecast->planned_ranks == forecast->ranks)
        printf("Every rank was planned for, so the bytes are exact.\n");
    else
        printf("%d ranks were sampled of all %d, so the bytes are estimates; --every-rank makes them exact.\n",
               forecast->planned_ranks, forecast->ranks);
}

/* Bytes above 127 need not be valid UTF-8, so they are escaped as Latin-1. */
static void print_json_string(const char *name, const char *text)
{
    printf("\"%s\": \"", name);
    for (const unsigned char *next = (const unsigned char *)text; *next; next++)
        printf(*next < ' ' || *next > '~' || *next == '"' || *next == '\\' ? "\\u%04x" : "%c", *next);
    printf("\", ");
}

static void print_step_as_json(const weft_forecast_step *step)
{
    printf("    {");
    print_json_string("path", step->path);
    print_json_string("grid", step->grid);
    print_json_string("description", step->description);
    printf("\"stored\": %s,\n     \"working_ranks\": %d, \"rounds\": %" PRId64 ", \"seconds\": %.6g,\n",
           step->stored ? "true" : "false", step->working_ranks, step->rounds, step->seconds);
    printf("     \"indices\": [");
    for (const weft_forecast_index *index = step->indices; index < step->indices + step->index_count; index++) {
        printf("%s\n       {", index > step->indices ? "," : "");
        print_json_string("labels", index->labels);
        print_json_string("chain", index->chain);
        printf("\"length\": %" PRId64 ", \"ways\": %d, \"panels\": %" PRId64 "}", index->length, index->ways,
               index->panels);
    }
    printf("],\n     \"operands\": [");
    for (const weft_forecast_operand *operand = step->operands; operand < step->operands + step->operand_count;
         operand++) {
        printf("%s\n       {", operand > step->operands ? "," : "");
        print_json_string("name", operand->name);
        print_json_string("labels", operand->labels);
        print_json_string("mapping", operand->mapping);
        printf("\"block_bytes\": %" PRId64 ", \"bytes_received\": %" PRId64 "}", operand->block_bytes,
               operand->max_bytes_received);
    }
    printf("]}");
}

void print_forecast_as_json(const weft_forecast *forecast)
{
    const struct {
        const char *name;
        int64_t value;
    } counts[] = {{"ranks", forecast->ranks},
                  {"nodes", forecast->nodes},
                  {"ranks_per_node", forecast->ranks_per_node},
                  {"planned_ranks", forecast->planned_ranks},
                  {"memory_limit", forecast->memory_limit},
                  {"max_bytes_received", forecast->max_bytes_received},
                  {"internode_bytes", forecast->internode_bytes},
                  {"peak_bytes", forecast->peak_bytes},
                  {"tensor_bytes", forecast->tensor_bytes}};
    printf(",\n");
    for (size_t c = 0; c < sizeof counts / sizeof *counts; c++)
        printf("  \"%s\": %" PRId64 ",\n", counts[c].name, counts[c].value);
    printf("  \"estimated_seconds\": %.6g,\n  \"planning_seconds\": %.6g,\n  ", forecast->seconds,
           forecast->planning_seconds);
    print_json_string("machine", forecast->machine);
    printf("\"exact\": %s,\n  \"levels\": [", forecast->planned_ranks == forecast->ranks ? "true" : "false");
    for (int level = 0; level < forecast->level_count; level++) {
        printf("%s\n    {", level > 0 ? "," : "");
        print_json_string("name", forecast->levels[level].name);
        printf("\"bytes\": %" PRId64 "}", forecast->levels[level].bytes);
    }
    printf("],\n  \"steps\": [");
    for (int s = 0; s < forecast->step_count; s++) {
        printf("%s\n", s > 0 ? "," : "");
        print_step_as_json(&forecast->steps[s]);
    }
    printf("]");
}
