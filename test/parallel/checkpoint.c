/* Checkpoints, in a build with HDF5. */
#include "harness/command.h"
#include "harness/parallel.h"
#include "harness/resource_limits.h"
#include "harness/temp_file.h"
#include "reference/conversion.h"
#include "reference/generate.h"

#include <sys/stat.h>
#include <weft/io.h>

static const label_extents *const EXTENT_TABLE =
    EXTENTS(['a' ... 'd'] = 9, ['i' ... 'k'] = 4, ['m' ... 'n'] = 2, ['u'] = 1, ['x'] = 37, ['z'] = 0);

/* The specs are also the names. */
static const char *const SPECS[] = {"",
                                    "x",
                                    "xaui",
                                    "[ab][ij]",
                                    "(ab)(ij)",
                                    "i[abc]",
                                    "(abc)ui",
                                    "u[mn]x",
                                    "[mnm]",
                                    "azi",
                                    "x(ab)",
                                    "(ai|bj)",
                                    "m[ia|jb]",
                                    "([ab]|[ab])m",
                                    "(m(ij)|m(ij))",
                                    "uuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuai"};
enum { SPEC_COUNT = WEFT_COUNT_OF(SPECS) };

static reference_tensor generate_reference(int s)
{
    return reference_create_random((weft_type)(s % 4), SPECS[s], EXTENT_TABLE, s);
}

static void check_checkpoint_contents(MPI_Comm comm, const char *options, const char *path)
{
    weft_world *world = create_world(comm, options);
    weft_tensor *loaded[SPEC_COUNT];
    CHECK_OK(weft_checkpoint_read(world, path, SPEC_COUNT - 1, SPECS + 1, loaded + 1));
    CHECK_OK(weft_checkpoint_read(world, path, 1, (const char *[]){"scalar"}, loaded));
    for (int s = 0; s < SPEC_COUNT; s++) {
        reference_tensor m = generate_reference(s);
        weft_tensor_info actual, expected;
        CHECK_OK(weft_tensor_get_info(loaded[s], &actual));
        CHECK_OK(weft_tensor_get_info(create_zero_tensor(world, &m, NULL), &expected));
        CHECK(actual.type == m.type && actual.size == m.size && strcmp(actual.symmetry, expected.symmetry) == 0);
        expect_tensor_equals(comm, loaded[s], &m, SPECS[s]);
        reference_destroy(&m);
    }
    weft_world_destroy(world);
}

static void check_round_trip(MPI_Comm comm, weft_world *world)
{
    static uint64_t seed;
    MPI_Bcast(&seed, 1, MPI_UINT64_T, 0, comm);
    rng_state d = rng_init(++seed, 0);
    set_check_context("the mappings of seed %d", (int)seed);
    const temp_file s = temp_file_init(comm);
    const weft_tensor *tensors[SPEC_COUNT];
    const char *names[SPEC_COUNT];
    for (int t = 0; t < SPEC_COUNT; t++) {
        reference_tensor m = generate_reference(t);
        char mapping[MAPPING_SIZE] = "";
        if (random_bool(&d, 75) && m.order < 8)
            generate_mapping(&d, &m, get_rank_count(comm), mapping);
        tensors[t] = create_tensor_from_reference(comm, world, &m, mapping);
        names[t] = t > 0 ? SPECS[t] : "scalar";
        reference_destroy(&m);
    }
    CHECK_OK(weft_checkpoint_write(world, s.path, SPEC_COUNT, names, tensors));
    MPI_Comm subcomm;
    MPI_Comm_split(comm, get_rank(comm) == 0, 0, &subcomm);
    check_checkpoint_contents(
        subcomm, seed % 2 ? "replicate_below=0" : "replicate_below=0 shared_memory=off panel_size=4K", s.path);
    check_checkpoint_contents(comm, seed % 2 ? "" : "shared_memory=off panel_size=4K", s.path);
    MPI_Comm_free(&subcomm);
    temp_file_finalize(comm, &s);
}

PARALLEL_TEST(checkpoint, any_tensor_round_trips_to_other_rank_counts, 1, 3, 5)
{
    run_in_every_configuration(comm, check_round_trip);
}

PARALLEL_TEST(checkpoint, long_runs_stay_packed_and_need_no_workspace, 2)
{
    const temp_file s = temp_file_init(comm);
    const char *name = "t";
    weft_world *world = create_world(comm, NULL);
    weft_tensor *written, *loaded;
    CHECK_OK(weft_tensor_create(world, WEFT_F64, 3, (const int64_t[]){33000, 4, 4}, "w[ij]", &written));
    CHECK_OK(weft_tensor_set_mapping(written, "2: -, v2, p0"));
    CHECK_OK(weft_tensor_fill_random(written, 1));
    const int64_t workspace = get_world_info(world).workspace_peak;
    CHECK_OK(weft_checkpoint_write(world, s.path, 1, &name, (const weft_tensor *[]){written}));
    struct stat attributes;
    CHECK(get_world_info(world).workspace_peak == workspace);
    CHECK(stat(s.path, &attributes) == 0 && attributes.st_size < 8 * 33000 * 6 + 4096);
    CHECK_OK(weft_checkpoint_read(world, s.path, 1, &name, &loaded));
    double difference;
    CHECK_OK(weft_sum(-1, written, "wij", 1, loaded, "wij"));
    CHECK_OK(weft_tensor_norm(loaded, WEFT_NORM_MAX, &difference));
    CHECK(difference == 0);
    weft_world_destroy(world);
    temp_file_finalize(comm, &s);
}

/* Each stored element has real part key + 1 and, if complex, imaginary part -(key + 1). */
static void read_version_1(MPI_Comm comm, weft_world *world)
{
    static const char *const names[] = {"scalar", "dense", "antisymmetric", "symmetric"};
    static const char *const specs[] = {"", "im", "m[ijk]", "(ij)[mn]"};
    weft_tensor *loaded[4];
    CHECK_OK(weft_checkpoint_read(world, SOURCE_DIRECTORY "/test/data/checkpoint-1.h5", 4, names, loaded));
    for (int t = 0; t < 4; t++) {
        reference_tensor m = reference_create((weft_type)t, specs[t], EXTENT_TABLE);
        for (int64_t key = 0, stored; key < m.size; key++) {
            const int sign = reference_get_canonical_key(&m, key, &stored);
            m.values[key] = sign * (double)(stored + 1) * (t >= WEFT_C64 ? 1 - I : 1);
        }
        expect_tensor_equals(comm, loaded[t], &m, names[t]);
        reference_destroy(&m);
    }
}

PARALLEL_TEST(checkpoint, format_version_1_is_readable, 1, 2)
{
    run_in_every_configuration(comm, read_version_1);
}

static void check_invalid_arguments(MPI_Comm comm, weft_world *world, const char *path, const weft_tensor *tensor)
{
    static const char *const cases[][3] = {{"t", "t", "\"t\" is given twice"},
                                           {"t", "a/b", "names[1] is \"a/b\""},
                                           {"", "t", "names[0] is \"\""},
                                           {"t", "u", "tensors[1] is NULL"}};
    for (int c = 0; c < WEFT_COUNT_OF(cases); c++) {
        const weft_tensor *tensors[] = {tensor, c < 3 ? tensor : NULL};
        expect_failure(comm, weft_checkpoint_write(world, path, 2, cases[c], tensors), WEFT_ERROR_ARGUMENT,
                       cases[c][2]);
    }
    expect_failure(comm, weft_checkpoint_write(world, path, 1, cases[3] + get_rank(comm), &tensor),
                   WEFT_ERROR_DISAGREEMENT, "the names and tensors");
}

PARALLEL_TEST(checkpoint, a_failure_is_collective_and_preserves_the_old_file, 2)
{
    static const char *const names[] = {"t", "u"};
    const temp_file s = temp_file_init(comm);
    weft_world *world = create_world(comm, "replicate_below=0"),
               *limited_world = create_world(comm, "memory_limit=100");
    reference_tensor old = reference_create_random(WEFT_F64, "[ab]", EXTENT_TABLE, 1),
                     new = reference_create_random(WEFT_F64, "[ab]xx", EXTENT_TABLE, 2);
    const weft_tensor *small = create_tensor_from_reference(comm, world, &old, NULL),
                      *large = create_tensor_from_reference(comm, world, &new, NULL);
    weft_tensor *loaded[2];
    check_invalid_arguments(comm, world, s.path, small);
    expect_failure(comm, weft_checkpoint_read(world, s.path, 1, names, loaded), WEFT_ERROR_FILE, "No such file");
    temp_file_write(comm, &s, "1.0, 2.0\n");
    expect_failure(comm, weft_checkpoint_read(world, s.path, 1, names, loaded), WEFT_ERROR_FILE, "not a complete HDF5");
    CHECK_OK(weft_checkpoint_write(world, s.path, 1, names, &small));
    for (int limited_rank = 0; limited_rank < 2; limited_rank++) {
        limit_file_size(get_rank(comm) == limited_rank ? 30000 : RLIM_INFINITY);
        expect_failure(comm, weft_checkpoint_write(world, s.path, 1, names, &large), WEFT_ERROR_FILE, "cannot write");
        limit_file_size(RLIM_INFINITY);
        CHECK_OK(weft_checkpoint_read(world, s.path, 1, names, loaded));
        expect_tensor_equals(comm, loaded[0], &old, "the old checkpoint");
    }
    expect_failure(comm, weft_checkpoint_read(world, s.path, 2, names, loaded), WEFT_ERROR_FILE,
                   "there is no tensor \"u\"; it holds \"t\"");
    CHECK(!loaded[0] && !loaded[1]);
    expect_failure(comm, weft_checkpoint_read(limited_world, s.path, 1, names, loaded), WEFT_ERROR_MEMORY,
                   "memory_limit");
    struct stat attributes;
    CHECK(get_rank(comm) > 0 || (stat(s.path, &attributes) == 0 && truncate(s.path, attributes.st_size - 1) == 0));
    expect_failure(comm, weft_checkpoint_read(world, s.path, 1, names, loaded), WEFT_ERROR_FILE, "truncated");
    reference_destroy(&old);
    reference_destroy(&new);
    weft_world_destroy(limited_world);
    weft_world_destroy(world);
    temp_file_finalize(comm, &s);
}

static void flip_bit(MPI_Comm comm, const char *path, long offset_from_end, int bit)
{
    if (get_rank(comm) > 0)
        return;
    FILE *file = fopen(path, "r+b");
    CHECK(file && fseek(file, -offset_from_end, SEEK_END) == 0);
    const int byte = fgetc(file);
    CHECK(fseek(file, -1, SEEK_CUR) == 0 && fputc(byte ^ (1 << bit), file) != EOF && fclose(file) == 0);
}

/* The elements are at the end of the file. For doubles, the first two flips change sign bits. */
PARALLEL_TEST(checkpoint, one_or_two_flipped_bits_are_detected, 1, 3)
{
    const temp_file s = temp_file_init(comm);
    const char *name = "t";
    weft_world *world = create_world(comm, "replicate_below=0");
    for (weft_type type = WEFT_F32; type <= WEFT_C128; type++) {
        reference_tensor m = reference_create_random(type, type % 2 ? "[ab]x" : "abx", EXTENT_TABLE, 1);
        const weft_tensor *written = create_tensor_from_reference(comm, world, &m, NULL);
        weft_tensor *loaded;
        CHECK_OK(weft_checkpoint_write(world, s.path, 1, &name, &written));
        static const int flips[][2] = {{1, 7}, {801, 7}, {4000, 0}};
        for (int f = 0; f < WEFT_COUNT_OF(flips); f++) {
            flip_bit(comm, s.path, flips[f][0], flips[f][1]);
            expect_failure(comm, weft_checkpoint_read(world, s.path, 1, &name, &loaded), WEFT_ERROR_FILE,
                           "tensor \"t\" is damaged");
            CHECK(!loaded);
        }
        reference_destroy(&m);
    }
    weft_world_destroy(world);
    temp_file_finalize(comm, &s);
}

typedef struct {
    weft_world *world;
    const char *path;
    weft_tensor *tensor;
} round_trip_context;

static weft_status write_and_read(void *context)
{
    round_trip_context *round_trip = context;
    const char *name = "t";
    const weft_status status = weft_checkpoint_write(round_trip->world, round_trip->path, 1, &name,
                                                     (const weft_tensor *[]){round_trip->tensor});
    return status == WEFT_OK ? weft_checkpoint_read(round_trip->world, round_trip->path, 1, &name, &round_trip->tensor)
                             : status;
}

PARALLEL_TEST(checkpoint, communicator_exhaustion_is_an_error, 2)
{
    const temp_file s = temp_file_init(comm);
    round_trip_context round_trip = {create_world(comm, NULL), .path = s.path};
    reference_tensor m = reference_create_random(WEFT_F64, "[ab]", EXTENT_TABLE, 1);
    round_trip.tensor = create_tensor_from_reference(comm, round_trip.world, &m, NULL);
    check_communicator_exhaustion(comm, write_and_read, &round_trip);
    expect_tensor_equals(comm, round_trip.tensor, &m, "the loaded tensor");
    reference_destroy(&m);
    weft_world_destroy(round_trip.world);
    temp_file_finalize(comm, &s);
}

Test(checkpoint, ccsd_restarts_on_other_rank_counts)
{
    const command_result *result = run_command(
        "directory=$(mktemp -d) && trap 'rm -r \"$directory\"' EXIT; "
        "run() { ranks=$1; shift; test/launch $ranks examples/ccsd --synthetic \"$@\"; }; "
        "run 2 5 7 --iterations 2 --checkpoint \"$directory\"/t.h5; "
        "run 3 5 7 --restart \"$directory\"/t.h5 --checkpoint \"$directory\"/t.h5; "
        "run 1 5 7 --restart \"$directory\"/t.h5 --iterations 1 && run 1 5 8 --restart \"$directory\"/t.h5");
    expect_exit_status(result, 1, "did not converge in 2 iterations");
    expect_exit_status(result, 1, "t.h5, after iteration 2\n");
    expect_exit_status(result, 1, "E(CCSD) = -0.0061995277");
    expect_exit_status(result, 1, "t.h5 does not suit this system");
}

Test(checkpoint, closed_shell_ccsd_from_2_ranks_restarts_on_3_under_the_default_options)
{
    const command_result *result =
        run_command("directory=$(mktemp -d) && trap 'rm -r \"$directory\"' EXIT && unset WEFT_OPTIONS WEFT_CONFIG; "
                    "run() { ranks=$1; shift; test/launch $ranks examples/ccsd --closed-shell \"$@\" "
                    "\"$srcdir\"/examples/water/h2o_dz.fcidump; }; "
                    "run 2 --iterations 4 --checkpoint \"$directory\"/t.h5; run 3 --restart \"$directory\"/t.h5");
    expect_exit_status(result, 0, "t.h5, after iteration 4\n");
    expect_exit_status(result, 0, "E(CCSD) = -0.159855618");
    expect_exit_status(result, 0, "E(T) = -0.001538065");
}
