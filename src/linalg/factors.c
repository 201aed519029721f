/* QR, the Hermitian eigensolver and Cholesky. */
#include "linalg/decomposition.h"
#include "linalg/verification.h"

#include <inttypes.h>
#include <string.h>
#include <weft/linalg.h>

enum { LEFT, RIGHT, VALUES };

/* Zeroes the strict upper triangle. */
static void zero_upper_triangle(const weft_matrix *matrix, weft_type type)
{
    const weft_block_cyclic_dimension *rows = &matrix->dimensions[WEFT_ROWS],
                                      *columns = &matrix->dimensions[WEFT_COLUMNS];
    for (int64_t column = 0, end = weft_block_cyclic_get_local_extent(columns); column < end; column++)
        memset(weft_matrix_get_address(matrix, type, 0, column), 0,
               (size_t)(weft_block_cyclic_count_below(rows, weft_block_cyclic_get_global_index(columns, column)) *
                        weft_type_get_size(type)));
}

/* Copies the upper triangle with the diagonal, and zeroes the rest. */
static void copy_upper_triangle(const weft_matrix *from, const weft_matrix *to, weft_type type)
{
    const weft_block_cyclic_dimension *rows = &to->dimensions[WEFT_ROWS], *columns = &to->dimensions[WEFT_COLUMNS];
    const int64_t size = weft_type_get_size(type), height = weft_block_cyclic_get_local_extent(rows);
    for (int64_t column = 0, end = weft_block_cyclic_get_local_extent(columns); column < end; column++) {
        const int64_t upper_count = weft_min(
            height, weft_block_cyclic_count_below(rows, weft_block_cyclic_get_global_index(columns, column) + 1));
        memcpy(weft_matrix_get_address(to, type, 0, column), weft_matrix_get_address(from, type, 0, column),
               (size_t)(upper_count * size));
        memset(weft_matrix_get_address(to, type, upper_count, column), 0, (size_t)((height - upper_count) * size));
    }
}

static weft_status store_left(weft_decomposition *d)
{
    return weft_decomposition_store(d, LEFT, d->routines->is_in_place[d->f.kind] ? &d->f.a : &d->f.left);
}

static weft_status compute_qr(weft_decomposition *d)
{
    WEFT_TRY(weft_decomposition_check_info(d, weft_decomposition_call_routine(d, d->routines->factor[WEFT_QR])));
    copy_upper_triangle(&d->f.a, &d->f.right, d->f.type);
    WEFT_TRY(weft_decomposition_store(d, RIGHT, &d->f.right));
    if (!d->results[LEFT].handle)
        return WEFT_OK;
    WEFT_TRY(weft_decomposition_check_info(d, weft_decomposition_call_routine(d, d->routines->form_q)));
    return store_left(d);
}

weft_status weft_qr(const weft_tensor *a, const char *a_labels, weft_tensor **q, const char *q_labels, weft_tensor **r,
                    const char *r_labels)
{
    weft_decomposition d;
    WEFT_TRY(weft_decomposition_init(&d, __func__, WEFT_QR, a, (weft_tensor * *[]){q, r, NULL}));
    weft_status status = weft_decomposition_set_left_labels(&d, a_labels, q_labels, "q_labels");
    if (status == WEFT_OK)
        status = weft_decomposition_set_labels(&d, RIGHT, r_labels, "r_labels", d.bond.text, d.columns.text);
    return weft_decomposition_execute(&d, status, compute_qr);
}

static weft_status set_hermitian_labels(weft_decomposition *d, const char *a_labels, const char *labels,
                                        const char *name)
{
    d->get_extra_workspace_size = weft_get_verification_workspace_size;
    WEFT_TRY(weft_decomposition_set_left_labels(d, a_labels, labels, name));
    const char *rows = d->rows.text, *columns = d->columns.text;
    if (strlen(rows) != strlen(columns))
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "A is not square: the rows \"%s\" do not pair up with the columns \"%s\"",
                         rows, columns);
    for (; *rows; rows++, columns++) {
        const int64_t height = d->extent_of[(unsigned char)*rows], width = d->extent_of[(unsigned char)*columns];
        if (height != width)
            return WEFT_FAIL(WEFT_ERROR_ARGUMENT,
                             "A is not square: the row label '%c' has extent %" PRId64
                             ", but its column label '%c' has %" PRId64,
                             *rows, height, *columns, width);
    }
    return WEFT_OK;
}

static weft_status compute_eigh(weft_decomposition *d)
{
    WEFT_TRY(weft_check_hermitian(d));
    weft_save_probe_product(d);
    WEFT_TRY(weft_decomposition_check_info(d, weft_decomposition_call_routine(d, d->routines->factor[WEFT_EIGH])));
    weft_decomposition_broadcast_values(d);
    WEFT_TRY(weft_verify_factors(d));
    WEFT_TRY(weft_decomposition_store_values(d, VALUES));
    return store_left(d);
}

weft_status weft_eigh(const weft_tensor *a, const char *a_labels, weft_tensor **values, weft_tensor **vectors,
                      const char *vector_labels)
{
    weft_decomposition d;
    WEFT_TRY(weft_decomposition_init(&d, __func__, WEFT_EIGH, a, (weft_tensor * *[]){vectors, NULL, values}));
    return weft_decomposition_execute(&d, set_hermitian_labels(&d, a_labels, vector_labels, "vector_labels"),
                                      compute_eigh);
}

static weft_status compute_cholesky(weft_decomposition *d)
{
    WEFT_TRY(weft_check_hermitian(d));
    const int info = weft_decomposition_call_routine(d, d->routines->factor[WEFT_CHOLESKY]);
    if (info > 0)
        return weft_agree(&d->call,
                          WEFT_FAIL(WEFT_ERROR_NUMERICAL,
                                    "A is not positive definite: its leading minor of order %d is not positive", info));
    WEFT_TRY(weft_decomposition_check_info(d, info));
    zero_upper_triangle(&d->f.a, d->f.type);
    return weft_decomposition_store(d, LEFT, &d->f.a);
}

weft_status weft_cholesky(const weft_tensor *a, const char *a_labels, weft_tensor **l, const char *l_labels)
{
    weft_decomposition d;
    WEFT_TRY(weft_decomposition_init(&d, __func__, WEFT_CHOLESKY, a, (weft_tensor * *[]){l, NULL, NULL}));
    return weft_decomposition_execute(&d, set_hermitian_labels(&d, a_labels, l_labels, "l_labels"), compute_cholesky);
}
