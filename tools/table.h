/* Text tables: one row a line, with fields between tabs, or between spaces on a line that has no tab. */
#ifndef WEFT_TOOL_TABLE_H
#define WEFT_TOOL_TABLE_H

#include "error.h"

enum { MAX_FIELDS = 16, MAX_ROWS = 10000 };

typedef struct {
    int line, field_count;
    char *fields[MAX_FIELDS];
} table_row;

typedef bool row_reader(const table_row *row, void *context);

/* Splits `text` in place, and calls read_row on each row. Errors are prefixed with `path` and the line. */
bool parse_table(char *text, const char *path, row_reader *read_row, void *context);

/* Collective. The same for a file, which only rank 0 reads. */
bool load_table(const char *path, row_reader *read_row, void *context);

#endif
