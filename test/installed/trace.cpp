/* Uses every public header from C++, to take the trace of a complex matrix. */
#include <complex>
#include <cstdio>
#include <weft.h>
#include <weft/coll.h>
#include <weft/io.h>
#include <weft/linalg.h>
#include <weft/planning.h>

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    const int64_t extents[] = {2, 2};
    const weft_selection box[] = {weft_all(), weft_between(0, 2)};
    const std::complex<double> elements[] = {{1, 2}, {3, 4}, {5, 6}, {7, 8}};
    std::complex<double> actual;
    weft_world *world = nullptr;
    weft_tensor *matrix, *trace, *absent;
    const bool is_correct =
        weft_world_create(MPI_COMM_WORLD, nullptr, &world) == WEFT_OK &&
        weft_world_set_solver(world, WEFT_SOLVER_LAPACK, 0) == WEFT_OK &&
        weft_strategies_report(world, stdout) == WEFT_OK &&
        weft_npy_read(world, "absent.npy", &absent) == WEFT_ERROR_FILE &&
        weft_tensor_create(world, WEFT_C128, 2, extents, nullptr, &matrix) == WEFT_OK &&
        weft_tensor_create(world, WEFT_C128, 0, nullptr, nullptr, &trace) == WEFT_OK &&
        weft_tensor_put_box(matrix, box, elements, nullptr) == WEFT_OK &&
        weft_sum(1, matrix, "ii", 0, trace, "") == WEFT_OK && weft_tensor_read_all(trace, &actual) == WEFT_OK &&
        weft_bcast(world, &actual, sizeof actual, 0) == WEFT_OK && actual == std::complex<double>(8, 10);
    std::puts(is_correct ? "correct" : weft_last_error());
    weft_world_destroy(world);
    MPI_Finalize();
    return is_correct ? 0 : 1;
}
