/* Uses a world on the communicator of an MPI-4 session, without MPI_Init. */
#include "harness/check.h"

#include <string.h>

#if MPI_VERSION >= 4
static void check_product(MPI_Comm comm, const char *options)
{
    enum { EXTENT = 10, SIZE = EXTENT * EXTENT };
    weft_world *world;
    weft_tensor *matrix;
    double values[SIZE];
    int64_t keys[SIZE];
    for (int i = 0; i < SIZE; i++) {
        keys[i] = i;
        values[i] = 1;
    }
    CHECK_OK(weft_world_create(comm, options, &world));
    CHECK_OK(weft_tensor_create(world, WEFT_F64, 2, (int64_t[]){EXTENT, EXTENT}, NULL, &matrix));
    CHECK_OK(weft_tensor_write(matrix, SIZE, keys, values));
    CHECK_OK(weft_contract(1, matrix, "ik", matrix, "kj", 0, matrix, "ij"));
    CHECK_OK(weft_tensor_read_all(matrix, values));
    for (int i = 0; i < SIZE; i++)
        CHECK(values[i] == EXTENT);
    weft_world_destroy(world);
}

static void check_session(void)
{
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "weft.test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    check_product(comm, "replicate_below=0");
    check_product(comm, "replicate_below=0 ranks_per_node=2 profile=on trace=/dev/null");
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
    MPI_Session_finalize(&session);
}
#endif

int main(void)
{
    weft_world *world;
    CHECK(weft_world_create(MPI_COMM_WORLD, NULL, &world) == WEFT_ERROR_ARGUMENT);
    CHECK(strstr(weft_last_error(), "MPI_Init has not been called"));
#if MPI_VERSION >= 4
    check_session();
#endif
    return 0;
}
