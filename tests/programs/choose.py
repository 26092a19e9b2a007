"""Runs the solution, or the wrong one that the command line names."""

import sys

from splitbrain import run


def choose(classes):
    run(classes[sys.argv[1] if len(sys.argv) > 1 else "Solution"])
