"""`pacenote judge`."""

from pathlib import Path
from typing import Annotated

import typer

from pacenote_services.cli.console import progress
from pacenote_services.cli.destination import Force, check_destination

_VALIDATED_EVERY = 12
"""Sessions."""


def rebuild(
    out: Annotated[Path, typer.Option(help="The ONNX file to write.")],
    sessions: Annotated[int, typer.Option(min=2, max=10_000, help="How many to simulate.")] = 800,
    epochs: Annotated[int, typer.Option(min=1, max=1000)] = 24,
    force: Force = False,
) -> None:
    """Rebuild the network with which the coach tells a mistake from scatter."""
    from pacenote_models.judge.deck import Deck
    from pacenote_models.judge.examples import Corner, corners_of
    from pacenote_models.judge.sessions import session
    from pacenote_models.judge.train import train

    check_destination(out, force)
    training: list[Corner] = []
    validation: list[Corner] = []
    with progress("Driving", sessions) as advance:
        for number in range(sessions):
            (training if number % _VALIDATED_EVERY else validation).extend(
                corners_of(session(number))
            )
            advance(1)
    with progress("Training", 1) as advance:
        history = train(Deck(training), Deck(validation), epochs, out, advance)
    print(f"Wrote {out}: validation loss {history.best.validation['score']:.3f}")
