"""An evaluation as tables and as a plot."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pacenote_models.training.plots import save_plot
from pacenote_services.cli.console import print_table

_FRAMES = {"all": "all frames", "corners": "corner passes"}


def _cell(values: Sequence[float], style: str = ".2f") -> str:
    return "/".join(format(value, style) for value in values) if math.isfinite(values[0]) else ""


def print_evaluation(figures: Mapping[str, Any]) -> None:
    print("Mean errors at 0.5/1/2 s, on flying laps from the third on. Speeds are in km/h.\n")
    for subset, title in _FRAMES.items():
        rows = [
            (
                name,
                _cell(of["speed_kmh"]),
                _cell(of["bias_kmh"], "+.2f"),
                _cell(of["in_band"], ".0%"),
            )
            for name, of in figures[subset].items()
        ]
        print_table(("Model", "Speed", "Bias", "In the band"), rows, f"Mean of circuits, {title}")
    for file, of_file in figures["files"].items():
        rows = [
            (name, _cell(of["speed_kmh"]), _cell(of["brake"]), _cell(of["throttle_pct"], ".1f"))
            for name, of in of_file["all"].items()
        ]
        brake = f"Brake {of_file['brake_unit']}"
        print_table(
            ("Model", "Speed", brake, "Throttle %"), rows, f"{file}, {of_file['frames']} frames"
        )


def plot_evaluation(figures: Mapping[str, Any], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 4), layout="constrained")
    for panel, (subset, title) in enumerate(_FRAMES.items(), start=1):
        axes = figure.add_subplot(1, len(_FRAMES), panel, title=title.capitalize(), yscale="log")
        for name, of in figures[subset].items():
            axes.plot(
                figures["horizons_s"], of["speed_kmh"], marker="o", label=name.replace("$", r"\$")
            )
        axes.set(
            xlabel="Horizon (s)", ylabel="Mean speed error (km/h)", xticks=figures["horizons_s"]
        )
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter(
            lambda value, _: f"{value:g}" if f"{value:e}"[0] in "235" else ""
        )
        axes.grid(alpha=0.3, which="both")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center")
    save_plot(figure, path)
