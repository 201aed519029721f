! Sums, contractions, slices and plans.
module weft_expressions
    use weft_boxes
    implicit none

    ! Made by the function of the same name.
    type :: weft_operand
        private
        type(weft_tensor) :: tensor
        character(2 * WEFT_MAX_ORDER, c_char) :: labels = c_null_char ! a truncated count still exceeds the limit
        logical :: conjugate = .false.
        type(weft_selection), allocatable :: box(:)
    end type

    type :: weft_plan
        type(c_ptr) :: handle = c_null_ptr
        integer, private :: input_count = 0
    end type

    type, bind(c) :: c_scalar
        real(c_double) :: real, imag
    end type

    type, bind(c) :: c_input
        type(c_ptr) :: tensor, labels
        logical(c_bool) :: conjugate
        type(c_ptr) :: box
    end type

    type, bind(c) :: c_expression
        type(c_scalar) :: alpha
        integer(c_int) :: input_count
        type(c_input) :: inputs(2)
        type(c_scalar) :: beta
        type(c_ptr) :: output, output_labels, output_box
    end type

    interface weft_operand
        module procedure make_operand
    end interface

    interface weft_evaluate
        module procedure evaluate_sum, evaluate_product
    end interface

    interface weft_plan_create
        module procedure plan_sum, plan_product
    end interface

    interface
        integer(c_int) function c_sum(alpha, a, a_labels, beta, b, b_labels) bind(c, name='weft_sum')
            import
            real(c_double), value :: alpha, beta
            type(weft_tensor), value :: a, b
            character(kind=c_char), intent(in) :: a_labels(*), b_labels(*)
        end function

        integer(c_int) function c_contract(alpha, a, a_labels, b, b_labels, beta, c, c_labels) &
            bind(c, name='weft_contract')
            import
            real(c_double), value :: alpha, beta
            type(weft_tensor), value :: a, b, c
            character(kind=c_char), intent(in) :: a_labels(*), b_labels(*), c_labels(*)
        end function

        integer(c_int) function c_einsum(expression, alpha, count, inputs, beta, output) bind(c, name='weft_einsum')
            import
            character(kind=c_char), intent(in) :: expression(*)
            real(c_double), value :: alpha, beta
            integer(c_int), value :: count
            type(weft_tensor), intent(in) :: inputs(*)
            type(weft_tensor), value :: output
        end function

        integer(c_int) function c_slice(alpha, a, a_box, beta, b, b_box) bind(c, name='weft_slice')
            import
            real(c_double), value :: alpha, beta
            type(weft_tensor), value :: a, b
            type(c_ptr), value :: a_box, b_box
        end function

        integer(c_int) function c_assign_slice(alpha, a, a_box, b, b_box) bind(c, name='weft_assign_slice')
            import
            real(c_double), value :: alpha
            type(weft_tensor), value :: a, b
            type(c_ptr), value :: a_box, b_box
        end function

        integer(c_int) function c_evaluate(expression) bind(c, name='weft_evaluate')
            import
            type(c_expression), intent(in) :: expression
        end function

        integer(c_int) function c_plan_create(expression, plan) bind(c, name='weft_plan_create')
            import
            type(c_expression), intent(in) :: expression
            type(c_ptr), intent(out) :: plan
        end function

        integer(c_int) function c_plan_execute(plan, alpha, inputs, beta, output) bind(c, name='weft_plan_execute')
            import
            type(c_ptr), value :: plan
            type(c_scalar), value :: alpha, beta
            type(weft_tensor), intent(in) :: inputs(*)
            type(weft_tensor), value :: output
        end function

        type(c_ptr) function c_plan_describe(plan) bind(c, name='weft_plan_describe')
            import
            type(c_ptr), value :: plan
        end function

        subroutine c_plan_destroy(plan) bind(c, name='weft_plan_destroy')
            import
            type(c_ptr), value :: plan
        end subroutine
    end interface

contains

    integer function weft_sum(alpha, a, a_labels, beta, b, b_labels) result(status)
        real(c_double), intent(in) :: alpha, beta
        type(weft_tensor), intent(in) :: a, b
        character(*), intent(in) :: a_labels, b_labels
        status = c_sum(alpha, a, to_c(a_labels), beta, b, to_c(b_labels))
    end function

    integer function weft_contract(alpha, a, a_labels, b, b_labels, beta, c, c_labels) result(status)
        real(c_double), intent(in) :: alpha, beta
        type(weft_tensor), intent(in) :: a, b, c
        character(*), intent(in) :: a_labels, b_labels, c_labels
        status = c_contract(alpha, a, to_c(a_labels), b, to_c(b_labels), beta, c, to_c(c_labels))
    end function

    integer function weft_einsum(expression, alpha, inputs, beta, output) result(status)
        character(*), intent(in) :: expression
        real(c_double), intent(in) :: alpha, beta
        type(weft_tensor), intent(in) :: inputs(:), output
        status = c_einsum(to_c(expression), alpha, size(inputs), inputs, beta, output)
    end function

    integer function weft_slice(alpha, a, a_box, beta, b, b_box) result(status)
        real(c_double), intent(in) :: alpha, beta
        type(weft_tensor), intent(in) :: a, b
        type(weft_selection), intent(in), optional, target :: a_box(:), b_box(:)
        type(checked_call) :: checks
        type(c_selection), target :: storage(WEFT_MAX_ORDER, 2)
        type(c_ptr) :: from, to
        checks = init_checks('weft_slice', a)
        from = box_to_c(checks, 'a_box', a_box, storage(:, 1))
        call select_tensor(checks, b)
        to = box_to_c(checks, 'b_box', b_box, storage(:, 2))
        status = checks%status
        if (status == WEFT_OK) status = c_slice(alpha, a, from, beta, b, to)
    end function

    integer function weft_assign_slice(alpha, a, a_box, b, b_box) result(status)
        real(c_double), intent(in) :: alpha
        type(weft_tensor), intent(in) :: a, b
        type(weft_selection), intent(in), optional, target :: a_box(:), b_box(:)
        type(checked_call) :: checks
        type(c_selection), target :: selections(WEFT_MAX_ORDER, 2)
        type(c_ptr) :: source_box, target_box
        checks = init_checks('weft_assign_slice', a)
        source_box = box_to_c(checks, 'a_box', a_box, selections(:, 1))
        call select_tensor(checks, b)
        target_box = box_to_c(checks, 'b_box', b_box, selections(:, 2))
        status = checks%status
        if (status == WEFT_OK) status = c_assign_slice(alpha, a, source_box, b, target_box)
    end function

    pure type(weft_operand) function make_operand(tensor, labels, box, conjugate) result(operand)
        type(weft_tensor), intent(in) :: tensor
        character(*), intent(in) :: labels
        type(weft_selection), intent(in), optional :: box(:)
        logical, intent(in), optional :: conjugate
        operand%tensor = weft_tensor(tensor%handle)
        operand%labels = to_c(labels(:min(len(labels), len(operand%labels) - 1)))
        if (present(box)) operand%box = box
        if (present(conjugate)) operand%conjugate = conjugate
    end function

    pure type(c_scalar) function scalar_to_c(factor)
        complex(c_double_complex), intent(in) :: factor
        scalar_to_c = c_scalar(real(factor), aimag(factor))
    end function

    type(c_input) function operand_to_c(checks, operand, storage) result(input)
        type(checked_call), intent(inout) :: checks
        type(weft_operand), intent(in), target :: operand
        type(c_selection), intent(out), target :: storage(WEFT_MAX_ORDER)
        call select_tensor(checks, operand%tensor)
        input = c_input(operand%tensor%handle, c_loc(operand%labels), operand%conjugate, c_null_ptr)
        if (allocated(operand%box)) input%box = box_to_c(checks, 'a box', operand%box, storage)
    end function

    ! Evaluates the expression or, given a plan, plans it.
    integer function evaluate_or_plan(alpha, a, b, beta, output, plan) result(status)
        complex(c_double_complex), intent(in) :: alpha, beta
        type(weft_operand), intent(in), target :: a, output
        type(weft_operand), intent(in), target, optional :: b
        type(weft_plan), intent(out), optional :: plan
        type(checked_call) :: checks
        type(c_selection), target :: storage(WEFT_MAX_ORDER, 3)
        type(c_input) :: inputs(2), last
        type(c_expression) :: expression
        checks = init_checks(merge('weft_plan_create', 'weft_evaluate   ', present(plan)), a%tensor)
        inputs = operand_to_c(checks, a, storage(:, 1))
        if (present(b)) inputs(2) = operand_to_c(checks, b, storage(:, 2))
        last = operand_to_c(checks, output, storage(:, 3))
        if (output%conjugate .and. is_checking(checks)) call report_error(checks, 'the output cannot be conjugated')
        status = checks%status
        if (status /= WEFT_OK) return
        expression = c_expression(scalar_to_c(alpha), merge(2, 1, present(b)), inputs, scalar_to_c(beta), &
                                  last%tensor, last%labels, last%box)
        if (present(plan)) then
            status = c_plan_create(expression, plan%handle)
            plan%input_count = expression%input_count
        else
            status = c_evaluate(expression)
        end if
    end function

    integer function evaluate_sum(alpha, a, beta, output) result(status)
        complex(c_double_complex), intent(in) :: alpha, beta
        type(weft_operand), intent(in) :: a, output
        status = evaluate_or_plan(alpha, a, beta=beta, output=output)
    end function

    integer function evaluate_product(alpha, a, b, beta, output) result(status)
        complex(c_double_complex), intent(in) :: alpha, beta
        type(weft_operand), intent(in) :: a, b, output
        status = evaluate_or_plan(alpha, a, b, beta, output)
    end function

    integer function plan_sum(a, output, plan) result(status)
        type(weft_operand), intent(in) :: a, output
        type(weft_plan), intent(out) :: plan
        status = evaluate_or_plan((1d0, 0d0), a, beta=(0d0, 0d0), output=output, plan=plan)
    end function

    integer function plan_product(a, b, output, plan) result(status)
        type(weft_operand), intent(in) :: a, b, output
        type(weft_plan), intent(out) :: plan
        status = evaluate_or_plan((1d0, 0d0), a, b, (0d0, 0d0), output, plan)
    end function

    integer function weft_plan_execute(plan, alpha, inputs, beta, output) result(status)
        type(weft_plan), intent(in) :: plan
        complex(c_double_complex), intent(in) :: alpha, beta
        type(weft_tensor), intent(in) :: inputs(:), output
        type(checked_call) :: checks
        type(weft_tensor) :: padded(2) ! C reads as many as the plan has, even if it rejects the output
        checks = init_checks('weft_plan_execute', output)
        if (c_associated(plan%handle)) call expect_size(checks, 'inputs', inputs, int(plan%input_count, c_int64_t))
        padded(:min(2, size(inputs))) = inputs(:min(2, size(inputs)))
        status = checks%status
        if (status /= WEFT_OK) return
        status = c_plan_execute(plan%handle, scalar_to_c(alpha), padded, scalar_to_c(beta), output)
    end function

    function weft_plan_describe(plan) result(description)
        type(weft_plan), intent(in) :: plan
        character(:), allocatable :: description
        call from_c(c_plan_describe(plan%handle), description)
    end function

    subroutine weft_plan_destroy(plan)
        type(weft_plan), intent(inout) :: plan
        call c_plan_destroy(plan%handle)
        plan%handle = c_null_ptr
    end subroutine
end module
