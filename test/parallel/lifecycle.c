/* Creation and destruction of a world whose ranks disagree. */
#include "harness/check_error.h"
#include "harness/command.h"
#include "harness/parallel.h"
#include "harness/temp_file.h"
#include "reference/conversion.h"

#include <weft/coll.h>
#include <weft/io.h>
#include <weft/linalg.h>
#include <weft/planning.h>

#define CHECK_UNMATCHED(call)                                                                                          \
    (set_check_context("%s", #call), check_error(MPI_COMM_SELF, call, WEFT_ERROR_DISAGREEMENT, "weft_world_destroy"))

static void make_unmatched_element_calls(weft_tensor *a, weft_tensor *b)
{
    double values[64] = {0};
    weft_scalar scalar;
    weft_block block;
    weft_tensor *result;
    CHECK_UNMATCHED(weft_tensor_norm(a, WEFT_NORM_2, values));
    CHECK_UNMATCHED(weft_tensor_max(a, values));
    CHECK_UNMATCHED(weft_tensor_sum(a, &scalar));
    CHECK_UNMATCHED(weft_tensor_dot(a, b, &scalar));
    CHECK_UNMATCHED(weft_tensor_clone(a, &result));
    CHECK_UNMATCHED(weft_tensor_zero(a));
    CHECK_UNMATCHED(weft_tensor_scale(a, 2));
    CHECK_UNMATCHED(weft_tensor_copy(a, b));
    CHECK_UNMATCHED(weft_tensor_reshape(a, b));
    CHECK_UNMATCHED(weft_tensor_copy_to_world(a, NULL));
    CHECK_UNMATCHED(weft_tensor_fill_random(a, 1));
    CHECK_UNMATCHED(weft_tensor_divide(a, 1, (const double *[]){values, values}));
    CHECK_UNMATCHED(weft_tensor_read(a, 1, (int64_t[]){0}, values));
    CHECK_UNMATCHED(weft_tensor_write(a, 1, (int64_t[]){-1}, values));
    CHECK_UNMATCHED(weft_tensor_read_all(a, values));
    CHECK_UNMATCHED(weft_tensor_get_box(a, NULL, values, NULL));
    CHECK_UNMATCHED(weft_tensor_set_mapping(a, "1: -, -"));
    CHECK_UNMATCHED(weft_tensor_borrow(a, &block));
}

static void make_unmatched_calls(weft_world *world, weft_tensor *a, weft_tensor *b, const char *path)
{
    make_unmatched_element_calls(a, b);
    weft_tensor *q, *r;
    weft_plan *plan;
    double value = 0;
    const int64_t extent = INT64_C(1) << 62;
    CHECK_UNMATCHED(weft_tensor_create(world, WEFT_F64, 1, &extent, NULL, &q));
    CHECK_UNMATCHED(weft_contract(1, a, "ik", a, "kj", 0, b, "ij"));
    CHECK_UNMATCHED(weft_sum(1, a, "ij", 0, a, "ji"));
    CHECK_UNMATCHED(weft_slice(1, a, NULL, 0, b, NULL));
    CHECK_UNMATCHED(weft_einsum("ij,jk,kl->il", 1, 3, (const weft_tensor *[]){a, a, a}, 0, b));
    CHECK_UNMATCHED(weft_plan_create(
        &(weft_expression){{1, 0}, 1, {{a, .labels = "ij"}}, .output = b, .output_labels = "ji"}, &plan));
    CHECK_UNMATCHED(weft_qr(a, "ij", &q, "ik", &r, "kj"));
    CHECK_UNMATCHED(weft_allreduce(world, &value, 1, WEFT_F64));
    CHECK_UNMATCHED(weft_npy_write(a, path, WEFT_NPY_C_ORDER));
    CHECK_UNMATCHED(weft_npy_read(world, path, &q));
    CHECK_UNMATCHED(weft_checkpoint_write(world, path, 1, (const char *[]){"a"}, (const weft_tensor *[]){a}));
    CHECK_UNMATCHED(weft_checkpoint_read(world, path, 1, (const char *[]){"a"}, &q));
    CHECK_UNMATCHED(weft_strategies_export(world, path));
}

PARALLEL_TEST(lifecycle, calls_on_one_rank_fail_while_the_others_destroy_the_world, 2, 3)
{
    static const char *const variants[] = {"", "replicate_below=0 shared_memory=off",
                                           "replicate_below=0 profile=on trace=/dev/null",
                                           "ranks_per_node=2 profile=on search=2"};
    const temp_file file = temp_file_init(comm);
    for (int variant = 0; variant < (int)(sizeof variants / sizeof *variants); variant++)
        for (int caller = 0; caller < get_rank_count(comm); caller++) {
            char options[256];
            snprintf(options, sizeof options, "%s export_strategies=%s", variants[variant], file.path);
            weft_world *world = create_world(comm, options);
            weft_tensor *a, *b;
            CHECK_OK(weft_tensor_create(world, WEFT_F64, 2, (int64_t[]){8, 8}, NULL, &a));
            CHECK_OK(weft_tensor_create_like(a, &b));
            CHECK_OK(weft_sum(1, a, "ij", 0, b, "ji"));
            if (get_rank(comm) == caller)
                make_unmatched_calls(world, a, b, file.path);
            weft_world_destroy(world);
        }
    temp_file_finalize(comm, &file);
}

PARALLEL_TEST(lifecycle, options_that_differ_after_long_file_names_are_rejected, 2)
{
    char options[4096];
    snprintf(options, sizeof options,
             "device_plugin=%0500d trace=%0500d import_strategies=%0500d export_strategies=%0500d "
             "direct_peers=%d",
             0, 0, 0, 0, 1 + get_rank(comm));
    weft_world *world;
    CHECK_ERROR(DISAGREEMENT, weft_world_create(comm, options, &world), "options");
}

Test(lifecycle, a_session_needs_no_mpi_init)
{
    expect_success(run_command("test/launch 3 test/session-world"));
}
