"""Rebuilds the clips: `python -m pacenote_models.voice`, with the `voice` extra.

Piper is under the GPL, so it goes in a throwaway environment and is only run as a program.
"""

import json
import subprocess
import venv
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import numpy as np
import soundfile
import typer
from scipy.signal import butter, resample_poly, sosfilt

from pacenote.audio.shapes import SAMPLE_HZ
from pacenote.audio.voice import CLIPS, clip_path
from pacenote.rows import Floats
from pacenote_models.voice.listener import Listener
from pacenote_models.voice.phrases import NUMBERS, WORDS, spelt_out

REPOSITORY = "rhasspy/piper-voices"
VOICE = "en/en_GB/cori/high/en_GB-cori-high.onnx"
CREDIT = "Piper voice en_GB-cori-high by Bryce Beattie, from public-domain LibriVox recordings"
PACE = "0.9"
"""Piper's length scale: a little brisk, because a call has to fit on a short straight."""
PEAK = 0.8
QUIET = 0.015
"""Of the peak. Quieter ends are trimmed."""
MARGIN_S = 0.04
TAKES = 6


def _finish(samples: Floats, rate_hz: int) -> Floats:
    """Trimmed, and evened out in level to carry over an engine."""
    samples = resample_poly(samples, SAMPLE_HZ, rate_hz)
    samples = sosfilt(butter(2, 150, "highpass", fs=SAMPLE_HZ, output="sos"), samples)
    samples /= np.abs(samples).max()
    loud = np.flatnonzero(np.abs(samples) > QUIET)
    margin = round(MARGIN_S * SAMPLE_HZ)
    samples = np.pad(samples, margin)[loud[0] : loud[-1] + 2 * margin]
    evened: Floats = PEAK * np.tanh(1.5 * samples) / np.tanh(1.5)
    return evened


def _speak(tools: Path, folder: Path, lines: Sequence[str]) -> list[Floats]:
    files = (VOICE, f"{VOICE}.json")
    subprocess.run(
        [tools / "hf", "download", REPOSITORY, *files, "--local-dir", folder], check=True
    )
    subprocess.run(
        [tools / "piper", "-m", folder / VOICE, "-d", folder / "spoken", "--length-scale", PACE],
        input="\n".join(map(spelt_out, lines)),
        text=True,
        check=True,
    )
    paths = sorted((folder / "spoken").glob("*.wav"), key=lambda path: int(path.stem))
    return [_finish(*soundfile.read(path)) for path in paths]


def rebuild(
    tools: Annotated[
        Path | None, typer.Option(help="A folder that already has `piper` and `hf`.")
    ] = None,
) -> None:
    with TemporaryDirectory() as folder:
        if tools is None:
            venv.create(Path(folder) / "venv", with_pip=True)
            tools = Path(folder) / "venv" / "bin"
            subprocess.run([tools / "pip", "install", "piper-tts", "huggingface_hub"], check=True)
        takes = _speak(tools, Path(folder), [*NUMBERS, *WORDS * TAKES])
    clips, listener = dict(zip(NUMBERS, takes, strict=False)), Listener()
    for first, phrase in enumerate(WORDS, len(NUMBERS)):
        clips[phrase.lower().rstrip(".")] = listener.clearest(phrase, takes[first :: len(WORDS)])
    for old in CLIPS.glob("*.opus"):
        old.unlink()
    for phrase, samples in clips.items():
        soundfile.write(
            clip_path(phrase), samples, SAMPLE_HZ, "OPUS", format="OGG", compression_level=0.9
        )
    seconds = {phrase: round(len(samples) / SAMPLE_HZ, 3) for phrase, samples in clips.items()}
    index = {"version": 1, "credit": CREDIT, "seconds": seconds}
    (CLIPS / "index.json").write_text(json.dumps(index, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    typer.run(rebuild)
