"""`python -m refbench.suite` is the `refbench` command."""

from refbench.suite.cli import main

main(prog_name="refbench")
