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

FORMAT = "pacenote-steering/1"
CENTRE_DEG = 90.0
HISTORY = 3
STEP_S = 0.1
"""Between history entries, and between horizons."""
JITTER_S = 0.025
"""A frame this much short of a step still counts as one: tubs at 20 Hz vary by 10 ms a frame."""
MAX_GAP_S = 0.25
"""A longer pause between frames starts a new run."""
TURNS, TURN_STEP_S = 14, 0.05
"""How many earlier turn rates a model reads, and how long each is measured over."""
_FASTEST_TURN = 3.0
"""In image widths a second. A real car reached about 2; beyond this the match is false."""
_SUBPIXELS = 8


def to_degrees(angle: float) -> float:
    """From Donkeycar's -1 (left) to 1."""
    return CENTRE_DEG * (1 + min(1.0, max(-1.0, angle)))


def fit_image(image: Image.Image, size: tuple[int, int]) -> NDArray[np.uint8]:
    """Training and driving both resize here, so that they see the same pixels."""
    return np.asarray(image.convert("RGB").resize(size, Image.Resampling.BOX))


class TurnMeter:
    """A gyro made of the camera: the top third of the view is far away, so it slides sideways
    only as the car turns.
    """

    def __init__(self) -> None:
        self._spectrum: NDArray[np.complexfloating] | None = None
        self._times_s: deque[float] = deque(maxlen=256)
        self._headings: deque[float] = deque(maxlen=256)

    def measure(self, image: NDArray[np.uint8], time_s: float) -> NDArray[np.float32]:
        """The latest turn rates first, in image widths a second to the right. 0 before the run."""
        height, width, _ = image.shape
        edges = np.diff(image[: height // 3, :, 1].astype(np.float32))
        spectrum, heading = np.fft.rfft(edges, 2 * width), 0.0
        if self._spectrum is not None:
            steps = width * _SUBPIXELS
            match = np.fft.irfft((self._spectrum * spectrum.conj()).sum(0), 2 * steps)
            slide = (int(match.argmax()) / steps + 1) % 2 - 1
            most = _FASTEST_TURN * (time_s - self._times_s[-1])
            heading = self._headings[-1] + min(most, max(-most, slide))
        self._spectrum = spectrum
        self._times_s.append(time_s)
        self._headings.append(heading)
        earlier_s = time_s - TURN_STEP_S * np.arange(TURNS + 1)
        headings = np.interp(earlier_s, self._times_s, self._headings)
        return np.asarray((headings[:-1] - headings[1:]) / TURN_STEP_S, np.float32)


class Runner:
    """Remembers what a model reads besides the image: its own outputs, or how the car turned."""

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
        self._meter = TurnMeter()

    def reset(self) -> None:
        self._past.clear()
        self._meter = TurnMeter()

    def steer(self, image: NDArray[np.uint8], time_s: float) -> tuple[float, float]:
        """Degrees and throttle for an RGB frame of any size, taken at `time_s`."""
        if self._past and not 0 <= time_s - self._past[0][0] <= MAX_GAP_S:
            self.reset()
        image = fit_image(Image.fromarray(image), self._size)
        inputs: dict[str, NDArray[np.generic]] = {"image": image[None]}
        if "turns" in self._reads:
            inputs["turns"] = self._meter.measure(image, time_s)[None]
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
