"""The heavy packages that parts of a study need. Without one, the rest of the study still runs."""

import logging
from importlib.util import find_spec

log = logging.getLogger(__name__)

NAMES = {"torch": "PyTorch", "opensmile": "openSMILE (free for non-commercial use only)"}


def has_extra(package: str, needed_for: str) -> bool:
    """Whether a package is installed. If not, one line says what is lost and what to install."""
    if find_spec(package) is None:
        message = "leaving out %s, for want of %s: pip install 'kernelasr[%s]'"
        log.warning(message, needed_for, NAMES[package], package)
        return False
    return True
