/* Ranks reduce a hash of the arguments, and exchange text only if it differs or a rank has failed. */
#include "coll/agree.h"

#include "base/string_buffer.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static uint64_t hash_string(uint64_t hash, const char *text)
{
    return text ? weft_hash_bytes(hash, text, strlen(text)) : weft_mix_bits(~hash);
}

void weft_call_init(weft_call *call, weft_comm *comm, const char *name)
{
    call->comm = comm;
    call->name = name;
    call->hash = call->name_hash = hash_string(0, name);
    call->any_flag = call->may_use_devices = false;
    call->borrowed_argument = NULL;
    call->argument_count = 0;
}

/* An argument beyond WEFT_MAX_ARGUMENTS is hashed, but cannot be named in a message. */
static void add_argument(weft_call *call, weft_argument argument, uint64_t hash)
{
    call->hash = weft_mix_bits(call->hash + hash + 1);
    argument.hash = hash;
    if (call->argument_count < WEFT_MAX_ARGUMENTS)
        call->arguments[call->argument_count++] = argument;
}

void weft_call_add_integer(weft_call *call, const char *name, int64_t value)
{
    add_argument(call, (weft_argument){name, WEFT_ARGUMENT_INTEGER, .integer = value}, (uint64_t)value);
}

void weft_call_add_serial(weft_call *call, const char *name, int64_t serial)
{
    add_argument(call, (weft_argument){name, WEFT_ARGUMENT_SERIAL, .integer = serial}, (uint64_t)serial);
}

void weft_call_add_integers(weft_call *call, const char *name, int count, const int64_t *values)
{
    count = values && count > 0 ? count : 0;
    add_argument(call, (weft_argument){name, WEFT_ARGUMENT_ARRAY, .array = {values, count}},
                 weft_hash_bytes(0, values, (size_t)count * sizeof *values));
}

void weft_call_add_string(weft_call *call, const char *name, const char *text)
{
    add_argument(call, (weft_argument){name, WEFT_ARGUMENT_STRING, .text = text}, hash_string(0, text));
}

void weft_call_add_scalar(weft_call *call, const char *name, weft_scalar value)
{
    const weft_scalar normalized = {value.real + 0.0, value.imag + 0.0}; /* no negative zeros */
    add_argument(call, (weft_argument){name, WEFT_ARGUMENT_SCALAR, .scalar = normalized},
                 weft_hash_bytes(0, &normalized, sizeof normalized));
}

static void print_value(const weft_argument *argument, weft_string_buffer *text)
{
    switch (argument->kind) {
    case WEFT_ARGUMENT_INTEGER:
        weft_string_append(text, "%" PRId64, argument->integer);
        break;
    case WEFT_ARGUMENT_SERIAL:
        weft_string_append(text, argument->integer ? "#%" PRId64 : "NULL", argument->integer);
        break;
    case WEFT_ARGUMENT_ARRAY:
        weft_string_append(text, "{");
        for (int i = 0; i < argument->array.count; i++)
            weft_string_append(text, "%s%" PRId64, i > 0 ? ", " : "", argument->array.values[i]);
        weft_string_append(text, "}");
        break;
    case WEFT_ARGUMENT_STRING:
        weft_string_append(text, argument->text ? "\"%s\"" : "%s", argument->text ? argument->text : "NULL");
        break;
    case WEFT_ARGUMENT_SCALAR:
        weft_string_append(text, "%.17g", argument->scalar.real);
        if (argument->scalar.imag != 0)
            weft_string_append(text, "%+.17gi", argument->scalar.imag);
        break;
    }
}

/* An argument, serialized for MPI_Bcast. */
typedef struct {
    uint64_t hash;
    char call[64], name[64], value[WEFT_MESSAGE_SIZE / 3];
} argument_record;

/* Record 0 is the call's name, and the last has the hash of all arguments. */
static argument_record make_argument_record(const weft_call *call, int index)
{
    argument_record record = {.hash = call->hash, .name = "the other arguments"};
    snprintf(record.call, sizeof record.call, "%s", call->name);
    weft_string_buffer value = weft_string_init(record.value, sizeof record.value);
    if (index == 0) {
        record.hash = hash_string(0, call->name);
        snprintf(record.name, sizeof record.name, "the call");
        weft_string_append(&value, "%s", call->name);
    } else if (index <= call->argument_count) {
        const weft_argument *argument = &call->arguments[index - 1];
        record.hash = hash_string(argument->hash, argument->name);
        snprintf(record.name, sizeof record.name, "%s", argument->name);
        print_value(argument, &value);
    } else {
        weft_string_append(&value, "hash %016" PRIx64, call->hash);
    }
    return record;
}

/* Compares records with rank 0's until one differs, as the last must. */
static weft_status report_disagreement(const weft_call *call)
{
    weft_comm *comm = call->comm;
    for (int index = 0;; index++) {
        argument_record local = make_argument_record(call, index), reference = local;
        MPI_Bcast(&reference, sizeof reference, MPI_BYTE, 0, comm->user_mpi);
        int64_t mismatched_rank = local.hash != reference.hash ? comm->user_rank : comm->size;
        weft_comm_allreduce_min(comm, &mismatched_rank, 1);
        if (mismatched_rank == comm->size)
            continue;
        MPI_Bcast(&local, sizeof local, MPI_BYTE, (int)mismatched_rank, comm->user_mpi);
        return WEFT_FAIL(WEFT_ERROR_DISAGREEMENT, "%s: ranks disagree on %s: %s on rank 0, but %s on rank %d",
                         reference.call, reference.name, reference.value, local.value, (int)mismatched_rank);
    }
}

static weft_status broadcast_failure(const weft_call *call, weft_status local_status, int failed_rank, bool all_failed)
{
    struct {
        weft_status status;
        char message[WEFT_MESSAGE_SIZE];
    } failure = {local_status, ""};
    weft_string_buffer text = weft_string_init(failure.message, sizeof failure.message);
    weft_string_append(&text, "%s: %s", call->name, weft_last_error());
    if (!all_failed)
        weft_string_append(&text, " (on rank %d)", failed_rank);
    MPI_Bcast(&failure, sizeof failure, MPI_BYTE, failed_rank, call->comm->user_mpi);
    return WEFT_FAIL(failure.status, "%s", failure.message);
}

weft_status weft_call_reduce_status(weft_call *call, weft_status local_status)
{
    enum { MIN_HASH, NOT_MAX_HASH, MIN_NAME, NOT_MAX_NAME, FAILED_RANK, ALL_FAILED, NO_FLAG, VALUE_COUNT };
    weft_comm *comm = call->comm;
    if (local_status == WEFT_OK && call->borrowed_argument)
        local_status = WEFT_FAIL(WEFT_ERROR_ARGUMENT, "%s is borrowed already; call weft_tensor_return first",
                                 call->borrowed_argument);
    int64_t minima[VALUE_COUNT] = {
        [MIN_HASH] = (int64_t)call->hash,
        [NOT_MAX_HASH] = (int64_t)~call->hash,
        [MIN_NAME] = (int64_t)call->name_hash,
        [NOT_MAX_NAME] = (int64_t)~call->name_hash,
        [FAILED_RANK] = local_status != WEFT_OK ? comm->user_rank : comm->size,
        [ALL_FAILED] = local_status != WEFT_OK,
        [NO_FLAG] = !call->any_flag,
    };
    weft_comm_allreduce_min(comm, minima, VALUE_COUNT);
    call->any_flag = !minima[NO_FLAG];
    /* Ranks in different calls would react differently to a failure, for example by a retry. */
    if (minima[MIN_NAME] != ~minima[NOT_MAX_NAME])
        return report_disagreement(call);
    if (minima[FAILED_RANK] < comm->size)
        return broadcast_failure(call, local_status, (int)minima[FAILED_RANK], minima[ALL_FAILED]);
    return minima[MIN_HASH] == ~minima[NOT_MAX_HASH] ? WEFT_OK : report_disagreement(call);
}
