"""Where Pacenote keeps its data."""

import os
from pathlib import Path

from platformdirs import user_data_path


def home() -> Path:
    """`PACENOTE_HOME`, or the platform's data folder. It may not exist yet."""
    return Path(os.environ.get("PACENOTE_HOME") or user_data_path("pacenote")).expanduser()


def models_folder() -> Path:
    """Where the user's own trained models are."""
    return home() / "models"
