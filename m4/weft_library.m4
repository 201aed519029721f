# WEFT_LOCATE(VARIABLE, prefix or link line, library)
#
# Sets VARIABLE_LIBS and, unless the user has, VARIABLE_CFLAGS. A prefix becomes a run path, so that programs load
# the library that was named, whichever modules are loaded then.
AC_DEFUN([WEFT_LOCATE], [
AS_CASE([$2],
        [-* | *" "* | *.a | *.so | *.so.*], [
            $1_LIBS=$2
            : "${$1_CFLAGS:=$(printf '%s\n' $2 | grep '^-I' | tr '\n' ' ')}"],
        [/*], [
            : "${$1_CFLAGS:=-I$2/include}"
            $1_LIBS=-l$3
            for weft_file in "$2"/lib/lib$3.* "$2"/lib64/lib$3.*; do
                test -f "$weft_file" && $1_LIBS="-L${weft_file%/*} -Wl,-rpath,${weft_file%/*} -l$3"
            done
            test -d "$2" || AC_MSG_ERROR([the prefix of $3, $2, is not a directory.])],
        [AC_MSG_ERROR([cannot look for $3 in "$2", which is neither an absolute prefix nor a link line.])])
])

# WEFT_EXPAND_LIBRARY_PATHS(variable)
#
# Turns each path of a library in a link line into -L and -l flags, the only ones that libtool keeps in their order.
AC_DEFUN([WEFT_EXPAND_LIBRARY_PATHS], [
weft_words=
for weft_word in $$1; do
    AS_CASE([$weft_word],
            [-*], [],
            [*/*.a], [weft_word="-L${weft_word%/*} -l:${weft_word@%:@@%:@*/}"],
            [*/*.so | */*.so.*], [weft_word="-L${weft_word%/*} -Wl,-rpath,${weft_word%/*} -l:${weft_word@%:@@%:@*/}"])
    weft_words="${weft_words:+$weft_words }$weft_word"
done
$1=$weft_words
])

# WEFT_LIBRARY(VARIABLE, name, header, function, Debian package, yes | auto)
#
# Sets VARIABLE_CFLAGS and VARIABLE_LIBS from --with-name, or else from pkg-config, and checks that they link.
# The last argument says whether the library is required. If an optional one is missing, with_name becomes "no".
AC_DEFUN([WEFT_LIBRARY], [
AC_ARG_WITH([$2],
            [AS_HELP_STRING([--with-$2=WHERE],
                            [a prefix or a whole link line]m4_if([$6], [auto], [[; "no" leaves it out]]))],
            [], [with_$2=$6])
AS_CASE([$with_$2],
        [no], [m4_if([$6], [yes], [AC_MSG_ERROR([Weft cannot be built without $2.])])],
        [yes | auto], [PKG_CHECK_MODULES([$1], [$2], [], [: "${$1_LIBS:=-l$2}"])],
        [WEFT_LOCATE([$1], [$with_$2], [$2])])
AS_IF([test "$with_$2" != no], [
    WEFT_EXPAND_LIBRARY_PATHS([$1_LIBS])
    AC_MSG_CHECKING([for $4 in $$1_LIBS])
    weft_cppflags=$CPPFLAGS weft_libs=$LIBS
    CPPFLAGS="$$1_CFLAGS $CPPFLAGS" LIBS="$$1_LIBS $LIBS"
    AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <$3>]], [[void *volatile address = (void *)$4; return !address;]])],
                   [weft_found=yes], [weft_found=no])
    CPPFLAGS=$weft_cppflags LIBS=$weft_libs
    AC_MSG_RESULT([$weft_found])
    AS_CASE([$weft_found/$with_$2],
            [no/auto], [with_$2=no $1_CFLAGS= $1_LIBS=],
            [no/*], [AC_MSG_ERROR([cannot use $2 ($3). Install it (Debian: $5), or name it with --with-$2 and $1_CFLAGS.])])])
])

# Sets RUN_PATHS, and HIDDEN_ARCHIVES, the static libraries whose symbols libweft.so keeps to itself. Weft's core is
# an archive too, which rules out ALL. MPI and ScaLAPACK stay visible, since a program shares their handles with Weft.
AC_DEFUN([WEFT_LINKING], [
RUN_PATHS=$(printf '%s\n' $SCALAPACK_LIBS $HDF5_LIBS $BLAS_LIBS $HWLOC_LIBS | grep '^-Wl,-rpath[[,=]]' | tr '\n' ' ')
HIDDEN_ARCHIVES=$(printf '%s\n' -lopenblas $HDF5_LIBS $BLAS_LIBS $HWLOC_LIBS |
                  sed -n -e 's/^-l://p' -e 's/^-l\(.*\)/lib\1.a/p' | grep -v ^libmpi | sort -u | paste -s -d : -)
AC_SUBST([RUN_PATHS])
AC_SUBST([HIDDEN_ARCHIVES])
])
