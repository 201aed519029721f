! Moves a tensor to a ScaLAPACK matrix on a grid created in Fortran, and back.
program fortran_scalapack
    use test_support
    implicit none

    interface
        subroutine blacs_get(context, what, value)
            integer :: context, what, value
        end subroutine

        subroutine blacs_gridinit(context, order, rows, columns)
            integer :: context, rows, columns
            character :: order
        end subroutine
    end interface

    call init_test()
    block
        type(weft_tensor) :: t
        real(real64) :: a(2, 2 * ranks), local(2, 2), wide(4, 2)
        integer :: context, descriptor(9), descriptors(2, 9)
        call blacs_get(-1, 0, context)
        call blacs_gridinit(context, 'R', 1, ranks)
        descriptor = [1, context, shape(a), 2, 2, 0, 0, 2]
        call create_random(t, a, 15)
        call check_ok(weft_tensor_to_scalapack(t, 'ij', 'i', 'j', local, 1, 1, descriptor))
        call check(all(is_close(local, a(:, 2 * my_rank + 1:2 * my_rank + 2))), 'a block for each rank')
        call check_ok(weft_tensor_from_scalapack(t, 'ij', 'i', 'j', 3 * local, 1, 1, descriptor))
        call check_matrix(t, 3 * a, 'the round trip')
        descriptors = spread(descriptor, 1, 2)
        associate (odd => wide(1:4:2, :), row => descriptors(1, :))
            call check_ok(weft_tensor_to_scalapack(t, 'ij', 'i', 'j', odd, 1, 1, row))
        end associate
        call check(all(is_close(wide(1:4:2, :), 3 * local)), 'associate names')
        call check_error(weft_tensor_to_scalapack(t, 'ij', 'i', 'j', local, 1, 1, descriptor(:8)), 'descriptor is 8')
    end block
    call finalize_test()
end program
