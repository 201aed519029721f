"""Weft's recipe for Spack 1.0 or later. doc/install.md says how to use it."""

# ruff: noqa: F403, F405
from spack.package import *
from spack_repo.builtin.build_systems.autotools import AutotoolsPackage
from spack_repo.builtin.build_systems.cuda import CudaPackage


class Weft(AutotoolsPackage, CudaPackage):
    """Contractions of dense, symmetric and antisymmetric tensors spread over MPI ranks."""

    license("BSD-3-Clause")

    # The source is a directory that `spack dev-build` or `spack develop` names.
    manual_download = True
    version("main")

    variant("fortran", default=True, description="The Fortran module")
    variant("hdf5", default=True, description="Checkpoints")
    variant("openmp", default=True, description="Threads within a rank")
    variant("scalapack", default=True, description="Decompositions on many ranks")

    depends_on("c", type="build")
    depends_on("cxx", type="build", when="+cuda")
    depends_on("fortran", type="build", when="+fortran")
    for tool in ("autoconf", "automake", "libtool", "m4", "pkgconfig"):
        depends_on(tool, type="build")

    depends_on("mpi@3.1:")
    depends_on("blas")
    depends_on("lapack")
    conflicts("^openblas+ilp64")
    depends_on("hwloc@2:")
    depends_on("hdf5@1.10.2: +mpi", when="+hdf5")
    depends_on("scalapack", when="+scalapack")
    depends_on("cuda@12:", when="+cuda")

    build_directory = "spack-build"

    def configure_args(self):
        spec = self.spec

        def optional(name, place):
            return f"--with-{name}={place(spec[name])}" if spec.satisfies(f"+{name}") else f"--without-{name}"

        args = [
            f"CC={spec['mpi'].mpicc}",
            f"MPIRUN={spec['mpi'].prefix.bin.mpirun}",
            f"--with-blas={spec['blas'].libs.ld_flags}",
            f"--with-lapack={spec['lapack'].libs.ld_flags}",
            f"--with-hwloc={spec['hwloc'].prefix}",
            "--without-criterion",
            optional("scalapack", lambda library: library.libs.ld_flags),
            optional("hdf5", lambda library: library.prefix),
            optional("cuda", lambda library: library.prefix),
            *self.enable_or_disable("fortran"),
            *self.enable_or_disable("openmp"),
        ]
        if spec.satisfies("+fortran"):
            args.append(f"FC={spec['mpi'].mpifc}")
        if spec.satisfies("+cuda") and not spec.satisfies("cuda_arch=none"):
            args.append("NVCCFLAGS=-O3 " + " ".join(self.cuda_flags(spec.variants["cuda_arch"].value)))
        return args
