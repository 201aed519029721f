! Times the same operations from C and from Fortran, in turn, on small and on large matrices.
module interface_timing
    use, intrinsic :: iso_c_binding
    use mpi_f08
    use weft
    implicit none

    character(*), parameter :: features(*) = [character(11) :: 'contract', 'sum', 'einsum', 'evaluate', 'plan', &
                                              'slice', 'read', 'write', 'get', 'put', 'get-section', 'map']
    enum, bind(c)
        enumerator :: CONTRACT = 1, SUM, EINSUM, EVALUATE, PLAN, SLICE, READ, WRITE, GET, PUT, GET_SECTION, MAP
    end enum

    ! This rank's box is the columns from first to last. C's keys count from 0.
    type, bind(c) :: fixture
        type(weft_tensor) :: a, b, c
        type(c_ptr) :: plan
        integer(c_int64_t) :: first, last, key_count, leading
        type(c_ptr) :: keys, array, padded
    end type

    type(fixture) :: s
    type(weft_plan) :: product_plan
    integer(c_int64_t), allocatable, target :: keys(:), c_keys(:)
    real(c_double), allocatable, target :: array(:, :), padded(:, :)

    interface
        integer(c_int) function call_from_c(s, feature) bind(c)
            import
            type(fixture), intent(in) :: s
            integer(c_int), value :: feature
        end function
    end interface

contains

    subroutine require(status)
        integer, intent(in) :: status
        if (status == WEFT_OK) return
        print '(a)', weft_last_error()
        call MPI_Abort(MPI_COMM_WORLD, 1)
    end subroutine

    real(c_double) function negate(indices, value)
        integer(c_int64_t), intent(in) :: indices(:)
        real(c_double), intent(in) :: value
        negate = merge(-value, value, size(indices) == 2)
    end function

    integer function call_from_fortran(feature) result(status)
        integer, intent(in) :: feature
        complex(c_double), parameter :: one = 1, zero = 0
        select case (feature)
        case (CONTRACT)
            status = weft_contract(1d0, s%a, 'ik', s%b, 'kj', 0d0, s%c, 'ij')
        case (SUM)
            status = weft_sum(1d0, s%a, 'ij', 0d0, s%c, 'ji')
        case (EINSUM)
            status = weft_einsum('ij,jk,kl->il', 1d0, [s%a, s%b, s%a], 0d0, s%c)
        case (EVALUATE)
            status = weft_evaluate(one, weft_operand(s%a, 'ik'), weft_operand(s%b, 'kj'), zero, weft_operand(s%c, 'ij'))
        case (PLAN)
            status = weft_plan_execute(product_plan, one, [s%a, s%b], zero, s%c)
        case (SLICE)
            status = weft_slice(1d0, s%a, [weft_between(2_c_int64_t, s%leading - 2), weft_all()], &
                                0d0, s%c, [weft_between(2_c_int64_t, s%leading - 2), weft_all()])
        case (READ)
            status = weft_tensor_read(s%a, keys, array)
        case (WRITE)
            status = weft_tensor_write(s%c, keys, array)
        case (GET)
            status = weft_tensor_get_box(s%a, [weft_all(), weft_between(s%first, s%last)], array)
        case (PUT)
            status = weft_tensor_put_box(s%c, [weft_all(), weft_between(s%first, s%last)], array)
        case (GET_SECTION)
            status = weft_tensor_get_box(s%a, [weft_all(), weft_between(s%first, s%last)], padded(:s%leading - 1, :))
        case default
            status = weft_tensor_map(s%c, negate)
        end select
    end function

    ! There is a key for each element of the rank's box, and they are scattered over the whole matrix.
    subroutine init_fixture(world, n, rank, ranks)
        type(weft_world), intent(in) :: world
        integer(c_int64_t), intent(in) :: n
        integer, intent(in) :: rank, ranks
        integer(c_int64_t) :: k
        call require(weft_tensor_create(world, WEFT_F64, [n, n], s%a))
        call require(weft_tensor_fill_random(s%a, 1))
        call require(weft_tensor_clone(s%a, s%b))
        call require(weft_tensor_clone(s%a, s%c))
        call require(weft_plan_create(weft_operand(s%a, 'ik'), weft_operand(s%b, 'kj'), weft_operand(s%c, 'ij'), &
                                      product_plan))
        s%first = n * rank / ranks + 1
        s%last = n * (rank + 1) / ranks
        s%leading = n + 1
        s%key_count = n * (s%last - s%first + 1)
        allocate (array(n, s%first:s%last), padded(s%leading, s%first:s%last), source=0d0)
        allocate (keys(s%key_count), c_keys(s%key_count))
        do k = 1, s%key_count
            c_keys(k) = modulo((n * (s%first - 1) + k) * 2654435761_c_int64_t, n * n)
        end do
        keys(:) = c_keys + 1
        s = fixture(s%a, s%b, s%c, product_plan%handle, s%first, s%last, s%key_count, s%leading, c_loc(c_keys), &
                  c_loc(array), c_loc(padded))
    end subroutine

    real(c_double) function measure_mean_seconds(feature, from_c, call_count)
        integer, intent(in) :: feature, call_count
        logical, intent(in) :: from_c
        integer :: call_index
        call MPI_Barrier(MPI_COMM_WORLD)
        measure_mean_seconds = -MPI_Wtime()
        do call_index = 1, call_count
            if (from_c) call require(call_from_c(s, feature))
            if (.not. from_c) call require(call_from_fortran(feature))
        end do
        call MPI_Barrier(MPI_COMM_WORLD)
        measure_mean_seconds = (measure_mean_seconds + MPI_Wtime()) / call_count
    end function

    subroutine time_features(name, n, sample_count, call_count)
        character(*), intent(in) :: name
        integer, intent(in) :: n, sample_count, call_count
        type(weft_world) :: world
        type(weft_world_info) :: info
        real(c_double) :: c_seconds, fortran_seconds
        integer :: feature, sample
        call require(weft_world_create(MPI_COMM_WORLD, world))
        call require(weft_world_get_info(world, info))
        call init_fixture(world, int(n, c_int64_t), info%rank, info%ranks)
        do feature = 1, size(features)
            c_seconds = huge(c_seconds)
            fortran_seconds = huge(fortran_seconds)
            do sample = 1, sample_count
                c_seconds = min(c_seconds, measure_mean_seconds(feature, .true., call_count))
                fortran_seconds = min(fortran_seconds, measure_mean_seconds(feature, .false., call_count))
            end do
            if (info%rank == 0) &
                print '(a, t20, 2f12.2)', name//'/'//features(feature), 1d6 * [c_seconds, fortran_seconds]
        end do
        deallocate (array, padded, keys, c_keys)
        call weft_world_destroy(world)
    end subroutine
end module

program interfaces
    use interface_timing
    implicit none
    integer :: rank
    call MPI_Init()
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    if (rank == 0) print '(a, t20, 2a12)', '# microseconds', 'C', 'Fortran'
    call time_features('small', n=16, sample_count=50, call_count=200)
    call time_features('large', n=2048, sample_count=7, call_count=1)
    call MPI_Finalize()
end program
