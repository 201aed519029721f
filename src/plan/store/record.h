/* A record of a strategy file: the keyword and value lines of one operation. */
#ifndef WEFT_PLAN_STORE_RECORD_H
#define WEFT_PLAN_STORE_RECORD_H

#include "plan/store/tokenizer.h"

#include <stdio.h>

typedef enum {
    /* The key. */
    WEFT_FIELD_OPERATION,
    WEFT_FIELD_OPERAND, /* the first of three */
    WEFT_FIELD_MACHINE = WEFT_FIELD_OPERAND + WEFT_OPERANDS,

    WEFT_FIELD_DEVICE,
    WEFT_FIELD_PATH,
    WEFT_FIELD_WORKSPACE,

    /* WEFT_PARTITION_STRATEGY */
    WEFT_FIELD_GRID,
    WEFT_FIELD_CHAINS,
    WEFT_FIELD_PANELS,
    WEFT_FIELD_BLOCKS,
    WEFT_FIELD_STARTS,
    WEFT_FIELD_IN_STEP,

    /* WEFT_JOB_STRATEGY */
    WEFT_FIELD_CUTS,
    WEFT_FIELD_METHOD,
    WEFT_FIELD_TILES,
    WEFT_FIELD_LEAD,
    WEFT_FIELD_COUNT
} weft_field;

enum { WEFT_KEY_FIELDS = WEFT_FIELD_DEVICE, WEFT_VALUE_SIZE = 8192, WEFT_STRATEGIES_VERSION = 1 };

extern const char *const weft_field_names[WEFT_FIELD_COUNT];

/* All zeros is an empty record. */
typedef struct {
    char *values[WEFT_FIELD_COUNT]; /* owned; NULL if the record has no such line */
    int lines[WEFT_FIELD_COUNT];
    int line; /* the line number for error messages */
} weft_record;

/* An empty text removes the line. */
weft_status weft_record_set(weft_record *record, weft_field field, const weft_string_buffer *text);

/* Sets record->line to the line of `field`, or to that of the operation if the field is absent. */
void weft_record_set_error_line(weft_record *record, weft_field field);

/* Also sets the error line. Returns "" if the field is absent. */
const char *weft_record_get(weft_record *record, weft_field field);

void weft_record_print(const weft_record *record, FILE *stream);
void weft_record_finalize(weft_record *record);

/* Initialize `next` to the text, and the other fields to zero. */
typedef struct {
    const char *next;
    int line;
    bool has_version;
} weft_record_reader;

/* Fills an empty record, which stays empty at the end of the text. */
weft_status weft_record_read(weft_record_reader *reader, weft_record *record);

#endif
