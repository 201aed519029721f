# WEFT_HDF5
#
# Sets HDF5_CFLAGS and HDF5_LIBS from --with-hdf5, and checks that they name a parallel HDF5 of the compiler's
# MPI. If there is none and none was asked for, with_hdf5 becomes "no". No MPI program is run.

# The pkg-config module that goes with the MPI, or else the bare library, as a compiler wrapper may provide it.
AC_DEFUN([WEFT_HDF5_FIND], [
AS_CASE([$weft_cv_mpi], [MPICH], [weft_module=hdf5-mpich], ["Open MPI"], [weft_module=hdf5-openmpi],
        [weft_module=hdf5])
PKG_CHECK_EXISTS([$weft_module], [], [weft_module=hdf5])
PKG_CHECK_MODULES([HDF5], [$weft_module], [], [: "${HDF5_LIBS:=-lhdf5}"])
])

# Sets weft_error to what is wrong with HDF5_CFLAGS and HDF5_LIBS, or to nothing.
AC_DEFUN([WEFT_HDF5_CHECK], [
weft_error=
AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <hdf5.h>]], [[return H5open() + H5F_LIBVER_V18;]])], [],
               [weft_error="it is missing, or older than 1.10.2"])
AS_IF([test -z "$weft_error"], [
    AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <hdf5.h>]],
                                    [[herr_t (*volatile set)(hid_t, MPI_Comm, MPI_Info) = H5Pset_fapl_mpio;
                                      return !set + MPI_Barrier(MPI_COMM_WORLD);]])],
                   [WEFT_HDF5_COMPARE_MPI], [weft_error="it is serial, or was built for another MPI"])])
# The flags of such a library may also bring that MPI's header and library, in place of the compiler's.
AS_IF([test -z "$weft_error"], [
    WEFT_MPI_FAMILY([weft_family])
    test "$weft_family" = "$weft_cv_mpi" || weft_error="it was built for another MPI, $weft_family"])
])

# Two MPIs link into one program without a warning, and it crashes later. The loader tells which it would bring in.
AC_DEFUN([WEFT_HDF5_COMPARE_MPI], [
weft_directories=$(printf '%s\n' $HDF5_LIBS | sed -n 's/^-L//p' | tr '\n' :)
weft_mpis=$(LD_LIBRARY_PATH=$weft_directories$LD_LIBRARY_PATH ldd ./conftest$EXEEXT 2>/dev/null |
            awk '$[]1 ~ /^libmpi(ch)?\.so/ { printf "%s%s", count++ ? " and " : "", $[]1 }')
AS_CASE([$weft_mpis], [*" and "*],
        [weft_error="it was built for another MPI than $CC, so that a program would load both $weft_mpis"])
])

AC_DEFUN([WEFT_HDF5], [
AC_ARG_WITH([hdf5],
            [AS_HELP_STRING([--with-hdf5=WHERE],
                            [parallel HDF5, for checkpoints: yes, no, auto, a prefix or a whole link line])],
            [], [with_hdf5=auto])
AS_CASE([$with_hdf5],
        [no], [],
        [yes | auto], [WEFT_HDF5_FIND],
        [WEFT_LOCATE([HDF5], [$with_hdf5], [hdf5])])
AS_IF([test "$with_hdf5" != no], [
    WEFT_EXPAND_LIBRARY_PATHS([HDF5_LIBS])
    AC_MSG_CHECKING([for parallel HDF5 in $HDF5_LIBS])
    weft_cppflags=$CPPFLAGS weft_libs=$LIBS
    CPPFLAGS="$HDF5_CFLAGS $CPPFLAGS" LIBS="$HDF5_LIBS $LIBS"
    WEFT_HDF5_CHECK
    CPPFLAGS=$weft_cppflags LIBS=$weft_libs
    AC_MSG_RESULT([${weft_error:+no: }${weft_error:-yes}])
    AS_IF([test -z "$weft_error"], [], [test "$with_hdf5" = auto], [with_hdf5=no],
          [AC_MSG_ERROR([cannot use the HDF5 in $HDF5_LIBS: $weft_error. Install one for $weft_cv_mpi (Debian: libhdf5-mpich-dev or libhdf5-openmpi-dev), name it with --with-hdf5 and HDF5_CFLAGS, or pass --without-hdf5.])])])
AS_IF([test "$with_hdf5" = no], [HDF5_CFLAGS= HDF5_LIBS=])
AM_CONDITIONAL([HDF5], [test "$with_hdf5" != no])
])
