"""Writing files so that a crash or a power cut leaves the old one or the new one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(path: Path, *, private: bool = False, overwrite: bool = True) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is whole and on disk.

    Only its owner can read a `private` one. Without `overwrite`, the first of two writers wins.
    """
    make_folder(path.parent, private=private)
    draft = path.with_name(f".{os.urandom(8).hex()}.partial")
    mode = 0o600 if private else 0o666
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if overwrite:
            draft.replace(path)
        else:
            with suppress(FileExistsError):
                path.hardlink_to(draft)
        sync(path.parent)
    except OSError as error:
        if error.errno and error.filename in (None, draft, str(draft)):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise
    finally:
        with suppress(OSError):
            draft.unlink()


def make_folder(folder: Path, *, private: bool = False) -> None:
    try:
        folder.mkdir(0o700 if private else 0o777, parents=True, exist_ok=True)
    except FileExistsError as error:
        raise NotADirectoryError(error.errno, "it is a file, not a folder", str(folder)) from None


def sync(path: Path) -> None:
    """Puts a file's content, or a folder's names, on disk.

    Windows cannot open a folder, and some network and FUSE file systems refuse to sync one.
    """
    try:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError:
        if not path.is_dir():
            raise
