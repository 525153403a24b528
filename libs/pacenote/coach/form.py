"""Whether the driver is on the pace. Slow everywhere is the road or a flag, and not the driver."""

from collections import deque

from pacenote.coach.attempt import Brief
from pacenote.coach.habits import off_the_pace
from pacenote.coach.passes import Pass

_SLOW_SIGMAS, _SLOW_SHARE = 2.0, 0.03
"""A corner is slow when its lowest speed is down by both."""
_SURPRISES_IN_A_ROW, _FAR_SHARE = 2, 0.12
"""Slow corners that were not slow last time. One as slow as rain would make it counts twice."""
_MOST_SLOW_SHARE, _FEWEST_SLOW = 0.55, 3
_EASING_PASSES, _EASING_SIGMAS, _CRUISING_SIGMAS, _MOST_SIGMAS = 3, 0.8, 1.5, 2.0
"""An in-lap starts as a little time lost at each corner. One mistake must not look like that.
Easing makes the coach wary, and cruising silences it."""


class Form:
    def __init__(self) -> None:
        self._slow: dict[int, bool] = {}
        self._surprises = 0
        self._lost_sigmas: deque[float] = deque(maxlen=_EASING_PASSES)
        self._conditions_changed = False
        self.backed_off = False
        """The last pass was far too slow, or was not on a flying lap."""

    @property
    def on_the_pace(self) -> bool:
        cruising = sum(self._lost_sigmas) > _EASING_PASSES * _CRUISING_SIGMAS
        return not (self.backed_off or self._conditions_changed or cruising)

    @property
    def easing(self) -> bool:
        return sum(self._lost_sigmas) > _EASING_PASSES * _EASING_SIGMAS

    def add(self, brief: Brief, done: Pass) -> None:
        target = brief.target or brief.best
        lost_sigmas = (done.marks.time_s - target.marks.time_s) / target.sigmas.time_s
        self._lost_sigmas.append(0.0 if brief.habit else min(lost_sigmas, _MOST_SIGMAS))
        usual_mps = target.marks.apex_mps
        least_mps = max(_SLOW_SIGMAS * target.sigmas.apex_mps, _SLOW_SHARE * usual_mps)
        slow = usual_mps - done.marks.apex_mps > least_mps
        self._slow[brief.section.index] = slow
        far = done.marks.apex_mps < (1 - _FAR_SHARE) * usual_mps
        self._surprises = self._surprises + (brief.last is None) * (1 + far) if slow else 0
        most = max(_MOST_SLOW_SHARE * len(self._slow), _FEWEST_SLOW)
        everywhere = sum(self._slow.values()) >= most
        self._conditions_changed = everywhere or self._surprises >= _SURPRISES_IN_A_ROW
        self.backed_off |= off_the_pace(brief.section, target, done)
