"""The default coach: it compares each pass with the driver's own best, and is mostly silent."""

from math import inf

from pacenote import shipped
from pacenote.blocks import TrackChange
from pacenote.coach import judge
from pacenote.coach.arbiter import Arbiter, Words
from pacenote.coach.base import Frame, FrameCoach
from pacenote.coach.circuit import Circuit
from pacenote.coach.habits import WORDS
from pacenote.coach.receiver import GpsWatch, is_fresh
from pacenote.laps import Lap
from pacenote.rows import Running, Tone
from pacenote.session import Start

_NOTICES = {
    "gps_lost": ("GPS lost", "no position for 2 s"),
    "gps_back": ("GPS is back", "a steady position for 2 s"),
}
_NOTICE_WAIT_S = 3.0
_LAP_WAIT_SHARE = 0.8
"""Of the next lap. On a twisty circuit the first calm stretch can be far round it."""


class PersonalCoach(FrameCoach):
    def __init__(self, start: Start) -> None:
        super().__init__(start)
        self._arbiter = Arbiter(start.info.settings)
        self._gps = GpsWatch()
        shipped.network(judge.WEIGHTS)  # Loading it later would hold up a frame in a corner.
        self._circuit: Circuit | None = None
        self._best_lap_s = inf

    def on_track(self, change: TrackChange) -> None:
        self._circuit = Circuit(change, self._arbiter)
        flying_s = (lap.time_s for lap in change.laps if lap.kind == "flying")
        self._best_lap_s = min(flying_s, default=inf)

    def on_lap(self, lap: Lap) -> None:
        if self._circuit:
            self._circuit.memory.count(lap)
        if lap.kind != "flying":
            return
        if self.info.settings.speak_laps:
            expires_s = lap.start_s + (1 + _LAP_WAIT_SHARE) * lap.time_s
            for text in lap_words(lap.time_s, self._best_lap_s):
                self._arbiter.wait_with(Words("lap", text, f"lap {lap.number}", expires_s))
        self._best_lap_s = min(self._best_lap_s, lap.time_s)

    def on_frame(self, frame: Frame) -> Tone | None:
        signals, place, circuit, arbiter = frame.signals, frame.place, self._circuit, self._arbiter
        if (notice := self._gps.step(signals)) == "ready":
            self.say(notice, reason="GPS has a position")
        elif notice:
            expires_s = signals.time_s + _NOTICE_WAIT_S
            arbiter.wait_with(Words(notice, *_NOTICES[notice], expires_s, notice=True))

        tone, calm_s, call_ahead = None, 0.0, False
        if circuit is not None:
            circuit.follow(frame)
            on_line = (
                place.running == Running.FLYING and abs(place.offset_m) < circuit.memory.off_line_m
            )
            if on_line and is_fresh(signals):
                tone, reason = circuit.tone(frame)
                if tone and circuit.section:
                    self.sound(tone, circuit.section.corner, reason)
                else:
                    calm_s = circuit.calm.ahead_s(place.lap_distance_m)
                    self._call(circuit, frame, calm_s)
                    until_call_s = circuit.calls.until_next_s(
                        place.lap_distance_m, signals.speed_mps
                    )
                    calm_s, call_ahead = min(calm_s, until_call_s), until_call_s < inf
            else:
                circuit.interrupt()
        arbiter.heard(tone)
        if words := arbiter.waiting(signals, place.lap, calm_s, call_ahead):
            self.say(words.kind, words.text, words.corner, words.reason)
        return tone

    def _call(self, circuit: Circuit, frame: Frame, calm_s: float) -> None:
        if call := circuit.call(frame, calm_s):
            habit = call.habit
            if self._arbiter.allows(WORDS[habit.kind], frame.signals, frame.place.lap):
                self.say(habit.kind, WORDS[habit.kind], call.section.corner, habit.evidence)
                circuit.calls.make(call)


def lap_words(time_s: float, best_s: float) -> list[str]:
    """Such as "1 oh 5.3" and "0.4 faster" than the best before. Apart, they fit short straights."""
    minutes, tenths = divmod(int(time_s * 10), 600)
    seconds = f"{tenths / 10:.1f}"
    texts = [f"{minutes} {'oh ' * (tenths < 100)}{seconds}" if minutes else seconds]
    gap_s = time_s - best_s
    if 0.05 <= abs(gap_s) < 59:
        texts.append(f"{abs(gap_s):.1f} {'slower' if gap_s > 0 else 'faster'}")
    return texts
