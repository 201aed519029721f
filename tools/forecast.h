/* Forecasts of contraction paths, and the output of weft plan. */
#ifndef WEFT_TOOL_FORECAST_H
#define WEFT_TOOL_FORECAST_H

#include <stdbool.h>
#include <weft/planning.h>

typedef struct {
    char text[16];
} byte_string;

byte_string format_bytes(int64_t bytes);

void print_forecast(const weft_forecast *forecast);
void print_path(const weft_dry_job *job, const weft_order *path);

/* Each appends members to a non-empty JSON object. */
void print_forecast_as_json(const weft_forecast *forecast);
void print_path_as_json(const weft_dry_job *job, const weft_order *path);

/* The combined forecast of a contraction path's steps. All zeros is an empty one. */
typedef struct {
    weft_forecast sum;
    weft_forecast_step *steps;
    struct step_forecast *step_forecasts;
} path_forecast;

/* `total` must be finalized even after a failure. */
bool forecast_path(const weft_dry_job *job, const weft_order *path, path_forecast *total);
void finalize_path_forecast(path_forecast *total);

#endif
