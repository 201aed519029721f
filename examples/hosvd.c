/* Compresses a smooth function of three variables by a higher-order SVD:
 *
 *     T(i,j,k) is about the sum over a, b, c of core(a,b,c) U(i,a) V(j,b) W(k,c)
 *
 * The square of the relative error lies between the largest of the three discarded weights and their sum. */
#include "require.h"

#include <inttypes.h>
#include <math.h>
#include <weft/linalg.h>

enum { ORDER = 3 };

static void sample_function(const weft_fiber *fiber, void *context)
{
    (void)context;
    for (int64_t k = 0; k < fiber->count; k++) {
        double denominator = 1;
        for (int mode = 0; mode < ORDER; mode++)
            denominator += (double)(weft_fiber_index(fiber, mode, k) * (mode + 1));
        ((double *)fiber->values)[k] = 1 / denominator;
    }
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    weft_world *world;
    require(weft_world_create(MPI_COMM_WORLD, NULL, &world));
    weft_tensor *t, *core, *bases[ORDER];
    require(weft_tensor_create(world, WEFT_F64, ORDER, (int64_t[]){60, 50, 40}, NULL, &t));
    require(weft_tensor_fill(t, sample_function, NULL));

    /* Each mode in turn indexes the rows. Only the left factor is needed. */
    static const char *const left[ORDER] = {"ia", "jb", "kc"}, *const right[ORDER] = {"ajk", "bik", "cij"};
    int64_t ranks[ORDER];
    double lower_bound = 0, upper_bound = 0;
    for (int mode = 0; mode < ORDER; mode++) {
        double discarded_weight;
        weft_tensor_info info;
        require(weft_svd(t, "ijk", &bases[mode], left[mode], NULL, NULL, right[mode],
                         &(weft_truncation){.tolerance = 1e-10}, &discarded_weight));
        require(weft_tensor_get_info(bases[mode], &info));
        ranks[mode] = info.extents[1];
        lower_bound = fmax(lower_bound, discarded_weight);
        upper_bound += discarded_weight;
    }
    require(weft_tensor_create(world, WEFT_F64, ORDER, ranks, NULL, &core));
    require(weft_einsum("ijk,ia,jb,kc->abc", 1, 4, (const weft_tensor *[]){t, bases[0], bases[1], bases[2]}, 0, core));

    double norm, error;
    require(weft_tensor_norm(t, WEFT_NORM_2, &norm));
    require(weft_einsum("abc,ia,jb,kc->ijk", -1, 4, (const weft_tensor *[]){core, bases[0], bases[1], bases[2]}, 1, t));
    require(weft_tensor_norm(t, WEFT_NORM_2, &error));
    const double squared_error = pow(error / norm, 2);
    const bool correct = lower_bound > 0 && squared_error >= lower_bound && squared_error <= upper_bound;
    if (rank == 0)
        printf("a %" PRId64 "x%" PRId64 "x%" PRId64 " core loses %.3e, within [%.3e, %.3e]: %s\n", ranks[0], ranks[1],
               ranks[2], squared_error, lower_bound, upper_bound, correct ? "correct" : "WRONG");

    weft_world_destroy(world);
    MPI_Finalize();
    return correct ? EXIT_SUCCESS : EXIT_FAILURE;
}
