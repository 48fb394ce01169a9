"""The optional compile step: each module that has a .pxd file beside it goes through Cython.

EVENTCODEC_COMPILE=yes makes a failure fatal, no skips the step, and unset tries it.
"""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

MODE = os.environ.get("EVENTCODEC_COMPILE", "")
if MODE not in ("", "yes", "no"):
    sys.exit(f"EVENTCODEC_COMPILE must be yes, no or unset, not {MODE!r}")

# Annotations are for mypy. C types come from the .pxd files alone, so both builds take the same
# arguments.
DIRECTIVES = {
    "language_level": 3,
    "annotation_typing": False,
    "auto_pickle": False,
    "nonecheck": True,  # An object whose constructor never ran must raise, and not crash.
}


def extensions():
    if MODE == "no" or sys.implementation.name != "cpython":
        return []
    return [
        Extension(".".join(pxd.with_suffix("").parts[1:]), [pxd.with_suffix(".py").as_posix()])
        for pxd in sorted(Path("codec").rglob("*.pxd"))
    ]


class CompileAllOrNothing(build_ext):
    """Compiled modules call each other through C, so a partial build could not be imported."""

    def run(self):
        try:
            self.translate()
            self.parallel = self.parallel or os.cpu_count()
            super().run()
        except Exception as error:
            if MODE == "yes":
                raise
            print(f"eventcodec: not compiled ({error}); installing pure Python", file=sys.stderr)
            for extension in self.extensions:
                Path(self.get_ext_fullpath(extension.name)).unlink(missing_ok=True)
            self.extensions = []

    def translate(self):
        from Cython.Build import cythonize

        translated = cythonize(
            self.extensions,
            build_dir=self.build_temp,
            include_path=["codec"],
            compiler_directives=DIRECTIVES,
            cache=os.environ.get("CYTHON_CACHE_DIR", False),
            quiet=True,
        )
        sources = {extension.name: extension.sources for extension in translated}
        for extension in self.extensions:
            extension.sources = sources[extension.name]
            if os.name == "posix":
                level = [] if "-O" in os.environ.get("CFLAGS", "") else ["-O2"]
                extension.extra_compile_args = [*level, "-g0"]


# A reused build folder would carry one build's compiled modules into the next one's wheel.
with TemporaryDirectory() as build_base:
    setup(
        ext_modules=extensions(),
        cmdclass={"build_ext": CompileAllOrNothing},
        options={"build": {"build_base": build_base}},
    )
