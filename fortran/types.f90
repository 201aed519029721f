! The constants and the handles.
module weft_types
    use, intrinsic :: iso_c_binding
    implicit none

    integer, parameter :: WEFT_MAX_ORDER = 64, WEFT_MAX_INPUTS = 1024, WEFT_MAX_CHECKPOINT_TENSORS = 65536, &
                          WEFT_DRY_RUN_MAX_RANKS = 262144

    enum, bind(c)
        enumerator :: WEFT_OK = 0, WEFT_ERROR_ARGUMENT, WEFT_ERROR_DISAGREEMENT, WEFT_ERROR_MEMORY, &
                      WEFT_ERROR_UNSUPPORTED, WEFT_ERROR_FILE, WEFT_ERROR_NUMERICAL, WEFT_ERROR_DEVICE
        enumerator :: WEFT_F32 = 0, WEFT_F64, WEFT_C64, WEFT_C128
        enumerator :: WEFT_NORM_1 = 0, WEFT_NORM_2, WEFT_NORM_MAX
        enumerator :: WEFT_NPY_C_ORDER = 0, WEFT_NPY_FORTRAN_ORDER
        enumerator :: WEFT_ABSORB_NONE = 0, WEFT_ABSORB_LEFT, WEFT_ABSORB_RIGHT, WEFT_ABSORB_BOTH
        enumerator :: WEFT_SOLVER_AUTO = 0, WEFT_SOLVER_LAPACK, WEFT_SOLVER_SCALAPACK
    end enum

    ! Each is one pointer, and is passed to C as that pointer is.
    type, bind(c) :: weft_world
        type(c_ptr) :: handle = c_null_ptr
    end type

    type, bind(c) :: weft_tensor
        type(c_ptr) :: handle = c_null_ptr
    end type
end module
