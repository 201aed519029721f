## The whole build. Each directory lists its own files in a module.am.
ACLOCAL_AMFLAGS = -I m4

## Strict C11 would forbid fusing a multiplication with an addition, which the kernels depend on.
common_cflags = -std=c11 -ffp-contract=fast -fvisibility=hidden $(OPENMP_CFLAGS) $(SANITIZER_CFLAGS) \
    $(WARNING_CFLAGS)
public_cppflags = -D_GNU_SOURCE -I$(srcdir)/include
AM_CFLAGS = $(common_cflags) $(STRICT_CFLAGS)
AM_CPPFLAGS = $(public_cppflags) -I$(srcdir)/src $(HWLOC_CFLAGS)
## Libtool may link libweft's libraries into its programs too, and leaves their run paths behind.
AM_LDFLAGS = $(RUN_PATHS)

core_sources =
core_libadd =
unit_tests =
parallel_tests =
noinst_LTLIBRARIES =
noinst_PROGRAMS =
pkginclude_HEADERS = include/weft/coll.h include/weft/planning.h
EXTRA_DIST = quickstart scripts doc

include src/base/module.am
include src/mapping/module.am
include src/system/module.am
include src/kernel/module.am
include src/device/module.am
include src/device/cuda/module.am
include src/coll/module.am
include src/profile/module.am
include src/redist/module.am
include src/plan/module.am
include src/world/module.am
include src/tensor/module.am
include src/contract/module.am
include src/ops/module.am
include src/dry_run/module.am
include src/linalg/module.am
include src/io/module.am

## Tests link the core, in which they can reach the symbols that libweft hides.
noinst_LTLIBRARIES += libcore.la
libcore_la_SOURCES = $(core_sources)
libcore_la_LIBADD = $(core_libadd)

## Whatever links the core names these itself: libtool would pass on only a part of their link lines.
external_libs = $(SCALAPACK_LIBS) $(HDF5_LIBS) $(BLAS_LIBS) $(HWLOC_LIBS) -ldl -lm

lib_LTLIBRARIES = libweft.la
libweft_la_SOURCES =
libweft_la_LIBADD = libcore.la $(external_libs)
libweft_la_LDFLAGS = -version-info $(LIBRARY_VERSION) -Wl,--exclude-libs,$(HIDDEN_ARCHIVES)
include_HEADERS = include/weft.h

## This object holds the plugin's path, which changes when a built directory is configured for another prefix.
$(libdevices_la_OBJECTS): Makefile

include packaging/module.am
include fortran/module.am
include tools/module.am
include examples/module.am
include bench/module.am
include test/module.am
