/* A decomposition checks, agrees, loads its matrices into workspace, and stores their factors as tensors. */
#include "linalg/decomposition.h"

#include "kernel/cpu/blas.h"
#include "linalg/solver_selection.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

weft_status weft_decomposition_init(weft_decomposition *d, const char *name, weft_factorization_kind kind,
                                    const weft_tensor *a, weft_tensor **const handles[WEFT_MAX_FACTORS])
{
    int requested_mask = 0;
    for (int result = 0; result < WEFT_MAX_FACTORS; result++) {
        d->results[result] = (weft_factor){.handle = handles[result]};
        if (handles[result])
            *handles[result] = NULL;
        requested_mask |= (handles[result] != NULL) << result;
    }
    if (!a)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "%s: A is NULL", name);
    d->world = a->world;
    d->get_extra_workspace_size = NULL;
    d->next_steps = NULL;
    d->input_count = 1;
    d->inputs[0] = (weft_matrix_input){.tensor = a};
    d->f = (weft_factorization){kind, a->type, .computes_vectors = handles[0] || handles[1]};
    weft_call_init(&d->call, &a->world->comm, name);
    weft_call_add_tensor(&d->call, "A", a);
    weft_call_add_integer(&d->call, "the requested results", requested_mask);
    return WEFT_OK;
}

weft_status weft_decomposition_matricize(weft_decomposition *d, const char *a_labels, const char *other_labels,
                                         const char *other_name)
{
    const weft_shape *shape = d->inputs[0].tensor->shape;
    WEFT_TRY(weft_check_dense(d->inputs[0].tensor));
    WEFT_TRY(weft_check_distinct_labels(a_labels, shape->order, "a_labels"));
    WEFT_TRY(weft_check_distinct_labels(other_labels, WEFT_ANY_ORDER, other_name));
    weft_call_add_string(&d->call, "a_labels", a_labels);
    weft_call_add_string(&d->call, other_name, other_labels);
    d->rows = weft_labels_select(a_labels, other_labels, true);
    d->columns = weft_labels_select(a_labels, other_labels, false);
    d->bond = weft_labels_select(other_labels, a_labels, false);
    for (int mode = 0; mode < shape->order; mode++)
        d->extent_of[(unsigned char)a_labels[mode]] = shape->extents[mode];
    d->inputs[0].matricization = weft_matricize(shape, a_labels, d->rows.text, d->columns.text);
    const int64_t m = d->inputs[0].matricization.dimensions[WEFT_ROWS].extent,
                  n = d->inputs[0].matricization.dimensions[WEFT_COLUMNS].extent;
    if (weft_max(m, n) > INT_MAX)
        return WEFT_FAIL(WEFT_ERROR_UNSUPPORTED,
                         "A is %" PRId64 " by %" PRId64 ", but LAPACK and ScaLAPACK allow at most %d", m, n, INT_MAX);
    d->f.m = (int)m;
    d->f.n = (int)n;
    d->f.k = (int)weft_min(m, n);
    return WEFT_OK;
}

weft_status weft_decomposition_set_left_labels(weft_decomposition *d, const char *a_labels, const char *labels,
                                               const char *name)
{
    WEFT_TRY(weft_decomposition_matricize(d, a_labels, labels, name));
    if (strlen(d->bond.text) != 1)
        return WEFT_FAIL(WEFT_ERROR_ARGUMENT, "%s is \"%s\", but must have one label, the bond, that \"%s\" lacks",
                         name, labels, a_labels);
    weft_decomposition_set_bond(d, d->f.k);
    return weft_decomposition_set_labels(d, 0, labels, name, d->rows.text, d->bond.text);
}

weft_status weft_decomposition_set_labels(weft_decomposition *d, int result, const char *labels, const char *name,
                                          const char *rows, const char *columns)
{
    WEFT_TRY(weft_check_distinct_labels(labels, WEFT_ANY_ORDER, name));
    weft_call_add_string(&d->call, name, labels);
    d->results[result] = (weft_factor){d->results[result].handle, labels, rows, columns, NULL};
    return weft_check_partition(labels, name, rows, columns);
}

weft_status weft_decomposition_load(weft_decomposition *d, int input, const weft_matrix *matrix)
{
    const weft_matrix_input *from = &d->inputs[input];
    return weft_redistribute_matrix(&d->call,
                                    &(weft_matrix_transfer){from->dense ? from->dense : from->tensor,
                                                            &from->matricization, matrix, .to_matrix = true},
                                    d->transfer_workspace);
}

int weft_decomposition_call_routine(weft_decomposition *d, weft_routine *routine)
{
    int info = 0;
    if (d->f.k > 0 && weft_matrix_is_in_grid(&d->f.a)) {
        WEFT_PROFILE_REGION(d->world->profile, WEFT_PROFILE_COMPUTE);
        const int count = d->world->settings.min_threads;
        const weft_blas_threads previous_threads = weft_blas_exchange_threads((weft_blas_threads){count, count});
        info = routine(&d->f);
        weft_blas_exchange_threads(previous_threads);
    }
    WEFT_PROFILE_REGION(d->world->profile, WEFT_PROFILE_WAIT);
    int64_t minima[] = {info, -(int64_t)info};
    weft_comm_allreduce_min(&d->world->comm, minima, WEFT_COUNT_OF(minima));
    return (int)(minima[0] < 0 ? minima[0] : -minima[1]);
}

weft_status weft_decomposition_check_info(weft_decomposition *d, int info)
{
    if (info == 0)
        return WEFT_OK;
    return weft_agree(&d->call, WEFT_FAIL(WEFT_ERROR_NUMERICAL, "%s %s (INFO = %d)", d->routines->name,
                                          info > 0 ? "did not converge" : "rejected an argument", info));
}

void weft_decomposition_broadcast_values(weft_decomposition *d)
{
    MPI_Bcast(d->f.values, d->f.k, weft_type_is_double(d->f.type) ? MPI_DOUBLE : MPI_FLOAT, 0, d->world->comm.mpi);
}

/* Near memory_limit, weft_tensor_allocate frees the world's workspace, which still holds the factors. So the
 * workspace is detached meanwhile. */
static weft_status allocate_keeping_workspace(weft_decomposition *d, weft_type type, const weft_layout *layout,
                                              weft_tensor **tensor)
{
    const weft_region factors = d->world->workspace;
    d->world->workspace = (weft_region){0};
    const weft_status status = weft_tensor_allocate(d->world, &d->call, type, layout, tensor);
    d->world->workspace = factors;
    return status;
}

static weft_status store_factor(weft_decomposition *d, weft_factor *result, weft_type type, const weft_matrix *matrix)
{
    if (!result->handle)
        return WEFT_OK;
    int64_t extents[WEFT_MAX_ORDER];
    int order = 0;
    for (; result->labels[order]; order++)
        extents[order] = d->extent_of[(unsigned char)result->labels[order]];
    weft_shape shape;
    weft_layout layout;
    weft_status status = weft_shape_init(&shape, order, extents, NULL);
    if (status == WEFT_OK)
        status = weft_tensor_choose_layout(d->world, type, &shape, &layout);
    if (status != WEFT_OK) /* on every rank */
        return weft_agree(&d->call, status);
    WEFT_TRY(allocate_keeping_workspace(d, type, &layout, &result->tensor));
    const weft_matricization matricization = weft_matricize(&shape, result->labels, result->rows, result->columns);
    return weft_redistribute_matrix(&d->call,
                                    &(weft_matrix_transfer){result->tensor, &matricization, matrix, .to_matrix = false},
                                    d->transfer_workspace);
}

weft_status weft_decomposition_store(weft_decomposition *d, int result, const weft_matrix *matrix)
{
    return store_factor(d, &d->results[result], d->f.type, matrix);
}

weft_status weft_decomposition_store_values(weft_decomposition *d, int result)
{
    const int coordinate = d->world->comm.rank == 0 ? 0 : WEFT_NOT_IN_GRID;
    const weft_matrix column = {{{d->f.k, 1, 1, 0, coordinate}, {1, 1, 1, 0, coordinate}}, .data = d->f.values};
    d->results[result] = (weft_factor){d->results[result].handle, d->bond.text, d->bond.text, "", NULL};
    return store_factor(d, &d->results[result], weft_type_is_double(d->f.type) ? WEFT_F64 : WEFT_F32, &column);
}

/* transfer_workspace is last, and exceeds a column: OpenBLAS's zgemv reads one stride past a row's end. */
static int64_t assign_workspace(weft_decomposition *d, void *workspace)
{
    weft_factorization *f = &d->f;
    const int64_t size = weft_type_get_size(f->type), is_in_grid = weft_matrix_is_in_grid(&f->a);
    weft_bump_allocator allocator = {.buffer = workspace};
    f->a.data = weft_bump_allocate(&allocator, weft_saturating_multiply(weft_matrix_get_local_size(&f->a), size));
    f->left.data = weft_bump_allocate(&allocator, weft_saturating_multiply(weft_matrix_get_local_size(&f->left), size));
    f->right.data =
        weft_bump_allocate(&allocator, weft_saturating_multiply(weft_matrix_get_local_size(&f->right), size));
    f->values = weft_bump_allocate(&allocator, f->k * size);
    f->work = weft_bump_allocate(&allocator, weft_saturating_multiply(is_in_grid * f->work_sizes.element_count, size));
    f->real_work =
        weft_bump_allocate(&allocator, weft_saturating_multiply(is_in_grid * f->work_sizes.real_count,
                                                                size / weft_type_get_component_count(f->type)));
    f->integer_work = weft_bump_allocate(&allocator, is_in_grid * f->work_sizes.integer_count * (int64_t)sizeof(int));
    d->extra_workspace =
        weft_bump_allocate(&allocator, d->get_extra_workspace_size ? d->get_extra_workspace_size(d) : 0);
    d->transfer_workspace = weft_bump_allocate(
        &allocator, weft_get_matrix_workspace_size(d->world, f->type, f->m, weft_max(f->n, f->rhs_count)));
    return allocator.used;
}

static void destroy_results(weft_decomposition *d)
{
    for (weft_factor *result = d->results; result < d->results + WEFT_MAX_FACTORS; result++) {
        weft_tensor_destroy(result->tensor);
        result->tensor = NULL;
    }
}

/* Releases an oversized workspace of an earlier call if the results would not fit otherwise. */
static weft_status reserve_workspace(weft_decomposition *d)
{
    weft_world *world = d->world;
    const weft_factorization *f = &d->f;
    const weft_workspace_size workspace_size = {.private_bytes = assign_workspace(d, NULL)};
    const int64_t result_bytes = weft_saturating_multiply(
        weft_saturating_multiply(f->k, (int64_t)f->m + f->n + f->rhs_count + 1), weft_type_get_size(f->type));
    d->call.any_flag = world->workspace.bytes > workspace_size.private_bytes &&
                       result_bytes > world->pool.budget.limit - world->pool.budget.used;
    WEFT_TRY(weft_agree(&d->call, weft_factorization_check_int32(f, d->routines)));
    if (d->call.any_flag)
        weft_world_release_workspace(world);
    WEFT_TRY(weft_world_agree(world, &d->call, WEFT_OK, workspace_size));
    assign_workspace(d, world->workspace.local);
    return WEFT_OK;
}

static weft_status run_on_grid(weft_decomposition *d, weft_decomposition_function *steps)
{
    const weft_routines *routines = d->routines;
    if (routines->init_grid)
        WEFT_TRY(routines->init_grid(&d->f, &d->call));
    weft_profile_add_algorithm(d->world->profile, "solver", routines->name);
    weft_status status = weft_decomposition_load(d, 0, &d->f.a);
    if (status == WEFT_OK)
        status = steps(d);
    if (routines->finalize_grid)
        routines->finalize_grid(&d->f);
    return status;
}

static weft_status try_solver(weft_decomposition *d, const weft_routines *routines, int rank_count,
                              weft_decomposition_function *steps)
{
    weft_world *world = d->world;
    d->routines = routines;
    weft_factorization_distribute(&d->f, routines, world->settings.solver_block_size, rank_count, world->comm.rank);
    WEFT_TRY(reserve_workspace(d));
    const weft_status status = run_on_grid(d, steps);
    if (status != WEFT_OK)
        destroy_results(d);
    return status;
}

static weft_status select_and_run_solver(weft_decomposition *d, weft_decomposition_function *steps)
{
    const weft_solver solver = (weft_solver)d->world->settings.solver;
    const weft_routines *scalapack = weft_get_scalapack();
    const int world_size = d->world->comm.size;
    /* ScaLAPACK detects a row vector by INCX = M, so with M = 1 it misreads columns, and hangs. */
    if (solver == WEFT_SOLVER_LAPACK || d->f.k <= 1)
        return try_solver(d, &weft_lapack, 1, steps);
    if (solver == WEFT_SOLVER_SCALAPACK)
        return try_solver(d, scalapack, world_size, steps);
    const int rank_count = scalapack ? weft_choose_solver_rank_count(&d->world->settings.costs, &d->f, world_size) : 1;
    const weft_status status = try_solver(d, rank_count > 1 ? scalapack : &weft_lapack, rank_count, steps);
    if (rank_count == world_size || (status != WEFT_ERROR_MEMORY && status != WEFT_ERROR_UNSUPPORTED))
        return status;
    if (scalapack)
        return try_solver(d, scalapack, world_size, steps);
    return WEFT_FAIL(WEFT_ERROR_UNSUPPORTED, "%s; it is too large for one rank, and " WEFT_NO_SCALAPACK,
                     weft_last_error());
}

/* On a NaN the routines may print, abort, hang or report success. A Householder reflection doubles a column's
 * norm, and if that overflows they return wrong factors with INFO = 0. */
static weft_status check_norm(double norm, weft_type type, const char *name)
{
    if (!isfinite(norm))
        return WEFT_FAIL(WEFT_ERROR_NUMERICAL, "%s holds %s", name,
                         isnan(norm) ? "a NaN" : "an infinity, or its norm overflows");
    if (norm > (weft_type_is_double(type) ? DBL_MAX : FLT_MAX) / 4)
        return WEFT_FAIL(WEFT_ERROR_NUMERICAL, "%s has a norm of %.1e, which is too large to work on in %s", name, norm,
                         weft_type_get_name(type));
    return WEFT_OK;
}

static weft_status prepare_input(weft_decomposition *d, weft_matrix_input *input, const char *name)
{
    weft_status status = weft_tensor_norm(input->tensor, WEFT_NORM_2, &input->norm);
    if (status == WEFT_OK)
        status = check_norm(input->norm, d->f.type, name);
    if (status != WEFT_OK) /* on every rank */
        return weft_agree(&d->call, status);
    return weft_tensor_unpack(&d->call, input->tensor, true, &input->dense);
}

weft_status weft_decomposition_execute(weft_decomposition *d, weft_status local_status,
                                       weft_decomposition_function *steps)
{
    WEFT_PROFILE_OPERATION(d->world->profile, d->call.name);
    weft_status status = weft_agree(&d->call, local_status);
    for (int input = 0; input < d->input_count && status == WEFT_OK; input++)
        status = prepare_input(d, &d->inputs[input], input == 0 ? "A" : "B");
    if (status == WEFT_OK)
        status = select_and_run_solver(d, steps);
    if (status == WEFT_OK && d->next_steps)
        status = select_and_run_solver(d, d->next_steps);
    for (int input = 0; input < d->input_count; input++)
        weft_tensor_destroy(d->inputs[input].dense);
    for (const weft_factor *result = d->results; result < d->results + WEFT_MAX_FACTORS; result++)
        if (result->handle)
            *result->handle = result->tensor;
    return status;
}
