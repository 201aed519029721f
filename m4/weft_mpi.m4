# Checks of the MPI compiler and launcher. None runs an MPI program, which login nodes may forbid.

# WEFT_MPI_FAMILY(VARIABLE)
#
# Sets the variable to the family of the mpi.h that the present flags find.
AC_DEFUN([WEFT_MPI_FAMILY], [
$1=other
AC_COMPILE_IFELSE([AC_LANG_PROGRAM([[#include <mpi.h>]], [[return MPICH_NUMVERSION;]])], [$1=MPICH])
AC_COMPILE_IFELSE([AC_LANG_PROGRAM([[#include <mpi.h>]], [[return OPEN_MPI;]])], [$1="Open MPI"])
])

# Sets weft_cv_mpi to the family of the MPI that CC builds against.
AC_DEFUN([WEFT_MPI], [
AC_CACHE_CHECK([which MPI $CC builds against], [weft_cv_mpi], [
    AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <mpi.h>]], [[return MPI_Win_sync(MPI_WIN_NULL);]])],
                   [WEFT_MPI_FAMILY([weft_cv_mpi])], [weft_cv_mpi=none])])
AS_IF([test "$weft_cv_mpi" = none],
      [AC_MSG_ERROR([$CC cannot build an MPI-3 program. Set CC to an MPI compiler (Debian: mpich libmpich-dev).])])
])

# WEFT_FIND_MPI_PROGRAM(VARIABLE, name)
#
# Sets the variable to the program of this name that goes with CC, as mpirun.mpich does with mpicc.mpich, or to nothing.
AC_DEFUN([WEFT_FIND_MPI_PROGRAM], [
$1=$(command -v "${CC%% *}" | sed -n 's|\(.*\)/mpicc|\1/$2|p')
test -x "$$1" || $1=
])

# Sets MPIRUN. A launcher of another MPI would start unconnected copies of one rank, without any error.
AC_DEFUN([WEFT_MPI_LAUNCHER], [
AC_ARG_VAR([MPIRUN], [MPI launcher, for the tests and weft.pc; by default, the one that goes with CC])
AS_IF([test -z "$MPIRUN"], [
    WEFT_FIND_MPI_PROGRAM([MPIRUN], [mpirun])
    : "${MPIRUN:=mpirun}"])
AC_MSG_CHECKING([which MPI $MPIRUN launches])
AS_CASE([$($MPIRUN --version 2>&1)],
        [*HYDRA*], [weft_launcher=MPICH],
        [*"Open MPI"* | *OpenRTE*], [weft_launcher="Open MPI"],
        [weft_launcher=other])
AC_MSG_RESULT([$weft_launcher])
AS_CASE([$weft_cv_mpi/$weft_launcher], ["MPICH/Open MPI" | "Open MPI/MPICH"],
        [AC_MSG_ERROR([$CC builds against $weft_cv_mpi, but $MPIRUN launches $weft_launcher. Set CC and MPIRUN to one MPI.])])
])
