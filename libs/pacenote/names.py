"""Text that people choose: the names of drivers, cars, circuits and corners."""

from pacenote.errors import PacenoteError

LONGEST_NAME = 80


def is_name(text: str) -> bool:
    """The empty text counts: it takes a name away, or leaves it as it is."""
    return len(text) <= LONGEST_NAME and text.isprintable()


def checked_name(text: str) -> str:
    if not is_name(text):
        raise PacenoteError(f"a name is up to {LONGEST_NAME} printable characters")
    return text.strip()


def printable(text: str) -> str:
    """A user's or a file's text must not drive a terminal."""
    return "".join(filter(str.isprintable, text))
