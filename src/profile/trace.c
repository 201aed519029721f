/* Writes the Chrome Trace Event Format. Ranks send their text to rank 0 in chunks, in rank order. */
#include "profile/record.h"

#include "base/replacement.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum { CHUNK_SIZE = 1 << 15, MAX_EVENT_LENGTH = 8 * WEFT_NAME_SIZE, FORMAT_VERSION = 1 };

/* Returns 0 or an error number. The path becomes absolute, since the program may change its directory. */
static int prepare_output(weft_trace *trace, const char *path)
{
    char directory[PATH_MAX] = "";
    if (*path != '/' && !getcwd(directory, sizeof directory))
        return errno;
    if (snprintf(trace->path, sizeof trace->path, "%s%s%s", directory, *directory ? "/" : "", path) >= PATH_MAX)
        return ENAMETOOLONG;
    if (!weft_is_stream_path(path))
        return weft_replace_file(path, NULL, NULL);
    trace->file = fopen(path, "ae");
    return trace->file ? 0 : errno;
}

weft_status weft_trace_open(weft_trace *trace, const char *path, int rank)
{
    trace->capacity = WEFT_MAX_EVENTS;
    trace->events = weft_allocate(trace->capacity, sizeof *trace->events);
    if (!trace->events)
        return WEFT_ERROR_MEMORY;
    const int error = rank == 0 ? prepare_output(trace, path) : 0;
    if (error)
        return WEFT_FAIL(WEFT_ERROR_FILE, "cannot write the trace to %s: %s", path, weft_get_file_error_message(error));
    return WEFT_OK;
}

typedef struct {
    const weft_profile *profile;
    weft_string_buffer text;
    FILE *stream; /* on rank 0; NULL discards the text */
    bool is_complete;
} trace_writer;

/* An empty chunk ends a rank's track. */
static void flush_chunk(trace_writer *writer)
{
    const weft_comm *comm = writer->profile->comm;
    if (comm->user_rank != 0)
        MPI_Ssend(writer->text.data, (int)writer->text.length, MPI_CHAR, 0, 0, comm->user_mpi);
    else if (writer->stream)
        fwrite(writer->text.data, 1, writer->text.length, writer->stream);
    writer->text = weft_string_init(writer->text.data, writer->text.capacity);
}

static void write_event(trace_writer *writer, char kind, int64_t time, const char *name)
{
    if (writer->text.length + MAX_EVENT_LENGTH > CHUNK_SIZE)
        flush_chunk(writer);
    weft_string_append(&writer->text, ",\n{\"ph\":\"%c\",\"pid\":1,\"tid\":%d,\"ts\":%" PRId64 ".%03d", kind,
                       writer->profile->comm->user_rank + 1, time / 1000, (int)(time % 1000));
    if (name) {
        weft_string_append(&writer->text, ",\"name\":\"");
        weft_name_print(name, true, &writer->text);
    }
    weft_string_append(&writer->text, name ? "\"}" : "}");
}

static void write_track(trace_writer *writer)
{
    const weft_trace *trace = &writer->profile->trace;
    const int rank = writer->profile->comm->user_rank;
    weft_string_append(
        &writer->text,
        ",\n{\"ph\":\"M\",\"pid\":1,\"tid\":%d,\"name\":\"thread_name\",\"args\":{\"name\":\"rank %d\"}}", rank + 1,
        rank);
    bool is_in_region = false;
    for (const weft_trace_event *event = trace->events; event < trace->events + trace->count; event++) {
        if (is_in_region)
            write_event(writer, 'E', event->time, NULL);
        is_in_region = event->kind == WEFT_EVENT_SWITCH && event->id != WEFT_PROFILE_OTHER;
        if (is_in_region)
            write_event(writer, 'B', event->time, weft_profile_region_names[event->id]);
        else if (event->kind == WEFT_EVENT_BEGIN)
            write_event(writer, 'B', event->time, writer->profile->rows[event->id].name);
        else if (event->kind == WEFT_EVENT_END)
            write_event(writer, 'E', event->time, NULL);
    }
    if (trace->dropped_call_count > 0) {
        char message[WEFT_NAME_SIZE];
        snprintf(message, sizeof message, "the trace is full: %" PRId64 " later calls are left out",
                 trace->dropped_call_count);
        write_event(writer, 'i', trace->count > 0 ? trace->events[trace->count - 1].time : 0, message);
    }
    flush_chunk(writer);
}

static void copy_track(trace_writer *writer, int rank)
{
    for (int length = 1; length > 0;) {
        MPI_Status status;
        MPI_Recv(writer->text.data, CHUNK_SIZE, MPI_CHAR, rank, 0, writer->profile->comm->user_mpi, &status);
        MPI_Get_count(&status, MPI_CHAR, &length);
        writer->text.length = (size_t)length;
        flush_chunk(writer);
    }
}

/* A weft_file_writer, whose context points to a pointer to the writer. */
static void write_all_tracks(const void *context, FILE *stream)
{
    trace_writer *writer = *(trace_writer *const *)context;
    writer->stream = stream;
    weft_string_append(&writer->text,
                       "{\"otherData\":{\"weft_trace_version\":%d},\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n"
                       "{\"ph\":\"M\",\"pid\":1,\"name\":\"process_name\",\"args\":{\"name\":\"Weft\"}}",
                       FORMAT_VERSION);
    write_track(writer);
    for (int rank = 1; rank < writer->profile->comm->size; rank++)
        copy_track(writer, rank);
    weft_string_append(&writer->text, "\n]}\n");
    flush_chunk(writer);
    writer->is_complete = true;
}

/* The lock keeps worlds that share a stream from interleaving their traces. Pipes cannot be truncated. */
static int write_in_place(int descriptor, trace_writer *writer)
{
    flock(descriptor, LOCK_EX);
    if (ftruncate(descriptor, 0) != 0 && errno != EINVAL)
        return errno;
    return weft_write_to_descriptor(descriptor, write_all_tracks, (const void *)&writer);
}

static void write_file(trace_writer *writer)
{
    const weft_trace *trace = &writer->profile->trace;
    const int error = trace->file ? write_in_place(fileno(trace->file), writer)
                                  : weft_replace_file(trace->path, write_all_tracks, (const void *)&writer);
    if (!writer->is_complete) /* the other ranks block until their tracks are received */
        write_all_tracks((const void *)&writer, NULL);
    if (error)
        fprintf(stderr, "weft: the trace in %s is %s: %s\n", trace->path, trace->file ? "damaged" : "not written",
                weft_get_file_error_message(error));
}

void weft_trace_write(weft_profile *profile)
{
    char chunk[CHUNK_SIZE];
    trace_writer writer = {profile, .text = weft_string_init(chunk, sizeof chunk)};
    if (profile->comm->user_rank == 0) {
        write_file(&writer);
    } else {
        write_track(&writer);
        flush_chunk(&writer);
    }
}
