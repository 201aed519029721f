/* Times each operation other than contraction, small and large, beside its roofline time. */
#include "../tools/error.h"
#include "../tools/measure.h"
#include "timing.h"

#include <math.h>

enum { SAMPLE_COUNT = 5, PLANE_COUNT = 16 };

typedef struct {
    const char *name;
    int64_t n, virtuals, occupied, key_count;
    int calls_per_sample;
} problem_size;

typedef struct {
    const problem_size *problem_size;
    weft_world_info info;
    double bytes_per_second;
    int64_t n, first, end; /* matrices are n by n, and this rank holds these columns */
    weft_tensor *a, *b, *single, *half, *cube, *plane, *subworld_tensor, *packed, *second_packed;
    double *array, *energies, packed_size;
    int64_t *keys, plane_index;
} fixture;

static void negate(const weft_fiber *fiber, void *context)
{
    (void)context;
    double *values = fiber->values;
    for (int64_t k = 0; k < fiber->count; k++)
        values[k] = -values[k];
}

static void fill_with_column(const weft_fiber *fiber, void *context)
{
    (void)context;
    double *values = fiber->values;
    const double column = (double)fiber->indices[1];
    for (int64_t k = 0; k < fiber->count; k++)
        values[k] = column;
}

static void subtract(const weft_fiber *fiber, void *context)
{
    (void)context;
    double *values = fiber->values;
    const double *inputs = fiber->inputs;
    for (int64_t k = 0; k < fiber->count; k++)
        values[k] -= inputs[k];
}

static weft_status clone_and_destroy(const weft_tensor *tensor)
{
    weft_tensor *clone;
    const weft_status status = weft_tensor_clone(tensor, &clone);
    weft_tensor_destroy(clone);
    return status;
}

static weft_status borrow_and_return(weft_tensor *tensor)
{
    weft_block block;
    require(weft_tensor_borrow(tensor, &block));
    return weft_tensor_return(tensor);
}

typedef struct {
    const fixture *fixture;
    const char *name;
    double double_count, start, min_seconds;
    int call_count;
} timer;

/* Called before each call. Prints the best time after SAMPLE_COUNT samples. */
static bool is_running(timer *clock)
{
    const fixture *s = clock->fixture;
    const int sample = clock->call_count / s->problem_size->calls_per_sample;
    if (clock->call_count++ % s->problem_size->calls_per_sample != 0)
        return true;
    MPI_Barrier(MPI_COMM_WORLD);
    const double now = MPI_Wtime(), roofline_seconds = clock->double_count * sizeof(double) / s->bytes_per_second;
    clock->min_seconds =
        sample == 0 ? INFINITY : fmin(clock->min_seconds, (now - clock->start) / s->problem_size->calls_per_sample);
    clock->start = now;
    if (sample == SAMPLE_COUNT && s->info.rank == 0)
        printf(roofline_seconds > 0 ? "%s/%s\t%.3g\t%.3g\t%.2f\n" : "%s/%s\t%.3g\t-\t-\n", s->problem_size->name,
               clock->name, clock->min_seconds, roofline_seconds, clock->min_seconds / roofline_seconds);
    return sample < SAMPLE_COUNT;
}

/* An operation must move this many doubles: those of its inputs once, and of its output twice. */
#define TIME(name, moved, call)                                                                                        \
    for (timer clock = {s, name, .double_count = (moved)}; is_running(&clock);)                                        \
    require(call)

static weft_status slice_next_plane(fixture *s)
{
    const weft_selection plane[] = {weft_all(), weft_at(s->plane_index++ % PLANE_COUNT), weft_all()};
    return weft_slice(2, s->cube, plane, 0, s->plane, NULL);
}

static void time_boxes(fixture *s)
{
    const double element_count = (double)s->n * (double)s->n;
    const weft_selection some_rows[] = {weft_between(3, 3 + s->n / 2), weft_all()};
    const weft_selection odd_rows[] = {weft_stepping(1, s->n, 2), weft_all()};
    const weft_selection local_columns[] = {weft_all(), weft_between(s->first, s->end)};
    const int64_t row_major[] = {s->end - s->first, 1};
    TIME("slice", 1.5 * element_count, weft_slice(2, s->a, some_rows, 0, s->half, NULL));
    TIME("slice-into", 1.5 * element_count, weft_slice(2, s->half, NULL, 0.5, s->b, some_rows));
    TIME("slice-stepped", 2 * element_count, weft_slice(2, s->a, odd_rows, 0, s->half, NULL));
    TIME("slice-moving", 3 * element_count / PLANE_COUNT, slice_next_plane(s));
    TIME("get", 3 * element_count, weft_tensor_get_box(s->a, local_columns, s->array, NULL));
    TIME("get-by-rows", 3 * element_count, weft_tensor_get_box(s->a, local_columns, s->array, row_major));
    TIME("put", 3 * element_count, weft_tensor_put_box(s->b, local_columns, s->array, NULL));
    TIME("put-by-rows", 3 * element_count, weft_tensor_put_box(s->b, local_columns, s->array, row_major));
    TIME("accumulate-box", 3 * element_count, weft_tensor_accumulate_box(s->b, local_columns, s->array, NULL));
}

static void time_full_tensors(fixture *s)
{
    const double element_count = (double)s->n * (double)s->n;
    TIME("reshape", 3 * element_count, weft_tensor_reshape(s->a, s->cube));
    TIME("clone", 3 * element_count, clone_and_destroy(s->a));
    TIME("zero", 2 * element_count, weft_tensor_zero(s->b));
    TIME("scale", 2 * element_count, weft_tensor_scale(s->a, -1));
    TIME("copy", 3 * element_count, weft_tensor_copy(s->a, s->b));
    TIME("convert", 2 * element_count, weft_tensor_copy(s->a, s->single));
    TIME("to-world", 3 * element_count, weft_tensor_copy_to_world(s->a, s->subworld_tensor));
    TIME("from-world", 3 * element_count, weft_tensor_add_from_world(1, s->subworld_tensor, 1, s->b));
    TIME("fill", 2 * element_count, weft_tensor_fill(s->b, fill_with_column, NULL));
    TIME("map", 2 * element_count, weft_tensor_map(s->b, negate, NULL));
    TIME("combine", 3 * element_count, weft_tensor_combine(s->a, s->b, subtract, NULL));
    TIME("map-packed", 2 * s->packed_size, weft_tensor_map(s->packed, negate, NULL));
    TIME("divide-packed", 2 * s->packed_size,
         weft_tensor_divide(s->packed, 0, (const double *[]){s->energies, s->energies, s->energies, s->energies}));
    TIME("borrow", 0, borrow_and_return(s->b));
}

static void time_reductions(fixture *s)
{
    const double element_count = (double)s->n * (double)s->n;
    weft_scalar scalar;
    TIME("dot", 2 * element_count, weft_tensor_dot(s->a, s->b, &scalar));
    TIME("dot-packed", 2 * s->packed_size, weft_tensor_dot(s->packed, s->second_packed, &scalar));
    TIME("sum", element_count, weft_tensor_sum(s->a, &scalar));
    TIME("norm-1", element_count, weft_tensor_norm(s->a, WEFT_NORM_1, &scalar.real));
    TIME("norm-2", element_count, weft_tensor_norm(s->a, WEFT_NORM_2, &scalar.real));
    TIME("norm-2-packed", s->packed_size, weft_tensor_norm(s->second_packed, WEFT_NORM_2, &scalar.real));
    TIME("norm-max", element_count, weft_tensor_norm(s->a, WEFT_NORM_MAX, &scalar.real));
    TIME("min", element_count, weft_tensor_min(s->a, &scalar.real));
    TIME("max", element_count, weft_tensor_max(s->a, &scalar.real));
}

static void time_keys(fixture *s)
{
    const int64_t key_count = s->problem_size->key_count;
    const double total_key_count = (double)key_count * s->info.ranks;
    TIME("read", 4 * total_key_count, weft_tensor_read(s->a, key_count, s->keys, s->array));
    TIME("write", 4 * total_key_count, weft_tensor_write(s->b, key_count, s->keys, s->array));
    TIME("accumulate", 4 * total_key_count, weft_tensor_accumulate(s->b, key_count, s->keys, s->array));
}

static weft_tensor *create_random_tensor(weft_world *world, weft_type type, int order, const int64_t *extents,
                                         const char *symmetry)
{
    weft_tensor *tensor;
    require(weft_tensor_create(world, type, order, extents, symmetry, &tensor));
    require(weft_tensor_fill_random(tensor, 1));
    return tensor;
}

static void create_tensors(fixture *s, weft_world *world, weft_world *subworld)
{
    const int64_t n = s->n, v = s->problem_size->virtuals, o = s->problem_size->occupied;
    s->a = create_random_tensor(world, WEFT_F64, 2, (int64_t[]){n, n}, NULL);
    s->b = create_random_tensor(world, WEFT_F64, 2, (int64_t[]){n, n}, NULL);
    s->single = create_random_tensor(world, WEFT_F32, 2, (int64_t[]){n, n}, NULL);
    s->half = create_random_tensor(world, WEFT_F64, 2, (int64_t[]){n / 2, n}, NULL);
    s->cube = create_random_tensor(world, WEFT_F64, 3, (int64_t[]){n, PLANE_COUNT, n / PLANE_COUNT}, NULL);
    s->plane = create_random_tensor(world, WEFT_F64, 2, (int64_t[]){n, n / PLANE_COUNT}, NULL);
    s->subworld_tensor = create_random_tensor(subworld, WEFT_F64, 2, (int64_t[]){n, n}, NULL);
    s->packed = create_random_tensor(world, WEFT_F64, 4, (int64_t[]){v, v, o, o}, "[ab][ij]");
    s->second_packed = create_random_tensor(world, WEFT_F64, 4, (int64_t[]){v, v, o, o}, "[ab][ij]");
    weft_tensor_info packed;
    require(weft_tensor_get_info(s->packed, &packed));
    s->packed_size = (double)packed.unique_size;
}

/* Keys are scattered over the whole matrix. Denominators of 1 keep the values from vanishing. */
static void create_arrays(fixture *s)
{
    const int64_t n = s->n, width = (n + s->info.ranks - 1) / s->info.ranks, key_count = s->problem_size->key_count;
    s->first = s->info.rank * width < n ? s->info.rank * width : n;
    s->end = s->first + width < n ? s->first + width : n;
    s->array = allocate_zeroed((size_t)(n * width + key_count) * sizeof *s->array);
    s->energies = allocate_zeroed((size_t)s->problem_size->virtuals * sizeof *s->energies);
    s->keys = allocate_zeroed((size_t)key_count * sizeof *s->keys);
    for (int64_t k = 0; k < key_count; k++)
        s->keys[k] = (k * s->info.ranks + s->info.rank) * 2654435761 % (n * n);
    for (int64_t k = 0; k < s->problem_size->virtuals; k++)
        s->energies[k] = 0.25;
}

static bool time_problem_size(const problem_size *sizes, machine_rates *rates)
{
    weft_world *world, *subworld;
    require(weft_world_create(MPI_COMM_WORLD, NULL, &world));
    require(weft_world_create(MPI_COMM_WORLD, NULL, &subworld));
    fixture s = {sizes, .n = sizes->n};
    require(weft_world_get_info(world, &s.info));
    const bool has_rates = rates->bytes > 0 || measure_rates(s.info.threads, rates);
    if (has_rates) {
        s.bytes_per_second = rates->bytes;
        create_tensors(&s, world, subworld);
        create_arrays(&s);
        time_boxes(&s);
        time_full_tensors(&s);
        time_reductions(&s);
        time_keys(&s);
    } else if (s.info.rank == 0) {
        fprintf(stderr, "%s\n", get_error_message());
    }
    free(s.array);
    free(s.energies);
    free(s.keys);
    weft_world_destroy(subworld);
    weft_world_destroy(world);
    return has_rates;
}

int main(int argc, char **argv)
{
    static const problem_size large = {"large", 4096, 96, 80, 1 << 21, 1}, small = {"small", 32, 8, 4, 64, 200};
    MPI_Init(&argc, &argv);
    machine_rates rates = {0};
    const bool ok = time_problem_size(&large, &rates) && time_problem_size(&small, &rates);
    MPI_Finalize();
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
