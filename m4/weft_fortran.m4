# Finds a Fortran compiler of the same MPI as CC. If there is none and none was asked for, FC becomes "no", which
# also tells libtool to leave the language out.

# Sets weft_error to what is wrong with FC, or to nothing.
AC_DEFUN([WEFT_FORTRAN_CHECK], [
AC_LANG_PUSH([Fortran])
ac_ext=f90 weft_error=
AC_LINK_IFELSE([AC_LANG_PROGRAM([], [[
      use mpi_f08
      call MPI_Barrier(MPI_COMM_WORLD)
      contains
      subroutine take(array)
      real, contiguous :: array(..)
      end subroutine]])], [], [weft_error="it is missing, or lacks mpi_f08 or assumed-rank arrays"])
AC_COMPILE_IFELSE([AC_LANG_PROGRAM([], [[      use mpi, only: OMPI_MAJOR_VERSION]])],
                  [weft_family="Open MPI"], [weft_family="another MPI"])
AC_LANG_POP([Fortran])
AS_CASE([$weft_cv_mpi/$weft_family], ["MPICH/Open MPI" | "other/Open MPI" | "Open MPI/another MPI"],
        [: "${weft_error:=it builds against $weft_family, but $CC against $weft_cv_mpi}"])
])

AC_DEFUN([WEFT_FORTRAN_FIND], [
AC_ARG_ENABLE([fortran], [AS_HELP_STRING([--enable-fortran], [the Fortran module; by default, if FC can build it])],
              [], [enable_fortran=auto])
AS_IF([test -z "$FC"], [
    WEFT_FIND_MPI_PROGRAM([FC], [mpifort])
    : "${FC:=mpifort}"])
test "$enable_fortran" = no && FC=no
])

AC_DEFUN([WEFT_FORTRAN], [
AC_REQUIRE([WEFT_FORTRAN_FIND])
AC_REQUIRE([AC_PROG_FC])
AS_IF([test "$enable_fortran" != no], [
    AC_MSG_CHECKING([whether $FC can build the Fortran module])
    WEFT_FORTRAN_CHECK
    AC_MSG_RESULT([${weft_error:+no: }${weft_error:-yes}])
    AS_CASE([$enable_fortran/$weft_error],
            [*/], [enable_fortran=yes],
            [auto/*], [enable_fortran=no FC=no],
            [AC_MSG_ERROR([cannot use $FC: $weft_error. Set FC to the Fortran compiler of the same MPI, or pass --disable-fortran.])])])
test "$enable_fortran" = no && FCFLAGS=
AC_SUBST([HAS_FORTRAN], [$enable_fortran])
AM_CONDITIONAL([FORTRAN], [test "$enable_fortran" = yes])
])
