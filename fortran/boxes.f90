! Boxes. Indices count from 1, and a range includes its last, as in a section of an array.
module weft_boxes
    use weft_checks
    implicit none

    enum, bind(c)
        enumerator :: SELECT_ALL, SELECT_ONE, SELECT_RANGE, SELECT_LIST
    end enum

    type, bind(c) :: c_selection
        integer(c_int) :: kind
        integer(c_int64_t) :: first, end, step
        type(c_ptr) :: list
    end type

    ! Indices are zero-based, as in C, and the selection owns its list.
    type :: weft_selection
        private
        integer :: kind = SELECT_ALL
        integer(c_int64_t) :: first = 0, end = 0, step = 0
        integer(c_int64_t), allocatable :: list(:)
    end type

    interface weft_at
        module procedure at_32, at_64
    end interface

    interface weft_between
        module procedure between_32, between_64
    end interface

    interface weft_stepping
        module procedure stepping_32, stepping_64
    end interface

    interface weft_among
        module procedure among_32, among_64
    end interface

contains

    pure type(weft_selection) function weft_all() result(selection)
        selection%kind = SELECT_ALL
    end function

    pure type(weft_selection) function at_64(index) result(selection)
        integer(c_int64_t), intent(in) :: index
        selection%kind = SELECT_ONE
        selection%first = index - 1
    end function

    pure type(weft_selection) function stepping_64(first, last, step) result(selection)
        integer(c_int64_t), intent(in) :: first, last, step
        selection%kind = SELECT_RANGE
        selection%first = first - 1
        selection%end = last
        selection%step = step
    end function

    pure type(weft_selection) function between_64(first, last) result(selection)
        integer(c_int64_t), intent(in) :: first, last
        selection = stepping_64(first, last, 1_c_int64_t)
    end function

    pure type(weft_selection) function among_64(list) result(selection)
        integer(c_int64_t), intent(in) :: list(:)
        selection%kind = SELECT_LIST
        selection%end = get_size(list)
        allocate (selection%list, source=list - 1)
    end function

    pure type(weft_selection) function at_32(index) result(selection)
        integer(c_int32_t), intent(in) :: index
        selection = at_64(int(index, c_int64_t))
    end function

    pure type(weft_selection) function stepping_32(first, last, step) result(selection)
        integer(c_int32_t), intent(in) :: first, last, step
        selection = stepping_64(int(first, c_int64_t), int(last, c_int64_t), int(step, c_int64_t))
    end function

    pure type(weft_selection) function between_32(first, last) result(selection)
        integer(c_int32_t), intent(in) :: first, last
        selection = stepping_32(first, last, 1_c_int32_t)
    end function

    pure type(weft_selection) function among_32(list) result(selection)
        integer(c_int32_t), intent(in) :: list(:)
        selection = among_64(int(list, c_int64_t))
    end function

    ! A box of the tensor being checked, as C takes it. It points into both `box` and `storage`.
    type(c_ptr) function box_to_c(checks, name, box, storage) result(address)
        type(checked_call), intent(inout) :: checks
        character(*), intent(in) :: name
        type(weft_selection), intent(in), optional, target :: box(:)
        type(c_selection), intent(out), target :: storage(WEFT_MAX_ORDER)
        integer :: mode
        address = c_null_ptr
        if (.not. present(box)) return
        if (size(box) /= checks%properties%order) &
            call expect_equal(checks, 'the size of '//name, size(box, kind=c_int64_t), &
                              int(checks%properties%order, c_int64_t))
        if (.not. is_checking(checks)) return
        do mode = 1, size(box)
            storage(mode) = c_selection(box(mode)%kind, box(mode)%first, box(mode)%end, box(mode)%step, c_null_ptr)
            if (allocated(box(mode)%list)) storage(mode)%list = get_address(box(mode)%list)
        end do
        address = c_loc(storage)
    end function

    ! An invalid range is left for C to reject.
    subroutine expect_shape_of_box(checks, array, box)
        type(checked_call), intent(inout) :: checks
        type(*), intent(in) :: array(..)
        type(weft_selection), intent(in) :: box(:)
        integer(c_int64_t) :: tensor_extents(WEFT_MAX_ORDER), extents(WEFT_MAX_ORDER)
        integer :: mode, order
        if (.not. is_checking(checks)) return
        tensor_extents(:size(box)) = get_extents(checks)
        order = 0
        do mode = 1, size(box)
            associate (selection => box(mode))
                if (selection%kind == SELECT_ONE) cycle
                order = order + 1
                extents(order) = merge(tensor_extents(mode), selection%end, selection%kind == SELECT_ALL)
                if (selection%kind /= SELECT_RANGE) cycle
                if (selection%step < 1 .or. selection%end < selection%first) return
                extents(order) = (selection%end - selection%first + selection%step - 1) / selection%step
            end associate
        end do
        call expect_shape(checks, 'array', array, extents(:order))
    end subroutine
end module
