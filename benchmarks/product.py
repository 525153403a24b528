"""Times every command, gRPC call and web route, with peak memory, for docs/figures.md.

    python benchmarks/product.py [--only logs,live,paddock,labs,tools] [--sizes small,usual,large]

It exits 1 if anything fails, or exists and is not timed. It needs Linux, and an idle machine. The
commands that read the public recordings are timed where PACENOTE_TEST_DATA has them.
"""

import argparse
import compileall
import inspect
import os
import shlex
import sys
import traceback
from contextlib import chdir
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from product_live import live, paddock
from product_timings import Timings, ask

from pacenote.audio.render import write_wav
from pacenote.logs import read_log
from pacenote.logs.vbo_writer import write_vbo
from pacenote.pipeline import run
from pacenote.session import Start
from pacenote.simulator import simulate

MINUTES = {"small": 2, "usual": 20, "large": 200}
ROOT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("PACENOTE_TEST_DATA", ROOT.parent / "shared/data")).resolve()
COACH, SOUND = "`coach --no-audio`", "The sound alone"


def logs(timings, minutes):
    """Logs and the store

    `coach --no-audio` includes the debrief and storing the session. `coach --fresh` adds the sound.
    """
    command = timings.command
    command("--help")
    command("simulate", f"made.vbo --car gt --seed 7 --laps {max(minutes * 2 // 3, 1)}")
    command("inspect", "log.vbo")
    command("laps", "log.vbo")
    command("export --format csv", "log.vbo copy.csv")
    command("export --format vbo", "log.vbo copy.vbo")
    command("coach --no-audio", "log.vbo --out out")
    command("coach --fresh", "log.vbo --out out")
    command("debrief", "log.vbo --out out")
    (session,) = ask("sessions")["sessions"]
    command("sessions remove", f"{session['id']} --yes")
    command("import", "log.vbo")
    command("sessions")
    command("sessions show", session["id"])
    command("sessions lock", f"{session['id']} 1")
    command("sessions unlock", session["id"])
    command("sessions exclude", f"{session['id']} 1 --undo")
    command("sessions assign", f"{session['id']} --driver other")
    (track,) = ask("tracks")["tracks"]
    command("tracks")
    command("tracks show", track["id"])
    command("tracks name", f"{track['id']} Home")
    command("tracks export", "Home --out home.geojson")
    command("tracks import", "home.geojson")
    command("tracks line", "Home --start-finish={},{}".format(*track["start_finish"]))
    command("tracks rebuild", "Home")
    log = read_log("log.vbo")
    block = run(log, Start(log.info)).block
    timings.call(SOUND, None, lambda: write_wav("a.wav", block.tones, block.cues), 1)


def labs(timings, minutes):
    """Models and labs

    The labs' sizes are 1, 5 and 50 LiDAR laps; 2,000, 20,000 and 200,000 training actions; and
    1,200, 3,000 and 21,000 camera frames. Models need laps, so their small log lasts 10 minutes,
    and `driver train` is given two logs.
    """
    command = timings.command
    log = "log.vbo" if minutes > 2 else "laps.vbo"
    command("predictor evaluate", log)
    command("predictor finetune", f"{log} --out tuned")
    command("predictor train --epochs 1", f"{log} --out own")
    command("driver train", f"{log} other.vbo")
    command("lidar drive", f"--out lidar.vbo --laps {max(minutes // 4, 1)}")
    command("lidar train", f"--out policy.npz --circuits 2 --actions {minutes * 1000}")
    command("steering record", f"tub --frames {minutes * 100 + 1000}")
    command("steering train --epochs 1", "tub --out camera")
    command("steering evaluate", "camera tub")


def tools(timings, _):
    """Commands timed at one size

    The long ones have small settings, and the rebuilds leave out all but a few short logs. The
    LiDAR lab has been compiled, which Numba does once after an install.
    """
    command = timings.command
    command("demo")
    command("bench live --seconds 1")
    command("bench soak --hours 0.05")
    command("bench coach --circuits 1")
    command("predictor cost")
    command("judge --sessions 2 --epochs 1", "--out judge.onnx")
    command("reviewer --sessions 2 --epochs 1", "--out reviewer.onnx")
    if DATA.is_dir():
        data = shlex.quote(str(DATA))
        few = "--permissive --without simulator --without AndreaBedei1/TesiAssettoCorsa"
        command("predictor held-out --model pacenote", data)
        command("predictor rebuild --family v1 --epochs 1", f"{data} {few} --out rebuilt")
        command("driver rebuild", f"{data} {few} --out rebuilt")
    else:
        for name in ("predictor held-out", "predictor rebuild", "driver rebuild"):
            timings.note(f"`{name}`", "needs `$PACENOTE_TEST_DATA`")
    command("lidar bench --only generated-1")
    command("lidar edit", "--out edited.npz")
    command("lidar evaluate --stage development")
    command("lidar compare --stage development")
    command("lidar search --actions 8192", "--out recipe.json")
    command("steering record --frames 1000", "tub")
    command("steering compare --family cf --seeds 1 --set epochs=1", "tub --out compared")
    command("steering train --family regression --epochs 1", "tub --out camera")
    command("steering export", "camera --out camera.onnx")
    command("steering drive --only generated-1 --laps 1", "expert")


GROUPS = {group.__name__: group for group in (logs, live, paddock, labs, tools)}
SIZELESS = (paddock, tools)


def write_log(path, minutes, seed):
    car, laps = ("gt", minutes + 1) if minutes > 10 else ("kart", 2 * minutes)
    log = simulate(seed, laps, car, habits=3).log
    kept = log.samples[log.samples["time_s"] <= minutes * 60]
    assert kept["time_s"][-1] > minutes * 60 - 1
    write_vbo(replace(log, samples=kept, extra={}), path)


def measure(timings, group, size, shelf):
    """In a folder and a home of its own. Logs are made once, and kept on the `shelf`."""
    timings.table, timings.size = group, size
    minutes = MINUTES[size]
    wanted = {"log.vbo": (minutes, 7), "other.vbo": (minutes, 8), "laps.vbo": (10, 7)}
    with TemporaryDirectory() as folder, chdir(folder), patch.dict(os.environ):
        os.environ["PACENOTE_HOME"] = str(Path(folder, "home"))
        for name, recipe in wanted.items():
            if not (made := shelf / "{}-{}.vbo".format(*recipe)).exists():
                write_log(made, *recipe)
            Path(name).symlink_to(made)
        try:
            group(timings, minutes)
        except Exception:
            traceback.print_exc()
            timings.failed.append(f"{group.__name__} ({size})")


def print_goals(seconds):
    print("## Speed goals\n\n| Measure | Result | Goal |\n|---|---|---|")
    for name, goal in ((COACH, 400), (SOUND, 500)):
        pace = 60 * MINUTES["usual"] / seconds[name, "usual"]
        print(f"| {name}, on 20 minutes | {pace:,.0f} times real time | At least {goal} |")
    growth = seconds[COACH, "large"] / seconds[COACH, "usual"]
    print(f"| Coaching ten times the log | {growth:.1f} times as long | At most 11 |\n")


def print_table(group, rows):
    title, _, note = inspect.getdoc(group).partition("\n\n")
    sizes = [size for size in MINUTES if any(size in cells for cells in rows.values())]
    headers = ["Time, memory"] if group in SIZELESS else [size.title() for size in sizes]
    print(f"## {title}\n\n{note}\n\n| | {' | '.join(headers)} |\n{'|---' * (len(sizes) + 1)}|")
    for name, cells in rows.items():
        print(f"| {name} | {' | '.join(cells.get(size, '') for size in sizes)} |")
    print()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default=",".join(GROUPS))
    parser.add_argument("--sizes", default=",".join(MINUTES))
    options, timings = parser.parse_args(), Timings()
    groups = [GROUPS[name] for name in options.only.split(",")]
    for folder in ("libs", "services", "models"):  # As an install leaves them.
        compileall.compile_dir(ROOT / folder, quiet=1)
    with TemporaryDirectory() as shelf:
        for group in groups:
            for size in ["small"] if group in SIZELESS else options.sizes.split(","):
                measure(timings, group, size, Path(shelf))
    if {(COACH, "usual"), (COACH, "large"), (SOUND, "usual")} <= timings.seconds.keys():
        print_goals(timings.seconds)
    for group, rows in timings.tables.items():
        print_table(group, rows)
    faults = [f"failed: {name}" for name in timings.failed]
    if len(groups) == len(GROUPS):
        faults += [f"not timed: {name}" for name in sorted(timings.untimed)]
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
