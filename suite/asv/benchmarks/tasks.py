"""asv reads this file from the working tree, but the import resolves in the commit being measured."""

from refbench.suite.asv.series import benchmarks

globals().update(benchmarks())
