"""Learning curves."""

from pathlib import Path

from matplotlib.figure import Figure

from pacenote_models.training.loop import History
from pacenote_models.training.plots import save_plot

PANELS_PER_ROW = 3


def plot_curves(history: History, path: Path, title: str = "") -> None:
    """A panel each for the loss, the gradient norm and every validation figure."""
    epochs = history.epochs
    series = {
        "training loss": [epoch.loss for epoch in epochs],
        "gradient norm before clipping": [epoch.gradient_norm for epoch in epochs],
    }
    for name in history.best.validation:
        series[f"validation {name}"] = [epoch.validation[name] for epoch in epochs]
    rows = -(-len(series) // PANELS_PER_ROW)
    figure = Figure(figsize=(10, 2.7 * rows + 0.3), dpi=90, layout="constrained")
    for panel, (name, values) in enumerate(series.items(), start=1):
        axes = figure.add_subplot(rows, PANELS_PER_ROW, panel)
        axes.plot([epoch.number for epoch in epochs], values, marker=".")
        axes.axvline(history.best.number, color="grey", linestyle=":")
        axes.set_title(name, fontsize=10)
        axes.set_xlabel("epoch (dotted: kept)")
        axes.locator_params(axis="x", integer=True)
        axes.grid(alpha=0.3)
    figure.suptitle(title, parse_math=False)
    save_plot(figure, path)
