"""The command line: parse arguments, make one library call, print."""

from kernelasr.cli.app import main

__all__ = ["main"]
