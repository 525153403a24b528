import errno
import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pacenote.errors import PacenoteError
from pacenote.session import SessionInfo, Start
from pacenote.v1.car_pb2 import Column, RawFrames
from pacenote.wire import codec
from pacenote.wire.raw import joined
from pacenote_services.gateway.spool import Mark, Spool, spools_in

START = codec.encode_start(Start(SessionInfo(driver="Ada")))


def frame(sequence):
    return RawFrames(session="s", sequence=[sequence], time_s=[sequence / 10], rpm=[sequence])


def written(folder, count):
    spool = Spool.create(folder, "s", START)
    marks = []
    for sequence in range(count):
        spool.append(frame(sequence))
        marks.append(spool.written)
    return spool, marks


def held(spool):
    return [n for record, _ in spool.read(Mark(), spool.written) for n in record.frames.sequence]


@given(st.integers(0, 700), st.integers(0, 64))
def test_a_power_cut_anywhere_leaves_whole_frames_and_room_for_more(tmp_path_factory, size, zeros):
    spool, marks = written(tmp_path_factory.mktemp("spool"), 12)
    data = spool.path.read_bytes()
    torn = data[:size] + bytes(zeros)
    spool.path.write_bytes(torn)
    whole = [n for n, mark in enumerate(marks) if torn[: mark.offset] == data[: mark.offset]]
    again = Spool.load(spool.path)
    assert held(again) == whole
    if whole:
        again.append(frame(99))
        again.end()
        [path] = spools_in(spool.path.parent)
        assert held(Spool.load(path)) == [*whole, 99]
        assert Spool.load(path).written.frames == len(whole) + 1
        assert Spool.load(path).start() == START


def test_damage_in_the_middle_costs_one_frame(tmp_path):
    spool, marks = written(tmp_path, 6)
    data = bytearray(spool.path.read_bytes())
    data[marks[2].offset + 1] ^= 0xFF
    spool.path.write_bytes(data)
    assert held(Spool.load(spool.path)) == [0, 1, 2, 4, 5]


@pytest.mark.parametrize("before", [0, 3])
def test_a_full_disk_corrupts_nothing(tmp_path, monkeypatch, before):
    spool, _ = written(tmp_path, before)
    write, room = os.pwrite, [20]

    def nearly_full(descriptor, data, offset):
        if not room:
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(descriptor, data[: room.pop()], offset)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(os, "pwrite", nearly_full)
        spool.append(frame(50))
    spool.append(frame(51))
    assert held(Spool.load(spool.path)) == [*range(before), 51]
    assert spool.start() == START


def test_another_version_is_refused_and_left_alone(tmp_path):
    (tmp_path / "s.open").write_bytes(b"Pacenote spool 9\nwhatever")
    with pytest.raises(PacenoteError, match="not a spool of this version"):
        Spool.load(tmp_path / "s.open")


def test_joined_frames_keep_each_value_with_its_time():
    frames = [
        RawFrames(sequence=[0], time_s=[0.0], rpm=[1]),
        RawFrames(sequence=[1]),
        RawFrames(
            sequence=[2], time_s=[0.15, 0.2], brake=[2, 3], extra={"oil": Column(values=[4, 5])}
        ),
        RawFrames(sequence=[3], time_s=[0.3], rpm=[6]),
    ]
    raw = codec.decode_raw(joined(frames))
    assert raw.sequence.tolist() == [0, 1, 2, 3]
    np.testing.assert_array_equal(raw.samples["rpm"], [1, np.nan, np.nan, 6])
    np.testing.assert_array_equal(raw.samples["brake"], [np.nan, 2, 3, np.nan])
    np.testing.assert_array_equal(raw.extra["oil"], [np.nan, 4, 5, np.nan])
