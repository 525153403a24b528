import errno
import stat

import pytest

from pacenote.files import replacing


def write(path, content, **options):
    with replacing(path, **options) as file:
        file.write(content)


def test_a_failed_write_leaves_the_old_file_and_names_it(tmp_path):
    path = tmp_path / "new" / "laps"
    write(path, b"old")
    with pytest.raises(OSError, match="No space") as raised, replacing(path) as file:
        file.write(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert raised.value.filename == str(path)
    assert [each.read_bytes() for each in path.parent.iterdir()] == [b"old"]


def test_a_private_file_and_its_new_folder_are_the_owners_alone(tmp_path):
    path = tmp_path / "secrets" / "token"
    write(path, b"first", private=True, overwrite=False)
    write(path, b"second", private=True, overwrite=False)
    assert [each.read_bytes() for each in path.parent.iterdir()] == [b"first"]
    assert [stat.S_IMODE(each.stat().st_mode) for each in (path, path.parent)] == [0o600, 0o700]


def test_a_file_in_the_folders_place_is_called_that(tmp_path):
    write(tmp_path / "out", b"")
    with pytest.raises(OSError, match="a file, not a folder"):
        write(tmp_path / "out" / "laps", b"")
