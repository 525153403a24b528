"""`pacenote reviewer`."""

from pathlib import Path
from typing import Annotated

import typer

from pacenote_services.cli.console import progress
from pacenote_services.cli.destination import Force, check_destination


def rebuild(
    out: Annotated[Path, typer.Option(help="The ONNX file to write.")],
    sessions: Annotated[int, typer.Option(min=2, max=10_000, help="How many to simulate.")] = 2500,
    epochs: Annotated[int, typer.Option(min=1, max=1000)] = 26,
    force: Force = False,
) -> None:
    """Rebuild the network with which the debrief names habits and their cost."""
    from pacenote_models.reviewer.examples import examples_of
    from pacenote_models.reviewer.train import train
    from pacenote_models.training.sessions import drive

    check_destination(out, force)
    with progress("Driving", sessions) as advance:
        training, validation = drive(sessions, examples_of, advance)
    with progress("Training", 1) as advance:
        history = train(training, validation, epochs, out, advance)
    print(f"Wrote {out}: validation loss {history.best.validation['score']:.3f}")
