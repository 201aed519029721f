/* The world, output, error handling and wrappers that the program's files share. */
#ifndef PROGRAM_H
#define PROGRAM_H

#include <weft.h>

#define BOX(...) ((const weft_selection[]){__VA_ARGS__})

void start_program(int *argc, char ***argv);
_Noreturn void end_program(int status);

/* Local. */
weft_world *get_world(void);
bool is_root_rank(void);

/* Local. Prints on rank 0 only. */
void print_on_root(const char *format, ...) __attribute__((format(printf, 1, 2)));

typedef struct {
    const char *name;
    int64_t done, total;
    double start;
} progress;

/* Local. A line is printed whenever another tenth of the work is done, with the result so far. */
progress start_progress(const char *name, int64_t total);
void advance_progress(progress *work, int64_t amount, double result);

/* Collective. Prints rank 0's message, and exits with a failure status. */
_Noreturn void exit_with_error(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* A Weft call fails on every rank or on none, so all ranks exit together. */
void require(weft_status status);

/* Zeroed memory, on every rank. */
void *allocate(int64_t count, size_t size);

/* Real zeros, with a mode for each letter of the symmetry. */
weft_tensor *create_tensor(const char *symmetry, const int64_t *extents);

/* As weft_contract, for inputs with boxes. */
void contract_boxes(double alpha, weft_input a, weft_input b, double beta, weft_tensor *c, const char *labels);

double dot(const weft_tensor *a, const weft_tensor *b);

#endif
