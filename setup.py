"""What setup.cfg cannot say: the engine is compiled, where there is a C compiler."""

import platform
import runpy
import shutil
import sysconfig
from contextlib import chdir
from pathlib import Path

from setuptools import Distribution, Extension, setup
from setuptools.command.build_ext import build_ext

STORAGE = Path("autograd/storage")
forms = runpy.run_path(str(STORAGE / "__init__.py"))
BUILT = STORAGE / forms["build_folder"]()
IS_FREE_THREADED = sysconfig.get_config_var("Py_GIL_DISABLED")


class CompileEngine(build_ext):
    def run(self):
        for stale in {*STORAGE.glob("built_*")} - {BUILT}:
            shutil.rmtree(stale)
        if self.inplace:
            BUILT.mkdir(exist_ok=True)
            if all(Path(self.get_ext_fullpath(x.name)).exists() for x in self.extensions):
                return
        self.parallel = True
        super().run()

    def build_extensions(self):
        from Cython.Build import cythonize

        # Cython wants each .pxd beside its module, and a .pyx in place of its twin.
        tree, sources = Path(self.build_temp, "autograd"), []
        shutil.rmtree(tree, ignore_errors=True)
        for module in forms["COMPILED"]:
            source = tree.joinpath(*module.split(".")).with_suffix(".py")
            source.parent.mkdir(parents=True, exist_ok=True)
            for package in source.parents[: module.count(".") + 1]:
                (package / "__init__.py").touch()
            shutil.copy(forms["source_of"](module), source)
            for twin in STORAGE.glob(f"{source.stem}.p[xy][dx]"):
                shutil.copy(twin, source.parent)
            sources.append(next(source.parent.glob(f"{source.stem}.pyx"), source))
        directives = {"language_level": 3, "annotation_typing": False, "auto_pickle": False}
        for extension, source in zip(self.extensions, sources):
            with chdir(self.build_temp):  # tracebacks will name the file by this path
                cythonize(str(source.relative_to(self.build_temp)), compiler_directives=directives)
            extension.sources = [str(source.with_suffix(".c"))]
        super().build_extensions()


def extension(module):
    return Extension(
        ".".join([*BUILT.parts, module.rpartition(".")[2]]),
        sources=[],
        define_macros=[("CYTHON_USE_TYPE_SPECS", "1")],  # so that `Value.tanh = ...` works
        # Without contraction into fused multiply-adds, it rounds as Python does.
        extra_compile_args=["-O2", "-g0", "-fno-plt", "-ffp-contract=off"],
        optional=True,
    )


class WithoutPygraphviz(Distribution):
    """pygraphviz has no wheel for free-threaded Python, and only pictures need it."""

    def parse_config_files(self, *arguments, **options):
        super().parse_config_files(*arguments, **options)
        kept = [line for line in self.install_requires if not line.startswith("pygraphviz")]
        self.install_requires = self.metadata.install_requires = kept


# The compiled engine relies on CPython's collector, and on its global lock.
can_compile = platform.python_implementation() == "CPython" and not IS_FREE_THREADED
setup(
    distclass=WithoutPygraphviz if IS_FREE_THREADED else Distribution,
    ext_modules=[*map(extension, forms["COMPILED"])] if can_compile else [],
    cmdclass={"build_ext": CompileEngine},
)
