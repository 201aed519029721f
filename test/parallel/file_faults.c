/* Reads and writes while the file system misbehaves: concurrent writers, node-local copies and limits. */
#include "harness/parallel.h"
#include "harness/resource_limits.h"
#include "harness/temp_file.h"
#include "reference/conversion.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <weft/io.h>
#include <weft/planning.h>

/* ---- Mocks. The library is linked statically, so it calls these definitions. ---- */

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc uses reserved names
static int fallocate_error;

int fallocate(int descriptor, int mode, off_t offset, off_t length)
{
    errno = fallocate_error;
    return fallocate_error ? -1 : fallocate64(descriptor, mode, offset, length);
}

/* Runs once, after the library has opened a file and read its attributes. */
static void (*after_next_statx)(void);

int statx(int descriptor, const char *restrict path, int flags, unsigned mask, struct statx *restrict attributes)
{
    int (*real_statx)(int, const char *, int, unsigned, struct statx *);
    *(void **)&real_statx = dlsym(RTLD_NEXT, "statx");
    const int result = real_statx(descriptor, path, flags, mask, attributes);
    void (*hook)(void) = after_next_statx;
    after_next_statx = NULL;
    if (hook)
        hook();
    return result;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)

/* ---- Fixture ---- */

typedef enum { FORMAT_NPY, FORMAT_CHECKPOINT } file_format;

static struct {
    MPI_Comm comm;
    file_format format;
    weft_world *world, *local_world;
    temp_file shared;
    char other_path[64];
} fixture;

static const char *const tensor_name = "t";

static reference_tensor generate_model(int extent, uint64_t seed)
{
    return reference_create_random(WEFT_F64, "ij", EXTENTS(['i'] = 50, ['j'] = extent), seed);
}

static weft_status write_tensor(weft_world *world, const char *path, const weft_tensor *tensor)
{
    return fixture.format == FORMAT_NPY ? weft_npy_write(tensor, path, WEFT_NPY_FORTRAN_ORDER)
                                        : weft_checkpoint_write(world, path, 1, &tensor_name, &tensor);
}

static weft_status write_model(MPI_Comm comm, weft_world *world, const char *path, int extent, uint64_t seed)
{
    reference_tensor values = generate_model(extent, seed);
    const weft_tensor *tensor = create_tensor_from_reference(comm, world, &values, NULL);
    reference_destroy(&values);
    return write_tensor(world, path, tensor);
}

static void write_locally(const char *path, int extent, uint64_t seed)
{
    CHECK_OK(write_model(MPI_COMM_SELF, fixture.local_world, path, extent, seed));
}

static weft_status read_file(const char *path, weft_tensor **tensor)
{
    return fixture.format == FORMAT_NPY ? weft_npy_read(fixture.world, path, tensor)
                                        : weft_checkpoint_read(fixture.world, path, 1, &tensor_name, tensor);
}

static void expect_content(const char *path, int extent, uint64_t seed)
{
    weft_tensor *tensor;
    reference_tensor expected = generate_model(extent, seed);
    CHECK_OK(read_file(path, &tensor));
    expect_tensor_equals(fixture.comm, tensor, &expected, path);
    reference_destroy(&expected);
}

static void expect_read_error(const char *path, const char *message)
{
    weft_tensor *tensor;
    expect_failure(fixture.comm, read_file(path, &tensor), WEFT_ERROR_FILE, message);
    CHECK(!tensor);
}

/* Each run starts with the content (40, 1) in the shared file. */
static void run_for_each_format(MPI_Comm comm, void (*body)(void))
{
    fixture.comm = comm;
    fixture.local_world = create_world(MPI_COMM_SELF, NULL);
    for (int iteration = 0; iteration < 4; iteration++) {
        fixture.format = iteration % 2 ? FORMAT_CHECKPOINT : FORMAT_NPY;
        fixture.world = create_world(comm, iteration < 2 ? NULL : "replicate_below=0");
        fixture.shared = temp_file_init(comm);
        snprintf(fixture.other_path, sizeof fixture.other_path, "%s/other", fixture.shared.directory);
        set_check_context("iteration %d", iteration);
        const weft_status status = write_model(comm, fixture.world, fixture.shared.path, 40, 1);
        CHECK(status == WEFT_OK || (status == WEFT_ERROR_UNSUPPORTED && fixture.format == FORMAT_CHECKPOINT));
        if (status == WEFT_OK)
            body();
        temp_file_finalize(comm, &fixture.shared);
        weft_world_destroy(fixture.world);
    }
    weft_world_destroy(fixture.local_world);
}

/* ---- Reading ---- */

/* A relative path in a different working directory on each rank simulates node-local storage. */
static void read_local_copies(void)
{
    const temp_file local = temp_file_init(MPI_COMM_SELF);
    const bool is_last = get_rank(fixture.comm) == get_rank_count(fixture.comm) - 1;
    CHECK(chdir(local.directory) == 0);
    write_locally("file", 40, 1);
    expect_content("file", 40, 1);
    write_locally("file", 40, is_last ? 2 : 1);
    expect_read_error("file", "node-local copies differ");
    write_locally("file", is_last ? 400 : 40, 1);
    expect_read_error("file", "node-local copies differ");
    CHECK(chdir(BUILD_DIRECTORY) == 0);
    temp_file_finalize(MPI_COMM_SELF, &local);
}

PARALLEL_TEST(file_faults, node_local_copies_are_read_only_if_identical, 2, 3)
{
    run_for_each_format(comm, read_local_copies);
}

static void replace_shared_file(void)
{
    MPI_Barrier(fixture.comm);
    CHECK(get_rank(fixture.comm) > 0 || rename(fixture.other_path, fixture.shared.path) == 0);
    MPI_Barrier(fixture.comm);
}

static void read_during_replacement(void)
{
    CHECK_OK(write_model(fixture.comm, fixture.world, fixture.other_path, 400, 2));
    after_next_statx = replace_shared_file;
    expect_content(fixture.shared.path, 40, 1);
    expect_content(fixture.shared.path, 400, 2);
}

PARALLEL_TEST(file_faults, a_file_replaced_during_the_read_gives_the_old_version, 1, 3)
{
    run_for_each_format(comm, read_during_replacement);
}

static void truncate_shared_file(void)
{
    MPI_Barrier(fixture.comm);
    CHECK(truncate(fixture.shared.path, 9000) == 0);
}

static void overwrite_shared_file(void)
{
    MPI_Barrier(fixture.comm);
    const int descriptor = open(fixture.shared.path, O_WRONLY);
    CHECK(pwrite(descriptor, "modified", 8, 9000) == 8 && close(descriptor) == 0);
    CHECK(utimensat(AT_FDCWD, fixture.shared.path, (struct timespec[]){{1, 0}, {1, 0}}, 0) == 0);
}

static void read_during_modification(void)
{
    after_next_statx = overwrite_shared_file;
    expect_read_error(fixture.shared.path, "modified during the read");
    after_next_statx = truncate_shared_file;
    expect_read_error(fixture.shared.path, "modified during the read");
}

PARALLEL_TEST(file_faults, a_file_overwritten_or_truncated_during_the_read_is_an_error, 1, 3)
{
    run_for_each_format(comm, read_during_modification);
}

/* ---- Writing ---- */

static void write_with_fallocate_errors(void)
{
    enum { LUSTRE_ENOTSUPP = 524 };
    fallocate_error = LUSTRE_ENOTSUPP;
    CHECK_OK(write_model(fixture.comm, fixture.world, fixture.shared.path, 40, 2));
    fallocate_error = ENOSPC;
    expect_failure(fixture.comm, write_model(fixture.comm, fixture.world, fixture.shared.path, 40, 3), WEFT_ERROR_FILE,
                   "No space left");
    fallocate_error = 0;
    expect_content(fixture.shared.path, 40, 2);
}

PARALLEL_TEST(file_faults, fallocate_may_be_unsupported_but_a_full_disk_is_an_error, 2)
{
    run_for_each_format(comm, write_with_fallocate_errors);
}

/* With the default action of SIGXFSZ, which terminates the process. */
static void set_fatal_size_limit(rlim_t size)
{
    limit_file_size(size);
    CHECK(signal(SIGXFSZ, SIG_DFL) != SIG_ERR);
}

static void write_above_size_limit(void)
{
    for (int limited_rank = 0; limited_rank < get_rank_count(fixture.comm); limited_rank++) {
        reference_tensor values = generate_model(400, 2);
        const weft_tensor *tensor = create_tensor_from_reference(fixture.comm, fixture.world, &values, NULL);
        set_fatal_size_limit(get_rank(fixture.comm) == limited_rank ? 60000 : RLIM_INFINITY);
        const weft_status status = write_tensor(fixture.world, fixture.shared.path, tensor);
        set_fatal_size_limit(RLIM_INFINITY);
        expect_failure(fixture.comm, status, WEFT_ERROR_FILE, "ulimit -f");
        expect_content(fixture.shared.path, 40, 1);
        reference_destroy(&values);
    }
}

PARALLEL_TEST(file_faults, the_size_limit_of_any_rank_is_a_collective_error, 2)
{
    run_for_each_format(comm, write_above_size_limit);
}

static void write_through_dangling_link(void)
{
    const bool is_root = get_rank(fixture.comm) == 0;
    CHECK(!is_root || (unlink(fixture.shared.path) == 0 && symlink("file", fixture.other_path) == 0));
    CHECK_OK(write_model(fixture.comm, fixture.world, fixture.other_path, 40, 2));
    expect_content(fixture.shared.path, 40, 2);
    CHECK(!is_root || unlink(fixture.other_path) == 0);
}

PARALLEL_TEST(file_faults, a_write_through_a_dangling_link_creates_its_target, 2)
{
    run_for_each_format(comm, write_through_dangling_link);
}

static void expect_text(MPI_Comm comm, const temp_file *file, const char *expected)
{
    char *text = temp_file_read(comm, file);
    CHECK_THAT(strstr(text, expected), "%s", text);
    free(text);
}

PARALLEL_TEST(file_faults, strategies_and_traces_above_the_size_limit_leave_the_old_file, 2)
{
    const temp_file file = temp_file_init(comm);
    char options[sizeof file.path + 16];
    snprintf(options, sizeof options, "trace=%s", file.path);
    temp_file_write(comm, &file, "old content");
    weft_world *world = create_world(comm, options);
    set_fatal_size_limit(20);
    const weft_status status = weft_strategies_export(world, file.path);
    weft_world_destroy(world);
    set_fatal_size_limit(RLIM_INFINITY);
    expect_failure(comm, status, WEFT_ERROR_FILE, "too large");
    expect_text(comm, &file, "old content");
    weft_world_destroy(create_world(comm, options));
    expect_text(comm, &file, "\"rank 1\"}}\n]}\n");
    temp_file_finalize(comm, &file);
}
