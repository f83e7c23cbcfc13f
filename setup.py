"""Builds the Cython extensions. Everything else is declared in pyproject.toml."""

import os
import platform
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup

SOURCE = Path("src")
# Bounds checks on; add CFLAGS=-fsanitize=address for fuzzing.
DEBUG = bool(os.environ.get("PISCAN_DEBUG_BUILD"))
GENERATED = Path("build/cython-debug" if DEBUG else "build/cython")

# These are built once per instruction level, and piscan.simd picks one at import.
VECTORISED = {"piscan._kernels", "piscan.crf._likelihood"}
AVX2 = ["-mavx2", "-mfma", "-mbmi2"]
AVX512 = [*AVX2, "-mavx512f", "-mavx512bw", "-mavx512dq", "-mavx512vl", "-mprefer-vector-width=512"]
LEVELS = {"avx2": AVX2, "avx512": AVX512} if platform.machine() == "x86_64" else {}
# Sums may be reordered into lanes. Not -ffast-math, which alters the whole process's arithmetic.
REORDER = [
    "-fassociative-math",
    "-ffinite-math-only",
    "-fno-math-errno",
    "-fno-signed-zeros",
    "-fno-trapping-math",
]


def extension(name, source, flags=()):
    common = ["-O1", "-g"] if DEBUG else ["-O3", "-g0"]
    return Extension(name, [str(source)], extra_compile_args=[*common, *flags])


def under_another_name(source, name):
    """Cython makes one module per file, so each level gets a file that includes the source."""
    alias = GENERATED / f"{name.replace('.', '_')}.pyx"
    if not alias.exists():
        GENERATED.mkdir(parents=True, exist_ok=True)
        alias.write_text(f'include "{source.relative_to(SOURCE).as_posix()}"\n')
    return alias


def extensions():
    for source in sorted(SOURCE.rglob("*.pyx")):
        name = ".".join(source.relative_to(SOURCE).with_suffix("").parts)
        if name not in VECTORISED:
            yield extension(name, source)
            continue
        yield extension(name, source, REORDER)
        for level, flags in LEVELS.items():
            variant = f"{name}_{level}"
            yield extension(variant, under_another_name(source, variant), [*REORDER, *flags])


setup(
    packages=[*find_packages(str(SOURCE)), "piscan.models"],
    package_dir={"": str(SOURCE), "piscan.models": "models"},
    package_data={
        "": ["*.pyi", "py.typed", "templates/*", "static/*"],
        "piscan.models": ["*.md", "*.npy", "*.npz"],
    },
    include_package_data=False,
    ext_modules=cythonize(
        list(extensions()),
        build_dir=str(GENERATED),
        include_path=[str(SOURCE)],
        compiler_directives={
            "language_level": 3,
            "boundscheck": DEBUG,
            "initializedcheck": DEBUG,
            "wraparound": False,
            "cdivision": True,
        },
    ),
    options={"build_ext": {"parallel": min(os.cpu_count() or 1, 8)}},
)
