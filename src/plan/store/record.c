/* Splits a file of strategies into records. */
#include "plan/store/record.h"

#include "base/memory.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

const char *const weft_field_names[WEFT_FIELD_COUNT] = {"operation", "A",         "B",    "C",      "machine", "device",
                                                        "path",      "workspace", "grid", "chains", "panels",  "blocks",
                                                        "starts",    "in_step",   "cuts", "method", "tiles",   "lead"};

weft_status weft_record_set(weft_record *record, weft_field field, const weft_string_buffer *text)
{
    free(record->values[field]);
    record->values[field] = NULL;
    if (text->length == 0)
        return WEFT_OK;
    record->values[field] = weft_allocate((int64_t)text->length + 1, 1);
    if (!record->values[field])
        return WEFT_ERROR_MEMORY;
    memcpy(record->values[field], text->data, text->length);
    return WEFT_OK;
}

void weft_record_set_error_line(weft_record *record, weft_field field)
{
    record->line = record->lines[record->values[field] ? field : WEFT_FIELD_OPERATION];
}

const char *weft_record_get(weft_record *record, weft_field field)
{
    weft_record_set_error_line(record, field);
    return record->values[field] ? record->values[field] : "";
}

void weft_record_print(const weft_record *record, FILE *stream)
{
    for (int field = 0; field < WEFT_FIELD_COUNT; field++)
        if (record->values[field])
            fprintf(stream, field == WEFT_FIELD_OPERATION ? "%s %s\n" : "    %-9s %s\n", weft_field_names[field],
                    record->values[field]);
}

void weft_record_finalize(weft_record *record)
{
    for (int field = 0; field < WEFT_FIELD_COUNT; field++)
        free(record->values[field]);
    *record = (weft_record){0};
}

/* Strips the comment and outer whitespace, and replaces unprintable bytes by '?'. */
static weft_status read_line(weft_record_reader *reader, char line[WEFT_VALUE_SIZE])
{
    const char *start = reader->next + strspn(reader->next, " \t"), *end = start + strcspn(start, "\r\n");
    size_t length = strcspn(start, "#\r\n");
    reader->next = end + (end[0] == '\r' && end[1] == '\n' ? 2 : *end != '\0');
    reader->line++;
    while (length > 0 && (start[length - 1] == ' ' || start[length - 1] == '\t'))
        length--;
    if (length >= WEFT_VALUE_SIZE)
        return WEFT_PARSE_ERROR("the line is longer than %d bytes", WEFT_VALUE_SIZE - 1);
    for (size_t i = 0; i < length; i++)
        line[i] = (char)(start[i] == '\t' ? ' ' : start[i] >= ' ' && start[i] <= '~' ? start[i] : '?');
    line[length] = '\0';
    return WEFT_OK;
}

/* Terminates the keyword, and returns the value after it. */
static char *split_line(char *line)
{
    char *end = line + strcspn(line, " =:"), *value = end + strspn(end, " ");
    if (*value == '=' || *value == ':')
        value += 1 + strspn(value + 1, " ");
    *end = '\0';
    return value;
}

static weft_status read_version(weft_record_reader *reader, const char *keyword, const char *value)
{
    if (strcasecmp(keyword, "version") != 0)
        return WEFT_PARSE_ERROR("a file of strategies starts with \"version %d\", but this one starts with \"%.40s\"",
                                WEFT_STRATEGIES_VERSION, keyword);
    int64_t version;
    WEFT_TRY(weft_parse_count(value, "the version", 1, INT_MAX, &version));
    if (version > WEFT_STRATEGIES_VERSION)
        return WEFT_FAIL(WEFT_ERROR_UNSUPPORTED,
                         "the format has version %" PRId64
                         ", but this Weft reads up to version %d; export the file again, or use a newer Weft",
                         version, WEFT_STRATEGIES_VERSION);
    reader->has_version = true;
    return WEFT_OK;
}

static weft_status add_line(weft_record *record, const char *keyword, char *value)
{
    int field;
    WEFT_TRY(weft_parse_keyword(keyword, "the keyword", weft_field_names, WEFT_FIELD_COUNT, &field));
    if (field != WEFT_FIELD_OPERATION && !record->values[WEFT_FIELD_OPERATION])
        return WEFT_PARSE_ERROR("%s comes before any operation", keyword);
    if (record->values[field])
        return WEFT_PARSE_ERROR("the operation already has %s, on line %d", keyword, record->lines[field]);
    if (!*value)
        return WEFT_PARSE_ERROR("%s has no value", keyword);
    record->lines[field] = record->line;
    return weft_record_set(record, (weft_field)field, &(weft_string_buffer){value, .length = strlen(value)});
}

weft_status weft_record_read(weft_record_reader *reader, weft_record *record)
{
    char line[WEFT_VALUE_SIZE];
    for (record->line = reader->line + 1; *reader->next; record->line++) {
        const weft_record_reader line_start = *reader;
        WEFT_TRY(read_line(reader, line));
        if (!*line)
            continue;
        char *value = split_line(line);
        if (record->values[WEFT_FIELD_OPERATION] && strcasecmp(line, weft_field_names[WEFT_FIELD_OPERATION]) == 0) {
            *reader = line_start;
            break;
        }
        WEFT_TRY(reader->has_version ? add_line(record, line, value) : read_version(reader, line, value));
    }
    return reader->has_version ? WEFT_OK : WEFT_PARSE_ERROR("the file ends before its version");
}
