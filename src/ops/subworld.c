/* Copies between a tensor and one in a subworld, which the public API calls `guest`. A staging tensor has the
 * latter's layout on the first ranks of the parent world. A sum redistributes to or from it, and an indexed
 * pattern exchanges its local arrays with the subworld tensor. */
#include "contract/evaluate.h"
#include "ops/checks.h"
#include "tensor/replicas.h"

#include <stdlib.h>

enum { NOT_A_MEMBER = -1 };

/* Broadcast by the lowest rank that passes a subworld tensor. */
typedef struct {
    weft_layout layout;
    int64_t serial;
    int rank_count;
} subworld_metadata;

typedef struct {
    weft_call call;
    const weft_tensor *tensor, *subworld_tensor;
    bool to_subworld;
    weft_tensor *staging;
    subworld_metadata metadata;
    int *parent_ranks;   /* indexed by subworld rank */
    int *subworld_ranks; /* indexed by parent rank; NOT_A_MEMBER outside the subworld */
} subworld_call;

static weft_status translate_ranks(subworld_call *transfer)
{
    const weft_comm *parent = &transfer->tensor->world->comm, *subworld = &transfer->subworld_tensor->world->comm;
    WEFT_TRY(weft_check_dense(transfer->subworld_tensor));
    WEFT_TRY(weft_check_compatible(transfer->tensor, "the tensor", transfer->subworld_tensor, "the guest",
                                   WEFT_SAME_TYPE | WEFT_SAME_EXTENTS));
    MPI_Group parent_group, subworld_group;
    MPI_Comm_group(parent->mpi, &parent_group);
    MPI_Comm_group(subworld->mpi, &subworld_group);
    int rank = 0;
    for (; rank < subworld->size && rank < parent->size; rank++) {
        MPI_Group_translate_ranks(subworld_group, 1, &rank, parent_group, &transfer->parent_ranks[rank]);
        if (transfer->parent_ranks[rank] == MPI_UNDEFINED)
            break;
    }
    MPI_Group_free(&parent_group);
    MPI_Group_free(&subworld_group);
    if (rank < subworld->size)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "the guest's world has ranks that the tensor's world lacks");
    transfer->metadata = (subworld_metadata){transfer->subworld_tensor->dense->layout,
                                             transfer->subworld_tensor->serial, subworld->size};
    return WEFT_OK;
}

static weft_status check_subworld_tensor(const subworld_call *transfer, int leader)
{
    const weft_tensor *subworld_tensor = transfer->subworld_tensor;
    const int subworld_rank = transfer->subworld_ranks[transfer->tensor->world->comm.rank];
    if (!subworld_tensor && subworld_rank != NOT_A_MEMBER)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "guest is NULL on a rank of the guest's world");
    if (subworld_tensor && (subworld_tensor->world->comm.rank != subworld_rank ||
                            subworld_tensor->world->comm.size != transfer->metadata.rank_count ||
                            subworld_tensor->serial != transfer->metadata.serial ||
                            !weft_layout_equal(&subworld_tensor->dense->layout, &transfer->metadata.layout)))
        return WEFT_FAIL(WEFT_ERROR_DISAGREEMENT,
                         "guest is not the one that rank %d passes: expected one guest, and NULL outside its world",
                         leader);
    return WEFT_OK;
}

/* All ranks of the subworld are known to be in this call, so they can agree among themselves. */
static weft_status acquire_subworld_tensor(const subworld_call *transfer, weft_access_mode access_mode)
{
    if (!transfer->subworld_tensor || !transfer->subworld_tensor->dense->coherence)
        return WEFT_OK;
    weft_call call;
    weft_call_init(&call, &transfer->subworld_tensor->world->comm, "the guest");
    return weft_acquire_host_data(&call, WEFT_OK, transfer->subworld_tensor, access_mode);
}

static weft_status agree_on_subworld(subworld_call *transfer, weft_access_mode access_mode)
{
    weft_call_reject_borrowed(&transfer->call, "guest", transfer->subworld_tensor);
    weft_comm *comm = &transfer->tensor->world->comm;
    transfer->parent_ranks = weft_allocate(2 * (int64_t)comm->size, sizeof(int));
    WEFT_TRY(weft_agree(&transfer->call, !transfer->parent_ranks     ? WEFT_ERROR_MEMORY
                                         : transfer->subworld_tensor ? translate_ranks(transfer)
                                                                     : WEFT_OK));
    int64_t leader = transfer->subworld_tensor ? comm->user_rank : comm->size;
    weft_comm_allreduce_min(comm, &leader, 1);
    if (leader == comm->size)
        return weft_agree(&transfer->call, WEFT_FAIL(WEFT_ERROR_ARGUMENT, "guest is NULL on every rank"));
    MPI_Bcast(&transfer->metadata, sizeof transfer->metadata, MPI_BYTE, (int)leader, comm->user_mpi);
    MPI_Bcast(transfer->parent_ranks, transfer->metadata.rank_count, MPI_INT, (int)leader, comm->user_mpi);
    transfer->subworld_ranks = transfer->parent_ranks + comm->size;
    for (int rank = 0; rank < comm->size; rank++)
        transfer->subworld_ranks[rank] = NOT_A_MEMBER;
    for (int subworld_rank = 0; subworld_rank < transfer->metadata.rank_count; subworld_rank++)
        transfer->subworld_ranks[transfer->parent_ranks[subworld_rank]] = subworld_rank;
    WEFT_TRY(weft_agree(&transfer->call, check_subworld_tensor(transfer, (int)leader)));
    return weft_agree(&transfer->call, acquire_subworld_tensor(transfer, access_mode));
}

/* Rank r of the staging tensor is paired with subworld rank r. */
static weft_indexed_array get_array(const void *context, int peer, bool is_send)
{
    const subworld_call *transfer = context;
    const weft_layout *layout = &transfer->metadata.layout;
    const bool is_staging = is_send == transfer->to_subworld;
    const int rank = transfer->call.comm->rank, staging_rank = is_staging ? rank : peer;
    if (!weft_layout_has_rank(layout, staging_rank) ||
        transfer->parent_ranks[staging_rank] != (is_staging ? peer : rank))
        return (weft_indexed_array){0};
    const weft_tensor *tensor = is_staging ? transfer->staging : transfer->subworld_tensor;
    return (weft_indexed_array){tensor->dense->local_array, .counts = {layout->local_size, 1}};
}

static weft_status exchange_local_arrays(subworld_call *transfer)
{
    const weft_comm *comm = transfer->call.comm;
    const weft_indexed_exchange exchange = {comm->rank, comm->size, weft_type_get_size(transfer->tensor->type),
                                            get_array, .context = transfer};
    return weft_tensor_run_exchange(&transfer->call, transfer->staging, WEFT_READ_WRITE, &exchange);
}

/* If the subworld's local arrays are already on the first ranks, a view replaces the staging tensor. */
static bool try_create_view(const subworld_call *transfer, weft_tensor_view *view)
{
    for (int rank = 0; weft_layout_has_rank(&transfer->metadata.layout, rank); rank++)
        if (transfer->parent_ranks[rank] != rank)
            return false;
    weft_view_init_from_array(view, transfer->tensor->world, transfer->tensor->type, &transfer->metadata.layout,
                              transfer->subworld_tensor ? transfer->subworld_tensor->dense->local_array : NULL);
    return true;
}

static weft_status copy_to_subworld(subworld_call *transfer)
{
    WEFT_TRY(agree_on_subworld(transfer, WEFT_READ_WRITE));
    weft_tensor_view view;
    if (try_create_view(transfer, &view))
        return weft_tensor_add(&transfer->call, 1, transfer->tensor, 0, &view.tensor);
    weft_tensor *clone;
    WEFT_TRY(weft_tensor_clone_with_layout(&transfer->call, transfer->tensor, &transfer->metadata.layout, &clone));
    transfer->staging = clone;
    return exchange_local_arrays(transfer);
}

static weft_status add_from_subworld(subworld_call *transfer, double alpha, double beta, weft_tensor *tensor)
{
    WEFT_TRY(agree_on_subworld(transfer, WEFT_READ_ONLY));
    weft_tensor_view view;
    if (try_create_view(transfer, &view))
        return weft_tensor_add(&transfer->call, alpha, &view.tensor, beta, tensor);
    WEFT_TRY(weft_tensor_allocate(tensor->world, &transfer->call, tensor->type, &transfer->metadata.layout,
                                  &transfer->staging));
    WEFT_TRY(exchange_local_arrays(transfer));
    return weft_tensor_add(&transfer->call, alpha, transfer->staging, beta, tensor);
}

weft_status weft_tensor_copy_to_world(const weft_tensor *tensor, weft_tensor *guest)
{
    subworld_call transfer = {.tensor = tensor, .subworld_tensor = guest, .to_subworld = true};
    WEFT_TRY(weft_call_init_with_dense(&transfer.call, tensor, "weft_tensor_copy_to_world"));
    WEFT_PROFILE_OPERATION(tensor->world->profile, transfer.call.name);
    const weft_status status = copy_to_subworld(&transfer);
    weft_tensor_destroy(transfer.staging);
    free(transfer.parent_ranks);
    return status;
}

weft_status weft_tensor_add_from_world(double alpha, const weft_tensor *guest, double beta, weft_tensor *tensor)
{
    subworld_call transfer = {.tensor = tensor, .subworld_tensor = guest};
    WEFT_TRY(weft_call_init_with_dense(&transfer.call, tensor, "weft_tensor_add_from_world"));
    WEFT_PROFILE_OPERATION(tensor->world->profile, transfer.call.name);
    weft_call_add_scalar(&transfer.call, "alpha", weft_scalar_from_real(alpha));
    weft_call_add_scalar(&transfer.call, "beta", weft_scalar_from_real(beta));
    const weft_status status = add_from_subworld(&transfer, alpha, beta, tensor);
    weft_tensor_destroy(transfer.staging);
    free(transfer.parent_ranks);
    return status;
}
