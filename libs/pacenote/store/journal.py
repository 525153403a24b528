"""The recording of a session that is still running. It only ever grows by whole records."""

import io
import os
from pathlib import Path

import numpy as np

from pacenote import files
from pacenote.logs.log import LogError
from pacenote.rows import Ints
from pacenote.session import Start
from pacenote.store.recording import Encoder, read_recording
from pacenote.v1.car_pb2 import RawFrames


class Journal:
    """Opening an existing file carries on from its last whole record, with its own `start`."""

    def __init__(self, path: Path, session: str, start: Start) -> None:
        self.path, self.start = path, start
        self.sequence: Ints = np.empty(0, np.int64)
        """The frames that it held when it was opened."""
        self._size_bytes = 0
        if path.exists():
            try:
                held = read_recording(path)
                self.start, self.sequence = held.start, held.sequence
                self._size_bytes = held.whole_bytes
            except LogError:
                # Most likely cut off inside its Start, but a file that we cannot read is kept.
                path.replace(path.with_suffix(".unreadable"))
        self._waiting = io.BytesIO()
        self._encoder = Encoder(self._waiting, self.start, session, packed=False)
        if self._size_bytes:
            self._forget_waiting()
        self.sync()
        files.sync(path.parent)

    def append(self, frames: RawFrames) -> None:
        """Nothing is on disk until `sync`. The caller removes duplicates."""
        if frames.sequence:
            self._encoder.add_frames(frames)

    def sync(self) -> None:
        """If this raises OSError, the file is as it was and the frames wait for the next call."""
        self.path.touch()
        with self.path.open("r+b", buffering=0) as stream:
            try:
                stream.seek(self._size_bytes)
                data = memoryview(self._waiting.getvalue())
                while data:
                    data = data[stream.write(data) :]
                stream.truncate()
                os.fsync(stream.fileno())
            except OSError:
                stream.truncate(self._size_bytes)
                raise
            self._size_bytes = stream.tell()
        self._forget_waiting()

    def _forget_waiting(self) -> None:
        self._waiting.seek(0)
        self._waiting.truncate()
