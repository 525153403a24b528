"""Drives with an exported model, as a Donkeycar part or on its own.

It imports nothing from Pacenote, so a car needs only this file, NumPy, Pillow and ONNX Runtime.
"""

import time
from collections import deque
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from PIL import Image

FORMAT = "pacenote-steering/2"
CENTRE_DEG = 90.0
HISTORY = 3
STEP_S = 0.1
"""Between history entries, and between horizons."""
JITTER_S = 0.025
"""A frame this much short of a step still counts as one: tubs at 20 Hz vary by 10 ms a frame."""
MAX_GAP_S = 0.25
"""A longer pause between frames starts a new run."""
MOTION_STEP_S = 0.05
_TURNS, _ROLLS, _CHANGES = 14, 8, 4
"""How many steps back a model reads the turn rate, the roll rate and the turn rate's change."""
MOTIONS = _TURNS + _ROLLS + _CHANGES
_FASTEST_TURN = 3.0
"""In image widths a second. A real car reached about 2; beyond this the match is false."""
_ROLL_GAIN, _CHANGE_GAIN = 4.0, 3.0
"""They bring both to the size of the turn rate."""
_FAINT_EDGE, _MISMATCH = 4.0, 8.0
"""In grey levels. Stronger edges all count alike, and larger mismatches count less."""


def to_degrees(angle: float) -> float:
    """From Donkeycar's -1 (left) to 1."""
    return CENTRE_DEG * (1 + min(1.0, max(-1.0, angle)))


def fit_image(image: Image.Image, size: tuple[int, int]) -> NDArray[np.uint8]:
    """Training and driving both resize here, so that they see the same pixels."""
    return np.asarray(image.convert("RGB").resize(size, Image.Resampling.BOX))


class MotionMeter:
    """A gyro made of the camera: the top third of the view is far away, so it moves only as the
    car turns and rolls. The roll shows a turn of the wheel sooner.
    """

    def __init__(self) -> None:
        self._before: tuple[NDArray[np.float32], NDArray[np.complexfloating]] | None = None
        self._times_s: deque[float] = deque(maxlen=256)
        self._attitudes: deque[complex] = deque(maxlen=256)

    def measure(self, image: NDArray[np.uint8], time_s: float) -> NDArray[np.float32]:
        """The latest first, and 0 before the run. Turn rates are about image widths a second."""
        height, width, _ = image.shape
        view = image[: height // 3, :, 1].astype(np.float32)
        edges = np.diff(view)
        spectrum = np.fft.rfft(edges / (np.abs(edges) + _FAINT_EDGE), 2 * width)
        self._times_s.append(time_s)
        # A camera keeps a steadier beat than the loop that stamps its frames.
        period_s = max((time_s - self._times_s[0]) / max(len(self._times_s) - 1, 1), 1e-3)
        attitude = 0j
        if self._before is not None:
            reach = min(round(_FASTEST_TURN * period_s * width), width // 2)
            slides = np.roll(np.arange(-reach, reach + 1), -reach)
            match = np.fft.irfft((self._before[1] * spectrum.conj()).sum(0))
            moved = _moved(self._before[0], view, int(slides[match[slides].argmax()]))
            attitude = self._attitudes[-1] + moved / width
        self._before = view, spectrum
        self._attitudes.append(attitude)

        frames = len(self._attitudes) - 1 - np.arange(_TURNS + 1) * MOTION_STEP_S / period_s
        attitudes = np.interp(frames, np.arange(len(self._attitudes)), self._attitudes)
        rates = np.diff(attitudes) / -MOTION_STEP_S
        turns, rolls = 2 * np.tanh(np.array([rates.real, _ROLL_GAIN * rates.imag]) / 2)
        changes = _CHANGE_GAIN * (turns[:_CHANGES] - turns[1 : _CHANGES + 1])
        return np.concatenate([turns, rolls[:_ROLLS], changes], dtype=np.float32)


def _moved(before: NDArray[np.float32], after: NDArray[np.float32], slide: int) -> complex:
    """Pixels to the left and, as the imaginary part, pixels upwards at the right edge by roll.

    It is a least-squares fit to what `slide` whole pixels leave, beside pitch, zoom and exposure.
    """
    count = before.shape[1] - abs(slide)
    old, new = before[:, max(slide, 0) :][:, :count], after[:, max(-slide, 0) :][:, :count]
    both, change = old + new, new - old
    across, down = (both[1:-1, 2:] - both[1:-1, :-2]) / 4, (both[2:, 1:-1] - both[:-2, 1:-1]) / 4
    around = change[2:, 1:-1] + change[:-2, 1:-1] + change[1:-1, 2:] + change[1:-1, :-2]
    left = (change[1:-1, 1:-1] / 2 + around / 8).ravel()
    side = np.linspace(-1, 1, count - 2, dtype=np.float32)
    causes = np.array([across, down * side, down, across * side, np.ones_like(down)]).reshape(5, -1)
    weighted = causes / np.hypot(1, left / _MISMATCH)
    fitted = np.linalg.solve(weighted @ causes.T + 10 * np.eye(5), weighted @ left)
    return complex(slide + fitted[0], fitted[1])


class Runner:
    """Remembers what a model reads besides the image: its own outputs, or how the car moved."""

    def __init__(self, model: str | Path | bytes, throttle: float | None = None) -> None:
        """A given `throttle` replaces the model's, which is 0 where it has learnt none."""
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(model, options)
        found = self._session.get_modelmeta().custom_metadata_map.get("format")
        if found != FORMAT:
            raise ValueError(f"the model's format is {found}, expected {FORMAT}")
        image, *others = self._session.get_inputs()
        self._size = image.shape[2], image.shape[1]
        self._reads = {other.name for other in others}
        self._throttle = throttle
        self._past: deque[tuple[float, float]] = deque(maxlen=256)
        self._meter = MotionMeter()

    def reset(self) -> None:
        self._past.clear()
        self._meter = MotionMeter()

    def steer(self, image: NDArray[np.uint8], time_s: float) -> tuple[float, float]:
        """Degrees and throttle for an RGB frame of any size, taken at `time_s`."""
        if self._past and not 0 <= time_s - self._past[0][0] <= MAX_GAP_S:
            self.reset()
        image = fit_image(Image.fromarray(image), self._size)
        inputs: dict[str, NDArray[np.generic]] = {"image": image[None]}
        if "motions" in self._reads:
            inputs["motions"] = self._meter.measure(image, time_s)[None]
        if "history_deg" in self._reads:
            history_deg = [self._before(time_s, steps) for steps in range(1, HISTORY + 1)]
            inputs["history_deg"] = np.array([history_deg], np.float32)
        angle_deg, throttle = (output.item() for output in self._session.run(None, inputs))
        self._past.appendleft((time_s, angle_deg))
        return angle_deg, throttle if self._throttle is None else self._throttle

    def run(self, image: NDArray[np.uint8] | None) -> tuple[float, float]:
        """Donkeycar's call: steering from -1 to 1, and throttle. No frame means no throttle."""
        if image is None:
            return 0.0, 0.0
        angle_deg, throttle = self.steer(image, time.monotonic())
        return angle_deg / CENTRE_DEG - 1, throttle

    def _before(self, now_s: float, steps: int) -> float:
        latest_s = now_s - (steps * STEP_S - JITTER_S)
        return next((angle for time_s, angle in self._past if time_s <= latest_s), CENTRE_DEG)
