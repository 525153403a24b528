import subprocess
import sys

import pytest

from pacenote.coach import FrameCoach, coach_choice, make_coach
from pacenote.errors import PacenoteError
from pacenote.session import Start


def test_a_name_never_runs_a_file_and_a_typed_path_does(tmp_path):
    file, ran = tmp_path / "mine.py", tmp_path / "ran"
    file.write_text(
        f"open({str(ran)!r}, 'w').close()\nfrom pacenote.coach import FrameCoach as Coach"
    )
    for name in (str(file), "os:system", "pacenote.coach.sonic:Sonic"):
        with pytest.raises(PacenoteError, match="there are pacenote, sonic"):
            make_coach(name, Start())
    assert not ran.exists()
    make_coach(coach_choice(str(file)), Start())
    assert ran.exists()


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (None, "no such"),
        ("x = 1", "class called Coach"),
        ("def", "syntax"),
        ("class Coach:\n def __init__(self): ...", r"__init__\(self, start\)"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, source, cause):
    if source:
        (tmp_path / "mine.py").write_text(source)
    with pytest.raises(PacenoteError, match=rf"mine\.py.*{cause}"):
        make_coach(tmp_path / "mine.py", Start())


def test_a_number_in_place_of_a_tone_is_named(coached):
    class Coach(FrameCoach):
        def on_frame(self, frame):
            return 440

    with pytest.raises(PacenoteError, match="returned 440"):
        Coach(Start()).process(coached(0).block)


def test_an_installed_package_adds_a_coach(tmp_path):
    (tmp_path / "mine.py").write_text("def make(start):\n    return 'mine'")
    (info := tmp_path / "mine-1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: mine\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[pacenote.coaches]\nmine = mine:make\n")
    code = "from pacenote.coach import make_coach; print(make_coach('mine', None))"
    assert (
        subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True) == "mine\n"
    )
