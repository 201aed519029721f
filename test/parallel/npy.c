/* Reading and writing .npy files, and weft contract. */
#include "base/element.h"
#include "harness/command.h"
#include "harness/parallel.h"
#include "harness/resource_limits.h"
#include "harness/temp_file.h"
#include "reference/conversion.h"
#include "reference/generate.h"
#include "tensor/storage/dense.h"

#include <sys/stat.h>
#include <weft/io.h>

static const label_extents *const EXTENT_TABLE =
    EXTENTS(['a' ... 'c'] = 5, ['i'] = 37, ['j'] = 7, ['k'] = 3, ['u'] = 1, ['w'] = 33000, ['z'] = 0);

/* Checks the raw bytes: the elements in `order`, starting at a multiple of 64. */
static void expect_file_contents(const char *path, const reference_tensor *m, weft_npy_order order)
{
    FILE *file = fopen(path, "rb");
    CHECK(file && fseek(file, -m->size * weft_type_get_size(m->type), SEEK_END) == 0 && ftell(file) % 64 == 0);
    for (int64_t index = 0; index < m->size; index++) {
        int64_t key = 0, quotient = index;
        for (int mode = m->order - 1; mode >= 0; quotient /= m->extents[mode--])
            key = key * m->extents[mode] + quotient % m->extents[mode];
        double element[2];
        CHECK(fread(element, (size_t)weft_type_get_size(m->type), 1, file) == 1);
        CHECK(get_element(m->type, element, 0) == m->values[order == WEFT_NPY_C_ORDER ? key : index]);
    }
    fclose(file);
}

static void check_round_trips(MPI_Comm comm, weft_world *world)
{
    static const char *const specs[] = {"",       "i",   "ij", "kjuia",   "[ab]j",
                                        "k(abc)", "izj", "wk", "[aj|bj]", "((ab)|(ab))"};
    const temp_file s = temp_file_init(comm);
    for (int iteration = 0; iteration < 2 * WEFT_COUNT_OF(specs); iteration++) {
        const char *spec = specs[iteration / 2];
        if (*spec == 'w' && get_world_info(world).nodes > 1)
            continue; /* panels are tiny there */
        const weft_npy_order order = iteration % 2 ? WEFT_NPY_FORTRAN_ORDER : WEFT_NPY_C_ORDER;
        reference_tensor m = reference_create_random((weft_type)((iteration + get_rank_count(comm)) % WEFT_TYPE_COUNT),
                                                     spec, EXTENT_TABLE, iteration);
        char mapping[MAPPING_SIZE] = "";
        rng_state d = rng_init(iteration, get_rank_count(comm));
        if (*spec != 'w')
            generate_mapping(&d, &m, get_rank_count(comm), mapping);
        set_check_context("%s on \"%s\", in order %d", spec, mapping, order);
        weft_tensor *written = create_tensor_from_reference(comm, world, &m, mapping), *loaded, *widened;
        CHECK_OK(weft_npy_write(written, s.path, order));
        expect_file_contents(s.path, &m, order);
        CHECK_OK(weft_npy_read(world, s.path, &loaded));
        expect_tensor_equals(comm, loaded, &m, "the loaded tensor");
        CHECK_OK(weft_npy_read_as(world, s.path, m.type = WEFT_C128, &widened));
        expect_tensor_equals(comm, widened, &m, "the converted tensor");
        weft_tensor_destroy(written);
        weft_tensor_destroy(loaded);
        weft_tensor_destroy(widened);
        reference_destroy(&m);
    }
    temp_file_finalize(comm, &s);
}

PARALLEL_TEST(npy, any_tensor_is_written_in_either_order_and_read_back, 1, 2, 3)
{
    run_in_every_configuration(comm, check_round_trips);
}

PARALLEL_TEST(npy, a_device_resident_product_is_synchronized_before_the_write, 1, 2)
{
    const temp_file s = temp_file_init(comm);
    weft_world *world =
        create_world(comm, "replicate_below=0 device=cuda device_plugin=\"" BUILD_DIRECTORY "/test/.libs/device.so\"");
    reference_tensor m = reference_create_random(WEFT_F64, "ij", EXTENT_TABLE, 1),
                     one = reference_create(WEFT_F64, "", EXTENT_TABLE);
    one.values[0] = 1;
    const weft_tensor *unit = create_tensor_from_reference(comm, world, &one, NULL);
    const weft_tensor *inputs[] = {create_tensor_from_reference(comm, world, &m, NULL), unit, unit};
    for (int order = WEFT_NPY_C_ORDER; order <= WEFT_NPY_FORTRAN_ORDER; order++) {
        weft_tensor *product = create_zero_tensor(world, &m, NULL), *loaded;
        CHECK_OK(weft_einsum("ij,,->ij", 1, 3, inputs, 0, product));
        CHECK(product->dense->coherence->prefers_device);
        CHECK_OK(weft_npy_write(product, s.path, order));
        expect_file_contents(s.path, &m, order);
        CHECK_OK(weft_npy_read(world, s.path, &loaded));
        CHECK_OK(weft_sum(1, loaded, "ij", 0, product, "ij"));
        expect_tensor_equals(comm, product, &m, "the loaded tensor");
    }
    reference_destroy(&m);
    reference_destroy(&one);
    weft_world_destroy(world);
    temp_file_finalize(comm, &s);
}

PARALLEL_TEST(npy, no_rank_needs_memory_for_the_full_tensor, 4)
{
    const temp_file s = temp_file_init(comm);
    weft_world *world = create_world(comm, "memory_limit=2500K shared_memory=off");
    weft_tensor *tensor;
    double before, after;
    CHECK_OK(weft_tensor_create(world, WEFT_F64, 2, (const int64_t[]){1000, 1000}, NULL, &tensor));
    CHECK_OK(weft_tensor_fill_random(tensor, 1));
    CHECK_OK(weft_tensor_norm(tensor, WEFT_NORM_1, &before));
    CHECK_OK(weft_npy_write(tensor, s.path, WEFT_NPY_C_ORDER));
    weft_tensor_destroy(tensor);
    CHECK_OK(weft_npy_read(world, s.path, &tensor));
    CHECK_OK(weft_tensor_norm(tensor, WEFT_NORM_1, &after));
    CHECK(before == after);
    weft_world_destroy(world);
    temp_file_finalize(comm, &s);
}

PARALLEL_TEST(npy, a_failure_is_collective_and_preserves_the_old_file, 2)
{
    temp_file s = temp_file_init(comm);
    snprintf(s.path, sizeof s.path, "%s/12:30.npy", s.directory);
    weft_world *world = create_world(comm, "replicate_below=0");
    reference_tensor old = reference_create_random(WEFT_C64, "ij", EXTENT_TABLE, 1),
                     new = reference_create_random(WEFT_F64, "iij", EXTENT_TABLE, 2);
    weft_tensor *large = create_tensor_from_reference(comm, world, &new, NULL), *loaded;
    expect_failure(comm, weft_npy_read(world, s.path, &loaded), WEFT_ERROR_FILE, "12:30.npy: No such file");
    expect_failure(comm, weft_npy_read(world, s.directory, &loaded), WEFT_ERROR_FILE, "not a regular file");
    expect_failure(comm, weft_npy_write(large, s.directory, 0), WEFT_ERROR_FILE, "not a regular file");
    expect_failure(comm, weft_npy_read(world, NULL, &loaded), WEFT_ERROR_ARGUMENT, "path is NULL");
    expect_failure(comm, weft_npy_read(world, get_rank(comm) ? "a" : "b", &loaded), WEFT_ERROR_DISAGREEMENT, "path");
    temp_file_write(comm, &s, "1.0, 2.0\n");
    expect_failure(comm, weft_npy_read(world, s.path, &loaded), WEFT_ERROR_FILE, "not a .npy file");
    CHECK(chmod(s.path, 0640) == 0);
    CHECK_OK(weft_npy_write(create_tensor_from_reference(comm, world, &old, NULL), s.path, WEFT_NPY_C_ORDER));
    struct stat attributes;
    CHECK(stat(s.path, &attributes) == 0 && (attributes.st_mode & ACCESSPERMS) == 0640);
    for (int limited_rank = 0; limited_rank < 2; limited_rank++) {
        limit_file_size(get_rank(comm) == limited_rank ? 4096 : RLIM_INFINITY);
        expect_failure(comm, weft_npy_write(large, s.path, limited_rank), WEFT_ERROR_FILE, "too large");
        limit_file_size(RLIM_INFINITY);
        expect_file_contents(s.path, &old, WEFT_NPY_C_ORDER);
    }
    expect_failure(comm, weft_npy_read_as(world, s.path, WEFT_F64, &loaded), WEFT_ERROR_ARGUMENT, "dtype is complex");
    CHECK(truncate(s.path, attributes.st_size - 1) == 0);
    expect_failure(comm, weft_npy_read(world, s.path, &loaded), WEFT_ERROR_FILE, "truncated");
    CHECK(!loaded);
    reference_destroy(&old);
    reference_destroy(&new);
    weft_world_destroy(world);
    temp_file_finalize(comm, &s);
}

/* A.npy is [[1, 2, 3], [4, 5, 6]] in bytes, and B.npy is [[1, 0, -1]] in big-endian shorts. */
static const command_result *run_contract_tool(const char *arguments)
{
    return run_command("build=$PWD && cd \"$(mktemp -d)\" && trap 'rm -r \"$PWD\"' EXIT && "
                       "npy() { printf '\\223NUMPY\\1\\0\\100\\0%%-63s\\n' "
                       "\"{'descr':'$1','fortran_order':False,'shape':$2}\"; } && "
                       "{ npy u1 '(2,3)'; printf '\\1\\2\\3\\4\\5\\6'; } >A.npy && "
                       "{ npy '>i2' '(1,3)'; printf '\\0\\1\\0\\0\\377\\377'; } >B.npy && "
                       "\"$build\"/test/launch 3 \"$build\"/tools/weft contract %s && "
                       "head -c 128 C.npy | tail -c 118 | tr -d ' \\n' && od -An -v -j 128 -t f8 C.npy | xargs",
                       arguments);
}

typedef struct {
    weft_tensor *tensor;
    temp_file file;
} write_context;

static weft_status write_npy_file(void *context)
{
    const write_context *s = context;
    return weft_npy_write(s->tensor, s->file.path, WEFT_NPY_C_ORDER);
}

PARALLEL_TEST(npy, communicator_exhaustion_is_an_error, 2)
{
    weft_world *world = create_world(comm, NULL);
    write_context s = {.file = temp_file_init(comm)};
    CHECK_OK(weft_tensor_create(world, WEFT_F64, 0, NULL, NULL, &s.tensor));
    check_communicator_exhaustion(comm, write_npy_file, &s);
    weft_world_destroy(world);
    temp_file_finalize(comm, &s.file);
}

Test(npy, the_tool_contracts_files_as_numpy_would)
{
    expect_exit_status(run_contract_tool("'ij,kj,kl->il' A.npy A.npy A.npy -o C.npy --options replicate_below=0"), 0,
                       "{'descr':'<f8','fortran_order':False,'shape':(2,3),}142 188 234 340 449 558\n");
    expect_exit_status(run_contract_tool("-o C.npy '...j, ...j' A.npy B.npy"), 0, "'shape':(2,),}-2 -2\n");
    expect_exit_status(run_contract_tool("ij,jk A.npy A.npy -o C.npy"), 1,
                       "label 'j' has extent 3 in A.npy, but 2 in A.npy");
    expect_exit_status(run_contract_tool("ij D.npy -o C.npy"), 1, "cannot read D.npy: No such file");
    expect_exit_status(run_contract_tool("ij A.npy"), 2, "and -o FILE");
}
