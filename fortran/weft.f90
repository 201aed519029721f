! Weft for Fortran: all that a program sees. doc/fortran.md says where it differs from C.
module weft
    use weft_arrays
    use weft_elements_c128
    use weft_elements_c64
    use weft_elements_f32
    use weft_elements_f64
    use weft_expressions
    use weft_files
    use weft_linalg
    use weft_planning
    use weft_tensors
    use weft_worlds
    implicit none
    private

    public :: WEFT_OK, WEFT_ERROR_ARGUMENT, WEFT_ERROR_DISAGREEMENT, WEFT_ERROR_MEMORY, WEFT_ERROR_UNSUPPORTED, &
              WEFT_ERROR_FILE, WEFT_ERROR_NUMERICAL, WEFT_ERROR_DEVICE, weft_last_error

    public :: weft_world, weft_world_create, weft_world_destroy, weft_world_info, weft_world_get_info, &
              weft_device_info, weft_world_get_device

    public :: WEFT_MAX_ORDER, WEFT_F32, WEFT_F64, WEFT_C64, WEFT_C128, weft_tensor, weft_tensor_create, &
              weft_tensor_create_like, weft_tensor_clone, weft_tensor_destroy, weft_tensor_info, weft_tensor_get_info, &
              weft_tensor_zero, weft_tensor_scale, weft_tensor_copy, weft_tensor_reshape, weft_tensor_copy_to_world, &
              weft_tensor_add_from_world, weft_tensor_fill_random, weft_tensor_write, weft_tensor_read, &
              weft_tensor_accumulate, weft_tensor_read_all, weft_tensor_get_mapping, weft_tensor_set_mapping

    public :: weft_selection, weft_all, weft_at, weft_between, weft_stepping, weft_among, weft_slice, &
              weft_assign_slice, weft_tensor_get_box, weft_tensor_put_box, weft_tensor_accumulate_box

    public :: weft_tensor_fill, weft_tensor_map, weft_tensor_combine, weft_tensor_divide, weft_block, &
              weft_tensor_borrow, weft_tensor_return, weft_tensor_local_index, weft_tensor_local_offset, &
              weft_tensor_local_element

    public :: WEFT_NORM_1, WEFT_NORM_2, WEFT_NORM_MAX, weft_tensor_dot, weft_tensor_sum, weft_tensor_norm, &
              weft_tensor_min, weft_tensor_max

    public :: WEFT_MAX_INPUTS, weft_sum, weft_contract, weft_einsum, weft_operand, weft_evaluate, weft_plan, &
              weft_plan_create, weft_plan_execute, weft_plan_describe, weft_plan_destroy

    public :: weft_bcast, weft_allreduce, weft_reduce_scatter, weft_allgather, weft_alltoall

    public :: WEFT_NPY_C_ORDER, WEFT_NPY_FORTRAN_ORDER, weft_npy_write, weft_npy_read, weft_npy_read_as, &
              weft_npy_get_type, WEFT_MAX_CHECKPOINT_TENSORS, weft_checkpoint_write, weft_checkpoint_read

    public :: weft_tensor_from_scalapack, weft_tensor_to_scalapack, weft_qr, WEFT_ABSORB_NONE, WEFT_ABSORB_LEFT, &
              WEFT_ABSORB_RIGHT, WEFT_ABSORB_BOTH, weft_truncation, weft_svd, weft_eigh, weft_cholesky, weft_solve, &
              WEFT_SOLVER_AUTO, WEFT_SOLVER_LAPACK, WEFT_SOLVER_SCALAPACK, weft_world_set_solver

    public :: weft_strategies_import, weft_strategies_export, weft_strategies_report, WEFT_DRY_RUN_MAX_RANKS, &
              weft_dry_operand, weft_forecast, weft_dry_run
end module
