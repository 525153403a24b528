"""What the writers share."""

from pacenote.logs.channels import SCALES, match
from pacenote.logs.log import Log

ROWS_AT_ONCE = 20_000


def logged_unit(log: Log, channel: str, usual: str) -> str:
    """A sample's unit. The reader cannot convert counts, so they keep the logger's label."""
    source = log.info.sources.get(channel)
    return usual if source is None or source.unit in SCALES.get(channel, ()) else source.unit


def spare_name(name: str, unit: str) -> str:
    """An unmapped column's name, changed if it would be read back as a channel."""
    return f"{name}_other" if match(name, unit) else name
