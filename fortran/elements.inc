! The body of the module of one type of element, which ELEMENT names in Fortran's terms and TYPE_CODE in Weft's.
    use weft_arrays
    implicit none
    private
    public :: weft_tensor_write, weft_tensor_read, weft_tensor_accumulate, weft_tensor_read_all, weft_tensor_get_box, &
              weft_tensor_put_box, weft_tensor_accumulate_box, weft_tensor_fill, weft_tensor_map, weft_tensor_combine, &
              weft_tensor_borrow, weft_tensor_from_scalapack, weft_tensor_to_scalapack, weft_bcast, weft_allreduce, &
              weft_reduce_scatter, weft_allgather, weft_alltoall

    interface weft_tensor_write
        module procedure write_keys
    end interface
    interface weft_tensor_read
        module procedure read_keys
    end interface
    interface weft_tensor_accumulate
        module procedure accumulate_keys
    end interface
    interface weft_tensor_read_all
        module procedure read_all
    end interface
    interface weft_tensor_get_box
        module procedure get_box
    end interface
    interface weft_tensor_put_box
        module procedure put_box
    end interface
    interface weft_tensor_accumulate_box
        module procedure accumulate_box
    end interface
    interface weft_tensor_fill
        module procedure fill
    end interface
    interface weft_tensor_map
        module procedure map
    end interface
    interface weft_tensor_combine
        module procedure combine
    end interface
    interface weft_tensor_borrow
        module procedure borrow
    end interface
    interface weft_tensor_from_scalapack
        module procedure from_scalapack
    end interface
    interface weft_tensor_to_scalapack
        module procedure to_scalapack
    end interface
    interface weft_bcast
        module procedure bcast
    end interface
    interface weft_allreduce
        module procedure allreduce
    end interface
    interface weft_reduce_scatter
        module procedure reduce_scatter
    end interface
    interface weft_allgather
        module procedure allgather
    end interface
    interface weft_alltoall
        module procedure alltoall
    end interface

    abstract interface
        ELEMENT function fill_function(indices)
            import
            integer(c_int64_t), intent(in) :: indices(:)
        end function

        ELEMENT function map_function(indices, value)
            import
            integer(c_int64_t), intent(in) :: indices(:)
            ELEMENT, intent(in) :: value
        end function

        ELEMENT function combine_function(indices, a, b)
            import
            integer(c_int64_t), intent(in) :: indices(:)
            ELEMENT, intent(in) :: a, b
        end function
    end interface

    ! The caller's function, which is one of the three.
    type :: callback_state
        procedure(fill_function), pointer, nopass :: fill => null()
        procedure(map_function), pointer, nopass :: map => null()
        procedure(combine_function), pointer, nopass :: combine => null()
        integer :: order = 0
    end type

    ELEMENT, target :: nothing(0)

contains

    integer function write_keys(tensor, keys, values) result(status)
        type(weft_tensor), intent(in) :: tensor
        integer(c_int64_t), intent(in) :: keys(:)
        ELEMENT, intent(in), contiguous, target :: values(..)
        status = move_by_keys(c_write, 'weft_tensor_write', TYPE_CODE, tensor, keys, values)
    end function

    integer function read_keys(tensor, keys, values) result(status)
        type(weft_tensor), intent(in) :: tensor
        integer(c_int64_t), intent(in) :: keys(:)
        ELEMENT, intent(inout), contiguous, target :: values(..)
        status = move_by_keys(c_read, 'weft_tensor_read', TYPE_CODE, tensor, keys, values)
    end function

    integer function accumulate_keys(tensor, keys, values) result(status)
        type(weft_tensor), intent(in) :: tensor
        integer(c_int64_t), intent(in) :: keys(:)
        ELEMENT, intent(in), contiguous, target :: values(..)
        status = move_by_keys(c_accumulate, 'weft_tensor_accumulate', TYPE_CODE, tensor, keys, values)
    end function

    integer function read_all(tensor, dense) result(status)
        type(weft_tensor), intent(in) :: tensor
        ELEMENT, intent(inout), contiguous, target :: dense(..)
        status = read_full_tensor(TYPE_CODE, tensor, dense)
    end function

    integer function get_box(tensor, box, array) result(status)
        type(weft_tensor), intent(in) :: tensor
        type(weft_selection), intent(in), optional :: box(:)
        ELEMENT, intent(inout), contiguous, target :: array(..)
        status = move_box(c_get_box, 'weft_tensor_get_box', TYPE_CODE, tensor, box, array)
    end function

    integer function put_box(tensor, box, array) result(status)
        type(weft_tensor), intent(in) :: tensor
        type(weft_selection), intent(in), optional :: box(:)
        ELEMENT, intent(in), contiguous, target :: array(..)
        status = move_box(c_put_box, 'weft_tensor_put_box', TYPE_CODE, tensor, box, array)
    end function

    integer function accumulate_box(tensor, box, array) result(status)
        type(weft_tensor), intent(in) :: tensor
        type(weft_selection), intent(in), optional :: box(:)
        ELEMENT, intent(in), contiguous, target :: array(..)
        status = move_box(c_accumulate_box, 'weft_tensor_accumulate_box', TYPE_CODE, tensor, box, array)
    end function

    subroutine apply_to_fiber(fiber, context) bind(c, name='')
        type(c_fiber), intent(in) :: fiber
        type(c_ptr), value :: context
        type(callback_state), pointer :: caller
        ELEMENT, pointer :: values(:), inputs(:)
        integer(c_int64_t) :: indices(WEFT_MAX_ORDER), k
        call c_f_pointer(context, caller)
        call c_f_pointer(fiber%values, values, [fiber%count])
        inputs => values
        if (associated(caller%combine)) call c_f_pointer(fiber%inputs, inputs, [fiber%count])
        indices(:caller%order) = first_indices(fiber, caller%order)
        do k = 1, fiber%count
            if (k > 1) indices(fiber%mode + 1) = indices(fiber%mode + 1) + fiber%step
            if (associated(caller%fill)) values(k) = caller%fill(indices(:caller%order))
            if (associated(caller%map)) values(k) = caller%map(indices(:caller%order), values(k))
            if (associated(caller%combine)) values(k) = caller%combine(indices(:caller%order), inputs(k), values(k))
        end do
    end subroutine

    integer function prepare_callback(name, tensor, caller) result(status)
        character(*), intent(in) :: name
        type(weft_tensor), intent(in) :: tensor
        type(callback_state), intent(inout) :: caller
        type(checked_call) :: checks
        checks = init_checks(name, tensor)
        call expect_type(checks, 'function', TYPE_CODE)
        caller%order = checks%properties%order
        status = checks%status
    end function

    integer function fill(tensor, function) result(status)
        type(weft_tensor), intent(in) :: tensor
        procedure(fill_function) :: function
        type(callback_state), target :: caller
        caller%fill => function
        status = prepare_callback('weft_tensor_fill', tensor, caller)
        if (status == WEFT_OK) status = c_fill(tensor, c_funloc(apply_to_fiber), c_loc(caller))
    end function

    integer function map(tensor, function) result(status)
        type(weft_tensor), intent(in) :: tensor
        procedure(map_function) :: function
        type(callback_state), target :: caller
        caller%map => function
        status = prepare_callback('weft_tensor_map', tensor, caller)
        if (status == WEFT_OK) status = c_map(tensor, c_funloc(apply_to_fiber), c_loc(caller))
    end function

    integer function combine(a, b, function) result(status)
        type(weft_tensor), intent(in) :: a, b
        procedure(combine_function) :: function
        type(callback_state), target :: caller
        caller%combine => function
        status = prepare_callback('weft_tensor_combine', b, caller)
        if (status == WEFT_OK) status = c_combine(a, b, c_funloc(apply_to_fiber), c_loc(caller))
    end function

    integer function borrow(tensor, values, block) result(status)
        type(weft_tensor), intent(in) :: tensor
        ELEMENT, pointer, intent(out) :: values(:)
        type(weft_block), intent(out) :: block
        type(c_ptr) :: data
        integer(c_int64_t) :: count
        status = borrow_array(TYPE_CODE, tensor, block, data, count)
        values => nothing
        if (count > 0) call c_f_pointer(data, values, [count])
    end function

    integer function from_scalapack(tensor, labels, row_labels, column_labels, a, ia, ja, descriptor) result(status)
        type(weft_tensor), intent(in) :: tensor
        character(*), intent(in) :: labels, row_labels, column_labels
        ELEMENT, intent(in), contiguous, target :: a(..)
        integer, intent(in) :: ia, ja, descriptor(:)
        status = move_matrix(c_from_scalapack, 'weft_tensor_from_scalapack', TYPE_CODE, tensor, labels, &
                             row_labels, column_labels, a, ia, ja, descriptor)
    end function

    integer function to_scalapack(tensor, labels, row_labels, column_labels, a, ia, ja, descriptor) result(status)
        type(weft_tensor), intent(in) :: tensor
        character(*), intent(in) :: labels, row_labels, column_labels
        ELEMENT, intent(inout), contiguous, target :: a(..)
        integer, intent(in) :: ia, ja, descriptor(:)
        status = move_matrix(c_to_scalapack, 'weft_tensor_to_scalapack', TYPE_CODE, tensor, labels, &
                             row_labels, column_labels, a, ia, ja, descriptor)
    end function

    integer function bcast(world, buffer, root) result(status)
        type(weft_world), intent(in) :: world
        ELEMENT, intent(inout), contiguous, target :: buffer(..)
        integer, intent(in) :: root
        status = broadcast(world, buffer, storage_size(nothing) / 8, root)
    end function

    integer function allreduce(world, elements) result(status)
        type(weft_world), intent(in) :: world
        ELEMENT, intent(inout), contiguous, target :: elements(..)
        status = sum_elements(world, elements, TYPE_CODE)
    end function

    integer function reduce_scatter(world, blocks, sum) result(status)
        type(weft_world), intent(in) :: world
        ELEMENT, intent(in), contiguous, target :: blocks(..)
        ELEMENT, intent(inout), contiguous, target :: sum(..)
        status = sum_blocks(world, blocks, sum, TYPE_CODE)
    end function

    integer function allgather(world, block, blocks) result(status)
        type(weft_world), intent(in) :: world
        ELEMENT, intent(in), contiguous, target :: block(..)
        ELEMENT, intent(inout), contiguous, target :: blocks(..)
        status = gather_blocks(world, block, blocks, storage_size(nothing) / 8)
    end function

    integer function alltoall(world, sent_blocks, received_blocks) result(status)
        type(weft_world), intent(in) :: world
        ELEMENT, intent(in), contiguous, target :: sent_blocks(..)
        ELEMENT, intent(inout), contiguous, target :: received_blocks(..)
        status = exchange_blocks(world, sent_blocks, received_blocks, storage_size(nothing) / 8)
    end function

#undef ELEMENT
#undef TYPE_CODE
