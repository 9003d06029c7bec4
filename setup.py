"""Build the C core and its Cython binding. All other configuration is in pyproject.toml."""

import os
import sysconfig
from glob import glob

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

# Free-threaded Python has no stable ABI, so it needs separate wheels.
USES_STABLE_ABI = not sysconfig.get_config_var("Py_GIL_DISABLED")

# -O3 is explicit because a CFLAGS variable replaces Python's own flags. FMA contraction is
# disabled so that a loop's vectorized body and its scalar remainder round identically.
OPTIMIZATION_FLAGS = ["-O3", "-fno-math-errno", "-ffp-contract=off"]
GNU_FLAGS = ["-std=c11", *OPTIMIZATION_FLAGS, "-g0", "-fvisibility=hidden", "-pthread"]
MSVC_FLAGS = ["/std:c11", "/O2", "/GL-"]
CLANG_CL_FLAGS = ["/std:c11", *(f"/clang:{flag}" for flag in OPTIMIZATION_FLAGS)]
MSVC_ISA_FLAGS = {"avx2": "/arch:AVX2", "avx512": "/arch:AVX512", "avx512bf16": "/arch:AVX512"}


class BuildExtension(build_ext):
    """A build command that sets the flags for the compiler in use."""

    def build_extension(self, extension: Extension) -> None:
        if self.compiler.compiler_type == "msvc":
            extension.extra_compile_args = MSVC_FLAGS
            if os.environ.get("CC") == "clang-cl":  # setuptools ignores CC on Windows
                if not self.compiler.initialized:  # a later initialization would restore cl.exe
                    self.compiler.initialize()
                self.compiler.cc, extension.extra_compile_args = "clang-cl", CLANG_CL_FLAGS
            if self.plat_name == "win-amd64":
                self.compile_isa_targets(extension)
        else:
            extension.extra_compile_args = GNU_FLAGS
            extension.extra_link_args = ["-pthread"]
        super().build_extension(extension)

    def compile_isa_targets(self, extension: Extension) -> None:
        """Compile each x86 instruction set's sources separately, with its own /arch flag.

        MSVC has no target pragma, and clang-cl's intrinsics headers ignore the pragma.
        """
        for isa, flag in MSVC_ISA_FLAGS.items():
            sources = [source for source in extension.sources if f"{isa}_f" in source]
            extension.sources = [source for source in extension.sources if source not in sources]
            flags = [*extension.extra_compile_args, flag]
            if isa == "avx512bf16" and self.compiler.cc == "clang-cl":
                flags.append("/clang:-mavx512bf16")
            extension.extra_objects += self.compiler.compile(
                sources, self.build_temp, extra_postargs=flags
            )


core = Extension(
    "speedmlp._native.core",
    sources=["src/speedmlp/_native/core.pyx", *sorted(glob("csrc/**/*.c", recursive=True))],
    depends=[*glob("csrc/**/*.h", recursive=True), *glob("src/speedmlp/_native/*.px[di]")],
    include_dirs=["csrc"],
    define_macros=[("Py_LIMITED_API", "0x030E0000")] if USES_STABLE_ABI else [],
    py_limited_api=USES_STABLE_ABI,
)

setup(
    ext_modules=cythonize([core], build_dir="build"),
    cmdclass={"build_ext": BuildExtension},
    options={"bdist_wheel": {"py_limited_api": "cp314"}} if USES_STABLE_ABI else {},
)
