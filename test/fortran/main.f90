! Compares the Fortran module with Fortran's own arrays. Usage: fortran-tests SCENARIO [FILE]
program fortran_tests
    use test_support
    implicit none

    character(256) :: scenario, path

    call get_command_argument(1, scenario)
    call get_command_argument(2, path)
    call check_error(weft_world_create(MPI_COMM_WORLD, world), 'MPI_Init')
    call init_test()
    select case (scenario)
    case ('values')
        call test_info()
        call test_keys()
        call test_boxes()
        call test_callbacks()
        call test_borrow()
        call test_reductions()
        call test_expressions()
        call test_conjugates()
        call test_subworld_copy()
        call test_collectives()
        call test_decompositions()
        call test_dry_run()
    case ('associates')
        call test_associated_elements()
        call test_associated_collectives()
    case ('invalid_arguments')
        call test_invalid_arguments()
    case ('files')
        call test_files()
    case ('checkpoints')
        call test_checkpoints()
    case default
        call check(.false., 'unknown scenario '//trim(scenario))
    end select
    call finalize_test()

contains

    subroutine test_info()
        type(weft_world_info) :: info
        type(weft_device_info) :: device
        type(weft_tensor_info) :: tensor_info
        type(weft_tensor) :: t
        call check_ok(weft_tensor_create(world, WEFT_C128, [5_int64, 5_int64, 2_int64], t, '[ab]c   '))
        call check_ok(weft_tensor_get_info(t, tensor_info))
        call check(tensor_info%type == WEFT_C128 .and. all(tensor_info%extents == [5, 5, 2]), 'info')
        call check(tensor_info%symmetry == '[ab]c', 'symmetry')
        call check(tensor_info%size == 50 .and. tensor_info%unique_size == 20, 'sizes')
        call check_ok(weft_world_get_info(tensor_info%world, info))
        call check(info%rank == my_rank .and. info%ranks == ranks .and. info%memory_limit == 64 * 2**20, 'world')
        call check(len(info%kernels) == 8 .and. info%kernels == 'portable' .and. info%topology, 'kernels')
        call check(info%most_ranks_per_node == ranks .and. info%node_groups == 1 .and. info%network /= '', 'machine')
        call check_ok(weft_world_get_device(world, device))
        call check(device%is_used .neqv. device%why_not /= '', 'device')
        call check_ok(weft_tensor_set_mapping(t, '1: -, -, v2 '))
        call check(index(weft_tensor_get_mapping(t), '-, -, v2') > 0, weft_tensor_get_mapping(t))
        call weft_tensor_destroy(t)
        call check_error(weft_tensor_zero(t), 'tensor is NULL')
    end subroutine

    subroutine test_keys()
        type(weft_tensor) :: t
        real(real32) :: actual(2), dense(6)
        t = create_zeros([2, 3], WEFT_F32)
        call check_ok(weft_tensor_write(t, [1_int64, 6_int64], [5.0, 7.0]))
        call check_ok(weft_tensor_accumulate(t, [6_int64], [1.0]))
        call check_ok(weft_tensor_read(t, [6_int64, 1_int64], actual))
        call check(all(nint(actual) == [7 + ranks, 5]), 'keys count from 1')
        dense = -1
        call check_ok(weft_tensor_read_all(t, dense(:merge(6, 0, my_rank == 0))))
        call check(all(nint(dense) == merge([5, 0, 0, 0, 0, 7 + ranks], -1, my_rank == 0)), &
                   'an empty array receives no data')
    end subroutine

    subroutine test_boxes()
        type(weft_tensor) :: t, part
        type(weft_selection) :: box(2)
        real(real64) :: a(7, 5), actual(7, 5), row(5)
        call create_random(t, a, 1)
        actual = 0
        call check_ok(weft_tensor_get_box(t, [weft_stepping(2, 7, 2), weft_between(2, 4)], actual(1:5:2, 3:1:-1)))
        call check(all(is_close(actual(1:5:2, 3:1:-1), a(2:7:2, 2:4))) .and. all(is_close(actual(2:6:2, :), 0d0)), &
                   'sections')
        call check_ok(weft_tensor_get_box(t, [weft_at(my_rank + 1), weft_all()], row))
        call check(all(is_close(row, a(my_rank + 1, :))), 'a row for each rank')
        call check_ok(weft_tensor_put_box(t, [weft_at(7), weft_all()], 2 * a(1, :)))
        call check_ok(weft_tensor_accumulate_box(t, [weft_at(1), weft_at(5)], 1d0))
        a(7, :) = 2 * a(1, :)
        a(1, 5) = a(1, 5) + ranks
        call check_matrix(t, a, 'put and accumulate')
        part = create_zeros([3, 5])
        box(1) = weft_among([6, 1, 4])
        call check_ok(weft_slice(2d0, t, box, 0d0, part))
        call check_matrix(part, 2 * a([6, 1, 4], :), 'a list')
        call check_ok(weft_assign_slice(3d0, t, box, part))
        call check_matrix(part, 3 * a([6, 1, 4], :), 'an assigned slice')
    end subroutine

    subroutine test_callbacks()
        type(weft_tensor) :: t, other, points
        real(real64) :: a(4, 6), b(4, 6), rows(4, 6), columns(4, 6), terms(6, 2)
        complex(real32) :: point
        integer :: k
        rows = spread([(k, k=1, 4)], 2, 6)
        columns = spread([(k, k=1, 6)], 1, 4)
        call create_random(other, b, 2)
        call check_ok(weft_tensor_create_like(other, t))
        call check_ok(weft_tensor_fill(t, encode_indices))
        call check_ok(weft_tensor_map(t, scale_by_row))
        call check_ok(weft_tensor_combine(other, t, combine_values))
        a = b - 2 * (10 * rows + columns) * rows + columns
        call check_matrix(t, a, 'fill, map and combine')
        terms = reshape([(k, k=1, 12)], shape(terms))
        call check_ok(weft_tensor_divide(t, 0.5d0, terms))
        call check_matrix(t, a / (0.5d0 + rows + 6 + columns), 'divide')
        points = create_zeros([4, 6], WEFT_C64)
        call check_ok(weft_tensor_fill(points, encode_complex))
        call check_ok(weft_tensor_get_box(points, [weft_at(3), weft_at(5)], point))
        call check(abs(point - (3, 5)) < 1e-6, 'a complex function')
    end subroutine

    subroutine test_borrow()
        type(weft_tensor) :: t
        type(weft_block) :: block
        real(real64) :: a(5, 2)
        real(real64), pointer :: values(:)
        integer(int64) :: i, j, offset
        call create_random(t, a, 3)
        call check_ok(weft_tensor_borrow(t, values, block))
        do j = 1, block%counts(2)
            do i = 1, block%counts(1)
                offset = 1 + weft_tensor_local_offset(t, 1, i) + weft_tensor_local_offset(t, 2, j)
                call check(offset <= size(values) .and. offset == 1 + sum(([i, j] - 1) * block%strides), 'offsets')
                call check(weft_tensor_local_element(t, [i, j]) == offset, 'the element')
                values(offset) = values(offset) + a(weft_tensor_local_index(t, 1, i), weft_tensor_local_index(t, 2, j))
            end do
        end do
        call check(weft_tensor_local_index(t, 1, 0_int64) == -1, 'no position 0')
        if (my_rank == 0) call check(weft_tensor_local_element(t, [1_int64]) == -1, 'too few positions')
        call check_ok(weft_tensor_return(t))
        call check_matrix(t, 2 * a, 'the borrowed local array')
    end subroutine

    subroutine test_reductions()
        type(weft_tensor) :: t, clone
        real(real64) :: a(3, 4), actual(5)
        complex(real64) :: total, dot
        call create_random(t, a, 4)
        call check_ok(weft_tensor_clone(t, clone))
        call check_ok(weft_tensor_scale(clone, 3d0))
        call check_ok(weft_tensor_norm(t, WEFT_NORM_1, actual(1)))
        call check_ok(weft_tensor_norm(t, WEFT_NORM_2, actual(2)))
        call check_ok(weft_tensor_norm(t, WEFT_NORM_MAX, actual(3)))
        call check_ok(weft_tensor_min(t, actual(4)))
        call check_ok(weft_tensor_max(t, actual(5)))
        call check(all(is_close(actual, [sum(abs(a)), norm2(a), maxval(abs(a)), minval(a), maxval(a)])), 'norms')
        call check_ok(weft_tensor_sum(t, total))
        call check_ok(weft_tensor_dot(t, clone, dot))
        call check(is_close(real(total), sum(a)) .and. is_close(real(dot), 3 * sum(a**2)), 'sum and dot')
        call check_ok(weft_tensor_copy(t, clone))
        t = create_zeros([6, 2])
        call check_ok(weft_tensor_reshape(clone, t))
        call check_matrix(t, reshape(a, [6, 2]), 'copy and reshape')
    end subroutine

    subroutine test_expressions()
        type(weft_tensor) :: ta, tb, tc
        type(weft_plan) :: plan
        real(real64) :: a(3, 5), b(5, 3), c(3, 3)
        character(8) :: padded = 'ik'
        call create_random(ta, a, 5)
        call create_random(tb, b, 6)
        call create_random(tc, c, 7)
        call check_ok(weft_contract(2d0, ta, padded, tb, 'kj', 0.5d0, tc, 'ij'))
        call check_ok(weft_sum(1d0, tc, 'ij', 3d0, tc, 'ji'))
        c = 2 * matmul(a, b) + c / 2
        c = transpose(c) + 3 * c
        call check_matrix(tc, c, 'contract and sum')
        call check_ok(weft_einsum('ij,jk,kl->il', 1d0, [tc, ta, tb], 0d0, tc))
        call check_matrix(tc, matmul(c, matmul(a, b)), 'einsum')
        call check_ok(weft_plan_create(weft_operand(ta, padded, [weft_all(), weft_between(4, 5)]), &
                                       weft_operand(tb, 'kj', [weft_between(1, 2), weft_all()]), &
                                       weft_operand(tc, 'ij'), plan))
        call check_ok(weft_plan_execute(plan, (2d0, 0d0), [ta, tb], (0d0, 0d0), tc))
        call check_matrix(tc, 2 * matmul(a(:, 4:5), b(1:2, :)), 'a plan with boxes')
        call check(weft_plan_describe(plan) /= '', 'the description')
        call check_error(weft_plan_execute(plan, (1d0, 0d0), [ta], (0d0, 0d0), tc), 'inputs is 1, but must be 2')
        call weft_plan_destroy(plan)
    end subroutine

    subroutine test_conjugates()
        type(weft_tensor) :: ta, tc
        complex(real64) :: a(3, 3), c(3, 3), expected(3, 3)
        ta = create_zeros([3, 3], WEFT_C128)
        tc = create_zeros([3, 3], WEFT_C128)
        call check_ok(weft_tensor_fill_random(ta, 8_int64))
        call check_ok(weft_evaluate((0d0, 2d0), weft_operand(ta, 'ki', conjugate=.true.), weft_operand(ta, 'kj'), &
                                    (0d0, 0d0), weft_operand(tc, 'ij')))
        call check_ok(weft_evaluate((1d0, 0d0), weft_operand(ta, 'i', [weft_all(), weft_at(1)]), (0d0, 1d0), &
                                    weft_operand(tc, 'i', [weft_at(2), weft_all()])))
        call check_ok(weft_tensor_read_all(ta, a))
        call check_ok(weft_tensor_read_all(tc, c))
        expected = (0, 2) * matmul(conjg(transpose(a)), a)
        expected(2, :) = a(:, 1) + (0, 1) * expected(2, :)
        call check(all(is_close(abs(c - expected), 0d0)), 'complex factors')
    end subroutine

    subroutine test_subworld_copy()
        type(weft_world) :: subworld
        type(weft_tensor) :: t, subworld_tensor
        real(real64) :: a(3, 2)
        call create_random(t, a, 9)
        if (my_rank == 0) call check_ok(weft_world_create(MPI_COMM_SELF, subworld))
        if (my_rank == 0) call check_ok(weft_tensor_create(subworld, WEFT_F64, shape(a), subworld_tensor))
        call check_ok(weft_tensor_copy_to_world(t, subworld_tensor))
        call check_ok(weft_tensor_add_from_world(2d0, subworld_tensor, -0.5d0, t))
        call check_matrix(t, 1.5d0 * a, 'copy to and add from a subworld')
        call weft_world_destroy(subworld)
    end subroutine

    subroutine test_collectives()
        complex(real64) :: shared(2)
        real(real32) :: blocks(2, ranks), received(2, ranks), local(2)
        integer :: k
        shared = cmplx(my_rank, [1, 2], real64)
        call check_ok(weft_bcast(world, shared, ranks - 1))
        call check_ok(weft_allreduce(world, shared))
        call check(all(is_close(abs(shared - ranks * cmplx(ranks - 1, [1, 2], real64)), 0d0)), 'bcast and allreduce')
        call check_ok(weft_allgather(world, real([my_rank, 9]), blocks))
        call check(all(nint(blocks(1, :)) == [(k, k=0, ranks - 1)]) .and. all(nint(blocks(2, :)) == 9), 'allgather')
        call check_ok(weft_alltoall(world, blocks, received))
        call check(all(nint(received(1, :)) == my_rank) .and. all(nint(received(2, :)) == 9), 'alltoall')
        call check_ok(weft_reduce_scatter(world, blocks, local))
        call check(all(nint(local) == ranks * [my_rank, 9]), 'reduce_scatter')
    end subroutine

    ! An associate name hides its strides from gfortran 12.
    subroutine test_associated_elements()
        type(weft_tensor) :: t
        real(real64) :: a(2, 3), x(4, 3), terms(6, 2)
        integer :: k
        call create_random(t, a, 15)
        x = 0
        associate (row => x(2, :), odd => x(3:1:-2, :), last => x(4, :))
            call check_ok(weft_tensor_get_box(t, [weft_at(1), weft_all()], row))
            call check_ok(weft_tensor_read_all(t, odd))
            call check_ok(weft_tensor_read(t, [2_int64, 4_int64, 6_int64], last))
            call check_ok(weft_tensor_put_box(t, [weft_at(2), weft_all()], row))
        end associate
        call check(all(is_close(x, a([2, 1, 1, 2], :))), 'reading into associate names')
        call check_matrix(t, a([1, 1], :), 'writing from an associate name')
        terms = reshape([(k, k=1, 12)], shape(terms))
        associate (odd => terms(1:6:2, :))
            call check_ok(weft_tensor_divide(t, 0d0, odd))
        end associate
        call check_matrix(t, a([1, 1], :) / reshape([8, 10, 10, 12, 12, 14], [2, 3]), 'terms by an associate name')
    end subroutine

    subroutine test_associated_collectives()
        real(real32) :: x(5, 2 * ranks)
        integer :: k
        x = my_rank
        associate (shared => x(1, :), total => x(2, :), local => x(3, :2), gathered => x(4, :), received => x(5, :))
            call check_ok(weft_bcast(world, shared, ranks - 1))
            call check_ok(weft_allreduce(world, total))
            call check_ok(weft_allgather(world, local, gathered))
            call check_ok(weft_alltoall(world, gathered, received))
            call check_ok(weft_reduce_scatter(world, gathered, local))
        end associate
        call check(all(nint(x(1, :)) == ranks - 1) .and. all(nint(x(2, :)) == ranks * (ranks - 1) / 2), 'shared rows')
        call check(all(nint(x(4, :)) == [(k, k, k=0, ranks - 1)]) .and. all(nint(x(5, :)) == my_rank), 'exchanged rows')
        call check(all(nint(x(3, :2)) == ranks * my_rank) .and. all(nint(x(3, 3:)) == my_rank), 'a scattered row')
    end subroutine

    subroutine test_decompositions()
        type(weft_tensor) :: t, gram, left, right, values, restored
        real(real64) :: a(5, 3), eigenvalues(3), singular(2), discarded
        call create_random(t, a, 10)
        restored = create_zeros([5, 3])
        gram = create_zeros([3, 3])
        call check_ok(weft_world_set_solver(world, WEFT_SOLVER_LAPACK, 0))
        call check_ok(weft_qr(t, 'ij', left, 'ik', right, 'kj'))
        call check_ok(weft_contract(1d0, left, 'ik', right, 'kj', 0d0, restored, 'ij'))
        call check_matrix(restored, a, 'QR')
        call check_ok(weft_contract(1d0, t, 'ki', t, 'kj', 0d0, gram, 'ij'))
        call check_ok(weft_eigh(gram, 'ij', values, vector_labels='ik'))
        call check_ok(weft_tensor_read_all(values, eigenvalues))
        call check_ok(weft_svd(t, 'ij', u_labels='ik', s=values, vh_labels='kj', &
                               truncation=weft_truncation(max_rank=2), discarded_weight=discarded))
        call check_ok(weft_tensor_read_all(values, singular))
        call check(all(is_close(singular**2, eigenvalues(3:2:-1))) .and. &
                   is_close(discarded * sum(a**2), eigenvalues(1)), 'SVD')
        call check_ok(weft_solve(gram, 'ij', t, 'ri', right, 'rj'))
        call check_ok(weft_cholesky(gram, 'ij', left, 'ik'))
        call check_ok(weft_einsum('ik,jk,rj->ri', 1d0, [left, left, right], 0d0, restored))
        call check_matrix(restored, a, 'solve and Cholesky')
        call check_ok(weft_tensor_zero(gram))
        call check_error(weft_cholesky(gram, 'ij', left, 'ik'), 'positive definite', WEFT_ERROR_NUMERICAL)
    end subroutine

    subroutine test_dry_run()
        type(weft_forecast) :: forecast
        call check_ok(weft_dry_run(WEFT_F64, weft_dry_operand('ik', [800, 800]), weft_dry_operand('kj', [800, 800]), &
                                   weft_dry_operand('ij', [800, 800]), 4, forecast, 'ranks_per_node=2 memory_limit=1G'))
        call check(forecast%ranks == 4 .and. forecast%nodes == 2 .and. forecast%memory_limit == 2**30, 'the machine')
        call check(forecast%tensor_bytes == 3 * 800**2 * 8 / 4 .and. forecast%seconds > 0, 'the totals')
        call check_error(weft_dry_run(WEFT_F64, weft_dry_operand('ij', [3]), output=weft_dry_operand('j', [3]), &
                                      ranks=1, forecast=forecast), '"ij" needs one extent for each label')
    end subroutine

    ! Where possible, only the last rank passes the invalid argument.
    subroutine test_invalid_arguments()
        type(weft_tensor) :: t, pair(2)
        type(weft_selection) :: box(2)
        real(real64) :: a(3, 4), buffer(4, 4), oversized(ranks + 1)
        real(real32) :: single(3, 4)
        integer :: deficit
        deficit = merge(1, 0, my_rank == ranks - 1)
        call create_random(t, a, 11)
        pair = t
        buffer = 1
        call check_error(weft_tensor_read_all(t, single), '_read_all: dense has type f32, but the tensor has f64')
        call check_error(weft_tensor_read_all(t, buffer(:3, :4 - deficit)), 'an extent of dense is 3, but must be 4')
        call check_error(weft_tensor_put_box(t, box, buffer(:, :3)), 'an extent of array is 4, but must be 3')
        call check_error(weft_tensor_put_box(t, box(:2 - deficit), buffer(:3, :)), &
                         'the size of box is 1, but must be 2')
        call check_error(weft_tensor_get_box(t, [weft_at(1), weft_all()], buffer(:4 - deficit, 1)), &
                         'is 3, but must be 4')
        call check_error(weft_tensor_get_box(t, [weft_at(1), weft_stepping(1, 4, 0)], buffer(:, 1)), 'not positive')
        call check_error(weft_tensor_write(t, [1_int64, 2_int64], buffer(:2 - deficit, 1)), 'the size of values is 1')
        call check_error(weft_tensor_write(t, [0_int64], [1d0]), 'out of range')
        call check_error(weft_tensor_fill(t, encode_complex), 'function has type c64')
        call check_error(weft_tensor_divide(t, 1d0, buffer(:4 - deficit, :2)), 'rows in terms is 3, but must be 4')
        call check_error(weft_tensor_divide(t, 1d0, buffer(:, :2 - deficit)), 'columns in terms is 1, but must be 2')
        call check_error(weft_slice(1d0, t, box, 1d0, t, box(:2 - deficit)), 'the size of b_box is 1')
        call check_error(weft_evaluate((1d0, 0d0), weft_operand(t, 'ij', box(:2 - deficit)), (1d0, 0d0), &
                                       weft_operand(t, 'ij')), 'the size of a box is 1')
        call check_error(weft_evaluate((1d0, 0d0), weft_operand(t, 'ij'), (1d0, 0d0), &
                                       weft_operand(t, 'ij', conjugate=deficit > 0)), 'cannot be conjugated')
        call check_error(weft_allgather(world, 1d0, oversized(:ranks + deficit)), 'the size of blocks')
        call check_error(weft_alltoall(world, buffer(:ranks, 1), oversized(:ranks + deficit)), &
                         'the size of received_blocks')
        ! All ranks report rank 0's error, even in a build without HDF5, where the others fail too.
        deficit = merge(1, 0, my_rank == 0)
        call check_error(weft_checkpoint_write(world, path, ['a', 'b'], pair(:2 - deficit)), 'the size of tensors is 1')
        call check_matrix(t, a, 'the tensor after all errors')
    end subroutine

    subroutine test_files()
        type(weft_tensor) :: t, restored
        real(real64) :: a(3, 4)
        complex(real64) :: z(3, 4)
        character(:), allocatable :: report
        integer :: type
        call create_random(t, a, 12)
        call check_error(weft_npy_read(world, trim(path)//'/absent', restored), 'absent', WEFT_ERROR_FILE)
        call check_ok(weft_npy_write(t, path, WEFT_NPY_FORTRAN_ORDER))
        call check_ok(weft_npy_get_type(world, path, type))
        call check_ok(weft_npy_read_as(world, path, WEFT_C128, restored))
        call check_ok(weft_tensor_read_all(restored, z))
        call check(type == WEFT_F64 .and. all(is_close(real(z), a)), 'a NumPy file as complex')
        call check_ok(weft_npy_read(world, path, restored))
        call check_ok(weft_contract(1d0, restored, 'ik', restored, 'jk', 0d0, create_zeros([3, 3]), 'ij'))
        call check_matrix(restored, a, 'a NumPy file')
        call check_ok(weft_strategies_export(world, path))
        call check_ok(weft_strategies_import(world, path))
        call check_ok(weft_strategies_report(world, report))
        call check(index(report, 'ik,jk->ij did not run') > 0, 'the report: '//report)
    end subroutine

    subroutine test_checkpoints()
        type(weft_tensor) :: written(2), restored(2)
        real(real64) :: a(3, 4), b(2, 2)
        call create_random(written(1), a, 13)
        call create_random(written(2), b, 14)
        call check_ok(weft_checkpoint_write(world, path, [character(12) :: 't', 'amplitudes'], written))
        call weft_tensor_destroy(written)
        call check_ok(weft_checkpoint_read(world, path, [character(10) :: 'amplitudes', 't'], restored))
        call check_matrix(restored(1), b, 'the second tensor')
        call check_matrix(restored(2), a, 'the first tensor')
    end subroutine
end program
