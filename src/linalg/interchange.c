/* Validates a caller's ScaLAPACK descriptor, and maps the world's ranks to its process grid. */
#include "contract/evaluate.h"
#include "contract/profiling.h"
#include "linalg/redistribute.h"
#include "linalg/routines.h"
#include "redist/one_sided.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <weft/linalg.h>

/* The parameters that the grid's ranks must share, each for rows and columns, and then this rank's position. */
enum {
    EXTENTS = 0,
    BLOCK_SIZES = 2,
    SOURCES = 4,
    GRID_SIZES = 6,
    ORIGIN = 8,
    GLOBAL_PARAMETER_COUNT = 10,
    GRID_RANK = GLOBAL_PARAMETER_COUNT,
    PARAMETER_COUNT
};

static const char *const parameter_names[GLOBAL_PARAMETER_COUNT] = {
    "M", "N", "MB", "NB", "RSRC", "CSRC", "the grid's rows", "the grid's columns", "ia", "ja"};

typedef struct {
    weft_call call;
    const weft_tensor *tensor;
    const char *labels, *row_labels, *column_labels;
    const int *descriptor;
    int parameters[PARAMETER_COUNT];
    weft_matricization matricization;
    weft_matrix matrix;
    int *table; /* each rank's parameters, each rank's grid rank, each grid rank's multiplicity */
} interchange_call;

static weft_status check_labels(interchange_call *interchange)
{
    const weft_shape *shape = interchange->tensor->shape;
    WEFT_TRY(weft_check_distinct_labels(interchange->labels, shape->order, "labels"));
    WEFT_TRY(weft_check_distinct_labels(interchange->row_labels, WEFT_ANY_ORDER, "row_labels"));
    WEFT_TRY(weft_check_distinct_labels(interchange->column_labels, WEFT_ANY_ORDER, "column_labels"));
    WEFT_TRY(weft_check_partition(interchange->labels, "labels", interchange->row_labels, interchange->column_labels));
    interchange->matricization =
        weft_matricize(shape, interchange->labels, interchange->row_labels, interchange->column_labels);
    weft_call_add_string(&interchange->call, "labels", interchange->labels);
    weft_call_add_string(&interchange->call, "row_labels", interchange->row_labels);
    weft_call_add_string(&interchange->call, "column_labels", interchange->column_labels);
    return WEFT_OK;
}

static weft_status check_entry(const char *name, int value, int64_t min_value, int64_t max_value)
{
    if (value < min_value)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "invalid descriptor: %s is %d, but must be at least %" PRId64, name,
                         value, min_value);
    if (value > max_value)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "invalid descriptor: %s is %d, but must be at most %" PRId64, name, value,
                         max_value);
    return WEFT_OK;
}

static weft_status read_dimension(interchange_call *interchange, int dimension)
{
    weft_block_cyclic_dimension *distribution = &interchange->matrix.dimensions[dimension];
    int *parameters = interchange->parameters + dimension;
    const char *const *names = parameter_names + dimension;
    parameters[EXTENTS] = distribution->extent = interchange->descriptor[WEFT_DESCRIPTOR_EXTENTS + dimension];
    parameters[BLOCK_SIZES] = distribution->block_size =
        interchange->descriptor[WEFT_DESCRIPTOR_BLOCK_SIZES + dimension];
    parameters[SOURCES] = distribution->source = interchange->descriptor[WEFT_DESCRIPTOR_SOURCES + dimension];
    parameters[GRID_SIZES] = distribution->grid_size;
    WEFT_TRY(check_entry(names[EXTENTS], distribution->extent, 0, WEFT_SATURATED_SIZE));
    WEFT_TRY(check_entry(names[BLOCK_SIZES], distribution->block_size, 1, WEFT_SATURATED_SIZE));
    WEFT_TRY(check_entry(names[SOURCES], distribution->source, 0, distribution->grid_size - 1));
    if (parameters[ORIGIN] < 1)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "%s is %d, expected at least 1", names[ORIGIN], parameters[ORIGIN]);
    const int64_t extent = interchange->matricization.dimensions[dimension].extent;
    if (extent > 0 && weft_saturating_add(extent, parameters[ORIGIN] - 1) > distribution->extent)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT,
                         "the tensor has %" PRId64 " %s, which from %s = %d exceed the descriptor's %s = %d", extent,
                         dimension == WEFT_ROWS ? "rows" : "columns", names[ORIGIN], parameters[ORIGIN], names[EXTENTS],
                         distribution->extent);
    return WEFT_OK;
}

static bool has_local_elements(const interchange_call *interchange, int dimension)
{
    const weft_block_cyclic_dimension *distribution = &interchange->matrix.dimensions[dimension];
    const int64_t first = interchange->parameters[ORIGIN + dimension] - 1;
    return weft_block_cyclic_count_below(distribution,
                                         first + interchange->matricization.dimensions[dimension].extent) >
           weft_block_cyclic_count_below(distribution, first);
}

static weft_status read_descriptor(interchange_call *interchange)
{
    const int *descriptor = interchange->descriptor;
    weft_block_cyclic_dimension *dimensions = interchange->matrix.dimensions;
    WEFT_TRY(weft_blacs_get_grid(descriptor ? descriptor[WEFT_DESCRIPTOR_CONTEXT] : WEFT_NOT_IN_GRID, dimensions));
    interchange->parameters[GRID_RANK] = WEFT_NOT_IN_GRID;
    if (!descriptor || !weft_matrix_is_in_grid(&interchange->matrix))
        return WEFT_OK;
    interchange->parameters[GRID_RANK] =
        dimensions[WEFT_ROWS].coordinate + dimensions[WEFT_ROWS].grid_size * dimensions[WEFT_COLUMNS].coordinate;
    WEFT_TRY(check_entry("DTYPE", descriptor[WEFT_DESCRIPTOR_TYPE], WEFT_DENSE_DESCRIPTOR, WEFT_DENSE_DESCRIPTOR));
    WEFT_TRY(read_dimension(interchange, WEFT_ROWS));
    WEFT_TRY(read_dimension(interchange, WEFT_COLUMNS));
    interchange->matrix.leading_dimension = descriptor[WEFT_DESCRIPTOR_LEADING];
    const int64_t rows = weft_block_cyclic_get_local_extent(&dimensions[WEFT_COLUMNS]) > 0
                             ? weft_block_cyclic_get_local_extent(&dimensions[WEFT_ROWS])
                             : 0;
    WEFT_TRY(check_entry("LLD", interchange->matrix.leading_dimension, weft_max(1, rows), WEFT_SATURATED_SIZE));
    if (!interchange->matrix.data && has_local_elements(interchange, WEFT_ROWS) &&
        has_local_elements(interchange, WEFT_COLUMNS))
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "a is NULL on a rank that holds part of the matrix");
    return WEFT_OK;
}

/* Sets *common to the parameters of the grid's lowest rank. `table` is indexed by user rank. */
static weft_status compare_parameters(const int *table, int rank_count, const int **common)
{
    int leader = WEFT_NOT_IN_GRID;
    for (int rank = 0; rank < rank_count; rank++) {
        const int *parameters = table + (int64_t)rank * PARAMETER_COUNT;
        if (parameters[GRID_RANK] == WEFT_NOT_IN_GRID)
            continue;
        if (leader == WEFT_NOT_IN_GRID) {
            leader = rank;
            *common = parameters;
        }
        for (int index = 0; index < GLOBAL_PARAMETER_COUNT; index++)
            if (parameters[index] != (*common)[index])
                return WEFT_FAIL(WEFT_ERROR_DISAGREEMENT, "ranks disagree on %s: %d on rank %d, but %d on rank %d",
                                 parameter_names[index], (*common)[index], leader, parameters[index], rank);
    }
    if (leader == WEFT_NOT_IN_GRID)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "invalid descriptor: on no rank is its context a BLACS grid");
    return WEFT_OK;
}

static weft_status map_ranks_to_grid(interchange_call *interchange)
{
    const weft_comm *comm = &interchange->tensor->world->comm;
    const int *common = NULL;
    WEFT_TRY(compare_parameters(interchange->table, comm->size, &common));
    int *grid_ranks = interchange->table + (int64_t)comm->size * PARAMETER_COUNT,
        *rank_counts = grid_ranks + comm->size;
    for (int rank = 0; rank < comm->size; rank++) {
        const int grid_rank = interchange->table[(int64_t)rank * PARAMETER_COUNT + GRID_RANK];
        grid_ranks[comm->topology.machine_rank_of[rank]] = grid_rank;
        if (grid_rank != WEFT_NOT_IN_GRID && grid_rank <= comm->size)
            rank_counts[grid_rank]++;
    }
    const int rows = common[GRID_SIZES + WEFT_ROWS], columns = common[GRID_SIZES + WEFT_COLUMNS];
    for (int grid_rank = 0; grid_rank < rows * columns; grid_rank++) /* an oversized grid fails early */
        if (rank_counts[grid_rank] != 1)
            return WEFT_FAIL(WEFT_ERROR_ARGUMENT,
                             "invalid descriptor: its context has %d of the world's ranks, and not 1, at row %d and "
                             "column %d of the %dx%d grid",
                             rank_counts[grid_rank], grid_rank % rows, grid_rank / rows, rows, columns);
    memcpy(interchange->parameters, common, GLOBAL_PARAMETER_COUNT * sizeof *common);
    for (int dimension = 0; dimension < WEFT_MATRIX_DIMENSIONS; dimension++)
        interchange->matrix.dimensions[dimension] = (weft_block_cyclic_dimension){
            common[EXTENTS + dimension], common[BLOCK_SIZES + dimension], common[GRID_SIZES + dimension],
            common[SOURCES + dimension], interchange->matrix.dimensions[dimension].coordinate};
    interchange->matrix.grid_ranks = grid_ranks;
    return WEFT_OK;
}

static weft_status agree_on_workspace(interchange_call *interchange, weft_status local_status)
{
    weft_world *world = interchange->tensor->world;
    const weft_mode_bundle *dimensions = interchange->matricization.dimensions;
    const weft_workspace_size workspace_size = {
        .private_bytes = weft_get_matrix_workspace_size(world, interchange->tensor->type, dimensions[WEFT_ROWS].extent,
                                                        dimensions[WEFT_COLUMNS].extent)};
    return weft_world_agree(world, &interchange->call, local_status, workspace_size);
}

static weft_status gather_descriptors(interchange_call *interchange)
{
    const weft_comm *comm = &interchange->tensor->world->comm;
    weft_status status = check_labels(interchange);
    if (status == WEFT_OK)
        status = read_descriptor(interchange);
    interchange->table = weft_allocate((int64_t)comm->size * (PARAMETER_COUNT + 2) + 1, sizeof *interchange->table);
    WEFT_TRY(agree_on_workspace(interchange, interchange->table ? status : WEFT_ERROR_MEMORY));
    MPI_Allgather(interchange->parameters, PARAMETER_COUNT, MPI_INT, interchange->table, PARAMETER_COUNT, MPI_INT,
                  comm->user_mpi);
    status = map_ranks_to_grid(interchange); /* the same on every rank */
    return status == WEFT_OK ? status : weft_agree(&interchange->call, status);
}

static weft_status transfer_dense(interchange_call *interchange, const weft_tensor *dense, bool to_matrix)
{
    if (dense != interchange->tensor) /* allocating it may have released the workspace */
        WEFT_TRY(agree_on_workspace(interchange, WEFT_OK));
    weft_profile_elementwise_work(dense, 0);
    const weft_matrix_transfer transfer = {
        dense,
        &interchange->matricization,
        &interchange->matrix,
        to_matrix,
        {interchange->parameters[ORIGIN + WEFT_ROWS] - 1, interchange->parameters[ORIGIN + WEFT_COLUMNS] - 1}};
    return weft_redistribute_matrix(&interchange->call, &transfer, dense->world->workspace.local);
}

/* `output` is the tensor, or NULL if the matrix is written. A packed tensor is staged in a dense one. */
static weft_status run_call(interchange_call *interchange, weft_tensor *output, const char *name)
{
    WEFT_TRY(weft_call_init_with_dense(&interchange->call, interchange->tensor, name));
    WEFT_PROFILE_OPERATION(interchange->tensor->world->profile, name);
    weft_tensor *dense = NULL;
    weft_status status = gather_descriptors(interchange);
    if (status == WEFT_OK)
        status = weft_tensor_unpack(&interchange->call, interchange->tensor, !output, &dense);
    if (status == WEFT_OK)
        status = transfer_dense(interchange, dense ? dense : interchange->tensor, !output);
    if (status == WEFT_OK && dense && output)
        status = weft_tensor_add(&interchange->call, 1, dense, 0, output);
    weft_tensor_destroy(dense);
    free(interchange->table);
    return status;
}

weft_status weft_tensor_from_scalapack(weft_tensor *tensor, const char *labels, const char *row_labels,
                                       const char *column_labels, const void *a, int ia, int ja, const int *descriptor)
{
    interchange_call interchange = {.tensor = tensor,
                                    labels,
                                    row_labels,
                                    column_labels,
                                    descriptor,
                                    .parameters = {[ORIGIN] = ia, ja},
                                    .matrix.data = weft_cast_away_const(a)};
    return run_call(&interchange, tensor, __func__);
}

weft_status weft_tensor_to_scalapack(const weft_tensor *tensor, const char *labels, const char *row_labels,
                                     const char *column_labels, void *a, int ia, int ja, const int *descriptor)
{
    interchange_call interchange = {.tensor = tensor,
                                    labels,
                                    row_labels,
                                    column_labels,
                                    descriptor,
                                    .parameters = {[ORIGIN] = ia, ja},
                                    .matrix.data = a};
    return run_call(&interchange, NULL, __func__);
}
