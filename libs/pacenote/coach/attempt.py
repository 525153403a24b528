"""What is prepared for a section before the car gets there, and the pass in progress."""

from dataclasses import dataclass
from typing import Any

from pacenote.coach.habits import Loss, habit_in, recent_losses
from pacenote.coach.judge import Watch
from pacenote.coach.limits import limit_for
from pacenote.coach.memory import Memory
from pacenote.coach.pacing import Pacing
from pacenote.coach.receiver import is_precise
from pacenote.coach.safety import Safety
from pacenote.coach.sections import Section
from pacenote.coach.targets import Target, best_for, within_a_step
from pacenote.rows import Signals, Tone

_ENOUGH_COMPANY = 3


@dataclass(frozen=True, eq=False)
class Brief:
    section: Section
    best: Target
    target: Target | None
    """`best` within a step of this stint: the most that a tone asks for."""
    habit: Loss | None
    last: Loss | None
    """What the last pass lost."""
    incident: bool

    @property
    def overdriven(self) -> bool:
        return any(loss and loss.kind == "brake_earlier" for loss in (self.habit, self.last))

    @property
    def may_urge(self) -> bool:
        return not (self.incident or self.overdriven)


def brief_for(memory: Memory, section: Section) -> Brief | None:
    best = best_for(memory, section)
    if best is None:
        return None
    recent = recent_losses(memory, section, best)
    habit, last = habit_in(recent), recent[-1] if recent else None
    target = within_a_step(memory, section, best)
    return Brief(section, best, target, habit, last, memory.histories[section.index].incident)


class Attempt:
    """Judges one pass. A pass that has been warned is not then hurried."""

    def __init__(self, memory: Memory, brief: Brief, delay_s: float, easing: bool) -> None:
        section, best = brief.section, brief.best
        self.brief = brief
        self.interrupted = False
        company = memory.company(section)
        wary = easing or len(company) < _ENOUGH_COMPANY
        self.watch = Watch(section, company, memory.scatter.unsteadiness)
        self._safety = Safety(
            section, best, limit_for(memory, section, best), delay_s, brief.overdriven
        )
        history = memory.histories[section.index]
        self._limits_known = len(history.stint) > 1 or bool(history.earlier)
        self._pacing = (
            Pacing(section, brief.target, self.watch, delay_s, wary) if brief.target else None
        )

    @property
    def warned(self) -> bool:
        return self._safety.warned

    @property
    def backed_off(self) -> bool:
        return self._pacing is not None and self._pacing.backed_off

    def step(
        self, along_m: float, signals: Signals, forecast: Any, may_urge: bool
    ) -> tuple[Tone | None, str]:
        """The tone, safety first, and the reason for it."""
        safety = self._safety
        self.watch.see(along_m, signals)
        tone = None
        if self._limits_known:
            tone = safety.step(along_m, signals, forecast, is_precise(signals))
        if self._pacing is not None:
            may_urge = may_urge and self.brief.may_urge and not (safety.warned or self.interrupted)
            if pace := self._pacing.step(along_m, signals, forecast, may_urge):
                return pace, self._pacing.reason
        return tone, safety.reason
