"""`pacenote demo`: the whole path on a simulated session, with no broker and no hardware."""

from pathlib import Path
from typing import Annotated

import typer

from pacenote_services.cli.coach import coach
from pacenote_services.cli.options import OutFolder


def demo(
    out: OutFolder = Path("out/demo"),
    seed: Annotated[int, typer.Option(min=0, help="Another circuit and driver.")] = 2,
) -> None:
    """Simulate a club driver with a few bad habits, and coach them. Nothing is stored."""
    from pacenote.logs.vbo_writer import write_vbo
    from pacenote.simulator import simulate

    file = out / "session.vbo"
    write_vbo(simulate(seed, laps=8, car="saloon", habits=3).log, file)
    coach(file, out, fresh=True)
    print(f"Open {(out / 'debrief.html').resolve()} and play coach.wav beside it.")
