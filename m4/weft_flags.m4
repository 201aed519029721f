# The configure flags that only choose compiler flags.

AC_DEFUN([WEFT_OPENMP], [
AC_OPENMP
AS_IF([test -n "$OPENMP_CFLAGS"], [enable_openmp=yes],
      [test "$enable_openmp" = yes], [AC_MSG_ERROR([--enable-openmp was given, but $CC has no OpenMP.])],
      [enable_openmp=no])
# To another compiler that links libweft.a, such as gfortran after clang, the flag would mean another run-time library.
OPENMP_LIBS=$OPENMP_CFLAGS
AS_IF([test "$enable_openmp" = yes], [
    weft_cflags=$CFLAGS CFLAGS="$CFLAGS $OPENMP_CFLAGS"
    AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <omp.h>]], [[return omp_get_max_threads();]])], [
        weft_runtime=$(ldd ./conftest$EXEEXT 2>/dev/null | awk '$[]1 ~ /^libi?omp5?\.so/ && $[]3 ~ /^\// { print $[]3 }')
        OPENMP_LIBS=${weft_runtime:-$OPENMP_CFLAGS}])
    CFLAGS=$weft_cflags])
])

AC_DEFUN([WEFT_AVX], [
AC_ARG_ENABLE([avx], [AS_HELP_STRING([--disable-avx], [only the portable kernels, also on x86-64])])
AS_CASE([$host_cpu/$enable_avx],
        [x86_64/ | x86_64/yes], [enable_avx=yes],
        [*/yes], [AC_MSG_ERROR([--enable-avx was given, but $host_cpu has no AVX.])],
        [enable_avx=no
         AC_DEFINE([WEFT_WITHOUT_AVX])])
AM_CONDITIONAL([AVX], [test "$enable_avx" = yes])
])

AC_DEFUN([WEFT_WARNINGS], [
AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [strict warnings, as errors])], [], [enable_werror=no])
WARNING_CFLAGS="-Wall -Wextra"
# Members that an initializer leaves out are zero on purpose. And a loop that stays scalar at -O1 is no fault.
AC_COMPILE_IFELSE([AC_LANG_PROGRAM([], [[return __clang__;]])],
                  [WARNING_CFLAGS="$WARNING_CFLAGS -Wno-missing-field-initializers -Wno-pass-failed"])
AS_IF([test "$enable_openmp" = no], [WARNING_CFLAGS="$WARNING_CFLAGS -Wno-unknown-pragmas"])
AS_IF([test "$enable_werror" = yes], [
    STRICT_CFLAGS="-Werror -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes -Wvla"
    STRICT_CFLAGS="$STRICT_CFLAGS -Wold-style-definition -Wformat=2 -Wundef -Wwrite-strings -Wcast-qual"
    STRICT_NVCCFLAGS="-Werror all-warnings -Xcompiler -Wall,-Werror"
    # gfortran 12 warns about its own variables, in the code that copies the arrays of a bind(c) procedure.
    AS_IF([test "$ac_cv_fc_compiler_gnu" = yes],
          [STRICT_FCFLAGS="-std=f2008ts -Wall -Wextra -Wpedantic -Wimplicit-procedure -Wno-maybe-uninitialized -Werror"])])
AC_SUBST([STRICT_FCFLAGS])
AC_SUBST([WARNING_CFLAGS])
AC_SUBST([STRICT_CFLAGS])
AC_SUBST([STRICT_NVCCFLAGS])
])

AC_DEFUN([WEFT_SANITIZERS], [
AC_ARG_ENABLE([sanitizers], [AS_HELP_STRING([--enable-sanitizers], [build with ASan and UBSan])], [],
              [enable_sanitizers=no])
AS_IF([test "$enable_sanitizers" = yes],
      [SANITIZER_CFLAGS="-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer"])
AC_SUBST([SANITIZER_CFLAGS])
])
