/* Times files against plain reads and writes of as many bytes. doc/performance.md has the method.
 * Usage: mpirun -n 2 bench/files DIRECTORY [OPTIONS] */
#include "timing.h"

#include <fcntl.h>
#include <unistd.h>
#include <weft/io.h>

enum { SAMPLE_COUNT = 5 };

typedef enum { C_ORDER, FORTRAN_ORDER, CHECKPOINT } format;

typedef struct {
    const char *name;
    format format;
    const char *symmetry;
    int order;
    int64_t extents[4];
} file_case;

static const file_case cases[] = {
    {"npy C 4000^2", C_ORDER, NULL, 2, {4000, 4000}},
    {"npy C 64^4", C_ORDER, NULL, 4, {64, 64, 64, 64}},
    {"npy C 360^2", C_ORDER, NULL, 2, {360, 360}},
    {"npy Fortran 4000^2", FORTRAN_ORDER, NULL, 2, {4000, 4000}},
    {"npy Fortran 360^2", FORTRAN_ORDER, NULL, 2, {360, 360}},
    {"checkpoint 4000^2", CHECKPOINT, NULL, 2, {4000, 4000}},
    {"checkpoint 360^2", CHECKPOINT, NULL, 2, {360, 360}},
    {"checkpoint [200^2][40^2]", CHECKPOINT, "[ab][ij]", 4, {200, 200, 40, 40}},
    {"checkpoint (90^2)(90^2)", CHECKPOINT, "(pq)(rs)", 4, {90, 90, 90, 90}},
    {"checkpoint [460^3]", CHECKPOINT, "[abc]", 3, {460, 460, 460}},
};

typedef struct {
    const file_case *definition;
    weft_world *world;
    weft_tensor *tensor;
    char path[4096];
    int rank;
    size_t local_bytes;
    char *buffer;
} file_benchmark;

/* Closes the file, and ends the program if anything has failed on it. */
static void close_or_abort(int file, bool ok)
{
    if (close(file) == 0 && ok)
        return;
    fputs("a plain read or write failed\n", stderr);
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

static void write_with_pwrite(void *context)
{
    const file_benchmark *state = context;
    const int file = open(state->path, O_WRONLY | O_CREAT, 0666);
    close_or_abort(file, pwrite(file, state->buffer, state->local_bytes, state->rank * (off_t)state->local_bytes) ==
                                 (ssize_t)state->local_bytes &&
                             (state->definition->format != CHECKPOINT || fsync(file) == 0));
}

static void read_into(const file_benchmark *state, char *bytes)
{
    const int file = open(state->path, O_RDONLY);
    close_or_abort(file, pread(file, bytes, state->local_bytes, state->rank * (off_t)state->local_bytes) ==
                             (ssize_t)state->local_bytes);
}

static void read_into_new_buffer(void *context)
{
    const file_benchmark *state = context;
    char *bytes = malloc(state->local_bytes);
    read_into(state, bytes);
    free(bytes);
}

static void read_into_reused_buffer(void *context)
{
    const file_benchmark *state = context;
    read_into(state, state->buffer);
}

static void write_tensor(void *context)
{
    const file_benchmark *state = context;
    if (state->definition->format == CHECKPOINT)
        require(weft_checkpoint_write(state->world, state->path, 1, &state->definition->name,
                                      (const weft_tensor *[]){state->tensor}));
    else
        require(weft_npy_write(state->tensor, state->path,
                               state->definition->format == C_ORDER ? WEFT_NPY_C_ORDER : WEFT_NPY_FORTRAN_ORDER));
}

static void read_tensor(void *context)
{
    const file_benchmark *state = context;
    weft_tensor *tensor;
    require(state->definition->format == CHECKPOINT
                ? weft_checkpoint_read(state->world, state->path, 1, &state->definition->name, &tensor)
                : weft_npy_read(state->world, state->path, &tensor));
    weft_tensor_destroy(tensor);
}

static void evict_page_cache(void *context)
{
    const file_benchmark *state = context;
    const int file = open(state->path, O_RDONLY);
    close_or_abort(file, fsync(file) == 0 && posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED) == 0);
}

static void remove_file(void *context)
{
    const file_benchmark *state = context;
    if (state->rank == 0)
        unlink(state->path);
}

/* Each write makes a new file, and each read but a cold one finds it in the page cache. */
static void time_actions(file_benchmark *state, double gigabytes)
{
    enum { PLAIN_WRITE, PLAIN_READ, PLAIN_REREAD, PLAIN_COLD, WRITE, READ, COLD, ACTION_COUNT };
    benchmark benchmarks[ACTION_COUNT] = {[PLAIN_WRITE] = {remove_file, write_with_pwrite, state, 0},
                                          [PLAIN_READ] = {NULL, read_into_new_buffer, state, 0},
                                          [PLAIN_REREAD] = {NULL, read_into_reused_buffer, state, 0},
                                          [PLAIN_COLD] = {evict_page_cache, read_into_new_buffer, state, 0},
                                          [WRITE] = {remove_file, write_tensor, state, 0},
                                          [READ] = {NULL, read_tensor, state, 0},
                                          [COLD] = {evict_page_cache, read_tensor, state, 0}};
    run_benchmarks(benchmarks, ACTION_COUNT, SAMPLE_COUNT, 0);
    remove_file(state);
    const double write_seconds = benchmarks[WRITE].seconds, read_seconds = benchmarks[READ].seconds;
    print_on_root("%-26s %6.1f %10.2f %7.2f %10.2f %7.2f %8.2f %6.2f\n", state->definition->name, 1e3 * gigabytes,
                  gigabytes / write_seconds, benchmarks[PLAIN_WRITE].seconds / write_seconds, gigabytes / read_seconds,
                  benchmarks[PLAIN_READ].seconds / read_seconds, benchmarks[PLAIN_REREAD].seconds / read_seconds,
                  benchmarks[PLAIN_COLD].seconds / benchmarks[COLD].seconds);
}

static void run_case(file_benchmark *state, int rank_count)
{
    const file_case *c = state->definition;
    weft_tensor_info info;
    require(weft_tensor_create(state->world, WEFT_F64, c->order, c->extents, c->symmetry, &state->tensor));
    require(weft_tensor_fill_random(state->tensor, 1));
    require(weft_tensor_get_info(state->tensor, &info));
    state->local_bytes = (size_t)(info.unique_size / rank_count) * sizeof(double);
    state->buffer = allocate_zeroed(state->local_bytes);
    for (size_t byte = 0; byte < state->local_bytes; byte++)
        state->buffer[byte] = (char)byte;
    time_actions(state, 1e-9 * (double)state->local_bytes * rank_count);
    free(state->buffer);
    weft_tensor_destroy(state->tensor);
}

int main(int argc, char **argv)
{
    if (argc != 2 && argc != 3) {
        fputs("usage: files DIRECTORY [OPTIONS]\n", stderr);
        return EXIT_FAILURE;
    }
    MPI_Init(&argc, &argv);
    file_benchmark state = {0};
    int rank_count;
    MPI_Comm_rank(MPI_COMM_WORLD, &state.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &rank_count);
    require(weft_world_create(MPI_COMM_WORLD, argv[2], &state.world));
    snprintf(state.path, sizeof state.path, "%s/weft-bench-file", argv[1]);
    print_on_root("%-26s %6s %10s %7s %10s %7s %8s %6s\n", "case", "MB", "write GB/s", "/plain", "read GB/s", "/plain",
                  "/reread", "/cold");
    for (state.definition = cases; state.definition < cases + sizeof cases / sizeof *cases; state.definition++)
        run_case(&state, rank_count);
    weft_world_destroy(state.world);
    MPI_Finalize();
    return EXIT_SUCCESS;
}
