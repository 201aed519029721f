! Checks what C cannot see: the types and sizes of arrays. The first failing check replaces the C call,
! and every rank gets its error. An unset handle passes all checks, and is left for C to reject.
module weft_checks
    use weft_strings
    use weft_types
    implicit none

    type, bind(c) :: handle_properties
        type(c_ptr) :: world
        integer(c_int) :: ranks, type, order
        type(c_ptr) :: extents
        integer(c_int64_t) :: block_size
    end type

    type :: checked_call
        character(32) :: name
        integer :: status = WEFT_OK
        type(handle_properties) :: properties
    end type

    interface init_checks
        module procedure init_tensor_checks, init_world_checks
    end interface

    interface
        subroutine get_properties(world, tensor, properties) bind(c, name='weft_fortran_get_properties')
            import
            type(weft_world), value :: world
            type(weft_tensor), value :: tensor
            type(handle_properties), intent(out) :: properties
        end subroutine

        integer(c_int) function c_report_error(world, name, reason) bind(c, name='weft_fortran_report_error')
            import
            type(c_ptr), value :: world
            character(kind=c_char), intent(in) :: name(*), reason(*)
        end function
    end interface

contains

    type(checked_call) function init_tensor_checks(name, tensor) result(checks)
        character(*), intent(in) :: name
        type(weft_tensor), intent(in) :: tensor
        checks%name = name
        call select_tensor(checks, tensor)
    end function

    type(checked_call) function init_world_checks(name, world) result(checks)
        character(*), intent(in) :: name
        type(weft_world), intent(in) :: world
        checks%name = name
        call get_properties(world, weft_tensor(), checks%properties)
    end function

    ! Further checks concern another of the call's tensors.
    subroutine select_tensor(checks, tensor)
        type(checked_call), intent(inout) :: checks
        type(weft_tensor), intent(in) :: tensor
        call get_properties(weft_world(), tensor, checks%properties)
    end subroutine

    pure logical function is_checking(checks)
        type(checked_call), intent(in) :: checks
        is_checking = checks%status == WEFT_OK .and. c_associated(checks%properties%world)
    end function

    function get_extents(checks) result(extents)
        type(checked_call), intent(in) :: checks
        integer(c_int64_t) :: extents(checks%properties%order)
        integer(c_int64_t), pointer :: stored(:)
        if (size(extents) == 0) return
        call c_f_pointer(checks%properties%extents, stored, shape(extents))
        extents = stored
    end function

    subroutine report_error(checks, reason)
        type(checked_call), intent(inout) :: checks
        character(*), intent(in) :: reason
        checks%status = c_report_error(checks%properties%world, to_c(checks%name), to_c(reason))
    end subroutine

    ! `quantity` is a phrase such as "the size of values".
    subroutine expect_equal(checks, quantity, actual, expected)
        type(checked_call), intent(inout) :: checks
        character(*), intent(in) :: quantity
        integer(c_int64_t), intent(in) :: actual, expected
        character(len(quantity) + 64) :: reason
        if (.not. is_checking(checks) .or. actual == expected) return
        write (reason, '(2a, i0, a, i0)') quantity, ' is ', actual, ', but must be ', expected
        call report_error(checks, reason)
    end subroutine

    subroutine expect_size(checks, name, array, expected)
        type(checked_call), intent(inout) :: checks
        character(*), intent(in) :: name
        type(*), intent(in) :: array(..)
        integer(c_int64_t), intent(in) :: expected
        if (get_size(array) /= expected) call expect_equal(checks, 'the size of '//name, get_size(array), expected)
    end subroutine

    ! An array of another rank need only have as many elements. An empty array means NULL.
    subroutine expect_shape(checks, name, array, extents)
        type(checked_call), intent(inout) :: checks
        character(*), intent(in) :: name
        type(*), intent(in) :: array(..)
        integer(c_int64_t), intent(in) :: extents(:)
        integer(c_int64_t) :: actual
        integer :: mode
        if (get_size(array) == 0) return
        do mode = 1, merge(size(extents), 0, rank(array) == size(extents))
            actual = size(array, mode, c_int64_t)
            if (actual /= extents(mode)) call expect_equal(checks, 'an extent of '//name, actual, extents(mode))
        end do
        call expect_size(checks, name, array, product(extents))
    end subroutine

    subroutine expect_type(checks, name, type)
        type(checked_call), intent(inout) :: checks
        character(*), intent(in) :: name
        integer, intent(in) :: type
        character(*), parameter :: types(0:3) = ['f32 ', 'f64 ', 'c64 ', 'c128']
        if (.not. is_checking(checks) .or. type == checks%properties%type) return
        call report_error(checks, &
                          name//' has type '//trim(types(type))//', but the tensor has '//types(checks%properties%type))
    end subroutine

    pure integer(c_int64_t) function get_size(array)
        type(*), intent(in) :: array(..)
        get_size = size(array, kind=c_int64_t)
    end function

    ! Of a contiguous array; NULL if it has no elements.
    type(c_ptr) function get_address(array)
        type(*), intent(in), target :: array(..)
        get_address = c_null_ptr
        if (get_size(array) /= 0) get_address = c_loc(array)
    end function
end module
