"""A comparison as a table and as a plot."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from pacenote_models.lidar.compare import Trials, lap_time_change_pct
from pacenote_models.training.plots import save_plot
from pacenote_services.cli.console import print_table

_ORIGINAL, _EDITED = "#8c8c8c", "#0072b2"


def print_comparison(report: dict[str, Any]) -> None:
    def row(name: str, tally: dict[str, Any], wall_starts: object) -> list[object]:
        finishes = [
            f"{tally[f'{which}_finishes']}/{tally['episodes']}" for which in ("original", "edited")
        ]
        return [name, *finishes, _percent(tally["paired_lap_time_pct"]), wall_starts or ""]

    headers = ["Track", "Original", "Edited", "Paired lap time", "Starts in a wall"]
    print_table(headers, _rows(report, row), f"{report['edit']}, {report['stage']} seeds")
    low, high = report["finishes_gained_95"]
    fastest, slowest = map(_percent, report["paired_lap_time_pct_95"])
    print(f"95% intervals: {low:+.0f} to {high:+.0f} finishes, {fastest} to {slowest} lap time.")
    print(f"Negative is faster. {report['steps_per_cpu_s']:,} steps per CPU second.")


def print_evaluation(report: dict[str, Any]) -> None:
    def row(name: str, tally: dict[str, Any], wall_starts: object) -> list[object]:
        lap = f"{tally['mean_lap_s']:.2f} s" if tally["finishes"] else "-"
        return [name, f"{tally['finishes']}/{tally['episodes']}", lap, wall_starts or ""]

    headers = ["Track", "Finishes", "Mean lap", "Starts in a wall"]
    print_table(headers, _rows(report, row), f"{report['stage'].title()} seeds")
    print("95% interval: {:.1%} to {:.1%} of starts finish.".format(*report["finish_rate_95"]))


def _rows(report: dict[str, Any], row: Any) -> list[list[object]]:
    in_wall = report["wall_starts"]["episodes"]
    rows = [row(track["track"], track, track["wall_starts"]) for track in report["tracks"]]
    rows.append(row("All", report, in_wall))
    if in_wall:
        rows += [row("  clear starts", report["clear_starts"], 0)]
        rows += [row("  in a wall", report["wall_starts"], in_wall)]
    return rows


def _percent(value: float) -> str:
    return "-" if math.isnan(value) else f"{value:+.2f}%"


def plot_comparison(trials: Trials, report: dict[str, Any], path: Path) -> None:
    from matplotlib.figure import Figure

    rows = np.arange(len(trials.tracks))
    figure = Figure((9, 1.8 + 0.27 * len(rows)), dpi=110, layout="constrained")
    finishes, times = figure.subplots(1, 2, sharey=True)
    figure.suptitle(
        f"{report['edit']} against the original: {report['stage']} seeds", parse_math=False
    )

    counts = np.isfinite(trials.lap_s).sum(axis=1)
    for which, (name, colour) in enumerate((("original", _ORIGINAL), ("edited", _EDITED))):
        label = f"{name}: {report[f'{name}_finishes']}/{report['episodes']}"
        finishes.barh(rows + 0.38 * which - 0.19, counts[:, which], 0.38, color=colour, label=label)
    clear = (~trials.in_wall).sum(axis=1)
    finishes.plot(clear, rows, "k|", markersize=13, label="starts clear of a wall")
    finishes.set_yticks(rows, trials.tracks, parse_math=False)
    finishes.set(xlabel="Finishes", ylim=(len(rows) - 0.4, -0.6))

    change_pct = lap_time_change_pct(trials.lap_s)
    times.plot(change_pct, rows, "o", color=_EDITED, alpha=0.4, markersize=4)
    times.axvline(0, color="black", linewidth=0.8)
    if report["paired_laps"]:
        label = f"mean {_percent(report['paired_lap_time_pct'])}, with its 95% interval"
        times.axvspan(*report["paired_lap_time_pct_95"], color=_EDITED, alpha=0.15, label=label)
    times.set_xlabel("Paired lap time (%; negative is faster)")
    times.grid(axis="y", alpha=0.3)
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    save_plot(figure, path)
