AC_PREREQ([2.69])
AC_INIT([Weft], [0.3.0], [], [weft])
AC_CONFIG_SRCDIR([include/weft.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CANONICAL_HOST
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall -Werror])
AM_SILENT_RULES([yes])

# libtool's current:revision:age, which follows the ABI and not the release.
AC_SUBST([LIBRARY_VERSION], [2:0:2])
AC_SUBST([FORTRAN_LIBRARY_VERSION], [1:0:1])

AC_PROG_CC([mpicc.mpich mpicc cc])
WEFT_MPI
WEFT_MPI_LAUNCHER
WEFT_FORTRAN
: "${AR_FLAGS=cr}"
AC_SUBST([ARFLAGS], [$AR_FLAGS])
AM_PROG_AR
LT_INIT
PKG_PROG_PKG_CONFIG
PKG_INSTALLDIR

WEFT_BLAS
WEFT_LIBRARY([HWLOC], [hwloc], [hwloc.h], [hwloc_topology_init], [libhwloc-dev], [yes])
WEFT_LIBRARY([CRITERION], [criterion], [criterion/criterion.h], [criterion_initialize], [libcriterion-dev], [auto])
AM_CONDITIONAL([CRITERION], [test "$with_criterion" != no])
WEFT_SCALAPACK
WEFT_HDF5
WEFT_LINKING
WEFT_CUDA
WEFT_OPENMP
WEFT_AVX
WEFT_WARNINGS
WEFT_SANITIZERS
WEFT_PACKAGING

AC_CONFIG_FILES([Makefile tools/weft.1 packaging/modulefile packaging/weft.pc packaging/weft-fortran.pc
                 packaging/WeftConfig.cmake packaging/WeftConfigVersion.cmake])
AC_CONFIG_FILES([test/launch], [chmod +x test/launch])
AC_OUTPUT

cat <<SUMMARY

$PACKAGE_STRING
  prefix      $prefix
  modulefile  $(eval eval echo "$modulefilesdir")/weft/$PACKAGE_VERSION
  libraries   shared: $enable_shared, static: $enable_static
  compiler    $CC $CFLAGS
  Fortran     $FC${FCFLAGS:+ $FCFLAGS}
  MPI         $weft_cv_mpi, launched by $MPIRUN
  BLAS        $(echo "${BLAS_LIBS:-builtin}" | sed 's/ *-Wl,-u,[[^ ]]*//g')
  hwloc       $HWLOC_LIBS
  ScaLAPACK   ${SCALAPACK_LIBS:-no}
  HDF5        ${HDF5_LIBS:-no}
  CUDA        ${NVCC:-no}
  OpenMP      $enable_openmp
  Criterion   ${CRITERION_LIBS:-no}
  AVX         $enable_avx
  werror      $enable_werror
  sanitizers  $enable_sanitizers

SUMMARY
