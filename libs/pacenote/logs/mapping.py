"""Decides which column feeds which channel."""

from __future__ import annotations

from collections import defaultdict
from textwrap import shorten
from typing import TYPE_CHECKING

import numpy as np

from pacenote.logs.channels import FIELDS, GUESSED, match, unit_of
from pacenote.logs.log import LogError
from pacenote.logs.sheet import Column
from pacenote.rows import Floats

if TYPE_CHECKING:
    from pacenote.logs.profile import Profile

Candidates = dict[str, list[Column]]
"""For each channel, the columns that could feed it, best first."""


def candidates_of(columns: list[Column], profile: Profile | None) -> Candidates:
    ranked = defaultdict(list)
    for index, column in enumerate(columns):
        if found := match(column.name, column.unit, column.device):
            column.unit = found.unit
            ranked[found.channel].append((found.rank, index))
    candidates = {}
    for name, options in ranked.items():
        sure = [option for option in options if option[0][0] < GUESSED]
        candidates[name] = [columns[index] for _, index in sorted(sure or options)]
    if profile is not None:
        _override(candidates, columns, profile)
    return {channel: found for channel, found in candidates.items() if found}


def _override(candidates: Candidates, columns: list[Column], profile: Profile) -> None:
    for name, override in profile.channels.items():
        found = candidates.pop(FIELDS[name], [])
        if override.ignore:
            continue
        if override.column is not None:
            wanted = override.column.casefold()
            found = [column for column in columns if column.name.casefold() == wanted]
        if not found:
            raise LogError(
                f"the profile's {name} needs a column {override.column or name!r}, "
                f"and there are only {names_of(columns)}"
            )
        column = found[0]
        for others in candidates.values():
            others[:] = [other for other in others if other is not column]
        column.values = column.values * override.scale + override.offset
        column.unit = column.unit if override.unit is None else unit_of(override.unit)
        candidates[FIELDS[name]] = [column]


def names_of(columns: list[Column]) -> str:
    return shorten(", ".join(repr(column.name[:40]) for column in columns), 240, placeholder=" ...")


def first_change(values: Floats) -> int:
    """The row at which a column first shows life, or its length if it never does."""
    for head in (values[:256], values):
        known = np.isfinite(head)
        if known.any():
            changed = known & (head != head[known.argmax()])
            if changed.any():
                return int(changed.argmax())
    return len(values)
