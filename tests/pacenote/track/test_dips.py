import numpy as np

from pacenote.track.dips import turning_points


def test_a_gear_change_is_neither_a_peak_nor_a_dip():
    speeds = np.interp(range(101), (0, 20, 22, 40, 55, 80, 100), (15, 30, 29.5, 45, 25, 40, 15))
    assert turning_points(speeds.tolist(), 0.04) == ([40, 80], [55])
    assert turning_points([20.0] * 10, 0.04) == ([], [])
