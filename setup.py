"""Everything is in setup.cfg, but for one requirement that no marker can express."""

import sysconfig

from setuptools import Distribution, setup


class WithoutPygraphviz(Distribution):
    """pygraphviz has no wheel for free-threaded Python, and only pictures need it."""

    def parse_config_files(self, *arguments, **options):
        super().parse_config_files(*arguments, **options)
        kept = [line for line in self.install_requires if not line.startswith("pygraphviz")]
        self.install_requires = self.metadata.install_requires = kept


setup(distclass=WithoutPygraphviz if sysconfig.get_config_var("Py_GIL_DISABLED") else Distribution)
