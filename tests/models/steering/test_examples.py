import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from pacenote_models.steering.examples import Examples
from pacenote_models.steering.frames import ABSENT
from pacenote_models.steering.settings import choose_settings

PLAIN = {
    "mirror": False,
    "shift_px": 0,
    "lighting": 0,
    "hidden_fraction": 0,
    "history_dropout": 0,
    "history_noise_deg": 0,
}


def batch_of(frames, indices, **changes):
    torch.manual_seed(0)
    return Examples(frames, choose_settings("pcf", PLAIN | changes)).batch(torch.tensor(indices))


def test_history_and_horizons_are_a_tenth_of_a_second_apart(make_frames):
    batch = batch_of(make_frames(range(20)), [10, 3, 16])
    assert batch.history_deg.tolist() == [[8, 6, 4], [1, 90, 90], [14, 12, 10]]
    assert batch.angles_deg[0].tolist() == [10, 12, 14, 16]
    assert batch.angles_deg[2].nan_to_num(-1).tolist() == [16, 18, -1, -1]


def test_mirroring_turns_image_history_and_future_together(make_frames):
    frames = make_frames(range(20))
    batch = batch_of(frames, [10, 10], mirror=True)
    assert batch.is_mirrored.tolist() == [True, False]
    assert batch.images[0].equal(batch.images[1].flip(-1))
    assert batch.history_deg[0].equal(180 - batch.history_deg[1])
    assert batch.motions.any()
    assert batch.motions[0].equal(-batch.motions[1])
    assert batch.angles_deg[0].equal(180 - batch.angles_deg[1])
    assert np.array_equal(frames.images, make_frames(range(20)).images)


@pytest.mark.parametrize(("rate_hz", "slide_px"), [(20, 4), (10, 8), (20, -2), (30, 0)])
def test_a_view_that_slides_left_is_a_right_turn_at_any_frame_rate(make_frames, rate_hz, slide_px):
    frames = make_frames([90] * 24, np.arange(24) / rate_hz, [0] * 22 + [1] * 2)
    frames.images[:] = [np.roll(frames.images[0], -slide_px * n, axis=1) for n in range(24)]
    turn = 2 * np.tanh(slide_px / 80 * rate_hz / 2)
    assert frames.motions[21] == pytest.approx([turn] * 14 + [0] * 12, abs=0.01)
    assert not frames.motions[22].any()
    assert not frames.motions[23, 3:14].any()


@pytest.mark.parametrize("roll_deg", [0.6, -0.3])
def test_a_roll_is_told_from_a_turn_and_a_mirror_reverses_it(make_frames, roll_deg):
    frames, mirrored = make_frames([90] * 2), make_frames([90] * 2)
    places = np.arange(80) - 39.5 + 1j * (np.arange(60)[:, None] - 9.5)
    for image, angle_deg in zip(frames.images, (0, roll_deg), strict=True):
        seen = places * np.exp(1j * np.radians(angle_deg))
        image[..., 1] = 128 + 60 * np.sin(seen.real / 3) + 60 * np.sin(seen.imag / 2)
    mirrored.images[:] = frames.images[:, :, ::-1]
    widths_a_second = np.radians(roll_deg) / 2 * 20
    assert frames.motions[1, [0, 14]] == pytest.approx([0, 4 * widths_a_second], abs=0.03)
    assert mirrored.motions[1] == pytest.approx(-frames.motions[1], abs=1e-4)


def test_the_motion_family_also_learns_the_last_four_angles(make_frames):
    examples = Examples(make_frames(range(20)), choose_settings("motion", PLAIN))
    angles_deg = examples.batch(torch.tensor([10, 2])).angles_deg.nan_to_num(-1)
    assert angles_deg.tolist() == [[10, 12, 14, 16, 9, 8, 7, 6], [2, 4, 6, 8, 1, 0, -1, -1]]


def test_the_cure_replaces_history_with_another_frames(make_frames):
    batch = batch_of(make_frames(range(40)), [10, 30], history_dropout=1)
    assert batch.history_deg.tolist() == [[28, 26, 24], [8, 6, 4]]


STEPS = st.lists(
    st.tuples(st.sampled_from([0, 0.004, 0.033, 0.05, 0.1, 0.24]), st.integers(0, 9)),
    min_size=1,
    max_size=30,
)


@given(STEPS, st.data())
def test_no_present_or_future_label_reaches_an_input(make_frames, steps, data):
    time_s = np.cumsum([step_s for step_s, _ in steps])
    stretch = np.cumsum([draw == 0 for _, draw in steps])
    now = data.draw(st.integers(0, len(steps) - 1))
    angles_deg = np.arange(len(steps))
    is_known = (angles_deg < now) & (stretch == stretch[now])
    frames = make_frames(angles_deg, time_s, stretch)
    altered = make_frames(np.where(is_known, angles_deg, 170), time_s, stretch)
    one, other = (batch_of(each, [now], history_noise_deg=5) for each in (frames, altered))
    assert one.history_deg.equal(other.history_deg)
    assert one.images.equal(other.images)
    assert one.motions.equal(other.motions)
    assert one.angles_deg[0, 0] == pytest.approx(now)
    windows = np.hstack([frames.past, frames.future(4)])
    assert ((windows == ABSENT) | (stretch[windows] == stretch[:, None])).all()
