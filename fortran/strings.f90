! Strings between the two languages. Trailing blanks do not count.
module weft_strings
    use, intrinsic :: iso_c_binding
    implicit none

    ! Holds a C string for as long as C may point to it.
    type :: string_storage
        character(kind=c_char), allocatable :: bytes(:)
    end type

contains

    pure function to_c(text)
        character(*), intent(in) :: text
        character(len_trim(text) + 1, c_char) :: to_c
        to_c = text ! in two steps, since trim and // would each allocate
        to_c(len(to_c):) = c_null_char
    end function

    ! NULL if the text is absent or blank.
    type(c_ptr) function to_c_or_null(text, storage) result(address)
        character(*), intent(in), optional :: text
        type(string_storage), intent(out), target :: storage
        address = c_null_ptr
        if (.not. present(text)) return
        if (text /= '') address = to_c_address(text, storage)
    end function

    type(c_ptr) function to_c_address(text, storage) result(address)
        character(*), intent(in) :: text
        type(string_storage), intent(out), target :: storage
        allocate (storage%bytes(len_trim(text) + 1))
        storage%bytes(:) = transfer(to_c(text), storage%bytes)
        address = c_loc(storage%bytes)
    end function

    ! A subroutine, since gfortran keeps the length of a function's string where all threads share it.
    subroutine from_c(address, text)
        type(c_ptr), intent(in) :: address
        character(:), allocatable, intent(out) :: text
        character(kind=c_char), pointer :: bytes(:)
        interface
            integer(c_size_t) function strlen(address) bind(c)
                import
                type(c_ptr), value :: address
            end function
        end interface
        if (c_associated(address)) then
            call c_f_pointer(address, bytes, [strlen(address)])
            allocate (character(size(bytes)) :: text)
            text(:) = transfer(bytes, text)
        else
            text = ''
        end if
    end subroutine
end module
