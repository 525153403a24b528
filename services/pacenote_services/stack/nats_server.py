"""Finds the broker's program."""

import os
import shutil
import sys
from pathlib import Path

from pacenote.errors import PacenoteError

_DEBIAN_FOLDER = "/usr/sbin"
"""Debian's package puts it here, which is not on a user's PATH."""


def find_nats_server() -> Path:
    """Beside the interpreter, where `make` puts it, or on PATH."""
    folders = [str(Path(sys.executable).parent), os.environ.get("PATH", ""), _DEBIAN_FOLDER]
    found = shutil.which("nats-server", path=os.pathsep.join(folders))
    if found is None:
        raise PacenoteError(
            "nats-server 2.9 or later is missing: `apt install nats-server`, `brew install "
            "nats-server`, or without root, deploy/get-nats-server.sh in Pacenote's source"
        )
    return Path(found)
