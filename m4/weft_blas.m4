# The CBLAS and the LAPACK. Weft declares their functions itself, so it needs no header of theirs.

# WEFT_BLAS_LINK(function, action if it links, action if not)
AC_DEFUN([WEFT_BLAS_LINK], [
AC_MSG_CHECKING([for $1 in ${BLAS_LIBS:-the libraries of $CC}])
weft_libs=$LIBS LIBS="$BLAS_LIBS $LIBS"
AC_LINK_IFELSE([AC_LANG_CALL([], [$1])], [weft_found=yes], [weft_found=no])
LIBS=$weft_libs
AC_MSG_RESULT([$weft_found])
AS_IF([test "$weft_found" = yes], [$2], [$3])
])

# An OpenBLAS with 64-bit integers links as well as any. weft_world_create detects those that have no such header.
AC_DEFUN([WEFT_BLAS_INTEGERS], [
weft_cppflags=$CPPFLAGS CPPFLAGS="$BLAS_CFLAGS $CPPFLAGS"
AC_COMPILE_IFELSE([AC_LANG_PROGRAM([[#include <cblas.h>]], [[_Static_assert(sizeof(blasint) == 8, "");]])],
                  [AC_MSG_ERROR([this OpenBLAS has 64-bit integers. Name one built without INTERFACE64.])])
CPPFLAGS=$weft_cppflags
])

# WEFT_BLAS_REQUIRE_SYMBOLS(functions of one vendor)
#
# Weft's references to these are weak, and a weak reference extracts nothing from a static library.
AC_DEFUN([WEFT_BLAS_REQUIRE_SYMBOLS], [
for weft_function in $1; do
    WEFT_BLAS_LINK([$weft_function], [BLAS_LIBS="${BLAS_LIBS:+$BLAS_LIBS }-Wl,-u,$weft_function"], [break])
done
])

# Sets BLAS_LIBS from --with-blas and --with-lapack, or else from --with-openblas or pkg-config.
AC_DEFUN([WEFT_BLAS], [
AC_ARG_WITH([openblas], [AS_HELP_STRING([--with-openblas=WHERE], [a prefix or a whole link line])])
AC_ARG_WITH([blas],
            [AS_HELP_STRING([--with-blas=WHERE],
                            [another CBLAS: a prefix, a whole link line, or "builtin" if CC links it])])
AC_ARG_WITH([lapack],
            [AS_HELP_STRING([--with-lapack=WHERE], [a prefix or a whole link line, if the BLAS has no LAPACK])])
AS_CASE([${with_blas:+blas}/$with_openblas],
        [blas/ | blas/no], [AS_CASE([$with_blas],
                                    [no], [AC_MSG_ERROR([Weft cannot be built without a BLAS.])],
                                    [builtin], [BLAS_LIBS=],
                                    [yes], [BLAS_LIBS=-lblas],
                                    [WEFT_LOCATE([BLAS], [$with_blas], [blas])])],
        [blas/*], [AC_MSG_ERROR([--with-blas and --with-openblas exclude each other.])],
        [/no], [AC_MSG_ERROR([Weft cannot be built without a BLAS. Name another with --with-blas.])],
        [/ | /yes | /auto], [PKG_CHECK_MODULES([BLAS], [openblas], [], [: "${BLAS_LIBS:=-lopenblas}"])],
        [WEFT_LOCATE([BLAS], [$with_openblas], [openblas])])
AS_CASE([$with_lapack],
        ["" | no], [LAPACK_LIBS=],
        [yes], [LAPACK_LIBS=-llapack],
        [WEFT_LOCATE([LAPACK], [$with_lapack], [lapack])])
BLAS_LIBS=${LAPACK_LIBS:+$LAPACK_LIBS }$BLAS_LIBS
WEFT_EXPAND_LIBRARY_PATHS([BLAS_LIBS])
WEFT_BLAS_LINK([cblas_zgemm], [],
               [AC_MSG_ERROR([cannot use a CBLAS in "$BLAS_LIBS". Install OpenBLAS (Debian: libopenblas-dev), or name a library with --with-openblas or --with-blas.])])
WEFT_BLAS_LINK([zgesdd_], [], [AC_MSG_ERROR([there is no LAPACK in "$BLAS_LIBS". Name one with --with-lapack.])])
AS_IF([test -z "$with_blas"], [WEFT_BLAS_INTEGERS])
WEFT_BLAS_REQUIRE_SYMBOLS([openblas_get_parallel openblas_get_config openblas_get_num_threads openblas_set_num_threads])
WEFT_BLAS_REQUIRE_SYMBOLS([bli_thread_set_num_threads])
WEFT_BLAS_REQUIRE_SYMBOLS([MKL_Set_Num_Threads_Local])
])
