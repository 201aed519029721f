! Stored strategies, and the totals of a dry run.
module weft_planning
    use weft_checks
    implicit none

    ! Made by the function of the same name.
    type :: weft_dry_operand
        private
        character(2 * WEFT_MAX_ORDER + 1) :: labels
        character(:), allocatable :: symmetry, mapping
        integer(c_int64_t), allocatable :: extents(:)
    end type

    type :: weft_forecast
        integer :: ranks, nodes, ranks_per_node, planned_ranks, step_count
        integer(c_int64_t) :: memory_limit, max_bytes_received, internode_bytes, peak_bytes, tensor_bytes
        real(c_double) :: seconds, planning_seconds
    end type

    type, bind(c) :: c_dry_operand
        type(c_ptr) :: labels, extents, symmetry, mapping
    end type

    type, bind(c) :: c_dry_job
        integer(c_int) :: type, input_count
        type(c_ptr) :: inputs
        type(c_dry_operand) :: output
        integer(c_int) :: ranks
        type(c_ptr) :: options
        logical(c_bool) :: every_rank
    end type

    type, bind(c) :: c_forecast_level
        type(c_ptr) :: name
        integer(c_int64_t) :: bytes
    end type

    type, bind(c) :: c_forecast
        integer(c_int) :: ranks, nodes, ranks_per_node
        type(c_ptr) :: machine
        integer(c_int64_t) :: memory_limit
        integer(c_int) :: planned_ranks, step_count, level_count
        type(c_ptr) :: steps
        type(c_forecast_level) :: levels(4)
        integer(c_int64_t) :: max_bytes_received, internode_bytes, peak_bytes, tensor_bytes
        real(c_double) :: seconds, planning_seconds
    end type

    interface weft_dry_operand
        module procedure dry_operand_32, dry_operand_64
    end interface

    interface
        integer(c_int) function c_import(world, path) bind(c, name='weft_strategies_import')
            import
            type(weft_world), value :: world
            character(kind=c_char), intent(in) :: path(*)
        end function

        integer(c_int) function c_export(world, path) bind(c, name='weft_strategies_export')
            import
            type(weft_world), value :: world
            character(kind=c_char), intent(in) :: path(*)
        end function

        integer(c_int) function c_report(world, text) bind(c, name='weft_fortran_strategies_report')
            import
            type(weft_world), value :: world
            type(c_ptr), intent(out) :: text
        end function

        subroutine c_free(address) bind(c, name='free')
            import
            type(c_ptr), value :: address
        end subroutine

        integer(c_int) function c_dry_run(job, forecast) bind(c, name='weft_dry_run')
            import
            type(c_dry_job), intent(in) :: job
            type(c_ptr), intent(out) :: forecast
        end function

        subroutine c_forecast_destroy(forecast) bind(c, name='weft_forecast_destroy')
            import
            type(c_ptr), value :: forecast
        end subroutine
    end interface

contains

    integer function weft_strategies_import(world, path) result(status)
        type(weft_world), intent(in) :: world
        character(*), intent(in) :: path
        status = c_import(world, to_c(path))
    end function

    integer function weft_strategies_export(world, path) result(status)
        type(weft_world), intent(in) :: world
        character(*), intent(in) :: path
        status = c_export(world, to_c(path))
    end function

    integer function weft_strategies_report(world, text) result(status)
        type(weft_world), intent(in) :: world
        character(:), allocatable, intent(out) :: text
        type(c_ptr) :: address
        status = c_report(world, address)
        call from_c(address, text)
        call c_free(address)
    end function

    pure type(weft_dry_operand) function dry_operand_64(labels, extents, symmetry, mapping) result(operand)
        character(*), intent(in) :: labels
        integer(c_int64_t), intent(in) :: extents(:)
        character(*), intent(in), optional :: symmetry, mapping
        operand%labels = labels
        allocate (operand%extents, source=extents)
        if (present(symmetry)) operand%symmetry = symmetry
        if (present(mapping)) operand%mapping = mapping
    end function

    pure type(weft_dry_operand) function dry_operand_32(labels, extents, symmetry, mapping) result(operand)
        character(*), intent(in) :: labels
        integer(c_int32_t), intent(in) :: extents(:)
        character(*), intent(in), optional :: symmetry, mapping
        operand = dry_operand_64(labels, int(extents, c_int64_t), symmetry, mapping)
    end function

    subroutine dry_operand_to_c(checks, operand, storage, c)
        type(checked_call), intent(inout) :: checks
        type(weft_dry_operand), intent(in), target :: operand
        type(string_storage), intent(out), target :: storage(3)
        type(c_dry_operand), intent(out) :: c
        if (len_trim(operand%labels) /= size(operand%extents)) &
            call report_error(checks, '"'//trim(operand%labels)//'" needs one extent for each label')
        c%labels = to_c_address(operand%labels, storage(1))
        c%extents = get_address(operand%extents)
        c%symmetry = to_c_or_null(operand%symmetry, storage(2))
        c%mapping = to_c_or_null(operand%mapping, storage(3))
    end subroutine

    ! Without b, it is a sum.
    integer function weft_dry_run(type, a, b, output, ranks, forecast, options, every_rank) result(status)
        integer, intent(in) :: type, ranks
        type(weft_dry_operand), intent(in), target :: a, output
        type(weft_dry_operand), intent(in), target, optional :: b
        type(weft_forecast), intent(out) :: forecast
        character(*), intent(in), optional :: options
        logical, intent(in), optional :: every_rank
        type(checked_call) :: checks
        type(string_storage), target :: storage(3, 3), options_storage
        type(c_dry_operand), target :: operands(3)
        type(c_dry_job) :: job
        type(c_ptr) :: address
        type(c_forecast), pointer :: c
        checks = init_checks('weft_dry_run', weft_world())
        call dry_operand_to_c(checks, a, storage(:, 1), operands(1))
        if (present(b)) call dry_operand_to_c(checks, b, storage(:, 2), operands(2))
        call dry_operand_to_c(checks, output, storage(:, 3), operands(3))
        job = c_dry_job(type, merge(2, 1, present(b)), c_loc(operands), operands(3), ranks, c_null_ptr, .false.)
        job%options = to_c_or_null(options, options_storage)
        if (present(every_rank)) job%every_rank = every_rank
        status = checks%status
        if (status == WEFT_OK) status = c_dry_run(job, address)
        if (status /= WEFT_OK) return
        call c_f_pointer(address, c)
        forecast = weft_forecast(c%ranks, c%nodes, c%ranks_per_node, c%planned_ranks, c%step_count, c%memory_limit, &
                                 c%max_bytes_received, c%internode_bytes, c%peak_bytes, c%tensor_bytes, c%seconds, &
                                 c%planning_seconds)
        call c_forecast_destroy(address)
    end function
end module
