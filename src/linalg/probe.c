/* Matrix-vector products and norms of block-cyclic matrices, in double precision for all element types. */
#include "linalg/probe.h"

#include <math.h>

double weft_get_probe_element(uint64_t seed, int64_t index)
{
    const double uniform = (double)(int64_t)weft_mix_bits(weft_mix_bits(seed + 1) + (uint64_t)index) * 0x1p-64;
    return uniform + copysign(0.5, uniform);
}

void weft_generate_probe(double complex *vector, int64_t length)
{
    for (int64_t index = 0; index < length; index++)
        vector[index] = weft_get_probe_element(0, index) / sqrt((double)length);
}

double weft_compute_vector_norm(const double complex *vector, int64_t length)
{
    double norm = 0;
    for (int64_t index = 0; index < length; index++)
        norm = hypot(norm, cabs(vector[index]));
    return norm;
}

typedef struct {
    int64_t begin, end;
} row_range;

/* The local rows that `region` has in global column `column`. */
static row_range get_row_range(const weft_block_cyclic_dimension *rows, weft_matrix_region region, int64_t column)
{
    switch (region) {
    case WEFT_STRICT_LOWER:
        return (row_range){weft_block_cyclic_count_below(rows, column + 1), weft_block_cyclic_get_local_extent(rows)};
    case WEFT_STRICT_UPPER:
        return (row_range){0, weft_block_cyclic_count_below(rows, column)};
    case WEFT_REAL_DIAGONAL:
        return (row_range){weft_block_cyclic_count_below(rows, column),
                           weft_block_cyclic_count_below(rows, column + 1)};
    default:
        return (row_range){0, weft_block_cyclic_get_local_extent(rows)};
    }
}

/* Returns the dot product of `count` conjugated elements and x. */
static double complex compute_dot(weft_type type, const void *elements, int64_t count, const double complex *x)
{
    double complex sum = 0;
    if (weft_type_is_complex(type))
        for (int64_t index = 0; index < count; index++)
            sum += conj(weft_get_complex(type, elements, index)) * x[index];
    else
        for (int64_t index = 0; index < count; index++)
            sum += weft_load_real(type, elements, index) * x[index];
    return sum;
}

static void add_scaled(weft_type type, const void *elements, int64_t count, double complex scale, double complex *y)
{
    if (weft_type_is_complex(type))
        for (int64_t index = 0; index < count; index++)
            y[index] += weft_get_complex(type, elements, index) * scale;
    else
        for (int64_t index = 0; index < count; index++)
            y[index] += weft_load_real(type, elements, index) * scale;
}

void weft_add_local_product(const weft_matrix *matrix, weft_type type, weft_matrix_region region, bool is_adjoint,
                            const double complex *x, double complex *y)
{
    const weft_block_cyclic_dimension *rows = &matrix->dimensions[WEFT_ROWS],
                                      *columns = &matrix->dimensions[WEFT_COLUMNS];
    for (int64_t local_column = 0, end = weft_block_cyclic_get_local_extent(columns); local_column < end;
         local_column++) {
        const int64_t column = weft_block_cyclic_get_global_index(columns, local_column);
        for (row_range range = get_row_range(rows, region, column); range.begin < range.end;) {
            const int64_t row = weft_block_cyclic_get_global_index(rows, range.begin);
            const int64_t count =
                weft_min(range.end - range.begin,
                         rows->grid_size > 1 ? rows->block_size - row % rows->block_size : rows->extent);
            const void *elements = weft_matrix_get_address(matrix, type, range.begin, local_column);
            if (region == WEFT_REAL_DIAGONAL)
                y[row] += weft_load_real(type, elements, 0) * x[row];
            else if (is_adjoint)
                y[column] += compute_dot(type, elements, count, x + row);
            else
                add_scaled(type, elements, count, x[column], y + row);
            range.begin += count;
        }
    }
}

double weft_get_local_max_abs(const weft_matrix *matrix, weft_type type, weft_matrix_region region)
{
    const weft_block_cyclic_dimension *rows = &matrix->dimensions[WEFT_ROWS],
                                      *columns = &matrix->dimensions[WEFT_COLUMNS];
    const int component_count = weft_type_get_component_count(type);
    double maximum = 0;
    for (int64_t column = 0, end = weft_block_cyclic_get_local_extent(columns); column < end; column++) {
        const row_range range = get_row_range(rows, region, weft_block_cyclic_get_global_index(columns, column));
        const void *reals = weft_matrix_get_address(matrix, type, 0, column);
        for (int64_t index = range.begin * component_count; index < range.end * component_count; index++) {
            const double magnitude = fabs(weft_load_real(type, reals, index));
            maximum = magnitude > maximum ? magnitude : maximum;
        }
    }
    return maximum;
}

void weft_allreduce_sum(const weft_decomposition *d, double complex *vector, int length)
{
    MPI_Allreduce(MPI_IN_PLACE, vector, length, MPI_C_DOUBLE_COMPLEX, MPI_SUM, d->world->comm.mpi);
}

void weft_allreduce_max(const weft_decomposition *d, double *vector, int length)
{
    MPI_Allreduce(MPI_IN_PLACE, vector, length, MPI_DOUBLE, MPI_MAX, d->world->comm.mpi);
}
