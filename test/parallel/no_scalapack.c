/* A build without ScaLAPACK reports the missing dependency. */
#include "harness/check_error.h"
#include "harness/parallel.h"
#include "reference/conversion.h"

#include <weft/linalg.h>

PARALLEL_TEST(no_scalapack, errors_name_the_configure_flag, 2)
{
    weft_world *world = create_world(comm, "memory_limit=1M");
    weft_tensor *a, *u;
    CHECK_OK(weft_tensor_create(world, WEFT_F64, 2, (int64_t[]){300, 300}, NULL, &a));
    CHECK_ERROR(UNSUPPORTED, weft_svd(a, "ij", &u, "ik", NULL, NULL, "kj", NULL, NULL), "--with-scalapack");
    CHECK_ERROR(UNSUPPORTED, weft_world_set_solver(world, WEFT_SOLVER_SCALAPACK, 0), "--with-scalapack");
    CHECK_ERROR(UNSUPPORTED, weft_tensor_to_scalapack(a, "ij", "i", "j", NULL, 1, 1, NULL), "--with-scalapack");
    weft_world_destroy(world);
}
