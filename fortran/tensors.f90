! Tensors: all that does not depend on the type of their elements.
module weft_tensors
    use weft_checks
    implicit none

    type :: weft_tensor_info
        type(weft_world) :: world
        integer :: type, order
        integer(c_int64_t), allocatable :: extents(:)
        character(:), allocatable :: symmetry
        integer(c_int64_t) :: size, unique_size
    end type

    type, bind(c) :: c_tensor_info
        type(c_ptr) :: world
        integer(c_int) :: type, order
        integer(c_int64_t) :: extents(WEFT_MAX_ORDER)
        character(kind=c_char) :: symmetry(2 * WEFT_MAX_ORDER + 1)
        integer(c_int64_t) :: size, unique_size
    end type

    interface weft_tensor_create
        module procedure create_32, create_64
    end interface

    interface weft_tensor_fill_random
        module procedure fill_random_32

        integer(c_int) function fill_random_64(tensor, seed) bind(c, name='weft_tensor_fill_random')
            import
            type(weft_tensor), value :: tensor
            integer(c_int64_t), value :: seed
        end function
    end interface

    ! These take nothing that needs converting, and go straight to C.
    interface
        integer(c_int) function weft_tensor_create_like(tensor, zeros) bind(c)
            import
            type(weft_tensor), value :: tensor
            type(weft_tensor), intent(out) :: zeros
        end function

        integer(c_int) function weft_tensor_clone(tensor, clone) bind(c)
            import
            type(weft_tensor), value :: tensor
            type(weft_tensor), intent(out) :: clone
        end function

        integer(c_int) function weft_tensor_zero(tensor) bind(c)
            import
            type(weft_tensor), value :: tensor
        end function

        integer(c_int) function weft_tensor_scale(tensor, factor) bind(c)
            import
            type(weft_tensor), value :: tensor
            real(c_double), value :: factor
        end function

        integer(c_int) function weft_tensor_copy(a, b) bind(c)
            import
            type(weft_tensor), value :: a, b
        end function

        integer(c_int) function weft_tensor_reshape(a, b) bind(c)
            import
            type(weft_tensor), value :: a, b
        end function

        integer(c_int) function weft_tensor_copy_to_world(tensor, guest) bind(c)
            import
            type(weft_tensor), value :: tensor, guest
        end function

        integer(c_int) function weft_tensor_add_from_world(alpha, guest, beta, tensor) bind(c)
            import
            real(c_double), value :: alpha, beta
            type(weft_tensor), value :: guest, tensor
        end function

        integer(c_int) function weft_tensor_return(tensor) bind(c)
            import
            type(weft_tensor), value :: tensor
        end function

        integer(c_int) function weft_tensor_dot(a, b, dot) bind(c)
            import
            type(weft_tensor), value :: a, b
            complex(c_double_complex), intent(out) :: dot
        end function

        integer(c_int) function weft_tensor_sum(tensor, sum) bind(c)
            import
            type(weft_tensor), value :: tensor
            complex(c_double_complex), intent(out) :: sum
        end function

        integer(c_int) function weft_tensor_norm(tensor, kind, norm) bind(c)
            import
            type(weft_tensor), value :: tensor
            integer(c_int), value :: kind
            real(c_double), intent(out) :: norm
        end function

        integer(c_int) function weft_tensor_min(tensor, least) bind(c)
            import
            type(weft_tensor), value :: tensor
            real(c_double), intent(out) :: least
        end function

        integer(c_int) function weft_tensor_max(tensor, greatest) bind(c)
            import
            type(weft_tensor), value :: tensor
            real(c_double), intent(out) :: greatest
        end function
    end interface

    interface
        integer(c_int) function c_create(world, type, order, extents, symmetry, tensor) &
            bind(c, name='weft_tensor_create')
            import
            type(weft_world), value :: world
            integer(c_int), value :: type, order
            integer(c_int64_t), intent(in) :: extents(*)
            type(c_ptr), value :: symmetry
            type(weft_tensor), intent(out) :: tensor
        end function

        subroutine c_destroy(tensor) bind(c, name='weft_tensor_destroy')
            import
            type(weft_tensor), value :: tensor
        end subroutine

        integer(c_int) function c_get_info(tensor, info) bind(c, name='weft_tensor_get_info')
            import
            type(weft_tensor), value :: tensor
            type(c_tensor_info), intent(out) :: info
        end function

        type(c_ptr) function c_get_mapping(tensor) bind(c, name='weft_tensor_get_mapping')
            import
            type(weft_tensor), value :: tensor
        end function

        integer(c_int) function c_set_mapping(tensor, mapping) bind(c, name='weft_tensor_set_mapping')
            import
            type(weft_tensor), value :: tensor
            character(kind=c_char), intent(in) :: mapping(*)
        end function

        integer(c_int) function c_divide(tensor, shift, terms) bind(c, name='weft_tensor_divide')
            import
            type(weft_tensor), value :: tensor
            real(c_double), value :: shift
            type(c_ptr), intent(in) :: terms(*)
        end function

        integer(c_int64_t) function c_local_index(tensor, mode, position) bind(c, name='weft_tensor_local_index')
            import
            type(weft_tensor), value :: tensor
            integer(c_int), value :: mode
            integer(c_int64_t), value :: position
        end function

        integer(c_int64_t) function c_local_offset(tensor, mode, position) bind(c, name='weft_tensor_local_offset')
            import
            type(weft_tensor), value :: tensor
            integer(c_int), value :: mode
            integer(c_int64_t), value :: position
        end function

        integer(c_int64_t) function c_local_element(tensor, positions) bind(c, name='weft_tensor_local_element')
            import
            type(weft_tensor), value :: tensor
            integer(c_int64_t), intent(in) :: positions(*)
        end function
    end interface

contains

    integer function create_64(world, type, extents, tensor, symmetry) result(status)
        type(weft_world), intent(in) :: world
        integer, intent(in) :: type
        integer(c_int64_t), intent(in) :: extents(:)
        type(weft_tensor), intent(out) :: tensor
        character(*), intent(in), optional :: symmetry
        type(string_storage), target :: storage
        status = c_create(world, type, size(extents), extents, to_c_or_null(symmetry, storage), tensor)
    end function

    integer function create_32(world, type, extents, tensor, symmetry) result(status)
        type(weft_world), intent(in) :: world
        integer, intent(in) :: type
        integer(c_int32_t), intent(in) :: extents(:)
        type(weft_tensor), intent(out) :: tensor
        character(*), intent(in), optional :: symmetry
        status = create_64(world, type, int(extents, c_int64_t), tensor, symmetry)
    end function

    impure elemental subroutine weft_tensor_destroy(tensor)
        type(weft_tensor), intent(inout) :: tensor
        call c_destroy(tensor)
        tensor = weft_tensor()
    end subroutine

    integer function weft_tensor_get_info(tensor, info) result(status)
        type(weft_tensor), intent(in) :: tensor
        type(weft_tensor_info), intent(out) :: info
        type(c_tensor_info), target :: c
        type(c_ptr) :: symmetry
        status = c_get_info(tensor, c)
        if (status /= WEFT_OK) return
        info%world%handle = c%world
        info%type = c%type
        info%order = c%order
        info%size = c%size
        info%unique_size = c%unique_size
        info%extents = c%extents(:c%order)
        symmetry = c_loc(c%symmetry) ! as an argument, gfortran 12 would pass a length with it
        call from_c(symmetry, info%symmetry)
    end function

    integer function fill_random_32(tensor, seed) result(status)
        type(weft_tensor), intent(in) :: tensor
        integer(c_int32_t), intent(in) :: seed
        status = fill_random_64(tensor, int(seed, c_int64_t))
    end function

    function weft_tensor_get_mapping(tensor) result(mapping)
        type(weft_tensor), intent(in) :: tensor
        character(:), allocatable :: mapping
        call from_c(c_get_mapping(tensor), mapping)
    end function

    integer function weft_tensor_set_mapping(tensor, mapping) result(status)
        type(weft_tensor), intent(in) :: tensor
        character(*), intent(in) :: mapping
        status = c_set_mapping(tensor, to_c(mapping))
    end function

    ! Column m holds the terms of mode m. Rows past the mode's extent are not read.
    integer function weft_tensor_divide(tensor, shift, terms) result(status)
        type(weft_tensor), intent(in) :: tensor
        real(c_double), intent(in) :: shift
        real(c_double), intent(in) :: terms(:, :)
        real(c_double), allocatable, target :: copy(:, :) ! contiguous for certain, unlike a dummy in gfortran 12
        type(checked_call) :: checks
        type(c_ptr) :: columns(size(terms, 2))
        integer(c_int64_t) :: rows
        integer :: mode
        checks = init_checks('weft_tensor_divide', tensor)
        rows = size(terms, 1, c_int64_t)
        call expect_equal(checks, 'the number of columns in terms', get_size(columns), &
                          int(checks%properties%order, c_int64_t))
        call expect_equal(checks, 'the number of rows in terms', rows, max(rows, maxval(get_extents(checks))))
        allocate (copy(rows, size(columns)))
        copy(:, :) = terms
        columns = [(get_address(copy(:, mode)), mode=1, size(columns))]
        status = checks%status
        if (status == WEFT_OK) status = c_divide(tensor, shift, columns)
    end function

    integer(c_int64_t) function weft_tensor_local_index(tensor, mode, position) result(index)
        type(weft_tensor), intent(in) :: tensor
        integer, intent(in) :: mode
        integer(c_int64_t), intent(in) :: position
        index = c_local_index(tensor, mode - 1, position - 1)
        if (index >= 0) index = index + 1
    end function

    integer(c_int64_t) function weft_tensor_local_offset(tensor, mode, position) result(offset)
        type(weft_tensor), intent(in) :: tensor
        integer, intent(in) :: mode
        integer(c_int64_t), intent(in) :: position
        offset = c_local_offset(tensor, mode - 1, position - 1)
    end function

    integer(c_int64_t) function weft_tensor_local_element(tensor, positions) result(element)
        type(weft_tensor), intent(in) :: tensor
        integer(c_int64_t), intent(in) :: positions(:)
        type(checked_call) :: checks
        checks = init_checks('weft_tensor_local_element', tensor)
        element = -1
        if (size(positions) == checks%properties%order) then
            element = c_local_element(tensor, positions - 1)
        else
            checks%properties%world = c_null_ptr ! the call is local, so the error stays on this rank
            call report_error(checks, 'there must be one position for each mode')
        end if
        if (element >= 0) element = element + 1
    end function
end module
