# WEFT_RESOLVE_COMMAND(VARIABLE, command)
#
# Sets the variable to the command, with the whole path of its program. Links stay, since MPI's wrappers go by their name.
AC_DEFUN([WEFT_RESOLVE_COMMAND], [
set -- $2
$1=$(realpath -s "$(command -v "$[]1")" 2>/dev/null || echo "$[]1")
shift
$1="$$1${1+ $[]*}"
AC_SUBST([$1])
])

# What the modulefile, the pkg-config files and the CMake package need to know.
AC_DEFUN([WEFT_PACKAGING], [
AC_ARG_WITH([modulefilesdir],
            [AS_HELP_STRING([--with-modulefilesdir=DIR],
                            [the modulefile goes to DIR/weft/VERSION; by default PREFIX/share/modulefiles])],
            [], [with_modulefilesdir='${datarootdir}/modulefiles'])
AS_CASE([$with_modulefilesdir], [/* | '$'*], [], [AC_MSG_ERROR([--with-modulefilesdir takes an absolute directory.])])
AC_SUBST([modulefilesdir], [$with_modulefilesdir])

WEFT_RESOLVE_COMMAND([ABSOLUTE_CC], [$CC])
WEFT_RESOLVE_COMMAND([ABSOLUTE_MPIRUN], [$MPIRUN])
WEFT_FIND_MPI_PROGRAM([MPICC_PATH], [mpicc])
WEFT_FIND_MPI_PROGRAM([MPICXX_PATH], [mpicxx])
AS_IF([test "$enable_fortran" = yes],
      [WEFT_RESOLVE_COMMAND([ABSOLUTE_FC], [$FC])
       MPIFORT_PATH=${ABSOLUTE_FC%% *}],
      [WEFT_FIND_MPI_PROGRAM([MPIFORT_PATH], [mpifort])])
WEFT_FIND_MPI_PROGRAM([MPIEXEC_PATH], [mpiexec])
AC_SUBST([MPICC_PATH])
AC_SUBST([MPICXX_PATH])
AC_SUBST([MPIFORT_PATH])
AC_SUBST([MPIEXEC_PATH])
AC_SUBST([MPI_FAMILY], [$weft_cv_mpi])
AC_SUBST([HAS_SHARED], [$enable_shared])
AC_SUBST([HAS_STATIC], [$enable_static])

# All that libweft.a needs, in the order of linking, and the directories in which LDFLAGS let configure find it.
weft_directories=$(printf '%s\n' $LDFLAGS | grep -e '^-L' -e '^-Wl,-rpath[[,=]]')
PRIVATE_LIBS=$(printf '%s ' $weft_directories $SCALAPACK_LIBS $HDF5_LIBS $BLAS_LIBS $HWLOC_LIBS $OPENMP_LIBS $LIBS)
AC_SUBST([PRIVATE_LIBS], ["$PRIVATE_LIBS-ldl -lm"])
])
