"""Whether the passes through a section fall into a quick group and a slow one."""

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from pacenote.debrief.deficit import Deficit, deficit_between, middle
from pacenote.debrief.stretch import Stretch
from pacenote.rows import Floats, Ints

_HABITUAL_SHARE = 0.3
_SPLITS_TRIED = 3
_DISTINCT_SCATTERS = 2.0
"""Over an episode, the two halves of one bell curve are less far apart than this."""
_DISTINCT_SIGMAS = 4.0
"""One or two lucky passes reach less."""
_HELD_UP_SCATTERS = 2.0


def distinct_splits(stretch: Stretch, rows: Ints) -> list[Deficit]:
    tried = (settled(deficit_between(stretch, *split), rows) for split in _splits(stretch, rows))
    return [
        deficit
        for deficit in {each.slow.tobytes(): each for each in tried if each}.values()
        if deficit.over_episode(deficit.mps / deficit.scatter_mps) > _DISTINCT_SCATTERS
        and deficit.over_episode(deficit.sigmas) > _DISTINCT_SIGMAS
    ]


def settled(deficit: Deficit, rows: Ints) -> Deficit | None:
    """Each pass joins the group that it is more like. One that is slower throughout was held up."""
    stretch = deficit.stretch
    for _ in range(3):
        if not deficit.episode.stop:
            return None
        lacking = (deficit.good_mps - stretch.speed_mps[rows]) / deficit.scatter_mps
        shape = deficit.mps / deficit.scatter_mps
        telling = slice(min(deficit.episode.start, stretch.start), deficit.episode.stop)
        is_slow = (lacking - shape / 2)[:, telling] @ shape[telling] > 0
        behind = (lacking - np.outer(is_slow, shape))[:, stretch.start : stretch.end + 1]
        free = middle(behind.T) < _HELD_UP_SCATTERS
        quick, slow = rows[free & ~is_slow], rows[free & is_slow]
        if not len(quick) or len(slow) < fewest_slow(len(rows)):
            return None
        if np.array_equal(slow, deficit.slow) and np.array_equal(quick, deficit.quick):
            break
        deficit = deficit_between(stretch, quick, slow)
    return deficit if deficit.episode.stop else None


def fewest_slow(count: int) -> int:
    return max(2, math.ceil(_HABITUAL_SHARE * count))


def _splits(stretch: Stretch, rows: Ints) -> Iterator[tuple[Ints, Ints]]:
    """Quick and slow rows. Each step votes for its best split, with the time that it explains."""
    count = len(rows)
    sizes = np.arange(1, count - fewest_slow(count) + 1)
    taken_s = stretch.taken_s[rows, stretch.start : stretch.end + 2]
    order = taken_s.argsort(axis=0)
    sums_s = np.vstack((np.zeros(taken_s.shape[1]), np.sort(taken_s, axis=0).cumsum(axis=0)))

    def spread_s(low: Ints | int, high: Ints | int) -> Floats:
        """Of the sorted passes from `low` to `high`: their total distance from their median."""
        half = (high - low) // 2
        return np.asarray(sums_s[high] - sums_s[high - half] - sums_s[low + half] + sums_s[low])

    explained_s = spread_s(0, count) - spread_s(0, sizes) - spread_s(sizes, count)
    votes: dict[tuple[int, ...], float] = defaultdict(float)
    for step, best in enumerate(explained_s.argmax(axis=0)):
        votes[tuple(sorted(order[: sizes[best], step].tolist()))] += explained_s[best, step]
    for quick in sorted(votes, key=lambda each: -votes[each])[:_SPLITS_TRIED]:
        yield rows[list(quick)], np.delete(rows, quick)
