/* The tool's positional arguments and flags. */
#ifndef WEFT_TOOL_ARGUMENTS_H
#define WEFT_TOOL_ARGUMENTS_H

#include "error.h"

typedef enum {
    HELP,
    OPTIONS,
    OUTPUT,
    SECONDS,

    PEER,
    NO_FLOOR,
    FLOOR_ONLY,
    FIRST_CALL,
    LIST,

    RANKS,
    RANKS_PER_NODE,
    TORUS,
    MEMORY_LIMIT,
    TYPE,
    MAPPING,
    EVERY_RANK,
    ORDER,
    JSON,

    FLAG_COUNT
} flag_id;

enum { MAX_NAMED_OPERANDS = 26 };

typedef struct {
    const char *command; /* NULL if there is none */
    char **positionals;  /* after the command; NULL-terminated */
    int positional_count;
    const char *flags[FLAG_COUNT];            /* NULL if absent; "" for a flag without a value */
    const char *mappings[MAX_NAMED_OPERANDS]; /* only --mapping may be repeated */
} arguments;

bool parse_arguments(int argc, char **argv, arguments *args);

/* Without the leading dashes. */
const char *get_flag_name(flag_id id);

#endif
