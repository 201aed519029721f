# Builds the examples against an installed Weft, which pkg-config must find. In a copy of this directory, run:
#
#     make                    the C examples and, if Weft has its Fortran module, mp2
#     make scalapack SCALAPACK_LIBS=-lscalapack

# The MPI compilers that Weft was built with.
CC := $(shell pkg-config --variable=compiler weft)
FC := $(shell pkg-config --silence-errors --variable=compiler weft-fortran)
CFLAGS = -O2
FCFLAGS = -O2
SCALAPACK_LIBS = -lscalapack

ifeq ($(CC),)
$(error pkg-config does not find Weft: load its module, or set PKG_CONFIG_PATH)
endif

programs = first matmul transform heisenberg hosvd ccsd
compile = $(CC) -D_GNU_SOURCE $(CFLAGS) $(LDFLAGS) $(filter %.c,$^) -o $@ $$(pkg-config --cflags --libs weft) $(LDLIBS) -lm

all: $(programs) $(if $(FC),mp2)

%: %.c require.h
	$(compile)

ccsd: $(wildcard coupled-cluster/*.[ch])
	$(compile)

scalapack: LDLIBS += $(SCALAPACK_LIBS)

mp2: mp2.f90
	$(FC) $(FCFLAGS) $(LDFLAGS) $< -o $@ $$(pkg-config --cflags --libs weft-fortran)

clean:
	rm -f $(programs) scalapack mp2

.PHONY: all clean
