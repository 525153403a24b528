"""Everything that the voice can say."""

CALLS = (
    "Brake a little later.",
    "Brake earlier.",
    "Release the brake.",
    "Carry more speed.",
    "Throttle sooner.",
    "Stop coasting.",
    "That's better.",
)
NOTICES = ("GPS lost.", "GPS is back.", "Coach off.", "Best lap.")
JOINERS = ("point", "oh", "faster.", "slower.", "minutes")
FOR_OTHER_COACHES = (
    "Turn",
    "Lap",
    "Left.",
    "Right.",
    "Brake.",
    "Brake later.",
    "Brake harder.",
    "Lift.",
    "Full throttle.",
    "Shift up.",
    "Shift down.",
    "Late apex.",
    "Look ahead.",
    "Smooth hands.",
    "Slow down.",
    "Good.",
    "Last lap.",
    "Pit this lap.",
    "Yellow flag.",
    "Check the gauges.",
)
NUMBERS = tuple(str(number) for number in range(60))
WORDS = (*CALLS, *NOTICES, *JOINERS, *FOR_OTHER_COACHES)


def spelt_out(phrase: str) -> str:
    """Left as one word, "GPS" is slurred."""
    return phrase.replace("GPS", "G P S")
