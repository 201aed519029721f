/* Rank 0 parses the file, and writes the integrals by key in batches. */
#include "molecule.h"

#include "fcidump.h"
#include "program.h"

#include <stdlib.h>

enum { BATCH_SIZE = 1 << 14 };

typedef struct {
    int64_t count, keys[BATCH_SIZE];
    double values[BATCH_SIZE];
} batch;

typedef struct {
    fcidump file;
    batch core, repulsion;
    bool has_core_energy;
} reader_state;

static void append_to_batch(batch *target, int64_t key, double value)
{
    target->keys[target->count] = key;
    target->values[target->count++] = value;
}

static void flush_batch(batch *source, weft_tensor *tensor)
{
    require(weft_tensor_write(tensor, source->count, source->keys, source->values));
    source->count = 0;
}

/* Returns whether the file has more entries. Orbital energies are ignored: the Fock matrix gives them. */
static bool fill_batches(reader_state *reader, molecule *m)
{
    const int64_t n = m->orbitals;
    for (fcidump_entry entry; fcidump_next(&reader->file, &entry);) {
        const int64_t pq = entry.p + n * entry.q, rs = entry.r + n * entry.s;
        if (entry.kind == TWO_ELECTRON) {
            append_to_batch(&reader->repulsion, pq + n * n * rs, entry.value);
        } else if (entry.kind == ONE_ELECTRON) {
            append_to_batch(&reader->core, pq, entry.value);
        } else if (entry.kind == CORE_ENERGY) {
            m->core_energy = entry.value;
            reader->has_core_energy = true;
        }
        if (reader->core.count == BATCH_SIZE || reader->repulsion.count == BATCH_SIZE)
            return true;
    }
    return false;
}

static int64_t broadcast_from_root(int64_t number)
{
    MPI_Bcast(&number, 1, MPI_INT64_T, 0, MPI_COMM_WORLD);
    return number;
}

static void exit_on_file_error(const fcidump *file, const char *path)
{
    if (broadcast_from_root(*file->error != '\0'))
        exit_with_error("%s: %s", path, file->error);
}

molecule read_molecule(const char *path)
{
    reader_state *reader = allocate(1, sizeof *reader);
    if (is_root_rank())
        fcidump_open(&reader->file, path);
    exit_on_file_error(&reader->file, path);

    const int64_t n = broadcast_from_root(reader->file.orbitals);
    molecule m = {.orbitals = n, .occupied = broadcast_from_root(reader->file.electrons / 2)};
    m.repulsion = create_tensor("((pq)|(rs))", (int64_t[]){n, n, n, n});
    m.core = create_tensor("(pq)", (int64_t[]){n, n});
    for (bool has_more = true; has_more;) {
        has_more = broadcast_from_root(is_root_rank() && fill_batches(reader, &m));
        flush_batch(&reader->core, m.core);
        flush_batch(&reader->repulsion, m.repulsion);
    }
    exit_on_file_error(&reader->file, path);
    MPI_Bcast(&m.core_energy, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    if (!reader->has_core_energy)
        print_on_root("The file has no core energy, so E(HF) leaves it out.\n");
    fcidump_close(&reader->file);
    free(reader);
    return m;
}

void destroy_molecule(molecule *m)
{
    weft_tensor_destroy(m->core);
    weft_tensor_destroy(m->repulsion);
    weft_tensor_destroy(m->fock);
    free(m->order);
}
