"""A steady driver on one short circuit, who does what each test scripts."""

from dataclasses import dataclass, replace

import pytest

from pacenote.blocks import Block
from pacenote.coach import make_coach
from pacenote.pipeline import run
from pacenote.session import Start
from pacenote.simulator import CARS, Driver, Outing, Truth, generate_circuit
from pacenote.simulator.mistakes import can_make

CIRCUIT = generate_circuit(8, 2300, step_m=1.0)
STEADY = Driver(cornering=0.85, braking=0.8, scatter=0.4, mistake_rate=0)


@dataclass
class Session:
    truth: Truth
    block: Block
    ran: object

    def cues(self, *kinds, lap=None):
        """Of these kinds, or else all but the ready chime."""
        return [
            cue
            for cue in self.block.cues
            if (cue.kind in kinds if kinds else cue.kind != "ready")
            and lap in (None, self.truth.lap_at(cue.time_s))
        ]

    def urging(self, lap=None):
        quiet = ("hot", "warning", "brake", "brake_earlier", "gps_lost", "gps_back", "praise")
        return [cue for cue in self.cues(lap=lap) if cue.kind not in quiet]

    def pass_at(self, lap, corner):
        return next(p for p in self.truth.passes if (p.lap, p.corner) == (lap, corner))

    def again(self, **settings):
        """The same frames, heard with other settings."""
        info = self.ran.start.info
        start = Start(replace(info, settings=replace(info.settings, **settings)))
        return replace(self, block=make_coach("pacenote", start).process(replace(self.block)))


def _outing(seed=1, driver=STEADY, **options):
    return Outing(seed, CIRCUIT, CARS["gt"], driver=driver, **options)


@pytest.fixture(scope="session")
def outing():
    return _outing


@pytest.fixture(scope="session")
def corner():
    """The number of a corner with a long straight and a real stop before it."""
    stops = [each for each in _outing().corners[1:] if can_make(each, "hot")]
    return max(stops, key=lambda each: each.brake_m - each.start_m).number


@pytest.fixture(scope="session")
def coached():
    """Drives up to lap `laps`, with adjustments by lap, and coaches the log after `edit`."""

    def coach(laps, script=None, outing=None, edit=None, known=()):
        outing = outing or _outing()
        while outing.lap <= laps:
            outing.drive_lap((script or {}).get(outing.lap))
        simulated = outing.finish()
        log = simulated.log
        if edit:
            edit(log.samples, simulated.truth)
        ran = run(log, Start(replace(log.info, driver="Steady"), known))
        return Session(simulated.truth, ran.block, ran)

    return coach
