"""The plugin that pytest loads wherever refbench is installed. Until a backend is named it adds only its options."""

from pathlib import Path

import pytest

FLAGS = ("backend", "mode", "device", "dtype", "tier")


def pytest_addoption(parser: pytest.Parser) -> None:
    add_options(parser, "--refbench-")
    parser.addini("refbench_backends", "backends to run refbench's catalogue against", type="args")


def add_options(parser: pytest.Parser, prefix: str) -> None:
    group = parser.getgroup("refbench")
    for flag in FLAGS:
        group.addoption(
            prefix + flag, action="append", dest=f"refbench_{flag}s", metavar="NAME", help="as in refbench check"
        )
    group.addoption(
        f"{prefix}profile",
        dest="refbench_profile",
        metavar="NAME",
        help="as in refbench check; without it, the ordinary tier",
    )


def pytest_configure(config: pytest.Config) -> None:
    """A backend in the configuration joins a run of the whole project; one on the command line joins any run."""
    whole_project = config.args_source is not pytest.Config.ArgsSource.ARGS
    asked = config.getoption("refbench_backends") or (whole_project and config.getini("refbench_backends"))
    if asked and not config.pluginmanager.has_plugin("refbench.suite.testing.fixtures"):
        config.pluginmanager.import_plugin("refbench.suite.testing.fixtures")
        config.args.append(str(Path(__file__).with_name("cells.py")))
