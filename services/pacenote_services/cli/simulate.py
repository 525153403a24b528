"""`pacenote simulate`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from pacenote_services.cli.console import JsonFlag, print_json, print_table
from pacenote_services.cli.destination import Force, check_destination


def simulate(
    out: Annotated[Path, typer.Argument(help="The VBO file to write.", dir_okay=False)],
    seed: Annotated[int, typer.Option(min=0, help="Decides the driving and the noise.")] = 0,
    circuit_seed: Annotated[
        int | None, typer.Option(min=0, help="Decides the circuit; the seed by default.")
    ] = None,
    car: Annotated[str, typer.Option(help="kart, saloon, gt or prototype.")] = "gt",
    laps: Annotated[int, typer.Option(help="Laps between the out-lap and the in-lap.")] = 10,
    habits: Annotated[int, typer.Option(min=0, help="Bad habits to plant.")] = 3,
    grip: Annotated[float, typer.Option(help="1 is dry, about 0.7 is wet.")] = 1.0,
    traffic: Annotated[float, typer.Option(min=0, max=1, help="Its chance per corner.")] = 0.02,
    pit_lap: Annotated[list[int] | None, typer.Option(help="A lap that ends in the pits.")] = None,
    caution_lap: Annotated[list[int] | None, typer.Option(help="A lap driven slowly.")] = None,
    rate_hz: Annotated[float, typer.Option(min=1, max=100, help="Rows a second.")] = 10.0,
    gps_only: Annotated[bool, typer.Option("--gps-only", help="Leave out the pedals.")] = False,
    figure_of_eight: Annotated[bool, typer.Option("--figure-of-eight")] = False,
    force: Force = False,
    as_json: JsonFlag = False,
) -> None:
    """Write a simulated session as VBO, and print what really happened in it."""
    from pacenote import simulator
    from pacenote.logs.vbo_writer import write_vbo
    from pacenote.simulator.cars import car_named
    from pacenote.units import lap_clock

    check_destination(out, force)
    layout = seed if circuit_seed is None else circuit_seed
    session = simulator.simulate(
        seed,
        laps,
        car,
        circuit=simulator.circuit_for(layout, car_named(car), figure_of_eight),
        habits=habits,
        sensors=simulator.Sensors(rate_hz=rate_hz, gps_only=gps_only),
        grip=grip,
        traffic=traffic,
        pit_laps=pit_lap or (),
        caution_laps=caution_lap or (),
    )
    write_vbo(session.log, out)
    truth = session.truth
    if as_json:
        print_json(
            {
                "length_m": truth.circuit.length_m,
                "start_finish": truth.start_finish,
                "corners": [asdict(corner) for corner in truth.corners],
                "laps": [asdict(lap) for lap in truth.laps],
                "mistakes": [asdict(mistake) for mistake in truth.mistakes],
            }
        )
        return
    mistakes: dict[int, list[str]] = {}
    for mistake in truth.mistakes:
        apex_m = truth.corners[mistake.corner - 1].apex_m
        words = f"{mistake.kind.replace('_', ' ')} at {apex_m:.0f} m ({mistake.cost_s:.2f} s)"
        mistakes.setdefault(mistake.lap, []).append(words)
    print_table(
        ("Lap", "Time", "Kind", "Mistakes"),
        (
            (lap.number, lap_clock(lap.time_s), lap.kind, ", ".join(mistakes.get(lap.number, ())))
            for lap in truth.laps
        ),
        title=f"{out}: a {car} on a {truth.circuit.length_m:.0f} m circuit",
    )
