/* In the tensor and in the matrix, an element's rank and offset are sums of a row term and a column term. So
 * the elements that two ranks share form an indexed array, which each derives from its own offset lists. */
#include "linalg/redistribute.h"

#include "contract/evaluate.h"
#include "redist/replica_rule.h"
#include "tensor/replicas.h"

#include <string.h>

enum { IN_TENSOR, IN_MATRIX, ROLE_COUNT };
enum { DEFAULT_CHUNK_BYTES = 256 << 10, CHUNKS_PER_MEMORY_LIMIT = 64 };

/* The offsets of this rank's rows or columns in one role, grouped by their owner in the other. */
typedef struct {
    int64_t *offsets;
    int64_t *starts; /* of each group, and one more */
} offset_list;

typedef struct {
    weft_matrix_transfer transfer;
    weft_world *world;
    bool is_direct;
    offset_list lists[ROLE_COUNT][WEFT_MATRIX_DIMENSIONS];
    weft_indexed_exchange exchange;
} matrix_redist;

/* Consecutive rows or columns that have one owner and a constant stride in both roles. */
typedef struct {
    int64_t count;
    int owners[ROLE_COUNT]; /* the term of the rank in the tensor, and the coordinate in the matrix */
    int64_t offsets[ROLE_COUNT], strides[ROLE_COUNT];
} index_run;

static index_run get_run(const matrix_redist *redist, int dimension, int64_t index)
{
    const weft_mode_bundle *bundle = &redist->transfer.matricization->dimensions[dimension];
    const weft_block_cyclic_dimension *distribution = &redist->transfer.matrix->dimensions[dimension];
    const int64_t global = redist->transfer.origin[dimension] + index, block = global / distribution->block_size;
    index_run run = {bundle->extent - index,
                     .owners[IN_MATRIX] = (int)((distribution->source + block) % distribution->grid_size),
                     .strides[IN_MATRIX] = dimension == WEFT_ROWS ? 1 : redist->transfer.matrix->leading_dimension};
    run.offsets[IN_MATRIX] =
        (block / distribution->grid_size * distribution->block_size + global % distribution->block_size) *
        run.strides[IN_MATRIX];
    if (distribution->grid_size > 1)
        run.count = weft_min(run.count, distribution->block_size - global % distribution->block_size);

    const weft_layout *layout = &redist->transfer.tensor->dense->layout;
    int64_t address = 0;
    for (int position = 0; position < bundle->count; position++) {
        const int mode = bundle->modes[position];
        const int64_t extent = layout->shape.extents[mode], mode_index = index % extent;
        address += weft_layout_get_address_term(layout, mode, mode_index);
        index /= extent;
        if (extent == 1 || run.strides[IN_TENSOR] > 0) /* a run follows only the fastest mode */
            continue;
        const weft_chain *chain = &layout->chains[mode];
        run.count = weft_min(run.count, extent - mode_index);
        if (chain->axis_count > 0)
            run.count = weft_min(run.count, chain->block_length - mode_index % chain->block_length);
        run.strides[IN_TENSOR] = layout->strides[mode];
    }
    run.owners[IN_TENSOR] = redist->is_direct ? 0 : (int)(address / layout->local_size);
    run.offsets[IN_TENSOR] = address - run.owners[IN_TENSOR] * layout->local_size;
    return run;
}

/* The rank's entry of index_run.owners, or WEFT_NOT_IN_GRID. */
static int get_owner(const matrix_redist *redist, int role, int dimension, int rank)
{
    if (role == IN_MATRIX)
        return weft_matrix_get_coordinate(redist->transfer.matrix, dimension, rank);
    if (redist->is_direct)
        return 0;
    const weft_layout *layout = &redist->transfer.tensor->dense->layout;
    const weft_mode_bundle *bundle = &redist->transfer.matricization->dimensions[dimension];
    int term = 0;
    for (int index = 0; index < bundle->count; index++) {
        const weft_chain *chain = &layout->chains[bundle->modes[index]];
        term += weft_chain_get_rank(chain, &layout->grid, weft_chain_get_residue(chain, &layout->grid, rank));
    }
    return weft_layout_has_rank(layout, rank) ? term : WEFT_NOT_IN_GRID;
}

/* One pass of a counting sort, in which starts[g + 1] is the cursor of group g. */
static void append_offsets(matrix_redist *redist, int dimension, bool is_counting)
{
    const int rank = redist->world->comm.rank;
    const int local_owners[ROLE_COUNT] = {get_owner(redist, IN_TENSOR, dimension, rank),
                                          get_owner(redist, IN_MATRIX, dimension, rank)};
    for (int64_t index = 0; index < redist->transfer.matricization->dimensions[dimension].extent;) {
        const index_run next = get_run(redist, dimension, index);
        for (int role = 0; role < ROLE_COUNT; role++) {
            const int other = ROLE_COUNT - 1 - role;
            if (next.owners[role] != local_owners[role] ||
                (redist->is_direct && next.owners[other] != local_owners[other]))
                continue;
            const offset_list *list = &redist->lists[role][dimension];
            int64_t *cursor = &list->starts[next.owners[other] + 1], *offsets = list->offsets + *cursor;
            *cursor += next.count;
            for (int64_t k = 0; !is_counting && k < next.count; k++)
                offsets[k] = next.offsets[role] + k * next.strides[role];
        }
        index += next.count;
    }
}

static void build_offset_lists(matrix_redist *redist, int dimension)
{
    const int rank_count = redist->world->comm.size;
    for (int role = 0; role < ROLE_COUNT; role++)
        memset(redist->lists[role][dimension].starts, 0, (size_t)(rank_count + 1) * sizeof(int64_t));
    if (!redist->is_direct) { /* otherwise each list has one group */
        append_offsets(redist, dimension, true);
        for (int role = 0; role < ROLE_COUNT; role++) {
            int64_t *cursors = redist->lists[role][dimension].starts + 1;
            for (int64_t group = 0, start = 0; group < rank_count; group++) {
                const int64_t count = cursors[group];
                cursors[group] = start;
                start += count;
            }
        }
    }
    append_offsets(redist, dimension, false);
}

/* The elements that this rank sends to `peer`, or receives from it. */
static weft_indexed_array get_array(const void *context, int peer, bool is_send)
{
    const matrix_redist *redist = context;
    const weft_dense_storage *dense = redist->transfer.tensor->dense;
    const int role = is_send == redist->transfer.to_matrix ? IN_TENSOR : IN_MATRIX;
    weft_indexed_array array = {.data = role == IN_MATRIX ? redist->transfer.matrix->data : dense->local_array};
    if (!weft_is_replica_accessed(&dense->layout, redist->world->comm.rank, peer, !redist->transfer.to_matrix))
        return array;
    for (int dimension = 0; dimension < WEFT_MATRIX_DIMENSIONS; dimension++) {
        const offset_list *list = &redist->lists[role][dimension];
        const int group = get_owner(redist, ROLE_COUNT - 1 - role, dimension, peer);
        if (group == WEFT_NOT_IN_GRID)
            continue;
        array.counts[dimension] = list->starts[group + 1] - list->starts[group];
        array.offsets[dimension] = list->offsets + list->starts[group];
    }
    return array;
}

static void copy_replica(void *context, char *base)
{
    const matrix_redist *redist = context;
    const int rank = redist->world->comm.rank;
    WEFT_PROFILE_REGION(redist->world->profile, redist->transfer.to_matrix ? WEFT_PROFILE_PACK : WEFT_PROFILE_UNPACK);
    weft_indexed_array from = get_array(redist, rank, true), to = get_array(redist, rank, false);
    (redist->transfer.to_matrix ? &from : &to)->data = base;
    weft_copy_indexed(weft_world_get_kernels(redist->world, redist->transfer.tensor->type), &from, &to);
}

static int64_t assign_workspace(matrix_redist *redist, const weft_world *world, weft_type type, const int64_t *extents,
                                void *workspace)
{
    weft_bump_allocator allocator = {.buffer = workspace};
    for (int role = 0; role < ROLE_COUNT; role++)
        for (int dimension = 0; dimension < WEFT_MATRIX_DIMENSIONS; dimension++) {
            offset_list *list = &redist->lists[role][dimension];
            list->offsets =
                weft_bump_allocate(&allocator, weft_saturating_multiply(extents[dimension], sizeof(int64_t)));
            list->starts = weft_bump_allocate(&allocator, (world->comm.size + 1) * (int64_t)sizeof(int64_t));
        }
    const weft_settings *settings = &world->settings;
    const int64_t size = weft_type_get_size(type);
    const int64_t bytes = weft_min(settings->panel_size > 0 ? settings->panel_size : DEFAULT_CHUNK_BYTES,
                                   settings->memory_limit / CHUNKS_PER_MEMORY_LIMIT);
    const int64_t chunk_size =
        weft_max(1, weft_min(bytes / size, weft_saturating_multiply(extents[WEFT_ROWS], extents[WEFT_COLUMNS])));
    char *buffers =
        weft_bump_allocate(&allocator, world->comm.size > 1 ? chunk_size * size * WEFT_CHUNK_BUFFER_COUNT : 0);
    redist->exchange =
        (weft_indexed_exchange){world->comm.rank, world->comm.size, size, get_array, redist, buffers, chunk_size};
    return allocator.used;
}

int64_t weft_get_matrix_workspace_size(const weft_world *world, weft_type type, int64_t rows, int64_t columns)
{
    matrix_redist unused;
    return assign_workspace(&unused, world, type, (int64_t[]){rows, columns}, NULL);
}

weft_status weft_redistribute_matrix(weft_call *call, const weft_matrix_transfer *transfer, void *workspace)
{
    const weft_tensor *tensor = transfer->tensor;
    weft_world *world = tensor->world;
    const weft_mode_bundle *dimensions = transfer->matricization->dimensions;
    matrix_redist redist = {*transfer, world, .is_direct = weft_tensor_is_addressable(tensor, !transfer->to_matrix)};
    const weft_access_mode access = transfer->to_matrix ? WEFT_READ_ONLY : WEFT_WRITE_ONLY;
    if (redist.is_direct && tensor->dense->coherence)
        WEFT_TRY(weft_acquire_host_data(call, WEFT_OK, tensor, access));
    if (tensor->dense->layout.local_size == 0 || (redist.is_direct && !weft_matrix_is_in_grid(transfer->matrix)))
        return WEFT_OK;
    assign_workspace(&redist, world, tensor->type,
                     (int64_t[]){dimensions[WEFT_ROWS].extent, dimensions[WEFT_COLUMNS].extent}, workspace);
    for (int dimension = 0; dimension < WEFT_MATRIX_DIMENSIONS; dimension++)
        build_offset_lists(&redist, dimension);
    if (!redist.is_direct)
        return weft_tensor_run_exchange(call, tensor, access, &redist.exchange);
    weft_tensor_visit_replicas(tensor, !transfer->to_matrix, copy_replica, &redist);
    return WEFT_OK;
}

weft_status weft_tensor_unpack(weft_call *call, const weft_tensor *tensor, bool with_elements, weft_tensor **dense)
{
    *dense = NULL;
    const weft_shape *packed = tensor->shape;
    if (weft_shape_is_nonsymmetric(packed))
        return WEFT_OK;
    weft_shape shape;
    weft_layout layout;
    WEFT_TRY(weft_agree(call, weft_shape_init(&shape, packed->order, packed->extents, NULL)));
    WEFT_TRY(weft_agree(call, weft_tensor_choose_layout(tensor->world, tensor->type, &shape, &layout)));
    weft_tensor *result;
    WEFT_TRY(with_elements ? weft_tensor_clone_with_layout(call, tensor, &layout, &result)
                           : weft_tensor_allocate(tensor->world, call, tensor->type, &layout, &result));
    *dense = result;
    return WEFT_OK;
}
