/* Benchmark cases, and a peer's times for them. */
#ifndef WEFT_TOOL_CASES_H
#define WEFT_TOOL_CASES_H

#include "table.h"

#include <weft.h>

enum { MAX_OPERANDS = 3, NAME_SIZE = 128 };

typedef struct {
    int order;
    char labels[WEFT_MAX_ORDER + 1];
    char symmetry[3 * WEFT_MAX_ORDER + 1];
    int64_t extents[WEFT_MAX_ORDER];
    int groups[WEFT_MAX_ORDER]; /* the first mode of each mode's innermost group */
    bool is_antisymmetric[WEFT_MAX_ORDER];
    char paired_labels[WEFT_MAX_ORDER]; /* the label at this position of the other bundle, or 0 */
} case_operand;

typedef struct {
    char family[NAME_SIZE], id[2 * NAME_SIZE]; /* the id is family/name */
    int line;
    weft_type type;
    int operand_count;
    case_operand operands[MAX_OPERANDS]; /* the inputs, then the output */
    double peer_seconds;                 /* 0 if unknown */
} bench_case;

typedef struct {
    int count;
    bench_case *cases; /* free() releases them */
} case_list;

bool parse_type(const char *text, weft_type *type);

typedef struct {
    case_operand *operands; /* zero-initialized */
    int capacity, count;
} operand_list;

/* Appends the inputs and the output to `list`, and overwrites `extents`, which may be NULL for scalars. */
bool parse_operands(const char *expression, char *extents, operand_list *list);

/* Row callbacks, whose context is a case_list. A peer's rows for other cases are ignored. */
bool read_case(const table_row *row, void *list);
bool read_peer_time(const table_row *row, void *list);

/* Keeps the cases of one family, or one family/name. Fails if there are none. */
bool select_cases(case_list *list, const char *selection);

/* Small cases are latency-bound: they are timed over many calls, and have no roofline time. */
bool is_small(const bench_case *c);

#endif
