! Helpers of the Fortran tests. The tests use the module mpi; the example covers mpi_f08.
module test_support
    use, intrinsic :: iso_fortran_env, only: error_unit, int64, real32, real64
    use mpi
    use weft
    implicit none

    type(weft_world) :: world
    integer :: my_rank, ranks

contains

    subroutine init_test()
        integer :: error
        call MPI_Init(error)
        call MPI_Comm_rank(MPI_COMM_WORLD, my_rank, error)
        call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
        call check_ok(weft_world_create(MPI_COMM_WORLD, world, 'replicate_below=0 memory_limit=64M kernels=portable  '))
    end subroutine

    subroutine finalize_test()
        integer :: error
        call weft_world_destroy(world)
        call MPI_Finalize(error)
    end subroutine

    subroutine check(condition, description)
        logical, intent(in) :: condition
        character(*), intent(in) :: description
        integer :: error
        if (condition) return
        write (error_unit, '(a, i0, 2a)') 'rank ', my_rank, ': check failed: ', description
        flush (error_unit)
        call MPI_Abort(MPI_COMM_WORLD, 1, error)
    end subroutine

    subroutine check_ok(status)
        integer, intent(in) :: status
        call check(status == WEFT_OK, weft_last_error())
    end subroutine

    subroutine check_error(status, substring, expected)
        integer, intent(in) :: status
        character(*), intent(in) :: substring
        integer, intent(in), optional :: expected
        call check(index(weft_last_error(), substring) > 0, '"'//substring//'" is not in: '//weft_last_error())
        if (present(expected)) call check(status == expected, 'the status of '//substring)
        if (.not. present(expected)) call check(status == WEFT_ERROR_ARGUMENT, 'the status of '//substring)
    end subroutine

    elemental logical function is_close(actual, expected)
        real(real64), intent(in) :: actual, expected
        is_close = abs(actual - expected) < 1e-11_real64
    end function

    type(weft_tensor) function create_zeros(extents, type)
        integer, intent(in) :: extents(:)
        integer, intent(in), optional :: type
        if (present(type)) call check_ok(weft_tensor_create(world, type, extents, create_zeros))
        if (.not. present(type)) call check_ok(weft_tensor_create(world, WEFT_F64, extents, create_zeros))
    end function

    ! Creates a random tensor, and reads it into elements.
    subroutine create_random(tensor, elements, seed)
        type(weft_tensor), intent(out) :: tensor
        real(real64), intent(out) :: elements(:, :)
        integer, intent(in) :: seed
        tensor = create_zeros(shape(elements))
        call check_ok(weft_tensor_fill_random(tensor, seed))
        call check_ok(weft_tensor_read_all(tensor, elements))
    end subroutine

    subroutine check_matrix(tensor, expected, description)
        type(weft_tensor), intent(in) :: tensor
        real(real64), intent(in) :: expected(:, :)
        character(*), intent(in) :: description
        real(real64) :: actual(size(expected, 1), size(expected, 2))
        call check_ok(weft_tensor_read_all(tensor, actual))
        call check(all(is_close(actual, expected)), description)
    end subroutine

    real(real64) function encode_indices(indices)
        integer(int64), intent(in) :: indices(:)
        encode_indices = real(10 * indices(1) + indices(2), real64)
    end function

    real(real64) function scale_by_row(indices, value)
        integer(int64), intent(in) :: indices(:)
        real(real64), intent(in) :: value
        scale_by_row = value * real(indices(1), real64)
    end function

    real(real64) function combine_values(indices, a, b)
        integer(int64), intent(in) :: indices(:)
        real(real64), intent(in) :: a, b
        combine_values = a - 2 * b + real(indices(2), real64)
    end function

    complex(real32) function encode_complex(indices)
        integer(int64), intent(in) :: indices(:)
        encode_complex = cmplx(indices(1), indices(2), real32)
    end function
end module
