! The calls that take elements, for any type: those of elements.inc only add which one it is.
! gfortran 12 treats any associate name as contiguous. A bind(c) procedure inspects the strides itself, and
! works on a copy if it must, so only such procedures take the address of a caller's array.
module weft_arrays
    use weft_boxes
    implicit none

    type, bind(c) :: c_fiber
        integer(c_int64_t) :: count
        type(c_ptr) :: values, inputs, indices
        integer(c_int) :: mode
        integer(c_int64_t) :: step
    end type

    type, bind(c) :: c_block
        type(c_ptr) :: data
        logical(c_bool) :: primary
        integer(c_int64_t) :: counts(WEFT_MAX_ORDER), strides(WEFT_MAX_ORDER)
    end type

    type :: weft_block
        logical :: primary
        integer(c_int64_t), allocatable :: counts(:), strides(:)
    end type

    abstract interface
        integer(c_int) function keyed_call(tensor, count, keys, values) bind(c)
            import
            type(weft_tensor), value :: tensor
            integer(c_int64_t), value :: count
            integer(c_int64_t), intent(in) :: keys(*)
            type(c_ptr), value :: values
        end function

        integer(c_int) function boxed_call(tensor, box, array, strides) bind(c)
            import
            type(weft_tensor), value :: tensor
            type(c_ptr), value :: box, array, strides
        end function

        integer(c_int) function fiber_call(tensor, function, context) bind(c)
            import
            type(weft_tensor), value :: tensor
            type(c_funptr), value :: function
            type(c_ptr), value :: context
        end function

        integer(c_int) function matrix_call(tensor, labels, row_labels, column_labels, a, ia, ja, descriptor) bind(c)
            import
            type(weft_tensor), value :: tensor
            character(kind=c_char), intent(in) :: labels(*), row_labels(*), column_labels(*)
            type(c_ptr), value :: a
            integer(c_int), value :: ia, ja
            integer(c_int), intent(in) :: descriptor(*)
        end function

        integer(c_int) function exchange_call(world, sent, received, bytes) bind(c)
            import
            type(weft_world), value :: world
            type(c_ptr), value :: sent, received
            integer(c_int64_t), value :: bytes
        end function
    end interface

    procedure(keyed_call), bind(c, name='weft_tensor_write') :: c_write
    procedure(keyed_call), bind(c, name='weft_tensor_read') :: c_read
    procedure(keyed_call), bind(c, name='weft_tensor_accumulate') :: c_accumulate
    procedure(boxed_call), bind(c, name='weft_tensor_get_box') :: c_get_box
    procedure(boxed_call), bind(c, name='weft_tensor_put_box') :: c_put_box
    procedure(boxed_call), bind(c, name='weft_tensor_accumulate_box') :: c_accumulate_box
    procedure(fiber_call), bind(c, name='weft_tensor_fill') :: c_fill
    procedure(fiber_call), bind(c, name='weft_tensor_map') :: c_map
    procedure(matrix_call), bind(c, name='weft_tensor_from_scalapack') :: c_from_scalapack
    procedure(matrix_call), bind(c, name='weft_tensor_to_scalapack') :: c_to_scalapack
    procedure(exchange_call), bind(c, name='weft_allgather') :: c_allgather
    procedure(exchange_call), bind(c, name='weft_alltoall') :: c_alltoall

    interface
        integer(c_int) function c_read_all(tensor, dense) bind(c, name='weft_tensor_read_all')
            import
            type(weft_tensor), value :: tensor
            type(c_ptr), value :: dense
        end function

        integer(c_int) function c_combine(a, b, function, context) bind(c, name='weft_tensor_combine')
            import
            type(weft_tensor), value :: a, b
            type(c_funptr), value :: function
            type(c_ptr), value :: context
        end function

        integer(c_int) function c_borrow(tensor, block) bind(c, name='weft_tensor_borrow')
            import
            type(weft_tensor), value :: tensor
            type(c_block), intent(out) :: block
        end function

        integer(c_int) function c_bcast(world, buffer, bytes, root) bind(c, name='weft_bcast')
            import
            type(weft_world), value :: world
            type(c_ptr), value :: buffer
            integer(c_int64_t), value :: bytes
            integer(c_int), value :: root
        end function

        integer(c_int) function c_allreduce(world, elements, count, type) bind(c, name='weft_allreduce')
            import
            type(weft_world), value :: world
            type(c_ptr), value :: elements
            integer(c_int64_t), value :: count
            integer(c_int), value :: type
        end function

        integer(c_int) function c_reduce_scatter(world, blocks, sum, count, type) bind(c, name='weft_reduce_scatter')
            import
            type(weft_world), value :: world
            type(c_ptr), value :: blocks, sum
            integer(c_int64_t), value :: count
            integer(c_int), value :: type
        end function
    end interface

contains

    integer function move_by_keys(move, name, type, tensor, keys, values) result(status)
        procedure(keyed_call) :: move
        character(*), intent(in) :: name
        integer, intent(in) :: type
        type(weft_tensor), intent(in) :: tensor
        integer(c_int64_t), intent(in) :: keys(:)
        type(*), contiguous, target :: values(..)
        type(checked_call) :: checks
        integer(c_int64_t), allocatable :: offsets(:) ! not a temporary, which some compilers put on the stack
        checks = init_checks(name, tensor)
        call expect_type(checks, 'values', type)
        call expect_size(checks, 'values', values, get_size(keys))
        status = checks%status
        if (status /= WEFT_OK) return
        allocate (offsets(get_size(keys)))
        offsets(:) = keys - 1
        status = move_values(move, tensor, offsets, values)
    end function

    integer(c_int) function move_values(move, tensor, offsets, values) result(status) bind(c, name='')
        procedure(keyed_call) :: move
        type(weft_tensor), intent(in) :: tensor
        integer(c_int64_t), intent(in) :: offsets(*)
        type(*), contiguous, target :: values(..)
        status = move(tensor, get_size(values), offsets, get_address(values))
    end function

    integer function move_box(move, name, type, tensor, box, array) result(status)
        procedure(boxed_call) :: move
        character(*), intent(in) :: name
        integer, intent(in) :: type
        type(weft_tensor), intent(in) :: tensor
        type(weft_selection), intent(in), optional, target :: box(:)
        type(*), contiguous, target :: array(..)
        type(checked_call) :: checks
        type(c_selection), target :: storage(WEFT_MAX_ORDER)
        type(c_ptr) :: selections
        checks = init_checks(name, tensor)
        call expect_type(checks, 'array', type)
        selections = box_to_c(checks, 'box', box, storage)
        if (present(box)) then
            call expect_shape_of_box(checks, array, box)
        else
            call expect_shape(checks, 'array', array, get_extents(checks))
        end if
        status = checks%status
        if (status == WEFT_OK) status = move_selected(move, tensor, selections, array)
    end function

    integer(c_int) function move_selected(move, tensor, selections, array) result(status) bind(c, name='')
        procedure(boxed_call) :: move
        type(weft_tensor), intent(in) :: tensor
        type(c_ptr), intent(in) :: selections
        type(*), contiguous, target :: array(..)
        status = move(tensor, selections, get_address(array), c_null_ptr)
    end function

    integer(c_int) function read_full_tensor(type, tensor, dense) result(status) bind(c, name='')
        integer(c_int), intent(in) :: type
        type(weft_tensor), intent(in) :: tensor
        type(*), contiguous, target :: dense(..)
        type(checked_call) :: checks
        checks = init_checks('weft_tensor_read_all', tensor)
        call expect_type(checks, 'dense', type)
        call expect_shape(checks, 'dense', dense, get_extents(checks))
        status = checks%status
        if (status == WEFT_OK) status = c_read_all(tensor, get_address(dense))
    end function

    integer function move_matrix(move, name, type, tensor, labels, row_labels, column_labels, a, ia, ja, descriptor) &
        result(status)
        procedure(matrix_call) :: move
        character(*), intent(in) :: name, labels, row_labels, column_labels
        integer, intent(in) :: type, ia, ja, descriptor(:)
        type(weft_tensor), intent(in) :: tensor
        type(*), contiguous, target :: a(..)
        type(checked_call) :: checks
        checks = init_checks(name, tensor)
        call expect_type(checks, 'a', type)
        if (size(descriptor) < 9) call expect_size(checks, 'descriptor', descriptor, 9_c_int64_t)
        status = checks%status
        if (status /= WEFT_OK) return
        status = move_local(move, tensor, to_c(labels), to_c(row_labels), to_c(column_labels), a, ia, ja, descriptor)
    end function

    integer(c_int) function move_local(move, tensor, labels, row_labels, column_labels, a, ia, ja, descriptor) &
        result(status) bind(c, name='')
        procedure(matrix_call) :: move
        type(weft_tensor), intent(in) :: tensor
        character(kind=c_char), intent(in) :: labels(*), row_labels(*), column_labels(*)
        type(*), contiguous, target :: a(..)
        integer(c_int), intent(in) :: ia, ja, descriptor(*)
        status = move(tensor, labels, row_labels, column_labels, get_address(a), ia, ja, descriptor)
    end function

    ! Gives the address and the number of the elements. There are none after a failure.
    integer function borrow_array(type, tensor, block, data, count) result(status)
        integer, intent(in) :: type
        type(weft_tensor), intent(in) :: tensor
        type(weft_block), intent(out) :: block
        type(c_ptr), intent(out) :: data
        integer(c_int64_t), intent(out) :: count
        type(checked_call) :: checks
        type(c_block) :: c
        data = c_null_ptr
        count = 0
        checks = init_checks('weft_tensor_borrow', tensor)
        call expect_type(checks, 'values', type)
        status = checks%status
        if (status == WEFT_OK) status = c_borrow(tensor, c)
        if (status /= WEFT_OK) return
        block%primary = c%primary
        block%counts = c%counts(:checks%properties%order)
        block%strides = c%strides(:checks%properties%order)
        data = c%data
        if (c_associated(data)) count = checks%properties%block_size
    end function

    ! Those of a fiber's first element, from 1.
    function first_indices(fiber, order) result(indices)
        type(c_fiber), intent(in) :: fiber
        integer, intent(in) :: order
        integer(c_int64_t) :: indices(order)
        integer(c_int64_t), pointer :: offsets(:)
        if (order == 0) return
        call c_f_pointer(fiber%indices, offsets, [order])
        indices = offsets + 1
    end function

    ! Checks that one array is a block for each rank, and the other is one block.
    integer function check_blocks(name, world, blocks, block) result(status)
        character(*), intent(in) :: name
        type(weft_world), intent(in) :: world
        type(*), intent(in) :: blocks(..), block(..)
        type(checked_call) :: checks
        checks = init_checks(name, world)
        call expect_size(checks, 'blocks', blocks, get_size(block) * checks%properties%ranks)
        status = checks%status
    end function

    integer(c_int) function broadcast(world, buffer, element_bytes, root) result(status) bind(c, name='')
        type(weft_world), intent(in) :: world
        type(*), contiguous, target :: buffer(..)
        integer(c_int), intent(in) :: element_bytes, root
        status = c_bcast(world, get_address(buffer), get_size(buffer) * element_bytes, root)
    end function

    integer(c_int) function sum_elements(world, elements, type) result(status) bind(c, name='')
        type(weft_world), intent(in) :: world
        type(*), contiguous, target :: elements(..)
        integer(c_int), intent(in) :: type
        status = c_allreduce(world, get_address(elements), get_size(elements), type)
    end function

    integer(c_int) function sum_blocks(world, blocks, sum, type) result(status) bind(c, name='')
        type(weft_world), intent(in) :: world
        type(*), intent(in), contiguous, target :: blocks(..)
        type(*), contiguous, target :: sum(..)
        integer(c_int), intent(in) :: type
        status = check_blocks('weft_reduce_scatter', world, blocks, sum)
        if (status == WEFT_OK) &
            status = c_reduce_scatter(world, get_address(blocks), get_address(sum), get_size(sum), type)
    end function

    integer(c_int) function gather_blocks(world, block, blocks, element_bytes) result(status) bind(c, name='')
        type(weft_world), intent(in) :: world
        type(*), intent(in), contiguous, target :: block(..)
        type(*), contiguous, target :: blocks(..)
        integer(c_int), intent(in) :: element_bytes
        status = check_blocks('weft_allgather', world, blocks, block)
        if (status /= WEFT_OK) return
        status = c_allgather(world, get_address(block), get_address(blocks), get_size(block) * element_bytes)
    end function

    integer(c_int) function exchange_blocks(world, sent_blocks, received_blocks, element_bytes) result(status) &
        bind(c, name='')
        type(weft_world), intent(in) :: world
        type(*), intent(in), contiguous, target :: sent_blocks(..)
        type(*), contiguous, target :: received_blocks(..)
        integer(c_int), intent(in) :: element_bytes
        type(checked_call) :: checks
        integer(c_int64_t) :: count
        checks = init_checks('weft_alltoall', world)
        count = get_size(sent_blocks) / max(checks%properties%ranks, 1)
        call expect_size(checks, 'sent_blocks', sent_blocks, count * checks%properties%ranks)
        call expect_size(checks, 'received_blocks', received_blocks, get_size(sent_blocks))
        status = checks%status
        if (status /= WEFT_OK) return
        status = c_alltoall(world, get_address(sent_blocks), get_address(received_blocks), count * element_bytes)
    end function
end module
