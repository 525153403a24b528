"""The one table of channel names and units."""

import math
import re
from functools import lru_cache
from typing import NamedTuple

from pacenote.units import GRAVITY_MPS2, KMH_PER_MPS, M_PER_FOOT, MPS_PER_KNOT, MPS_PER_MPH

NAMES = {
    "time": """interval time timestamp utctime timeutc utc unixtime unixtimestamp epoch epochtime
        datetime utcdatetime datetimeutc timestamputc isotime elapsedtime timeelapsed elapsed
        sessiontime logtime runtime uptime timeofday localtime devicetime systemtime timeboot
        millis micros seconds secs itow tow timeofweek t zeit temps tiempo tempo""",
    "date": "date utcdate dateutc datum",
    "latitude_deg": """latitude lat positionlat poslat positionlatitude locationlatitude
        breitengrad breite latitud latitudine""",
    "longitude_deg": """longitude long lon lng positionlong positionlon poslon poslong
        positionlongitude locationlongitude längengrad länge longitud longitudine""",
    "north_south": "ns northsouth latdir lathemisphere latns",
    "east_west": "ew eastwest londir longdir lonhemisphere lonew",
    "altitude_m": "altitude height alt elevation ele altitudemsl altmsl hmsl locationaltitude höhe",
    "satellites": """satellites sats nsat nsats numsats numsat numsv satcount satellitecount
        numsatellites satellitesused satsused siv""",
    "has_fix": "fixtype fix fixquality fixvalid",
    "gps_update": "update",
    "speed_mps": """speed velocity groundspeed speedoverground sog spd vel gspeed speed2d
        locationspeed enhancedspeed geschwindigkeit vitesse velocidad velocità vehiclespeed
        carspeed vcar indicatedvehiclespeed vehspeed vss corrspeed speed3d vwhlref wheelspeed
        wheelspd drivespeed kmh kph mph knots v""",
    "heading_deg": """heading bearing course cog courseoverground trueheading headmot
        locationcourse direction hdg kurs""",
    "brake": """brakepressurefront frontbrakepressure brakepressfront frontbrakepress
        brakepresfront brakepressuref brakepressf brakepresf fbrakepressure fbrakepress pbrkfront
        pbrakefront pbrakef brkpressf brakefront frontbrake brakef brakepressure brakepress
        brakepres brakeprs brkpress brkpressure pbrake pbrk brakepressure1 mastercylinderpressure
        bremsdruck brakepressurerear rearbrakepressure brakepressrear brakepressr pbrkrear pbraker
        brake brakes brk brakeforce brakepedalposition brakepedalpos brakepedal brakeposition
        brakepos posbrake brakeinput bremse frein freno brakeswitch brakesw brakelight brakestatus
        brakeon flagbrake""",
    "throttle_pct": """throttlepedal throttlepedalposition throttlepedalpos acceleratorpedalposition
        acceleratorpedalpos acceleratorpedal acceleratorposition acceleratorpos accelerator
        accelpedalposition accelpedalpos accelpedal accelpos accpedal pedalposition pedalpos
        pospedal pps aps app rpedal gaspedal pedal acceleratorpedalpositiond throttle
        throttleposition throttlepos posthrottle tps rthrottle relativethrottleposition
        absolutethrottleposition throttlepositionmanifold throttleinput throt thr gas""",
    "steering_deg": """steeringangle steeringwheelangle steerangle steeredangle steering steer
        steeringwheel steeringwh steeringpos steeringposition steerpos steerang steeringang aste
        asteer swa lenkwinkel""",
    "rpm": """rpm enginerpm enginespeed rpmeng engrpm engspeed enginespd nengine nmot revs
        motorrpm drehzahl""",
    # Loggers disagree on which of x and y points forward. The ingest stage finds out.
    "g_lat": """glat latacc lataccel latacceleration lateralacceleration lateralacc lateralaccel
        lateral latg lateralg gforcelat lateralgforce accellat acclat accelerationlateral
        indicatedlateralacceleration gchy accely accy yaccel yacc accelerationy
        yacceleration accelerometery gforcey gy ay yaccacc""",
    "g_long": """glong glon longacc lonacc longaccel lonaccel longacceleration
        longitudinalacceleration longitudinalacc longitudinalaccel longitudinal inlineacc longg
        longitudinalg linealacceleration gforcelong longitudinalgforce accellong acclong
        accelerationlongitudinal indicatedlongitudinalacceleration gchx accelx accx
        xaccel xacc accelerationx xacceleration accelerometerx gforcex gx ax xaccacc""",
}
"""For each channel, its names in lower case without separators, the best source first."""

FIELDS = {
    "time": "time",
    "latitude": "latitude_deg",
    "longitude": "longitude_deg",
    "altitude": "altitude_m",
    "satellites": "satellites",
    "speed": "speed_mps",
    "heading": "heading_deg",
    "brake": "brake",
    "throttle": "throttle_pct",
    "steering": "steering_deg",
    "rpm": "rpm",
    "g_lat": "g_lat",
    "g_long": "g_long",
}
"""From what users call a channel, in profiles, settings and reports, to its key here."""

_GUESSES = {
    "time": r"\b(time|timestamp)\b",
    "latitude_deg": r"\b(latitude|lat)\b",
    "longitude_deg": r"\b(longitude|lon|lng|long)\b",
    "rpm": r"\b(engine|eng)\b.*\b(rpm|speed)\b",
    "speed_mps": r"\b(speed|velocity)\b",
    "brake": r"(?=.*(brake|brk))(?=.*(pres|prs|psi|bar|[km]pa|pedal|pos))",
    "throttle_pct": r"\b(throttle|accelerator|tps)\b",
    "steering_deg": r"\bsteer.*\bang",
}
"""For a channel that no column names exactly: the words of a name that probably means it."""
_SOMETHING_ELSE = re.compile(
    r"\b(lap|sector|split|best|delta|event|gain|predict|dwell|inj|ign|acc\b|accel\b|acceleration"
    r"|accur|qual|err|g\b|force|vert|wind|air|fan|turbo|pump|shaft|limit|max|min\b|av|target|cmd"
    r"|command|temp|bias|rate|park|hand|other|trim|term|fuel|sample|delay|diff|slip|status|flag)"
    r"|boost|vacuum"
)
GUESSED = 9
"""The first part of the rank of such a name."""

_SPELLINGS = {
    "s": "s sec secs second seconds unixtime",
    "ms": "ms msec millis millisecond milliseconds",
    "us": "us µs usec micros microseconds",
    "ns": "ns nanoseconds",
    "min": "min mins minute minutes",
    "m/s": "m/s mps ms-1 meters/second metres/second meters/s m/sec",
    "km/h": "km/h kmh kph kmph km/hr kmhr",
    "mph": "mph mi/h miles/hour",
    "knots": "knots knot kn kt kts",
    "cm/s": "cm/s cmps",
    "mm/s": "mm/s mmps",
    "ft/s": "ft/s fps",
    "m": "m meter meters metre metres",
    "mm": "mm",
    "ft": "ft feet foot",
    "deg": "deg degs degree degrees ° dd",
    "rad": "rad radian radians",
    "semicircles": "semicircles",
    "e7": "e7 dege7 1e7",
    "e6": "e6 dege6 1e6",
    "g": "g gs",
    "mg": "mg",
    "m/s²": "m/s² m/s2 m/s^2 m/s/s mps2 ms2 mss",
    "bar": "bar bars",
    "psi": "psi psig",
    "kPa": "kpa",
    "MPa": "mpa",
    "%": "% pct percent perc",
    "rpm": "rpm 1/min rev/min",
    "rad/s": "rad/s radps",
    "V": "v volt volts",
    "raw": "raw counts adc",
}
_UNITS = {word: unit for unit, words in _SPELLINGS.items() for word in words.split()}
_ANGLE = {"deg": 1.0, "rad": math.degrees(1)}
_ACCELERATION = {"g": 1.0, "mg": 1e-3, "m/s²": 1 / GRAVITY_MPS2}
_POSITION = {**_ANGLE, "min": 1 / 60, "semicircles": 180 / 2**31, "e7": 1e-7, "e6": 1e-6}
SCALES: dict[str, dict[str, float]] = {
    "time": {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "min": 60.0},
    "latitude_deg": _POSITION,
    "longitude_deg": _POSITION,
    "altitude_m": {"m": 1.0, "ft": M_PER_FOOT, "mm": 1e-3},
    "speed_mps": {
        "km/h": 1 / KMH_PER_MPS,
        "m/s": 1.0,
        "ms": 1.0,
        "mph": MPS_PER_MPH,
        "knots": MPS_PER_KNOT,
        "cm/s": 0.01,
        "mm/s": 0.001,
        "ft/s": M_PER_FOOT,
    },
    "heading_deg": _ANGLE,
    "brake": {"bar": 1.0, "psi": 1.0, "%": 1.0, "kPa": 1.0, "MPa": 1.0},
    "steering_deg": _ANGLE,
    "rpm": {"rpm": 1.0, "rad/s": 30 / math.pi},
    "g_lat": _ACCELERATION,
    "g_long": _ACCELERATION,
}
"""What each unit is multiplied by. A channel's first unit is assumed where there is no label."""

_RANKS = {
    name: (channel, rank)
    for channel, names in NAMES.items()
    for rank, name in enumerate(names.split())
}
_FROM_GPS = {"gps", "gnss"}
_FROM_CAR = {"obd", "obd2", "obdii", "can", "canbus", "ecu", "imu"}
_CALCULATED = {"calc", "calculated"}
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])")
_DEVICE_PREFIX = re.compile(r"^(gps|gnss|obd|ecu)(?=[a-z]{3})")
_WORD = re.compile(r"[^\W_]+|[%°]")
_BRACKETED = re.compile(r"(.*\S)\s*(?:\((.*)\)|\[(.*)\])(\s*\*.*)?")
_MAX_NAME = 120


class Match(NamedTuple):
    channel: str
    rank: tuple[int, int]
    """Lower is better."""
    unit: str


def unit_of(label: str) -> str:
    """One spelling for each known unit. Any other label is returned as it is."""
    label = label.strip()
    key = label.lower().replace(" ", "")
    bare = key.strip("()[]")
    return "" if bare in ("null", "-", "none") else _UNITS.get(bare, label)


def is_unit(label: str) -> bool:
    return unit_of(label) in _SPELLINGS


def name_and_unit(header: str) -> tuple[str, str]:
    """Splits `Speed (km/h)`, `Speed [km/h]` and RaceCapture's `"Speed"|"MPH"|0|200|5`."""
    if "|" in header:
        name, unit = header.replace('"', "").split("|")[:2]
        return name.strip(), unit_of(unit)
    header = header.replace("((null))", "()")
    found = _BRACKETED.fullmatch(header) if len(header) < _MAX_NAME else None
    if not found:
        return header, ""
    name, unit = found[1], found[2] or found[3] or ""
    if unit.lower() in _CALCULATED | _FROM_GPS | _FROM_CAR:
        return header, ""
    return name + (found[4] or ""), unit_of(unit)


@lru_cache(maxsize=4096)
def match(name: str, unit: str = "", device: str = "") -> Match | None:
    """The channel that a column's name stands for. A unit may end the name: `speed_mph`."""
    spaced = " ".join(_WORD.findall(_CAMEL.sub(" ", name[:_MAX_NAME]).lower()))
    name = name[:_MAX_NAME].lower()
    words = _WORD.findall(name)
    tags = {*words, *_WORD.findall(device.lower())}
    origin = 0 if tags & _FROM_GPS or name.startswith("gps") else 2 if tags & _FROM_CAR else 1
    calculated = bool(tags & _CALCULATED)
    if calculated and "brak" in name:  # An app's guess from deceleration, not a measurement.
        return None
    words = [word for word in words if word not in _FROM_GPS | _FROM_CAR | _CALCULATED]
    key = "".join(words)
    key = key if key in _RANKS else _DEVICE_PREFIX.sub("", key)
    readings = [(key, key if key in ("kmh", "kph", "mph", "knots", "millis", "micros") else "")]
    readings += [(key[:-n], key[-n:]) for n in range(1, min(len(key), 13)) if key[-n:] in _UNITS]
    for stem, suffix in readings:
        # One letter is a unit only where it stands alone: `time_s`, but not `times` or `lats`.
        if stem not in _RANKS or (len(suffix) == 1 and suffix not in (words[-1], "%")):
            continue
        channel, rank = _RANKS[stem]
        found, rank = unit or unit_of(suffix), 2 * rank + calculated
        if channel in ("latitude_deg", "longitude_deg") and found in _ACCELERATION:
            return Match("g_lat" if channel == "latitude_deg" else "g_long", (0, 1), found)
        if channel == "speed_mps" and found == "rpm":
            return Match("rpm", (1, 0), found)
        if (
            found in ("deg/s", "°/s", "V")
            and channel in SCALES
            and channel not in ("brake", "time")
        ):
            return None
        if channel == "speed_mps":
            return Match(channel, (origin, rank), "m/s" if found == "ms" else found)
        # A receiver's clock and its derived g are coarser than the logger's own.
        return Match(channel, (int(origin == 0 and channel[:2] in ("ti", "g_")), rank), found)
    return _guess(spaced, unit)


def _guess(words: str, unit: str) -> Match | None:
    if _SOMETHING_ELSE.search(words) or words.count(" ") > 5:
        return None
    last = words.rpartition(" ")[2]
    unit = unit or (unit_of(last) if is_unit(last) else "")
    for channel, pattern in _GUESSES.items():
        fits = not unit or unit in SCALES.get(channel, ["%"])
        if fits and re.search(pattern, f"{words} {unit.lower()}"):
            if channel == "brake" and unit not in ("", "%"):  # Any pressure beats a switch.
                like = "brakepressurerear" if "rear" in words else "brakepressure1"
                return Match(channel, (0, 2 * _RANKS[like][1]), unit)
            return Match(channel, (GUESSED, "rear" in words), unit)
    return None
