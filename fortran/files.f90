! NumPy files and checkpoints.
module weft_files
    use weft_checks
    implicit none

    interface
        integer(c_int) function c_npy_write(tensor, path, order) bind(c, name='weft_npy_write')
            import
            type(weft_tensor), value :: tensor
            character(kind=c_char), intent(in) :: path(*)
            integer(c_int), value :: order
        end function

        integer(c_int) function c_npy_read(world, path, tensor) bind(c, name='weft_npy_read')
            import
            type(weft_world), value :: world
            character(kind=c_char), intent(in) :: path(*)
            type(weft_tensor), intent(out) :: tensor
        end function

        integer(c_int) function c_npy_read_as(world, path, type, tensor) bind(c, name='weft_npy_read_as')
            import
            type(weft_world), value :: world
            character(kind=c_char), intent(in) :: path(*)
            integer(c_int), value :: type
            type(weft_tensor), intent(out) :: tensor
        end function

        integer(c_int) function c_npy_get_type(world, path, type) bind(c, name='weft_npy_get_type')
            import
            type(weft_world), value :: world
            character(kind=c_char), intent(in) :: path(*)
            integer(c_int), intent(out) :: type
        end function

        integer(c_int) function c_checkpoint_write(world, path, count, names, tensors) &
            bind(c, name='weft_checkpoint_write')
            import
            type(weft_world), value :: world
            character(kind=c_char), intent(in) :: path(*)
            integer(c_int), value :: count
            type(c_ptr), intent(in) :: names(*)
            type(weft_tensor), intent(in) :: tensors(*)
        end function

        integer(c_int) function c_checkpoint_read(world, path, count, names, tensors) &
            bind(c, name='weft_checkpoint_read')
            import
            type(weft_world), value :: world
            character(kind=c_char), intent(in) :: path(*)
            integer(c_int), value :: count
            type(c_ptr), intent(in) :: names(*)
            type(weft_tensor), intent(inout) :: tensors(*)
        end function
    end interface

contains

    integer function weft_npy_write(tensor, path, order) result(status)
        type(weft_tensor), intent(in) :: tensor
        character(*), intent(in) :: path
        integer, intent(in) :: order
        status = c_npy_write(tensor, to_c(path), order)
    end function

    integer function weft_npy_read(world, path, tensor) result(status)
        type(weft_world), intent(in) :: world
        character(*), intent(in) :: path
        type(weft_tensor), intent(out) :: tensor
        status = c_npy_read(world, to_c(path), tensor)
    end function

    integer function weft_npy_read_as(world, path, type, tensor) result(status)
        type(weft_world), intent(in) :: world
        character(*), intent(in) :: path
        integer, intent(in) :: type
        type(weft_tensor), intent(out) :: tensor
        status = c_npy_read_as(world, to_c(path), type, tensor)
    end function

    integer function weft_npy_get_type(world, path, type) result(status)
        type(weft_world), intent(in) :: world
        character(*), intent(in) :: path
        integer, intent(out) :: type
        status = c_npy_get_type(world, to_c(path), type)
    end function

    ! Checks that there is a name for each tensor, and converts them.
    integer function names_to_c(call_name, world, names, tensors, storage, addresses) result(status)
        character(*), intent(in) :: call_name, names(:)
        type(weft_world), intent(in) :: world
        type(weft_tensor), intent(in) :: tensors(:)
        type(string_storage), intent(out), target :: storage(size(names))
        type(c_ptr), intent(out) :: addresses(size(names))
        type(checked_call) :: checks
        integer :: k
        do k = 1, size(names)
            addresses(k) = to_c_address(names(k), storage(k))
        end do
        checks = init_checks(call_name, world)
        call expect_size(checks, 'tensors', tensors, get_size(addresses))
        status = checks%status
    end function

    integer function weft_checkpoint_write(world, path, names, tensors) result(status)
        type(weft_world), intent(in) :: world
        character(*), intent(in) :: path, names(:)
        type(weft_tensor), intent(in) :: tensors(:)
        type(string_storage), target :: storage(size(names))
        type(c_ptr) :: addresses(size(names))
        status = names_to_c('weft_checkpoint_write', world, names, tensors, storage, addresses)
        if (status == WEFT_OK) status = c_checkpoint_write(world, to_c(path), size(tensors), addresses, tensors)
    end function

    integer function weft_checkpoint_read(world, path, names, tensors) result(status)
        type(weft_world), intent(in) :: world
        character(*), intent(in) :: path, names(:)
        type(weft_tensor), intent(out) :: tensors(:)
        type(string_storage), target :: storage(size(names))
        type(c_ptr) :: addresses(size(names))
        status = names_to_c('weft_checkpoint_read', world, names, tensors, storage, addresses)
        if (status == WEFT_OK) status = c_checkpoint_read(world, to_c(path), size(tensors), addresses, tensors)
    end function
end module
