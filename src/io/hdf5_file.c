/* A dense tensor is an array with its modes reversed, since HDF5 has the last one fastest. Any other is a
 * list of its stored elements. Attributes give the extents, the symmetry and a checksum. */
#include "io/hdf5_file.h"

#include "base/element.h"

#include <inttypes.h>
#include <string.h>

#define FILE_ERROR(...) WEFT_FAIL(WEFT_ERROR_FILE, __VA_ARGS__)

static const char VERSION_NAME[] = "weft_checkpoint_version";
enum { FORMAT_VERSION = 1, MAX_SYMMETRY_LENGTH = 4 * WEFT_MAX_ORDER };

static void release_id(const hid_t *id)
{
    if (*id > 0)
        H5Idec_ref(*id);
}

static herr_t record_innermost_error(unsigned depth, const H5E_error2_t *error, void *unused)
{
    (void)unused;
    if (depth == 0 && error->desc)
        weft_set_error("HDF5: %s", error->desc);
    return 0;
}

/* Checks an identifier or error code, directly after the HDF5 call that returned it. */
static weft_status check_hdf5(int64_t result)
{
    if (result >= 0)
        return WEFT_OK;
    weft_set_error("HDF5 failed");
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, record_innermost_error, NULL);
    return WEFT_ERROR_FILE;
}

/* Declares an identifier that is released at the end of its scope, or returns the error of `call`. */
#define SCOPED_ID(name, call)                                                                                          \
    __attribute__((cleanup(release_id))) const hid_t name = (call);                                                    \
    WEFT_TRY(check_hdf5(name))

/* A complex number is the compound type that h5py recognizes. */
static hid_t create_datatype(weft_type type)
{
    const hid_t real = weft_type_is_double(type) ? H5T_NATIVE_DOUBLE : H5T_NATIVE_FLOAT;
    if (!weft_type_is_complex(type))
        return H5Tcopy(real);
    const size_t size = (size_t)weft_type_get_size(type);
    const hid_t pair = H5Tcreate(H5T_COMPOUND, size);
    H5Tinsert(pair, "r", 0, real);
    H5Tinsert(pair, "i", size / 2, real);
    return pair;
}

typedef struct {
    int rank;
    hsize_t sizes[H5S_MAX_RANK];
} dataspace_shape;

static dataspace_shape get_dataspace_shape(const weft_shape *shape)
{
    if (!weft_shape_is_nonsymmetric(shape) || shape->order > H5S_MAX_RANK || weft_shape_get_full_size(shape) == 0)
        return (dataspace_shape){1, {(hsize_t)weft_shape_get_unique_size(shape)}};
    dataspace_shape array = {shape->order, {0}};
    for (int mode = 0; mode < shape->order; mode++)
        array.sizes[shape->order - 1 - mode] = (hsize_t)shape->extents[mode];
    return array;
}

static weft_status write_attribute(hid_t object, const char *name, hid_t type, dataspace_shape shape,
                                   const void *values)
{
    SCOPED_ID(space, H5Screate_simple(shape.rank, shape.sizes, NULL));
    SCOPED_ID(attribute, H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT));
    return check_hdf5(H5Awrite(attribute, type, values));
}

static weft_status write_string(hid_t object, const char *name, const char *text)
{
    SCOPED_ID(type, H5Tcopy(H5T_C_S1));
    WEFT_TRY(check_hdf5(H5Tset_size(type, strlen(text) + 1)));
    return write_attribute(object, name, type, (dataspace_shape){0}, text);
}

static weft_status require_attribute(hid_t object, const char *name)
{
    const htri_t exists = H5Aexists(object, name);
    WEFT_TRY(check_hdf5(exists));
    return exists ? WEFT_OK : FILE_ERROR("attribute %s is missing", name);
}

static weft_status read_integers(hid_t object, const char *name, int max_count, int64_t *values, int *count)
{
    WEFT_TRY(require_attribute(object, name));
    SCOPED_ID(attribute, H5Aopen(object, name, H5P_DEFAULT));
    SCOPED_ID(type, H5Aget_type(attribute));
    SCOPED_ID(space, H5Aget_space(attribute));
    const hssize_t actual_count = H5Sget_simple_extent_npoints(space);
    if (actual_count < 0 || actual_count > max_count || H5Tget_class(type) != H5T_INTEGER)
        return FILE_ERROR("attribute %s is not a list of at most %d integers", name, max_count);
    *count = (int)actual_count;
    return check_hdf5(H5Aread(attribute, H5T_NATIVE_INT64, values));
}

/* Weft writes a string of fixed length, and h5py one of variable length. */
static weft_status read_symmetry(hid_t dataset, char text[MAX_SYMMETRY_LENGTH + 1])
{
    WEFT_TRY(require_attribute(dataset, "symmetry"));
    SCOPED_ID(attribute, H5Aopen(dataset, "symmetry", H5P_DEFAULT));
    SCOPED_ID(type, H5Aget_type(attribute));
    SCOPED_ID(space, H5Aget_space(attribute));
    if (H5Tget_class(type) != H5T_STRING || H5Tget_size(type) > MAX_SYMMETRY_LENGTH ||
        H5Sget_simple_extent_npoints(space) != 1)
        return FILE_ERROR("attribute symmetry is not one string of at most %d bytes", MAX_SYMMETRY_LENGTH);
    memset(text, 0, MAX_SYMMETRY_LENGTH + 1);
    if (H5Tis_variable_str(type) <= 0)
        return check_hdf5(H5Aread(attribute, type, text));
    char *variable = NULL;
    WEFT_TRY(check_hdf5(H5Aread(attribute, type, (void *)&variable)));
    snprintf(text, MAX_SYMMETRY_LENGTH + 1, "%s", variable ? variable : "");
    return check_hdf5(H5free_memory(variable));
}

static weft_status check_version(hid_t file)
{
    int64_t version = 0;
    int count;
    if (read_integers(file, VERSION_NAME, 1, &version, &count) != WEFT_OK)
        return FILE_ERROR("not a Weft checkpoint: %s", weft_last_error());
    if (version == FORMAT_VERSION)
        return WEFT_OK;
    return WEFT_FAIL(WEFT_ERROR_UNSUPPORTED, "the format version is %" PRId64 ", expected %d", version, FORMAT_VERSION);
}

/* The format of HDF5 1.8 is the first in which all metadata of a dataset has a checksum. */
weft_status weft_hdf5_open(weft_hdf5_file *hdf5, MPI_Comm comm, const char *name, weft_hdf5_mode mode)
{
    *hdf5 = (weft_hdf5_file){.is_writable = mode != WEFT_HDF5_READ};
    H5Eget_auto2(H5E_DEFAULT, &hdf5->error_handler, &hdf5->error_handler_data);
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    SCOPED_ID(access, H5Pcreate(H5P_FILE_ACCESS));
    WEFT_TRY(check_hdf5(H5Pset_fapl_mpio(access, comm, MPI_INFO_NULL)));
    if (mode == WEFT_HDF5_CREATE) {
        WEFT_TRY(check_hdf5(H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18)));
        WEFT_TRY(check_hdf5(hdf5->file = H5Fcreate(name, H5F_ACC_TRUNC, H5P_DEFAULT, access)));
        return write_attribute(hdf5->file, VERSION_NAME, H5T_NATIVE_INT64, (dataspace_shape){0},
                               &(int64_t){FORMAT_VERSION});
    }
    if (check_hdf5(hdf5->file = H5Fopen(name, hdf5->is_writable ? H5F_ACC_RDWR : H5F_ACC_RDONLY, access)) != WEFT_OK)
        return FILE_ERROR("not a complete HDF5 file (%s)", weft_last_error());
    return check_version(hdf5->file);
}

static void close_dataset(weft_hdf5_file *hdf5)
{
    release_id(&hdf5->dataset);
    release_id(&hdf5->datatype);
    hdf5->dataset = hdf5->datatype = 0;
}

weft_status weft_hdf5_close(weft_hdf5_file *hdf5, weft_status status)
{
    close_dataset(hdf5);
    const herr_t close_result = hdf5->file > 0 ? H5Fclose(hdf5->file) : 0;
    status = status == WEFT_OK ? check_hdf5(close_result) : status;
    H5Eset_auto2(H5E_DEFAULT, hdf5->error_handler, hdf5->error_handler_data);
    return status;
}

weft_status weft_hdf5_create_dataset(weft_hdf5_file *hdf5, const char *name, const weft_tensor *tensor,
                                     uint64_t checksum)
{
    weft_tensor_info info;
    weft_shape shape;
    WEFT_TRY(weft_tensor_get_info(tensor, &info));
    WEFT_TRY(weft_shape_init(&shape, info.order, info.extents, info.symmetry));
    const dataspace_shape array = get_dataspace_shape(&shape);
    SCOPED_ID(space, H5Screate_simple(array.rank, array.sizes, NULL));
    SCOPED_ID(datatype, create_datatype(info.type));
    SCOPED_ID(creation, H5Pcreate(H5P_DATASET_CREATE));
    WEFT_TRY(check_hdf5(H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY)));
    WEFT_TRY(check_hdf5(H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER)));
    WEFT_TRY(check_hdf5(H5Pset_obj_track_times(creation, false)));
    SCOPED_ID(dataset, H5Dcreate2(hdf5->file, name, datatype, space, H5P_DEFAULT, creation, H5P_DEFAULT));
    WEFT_TRY(write_attribute(dataset, "extents", H5T_NATIVE_INT64, (dataspace_shape){1, {(hsize_t)info.order}},
                             info.extents));
    WEFT_TRY(write_attribute(dataset, "checksum", H5T_NATIVE_INT64, (dataspace_shape){0}, &checksum));
    return write_string(dataset, "symmetry", info.symmetry);
}

static weft_status read_type(weft_hdf5_file *hdf5)
{
    SCOPED_ID(stored, H5Dget_type(hdf5->dataset));
    SCOPED_ID(native, H5Tget_native_type(stored, H5T_DIR_ASCEND));
    for (int type = 0; type < WEFT_TYPE_COUNT; type++) {
        release_id(&hdf5->datatype);
        hdf5->type = (weft_type)type;
        WEFT_TRY(check_hdf5(hdf5->datatype = create_datatype(hdf5->type)));
        if (H5Tequal(native, hdf5->datatype) > 0)
            return WEFT_OK;
    }
    return FILE_ERROR("unsupported datatype: expected f32, f64, c64 or c128");
}

static weft_status read_shape(weft_hdf5_file *hdf5)
{
    int64_t extents[WEFT_MAX_ORDER];
    int order = 0;
    char symmetry[MAX_SYMMETRY_LENGTH + 1];
    WEFT_TRY(read_integers(hdf5->dataset, "extents", WEFT_MAX_ORDER, extents, &order));
    WEFT_TRY(read_symmetry(hdf5->dataset, symmetry));
    if (weft_shape_init(&hdf5->shape, order, extents, symmetry) != WEFT_OK)
        return WEFT_ERROR_FILE;
    const dataspace_shape expected = get_dataspace_shape(&hdf5->shape);
    dataspace_shape actual = {0};
    SCOPED_ID(space, H5Dget_space(hdf5->dataset));
    WEFT_TRY(check_hdf5(actual.rank = H5Sget_simple_extent_dims(space, actual.sizes, NULL)));
    if (actual.rank != expected.rank || memcmp(actual.sizes, expected.sizes, sizeof actual.sizes) != 0)
        return FILE_ERROR("the dataspace does not match the attributes extents and symmetry");
    if (H5Dget_storage_size(hdf5->dataset) == 0 && weft_shape_get_unique_size(&hdf5->shape) > 0)
        return FILE_ERROR("its elements were never written");
    return WEFT_OK;
}

static weft_status read_checksum(weft_hdf5_file *hdf5)
{
    const htri_t exists = H5Aexists(hdf5->dataset, "checksum");
    WEFT_TRY(check_hdf5(exists));
    int count = 0;
    if (exists)
        WEFT_TRY(read_integers(hdf5->dataset, "checksum", 1, (int64_t *)&hdf5->checksum, &count));
    hdf5->has_checksum = count == 1;
    return WEFT_OK;
}

static herr_t append_name(hid_t group, const char *name, const H5L_info_t *link, void *text)
{
    (void)group;
    (void)link;
    weft_string_append(text, " \"%s\"", name);
    return 0;
}

static weft_status read_dataset_metadata(weft_hdf5_file *hdf5, const char *name)
{
    WEFT_TRY(check_hdf5(hdf5->dataset = H5Dopen2(hdf5->file, name, H5P_DEFAULT)));
    WEFT_TRY(read_type(hdf5));
    WEFT_TRY(read_checksum(hdf5));
    return read_shape(hdf5);
}

weft_status weft_hdf5_open_dataset(weft_hdf5_file *hdf5, const char *name)
{
    close_dataset(hdf5);
    if (H5Lexists(hdf5->file, name, H5P_DEFAULT) == 0) {
        char names[WEFT_MESSAGE_SIZE / 4];
        weft_string_buffer text = weft_string_init(names, sizeof names);
        H5Literate(hdf5->file, H5_INDEX_NAME, H5_ITER_INC, NULL, append_name, &text);
        return FILE_ERROR("there is no tensor \"%s\"; it holds%s", name, text.length > 0 ? names : " none");
    }
    const weft_status status = read_dataset_metadata(hdf5, name);
    return status == WEFT_OK ? status : WEFT_FAIL(status, "tensor \"%s\": %s", name, weft_last_error());
}

/* Selects the largest box that starts at `first` and is at most `*count` consecutive elements. */
static weft_status select_hyperslab(hid_t space, const dataspace_shape *array, hsize_t first, hsize_t *count)
{
    hsize_t starts[H5S_MAX_RANK], lengths[H5S_MAX_RANK], size = 1;
    bool is_full = true;
    for (int d = array->rank - 1; d >= 0; first /= array->sizes[d--]) {
        /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): an array that has elements has no size of 0 */
        starts[d] = first % array->sizes[d];
        const hsize_t remaining = array->sizes[d] - starts[d], requested = is_full ? *count / size : 1;
        lengths[d] = requested < remaining ? requested : remaining;
        is_full &= lengths[d] == array->sizes[d];
        size *= lengths[d];
    }
    *count = size;
    return array->rank == 0 ? WEFT_OK
                            : check_hdf5(H5Sselect_hyperslab(space, H5S_SELECT_SET, starts, NULL, lengths, NULL));
}

weft_status weft_hdf5_transfer(void *hdf5, int64_t first, int64_t count, void *elements)
{
    const weft_hdf5_file *file = hdf5;
    const dataspace_shape array = get_dataspace_shape(&file->shape);
    SCOPED_ID(space, H5Dget_space(file->dataset));
    for (int64_t offset = 0; offset < count;) {
        hsize_t size = (hsize_t)(count - offset);
        WEFT_TRY(select_hyperslab(space, &array, (hsize_t)(first + offset), &size));
        SCOPED_ID(memory, H5Screate_simple(1, &size, NULL));
        char *buffer = (char *)elements + offset * weft_type_get_size(file->type);
        WEFT_TRY(check_hdf5(file->is_writable
                                ? H5Dwrite(file->dataset, file->datatype, memory, space, H5P_DEFAULT, buffer)
                                : H5Dread(file->dataset, file->datatype, memory, space, H5P_DEFAULT, buffer)));
        offset += (int64_t)size;
    }
    return WEFT_OK;
}
