"""`pacenote judge`."""

from pathlib import Path
from typing import Annotated

import typer

from pacenote_services.cli.console import progress
from pacenote_services.cli.destination import Force, check_destination


def rebuild(
    out: Annotated[Path, typer.Option(help="The ONNX file to write.")],
    data: Annotated[
        Path | None, typer.Option(help="The public recordings, to learn from people's laps too.")
    ] = None,
    sessions: Annotated[int, typer.Option(min=2, max=10_000, help="How many to simulate.")] = 2500,
    epochs: Annotated[int, typer.Option(min=1, max=1000)] = 12,
    force: Force = False,
) -> None:
    """Rebuild the network with which the coach tells a mistake from scatter."""
    from pacenote_models.judge.deck import Deck
    from pacenote_models.judge.examples import corners_of
    from pacenote_models.judge.people import corners_in
    from pacenote_models.judge.train import train
    from pacenote_models.training.sessions import drive

    check_destination(out, force)
    with progress("Reading", 1) as advance:
        people = corners_in(data, advance) if data else []
    with progress("Driving", sessions) as advance:
        training, validation = drive(sessions, corners_of, advance)
    with progress("Training", 1) as advance:
        history = train(Deck(training + people), Deck(validation), epochs, out, advance)
    print(f"Wrote {out}: validation loss {history.best.validation['score']:.3f}")
