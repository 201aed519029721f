! Weft from Fortran: the MP2 energy of synthetic integrals, compared with plain loops over the same arrays.
program mp2
    use, intrinsic :: iso_fortran_env, only: error_unit, real64
    use mpi_f08
    use weft
    implicit none

    integer, parameter :: occupied = 4, virtual = 10
    real(real64) :: integrals(virtual, virtual, occupied, occupied), terms(virtual, 4), energy
    type(weft_world) :: world
    type(weft_tensor) :: v, t, e
    integer :: rank
    logical :: correct

    call MPI_Init()
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    call require(weft_world_create(MPI_COMM_WORLD, world))

    ! <ab||ij>, of which only a < b and i < j are stored.
    call require(weft_tensor_create(world, WEFT_F64, shape(integrals), v, symmetry='[ab][ij]'))
    call require(weft_tensor_fill_random(v, seed=1))

    ! t(a,b,i,j) = <ab||ij> / (e(i) + e(j) - e(a) - e(b)), with one column of terms for each mode.
    terms(:, 1:2) = spread(-orbital_energies(1.0_real64), 2, 2)
    terms(:, 3:4) = spread(orbital_energies(-2.0_real64), 2, 2)
    call require(weft_tensor_clone(v, t))
    call require(weft_tensor_divide(t, 0d0, terms))

    call require(weft_tensor_create(world, WEFT_F64, [integer ::], e))
    call require(weft_contract(0.25d0, v, 'abij', t, 'abij', 0d0, e, ''))
    call require(weft_tensor_read_all(e, energy))

    call require(weft_tensor_read_all(v, integrals))
    correct = abs(energy - compute_reference_energy()) < 1e-12_real64
    if (rank == 0) print '(a, f14.10, /, a)', 'E(MP2) =', energy, trim(merge('correct', 'WRONG  ', correct))

    call weft_world_destroy(world) ! and its tensors
    call MPI_Finalize()
    if (.not. correct) stop 1

contains

    ! A call that fails does so on every rank, so all ranks exit together.
    subroutine require(status)
        integer, intent(in) :: status
        if (status == WEFT_OK) return
        write (error_unit, '(a)') weft_last_error()
        call MPI_Finalize()
        stop 1
    end subroutine

    pure function orbital_energies(lowest) result(energies)
        real(real64), intent(in) :: lowest
        real(real64) :: energies(virtual)
        integer :: p
        energies = [(lowest + 0.25_real64 * p, p=0, virtual - 1)]
    end function

    pure real(real64) function compute_reference_energy() result(total)
        integer :: b, i, j
        total = 0
        do j = 1, occupied
            do i = 1, occupied
                do b = 1, virtual
                    total = total + sum(integrals(:, b, i, j)**2 &
                                        / (terms(:, 1) + terms(b, 2) + terms(i, 3) + terms(j, 4))) / 4
                end do
            end do
        end do
    end function
end program
