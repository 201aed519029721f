/* Starts and ends the program. */
#include "program.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static weft_world *world;
static int rank;

void start_program(int *argc, char ***argv)
{
    MPI_Init(argc, argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    require(weft_world_create(MPI_COMM_WORLD, NULL, &world));
}

void end_program(int status)
{
    weft_world_destroy(world);
    MPI_Finalize();
    exit(status);
}

weft_world *get_world(void)
{
    return world;
}

bool is_root_rank(void)
{
    return rank == 0;
}

void print_on_root(const char *format, ...)
{
    if (!is_root_rank())
        return;
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    fflush(stdout);
}

progress start_progress(const char *name, int64_t total)
{
    return (progress){name, .total = total, .start = MPI_Wtime()};
}

void advance_progress(progress *work, int64_t amount, double result)
{
    const int64_t tenths = 10 * work->done / work->total;
    work->done += amount;
    if (10 * work->done / work->total > tenths)
        print_on_root("%s %3" PRId64 "%% %21.12f %21.6f\n", work->name, 100 * work->done / work->total, result,
                      MPI_Wtime() - work->start);
}

void exit_with_error(const char *format, ...)
{
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (is_root_rank())
        fprintf(stderr, "ccsd: %s\n", message);
    end_program(EXIT_FAILURE);
}

void require(weft_status status)
{
    if (status != WEFT_OK)
        exit_with_error("%s", weft_last_error());
}

void *allocate(int64_t count, size_t size)
{
    void *memory = calloc((size_t)count + 1, size);
    int is_allocated = memory != NULL;
    MPI_Allreduce(MPI_IN_PLACE, &is_allocated, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
    if (!is_allocated || !memory)
        exit_with_error("a rank has no memory for %.3g bytes", (double)count * (double)size);
    return memory;
}

weft_tensor *create_tensor(const char *symmetry, const int64_t *extents)
{
    int order = 0;
    for (const char *letter = symmetry; *letter; letter++)
        order += isalpha(*letter) != 0;
    weft_tensor *tensor;
    require(weft_tensor_create(world, WEFT_F64, order, extents, symmetry, &tensor));
    return tensor;
}

void contract_boxes(double alpha, weft_input a, weft_input b, double beta, weft_tensor *c, const char *labels)
{
    require(weft_evaluate(&(weft_expression){.alpha = {alpha, 0},
                                             .input_count = 2,
                                             .inputs = {a, b},
                                             .beta = {beta, 0},
                                             .output = c,
                                             .output_labels = labels}));
}

double dot(const weft_tensor *a, const weft_tensor *b)
{
    weft_scalar product;
    require(weft_tensor_dot(a, b, &product));
    return product.real;
}
