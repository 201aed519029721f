# ScaLAPACK, which is optional. No check runs an MPI program.

# WEFT_SCALAPACK_TRY(link line)
#
# Sets weft_result to yes, no, or the name of the other MPI that the library belongs to. MPICH's handles are
# integers and Open MPI's are pointers, so such a library links well and crashes later. It is detected by
# bringing the other MPI into the link or, if it is static, by the symbols of Open MPI that it needs or lacks.
AC_DEFUN([WEFT_SCALAPACK_TRY], [
AC_MSG_CHECKING([for ScaLAPACK in $1])
weft_libs=$LIBS LIBS="$1 $BLAS_LIBS $LIBS"
AC_LINK_IFELSE([AC_LANG_PROGRAM([[char Csys2blacs_handle(void), pzheevd_(void);]],
                                [[return Csys2blacs_handle() + pzheevd_();]])],
               [weft_directories=$(printf '%s\n' $1 | sed -n 's/^-L//p' | tr '\n' :)
                weft_dependencies=$(LD_LIBRARY_PATH=$weft_directories$LD_LIBRARY_PATH ldd ./conftest$EXEEXT 2>&1; $NM conftest$EXEEXT)
                weft_result=yes],
               [weft_result=no weft_dependencies=$(cat conftest.err)])
LIBS=$weft_libs
AS_CASE([$weft_cv_mpi/$weft_dependencies],
        [MPICH/*ompi_mpi_* | MPICH/*libopen-pal*], [weft_result="Open MPI"],
        ["Open MPI"/*libmpich* | "Open MPI"/*libmpi.so.12*], [weft_result=MPICH],
        ["Open MPI"/*ompi_mpi_*], [],
        ["Open MPI"/*" T Csys2blacs_handle"*], [weft_result="another MPI"])
AS_CASE([$weft_result], [yes | no], [AC_MSG_RESULT([$weft_result])], [AC_MSG_RESULT([built for $weft_result])])
])

# WEFT_SCALAPACK
#
# Sets SCALAPACK_LIBS and the conditional SCALAPACK from --with-scalapack. If it is left out, with_scalapack
# becomes "no".
AC_DEFUN([WEFT_SCALAPACK], [
AC_ARG_WITH([scalapack],
            [AS_HELP_STRING([--with-scalapack=WHERE], [a prefix or a whole link line; "no" leaves it out])],
            [], [with_scalapack=auto])

AS_IF([test "$weft_cv_mpi" = "Open MPI"], [weft_flavour=openmpi], [weft_flavour=mpich])
AS_CASE([$with_scalapack],
        [no], [set --],
        [yes | auto], [set -- -lscalapack-$weft_flavour -lscalapack],
        [-* | *" "* | *.a | *.so | *.so.*], [set -- "$with_scalapack"],
        [set --
         for weft_name in scalapack-$weft_flavour scalapack; do
             for weft_file in "$with_scalapack"/lib*/lib$weft_name.* "$with_scalapack"/lib/*/lib$weft_name.*; do
                 AS_CASE([$weft_file], [*.so | *.a], [set -- "$[@]" "-L${weft_file%/*} -Wl,-rpath,${weft_file%/*} -l$weft_name"])
             done
         done])
SCALAPACK_LIBS= weft_mismatch=
for weft_line; do
    WEFT_EXPAND_LIBRARY_PATHS([weft_line])
    WEFT_SCALAPACK_TRY([$weft_line])
    AS_CASE([$weft_result],
            [yes], [SCALAPACK_LIBS=$weft_line; break],
            [no], [],
            [weft_mismatch="$weft_line belongs to $weft_result, but $CC builds against $weft_cv_mpi"])
done
AS_IF([test -z "$SCALAPACK_LIBS"], [
    AS_CASE([$with_scalapack], [no | auto], [with_scalapack=no], [
        AC_MSG_ERROR([cannot use ScaLAPACK: ${weft_mismatch:-nothing links with --with-scalapack=$with_scalapack}.
Install one for this MPI (Debian: libscalapack-$weft_flavour-dev), or name it with --with-scalapack.])])])
AC_SUBST([SCALAPACK_LIBS])
AM_CONDITIONAL([SCALAPACK], [test -n "$SCALAPACK_LIBS"])
])
