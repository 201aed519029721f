! Decompositions. An unneeded factor may be omitted, but not its labels.
module weft_linalg
    use weft_strings
    use weft_types
    implicit none

    type, bind(c) :: weft_truncation
        integer(c_int64_t) :: max_rank = 0
        real(c_double) :: tolerance = 0
        integer(c_int) :: absorb = WEFT_ABSORB_NONE
    end type

    interface
        integer(c_int) function weft_world_set_solver(world, solver, block_size) bind(c)
            import
            type(weft_world), value :: world
            integer(c_int), value :: solver, block_size
        end function

        integer(c_int) function c_qr(a, a_labels, q, q_labels, r, r_labels) bind(c, name='weft_qr')
            import
            type(weft_tensor), value :: a
            character(kind=c_char), intent(in) :: a_labels(*), q_labels(*), r_labels(*)
            type(weft_tensor), intent(out), optional :: q, r
        end function

        integer(c_int) function c_svd(a, a_labels, u, u_labels, s, vh, vh_labels, truncation, discarded_weight) &
            bind(c, name='weft_svd')
            import
            type(weft_tensor), value :: a
            character(kind=c_char), intent(in) :: a_labels(*), u_labels(*), vh_labels(*)
            type(weft_tensor), intent(out), optional :: u, s, vh
            type(weft_truncation), intent(in), optional :: truncation
            real(c_double), intent(out), optional :: discarded_weight
        end function

        integer(c_int) function c_eigh(a, a_labels, values, vectors, vector_labels) bind(c, name='weft_eigh')
            import
            type(weft_tensor), value :: a
            character(kind=c_char), intent(in) :: a_labels(*), vector_labels(*)
            type(weft_tensor), intent(out), optional :: values, vectors
        end function

        integer(c_int) function c_cholesky(a, a_labels, l, l_labels) bind(c, name='weft_cholesky')
            import
            type(weft_tensor), value :: a
            character(kind=c_char), intent(in) :: a_labels(*), l_labels(*)
            type(weft_tensor), intent(out), optional :: l
        end function

        integer(c_int) function c_solve(a, a_labels, b, b_labels, x, x_labels) bind(c, name='weft_solve')
            import
            type(weft_tensor), value :: a, b
            character(kind=c_char), intent(in) :: a_labels(*), b_labels(*), x_labels(*)
            type(weft_tensor), intent(out), optional :: x
        end function
    end interface

contains

    integer function weft_qr(a, a_labels, q, q_labels, r, r_labels) result(status)
        type(weft_tensor), intent(in) :: a
        character(*), intent(in) :: a_labels, q_labels, r_labels
        type(weft_tensor), intent(out), optional :: q, r
        status = c_qr(a, to_c(a_labels), q, to_c(q_labels), r, to_c(r_labels))
    end function

    integer function weft_svd(a, a_labels, u, u_labels, s, vh, vh_labels, truncation, discarded_weight) result(status)
        type(weft_tensor), intent(in) :: a
        character(*), intent(in) :: a_labels, u_labels, vh_labels
        type(weft_tensor), intent(out), optional :: u, s, vh
        type(weft_truncation), intent(in), optional :: truncation
        real(c_double), intent(out), optional :: discarded_weight
        status = c_svd(a, to_c(a_labels), u, to_c(u_labels), s, vh, to_c(vh_labels), truncation, discarded_weight)
    end function

    integer function weft_eigh(a, a_labels, values, vectors, vector_labels) result(status)
        type(weft_tensor), intent(in) :: a
        character(*), intent(in) :: a_labels, vector_labels
        type(weft_tensor), intent(out), optional :: values, vectors
        status = c_eigh(a, to_c(a_labels), values, vectors, to_c(vector_labels))
    end function

    integer function weft_cholesky(a, a_labels, l, l_labels) result(status)
        type(weft_tensor), intent(in) :: a
        character(*), intent(in) :: a_labels, l_labels
        type(weft_tensor), intent(out), optional :: l
        status = c_cholesky(a, to_c(a_labels), l, to_c(l_labels))
    end function

    integer function weft_solve(a, a_labels, b, b_labels, x, x_labels) result(status)
        type(weft_tensor), intent(in) :: a, b
        character(*), intent(in) :: a_labels, b_labels, x_labels
        type(weft_tensor), intent(out), optional :: x
        status = c_solve(a, to_c(a_labels), b, to_c(b_labels), x, to_c(x_labels))
    end function
end module
