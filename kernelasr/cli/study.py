"""`kernelasr study`: one subcommand for each study."""

from kernelasr.cli.app import new_app

study = new_app()


@study.callback()
def _study() -> None:
    """Study syllables, the size of language units, or writing systems, on your own speech."""
