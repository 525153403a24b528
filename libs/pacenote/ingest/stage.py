"""The ingest stage: sensor health is judged here, once, from the past alone."""

from math import inf, nan, radians

from pacenote.blocks import Block, ChannelHealth, RawBlock, frame_of
from pacenote.ingest.calibration import LATERAL, LONGITUDINAL, Calibration
from pacenote.ingest.channel import Channel
from pacenote.ingest.frozen import CHECK_EVERY_FRAMES, FrozenCheck
from pacenote.ingest.pedals import Brake, Throttle
from pacenote.ingest.receiver import Receiver
from pacenote.ingest.speed import Speedometer
from pacenote.rows import FRAME_HZ, Fix, Signals, table_of, values_of
from pacenote.session import SessionInfo
from pacenote.units import GRAVITY_MPS2

_G_PER_MPS_DPS = radians(1) / GRAVITY_MPS2
_LOST_AFTER_S = 0.7
"""GPS values last this long, plus the time between two fixes."""
_MOST_G = 4.0
_SURE_G, _SPIKE_G = 2.0, 1.0
"""Past the first, a reading is a spike if it exceeds GPS by the second."""
_STOPPED_MPS = 1.5
_STEERING_LIMIT_DEG = 999
"""A half-dead steering channel reads -1024."""


class IngestStage:
    def __init__(self, info: SessionInfo) -> None:
        units = {name: source.unit for name, source in info.sources.items()}
        self._speed = Speedometer(units.get("speed_mps", "m/s"))
        self._receiver = Receiver(self._speed)
        self._brake = Brake(info.brake_unit)
        self._throttle = Throttle(units.get("throttle_pct", "%"))
        self._steering = Channel(-_STEERING_LIMIT_DEG, _STEERING_LIMIT_DEG)
        self._rpm = Channel(0, 25_000)
        self._accelerometers = (Channel(-60, 60), Channel(-60, 60))
        self._calibration = Calibration()
        self._latest = (-inf, nan) * 7
        """The time and value of altitude, brake, throttle, steering, rpm, g_lat and g_long."""
        self._frozen = FrozenCheck(
            self._brake, self._throttle, self._steering, self._rpm, *self._accelerometers
        )
        self._health_sequence = -FRAME_HZ
        self._has_derived = [False, False]
        self._has_sensors = False
        self._smoothed_g = [nan, nan]

    @property
    def speed_scale(self) -> float:
        """What the samples' speed must be multiplied by, as far as is known."""
        return self._speed.scale

    @property
    def speed_settled_s(self) -> float:
        """When that scale last changed. Earlier frames had the speed wrong."""
        return self._speed.settled_s

    def process(self, raw: RawBlock) -> Block:
        sequences, samples = raw.sequence.tolist(), list(values_of(raw.samples))
        if len(sequences) == 1:
            ends = [len(samples)]
        else:
            ends = frame_of(raw.samples["time_s"]).searchsorted(raw.sequence, "right").tolist()
        fixes: list[tuple[float, ...]] = []
        signals, begin = [], 0
        for sequence, end in zip(sequences, ends, strict=True):
            self._read(sequence, samples[begin:end], fixes)
            signals.append(self._frame(sequence))
            begin = end
        health = None
        if sequences and (sequences[1:] or sequences[0] - self._health_sequence >= FRAME_HZ):
            health, self._health_sequence = self.health(), sequences[-1]
        return Block(raw.sequence, table_of(Signals, signals), table_of(Fix, fixes), health)

    def _read(
        self, sequence: int, samples: list[tuple[float, ...]], fixes: list[tuple[float, ...]]
    ) -> None:
        """Takes one frame's samples. `x == x` is false for an unknown, and quicker than isnan."""
        receiver, speedometer = self._receiver, self._speed
        (
            altitude_s, altitude_m, brake_s, brake, throttle_s, throttle, steering_s, steering,
            rpm_s, rpm, lat_s, g_lat, long_s, g_long,
        ) = self._latest  # fmt: skip
        lat_count = long_count = 0
        due_s = (sequence + 1) / FRAME_HZ
        for time_s, north, east, up, sats, speed, heading, b, t, s, r, y, x in samples:
            if not time_s < due_s:  # One stamp from the future would make every later one stale.
                continue
            if -500 < up < 9000:
                altitude_s, altitude_m = time_s, up
            if north == north:
                if receiver.read(time_s, north, east, sats, speed, heading):
                    height_m = altitude_m if time_s - altitude_s < 3 else nan
                    speed_mps = speedometer.speed_mps if time_s - speedometer.time_s < 1.5 else nan
                    fixes.append((sequence, time_s, north, east, height_m, speed_mps))
            elif not sats < 3:
                if speed == speed:
                    speedometer.read(time_s, speed)
                if heading == heading:
                    receiver.read_heading(time_s, heading)
            if b == b:
                brake_s, brake = time_s, b
            if t == t:
                throttle_s, throttle = time_s, t
            if s == s:
                steering_s, steering = time_s, s
            if r == r:
                rpm_s, rpm = time_s, r
            # An accelerometer is averaged over the frame, or vibration would alias.
            if y == y:
                lat_count += 1
                lat_s, g_lat = time_s, y if lat_count == 1 else g_lat + (y - g_lat) / lat_count
            if x == x:
                long_count += 1
                long_s, g_long = (
                    time_s,
                    x if long_count == 1 else g_long + (x - g_long) / long_count,
                )
        self._latest = (
            altitude_s, altitude_m, brake_s, brake, throttle_s, throttle, steering_s, steering,
            rpm_s, rpm, lat_s, g_lat, long_s, g_long,
        )  # fmt: skip

    def _frame(self, sequence: int) -> tuple[float, ...]:
        now_s = sequence / FRAME_HZ
        receiver, speedometer, calibration = self._receiver, self._speed, self._calibration
        (
            altitude_s, altitude_m, brake_s, brake, throttle_s, throttle, steering_s, steering,
            rpm_s, rpm, lat_s, g_lat, long_s, g_long,
        ) = self._latest  # fmt: skip
        period_s = receiver.period_s
        oldest_s = now_s - _LOST_AFTER_S - (period_s if period_s == period_s else 1.0)
        latitude = longitude = fix_age_s = speed_mps = speed_age_s = nan
        heading_deg = yaw_rate_dps = gps_lat = gps_long = course_deg = nan
        if receiver.time_s > oldest_s:
            latitude, longitude = receiver.latitude_deg, receiver.longitude_deg
            fix_age_s = now_s - receiver.time_s if now_s > receiver.time_s else 0.0
        if speedometer.time_s > oldest_s - 0.5:
            speed_mps = speedometer.speed_mps
            speed_age_s = now_s - speedometer.time_s if now_s > speedometer.time_s else 0.0
            gps_long = speedometer.trend.rate / GRAVITY_MPS2
        course = receiver.course
        if speed_mps < _STOPPED_MPS:
            if latitude == latitude:
                heading_deg, yaw_rate_dps, gps_lat = receiver.heading_deg, 0.0, 0.0
        elif receiver.heading_s > oldest_s - 0.5:
            heading_deg, yaw_rate_dps, course_deg = receiver.heading_deg, course.rate, course.value
            gps_lat = yaw_rate_dps * speed_mps * _G_PER_MPS_DPS
            if not -_MOST_G < gps_lat < _MOST_G:
                gps_lat = yaw_rate_dps = nan

        # A channel that has never reported costs nothing.
        if brake == brake:
            brake = self._brake.channel.update(now_s, brake_s, brake, speed_mps)
        if throttle == throttle:
            throttle = self._throttle.channel.update(now_s, throttle_s, throttle, speed_mps)
        if steering == steering:
            steering = self._steering.update(now_s, steering_s, steering, speed_mps)
        if rpm == rpm:
            rpm = self._rpm.update(now_s, rpm_s, rpm, speed_mps)
        if g_lat == g_lat:
            g_lat = self._accelerometers[0].update(now_s, lat_s, g_lat, speed_mps)
        if g_long == g_long:
            g_long = self._accelerometers[1].update(now_s, long_s, g_long, speed_mps)
        if brake == brake or steering == steering or g_lat == g_lat or g_long == g_long:
            self._has_sensors = True
        if self._has_sensors:
            calibration.add((
                now_s, speedometer.time_s, speed_mps, course.time_s, course_deg,
                g_lat, g_long, steering, brake, lat_s, long_s, steering_s, brake_s,
            ))  # fmt: skip
        if not sequence % CHECK_EVERY_FRAMES:
            self._frozen.check(now_s, speed_mps, speedometer.trend.rate, course_deg)
        readings = g_lat, g_long
        g_lat = self._acceleration(LATERAL, gps_lat, readings)
        g_long = self._acceleration(LONGITUDINAL, gps_long, readings)
        if calibration.is_brake_noise:
            brake = nan
        brake, brake_fraction = self._brake.clean(now_s, brake, speed_mps, g_long)
        if receiver.time_s > -inf:
            steering *= nan if calibration.is_steering_noise else calibration.steering_sign
        return (
            now_s, latitude, longitude, altitude_m if altitude_s > oldest_s - 2 else nan, fix_age_s,
            speed_mps, speed_age_s, heading_deg, yaw_rate_dps, g_lat, g_long, brake, brake_fraction,
            self._throttle.clean(throttle), steering, rpm, 1 / period_s, calibration.lag_s,
        )  # fmt: skip

    def _acceleration(self, axis: int, gps_g: float, readings: tuple[float, float]) -> float:
        """The accelerometer, which is prompter, once GPS has borne it out. Else GPS."""
        if not -_MOST_G < gps_g < _MOST_G:
            gps_g = nan
        elif not self._has_derived[axis]:
            self._has_derived[axis] = True
        if fit := self._calibration.fits[axis]:
            sensor, scale, offset_g, gain = fit
            g = scale * readings[sensor] + offset_g
            if -_SURE_G < g < _SURE_G or abs(g) < abs(gps_g) + _SPIKE_G:
                last_g = self._smoothed_g[axis]
                if gain < 1 and last_g == last_g:
                    g = last_g + gain * (g - last_g)
                self._smoothed_g[axis] = g
                return g
        self._smoothed_g[axis] = gps_g
        return gps_g

    def health(self, whole_session: bool = False) -> dict[str, ChannelHealth]:
        """Each channel's state as of the latest frame, with what has been done to it so far.

        With `whole_session`, a channel that worked most of the time and then failed is `repaired`.
        """
        sign = self._calibration.steering_sign
        health = {
            "speed": self._speed.health(),
            "brake": self._brake.health(whole_session),
            "throttle": self._throttle.health(whole_session),
            "steering": self._steering.health(
                whole_session,
                "sign reversed to agree with GPS" * (sign < 0),
                remark="sign not yet checked against GPS" * (sign != sign),
            ),
            "rpm": self._rpm.health(whole_session),
            "g_lat": self._acceleration_health(LATERAL, whole_session),
            "g_long": self._acceleration_health(LONGITUDINAL, whole_session),
            "position": self._receiver.health(),
        }
        if self._calibration.is_brake_noise:
            health["brake"] = ChannelHealth("dead", "it does not follow the car's slowing")
        if self._calibration.is_steering_noise:
            health["steering"] = ChannelHealth("dead", "it does not follow the car's turning")
        return health

    def _acceleration_health(self, axis: int, whole_session: bool) -> ChannelHealth:
        fit = self._calibration.fits[axis]
        channel = self._accelerometers[fit.sensor if fit else axis]
        if fit:
            health = channel.health(
                whole_session,
                "taken from the other axis" * (fit.sensor != axis),
                "sign reversed to agree with GPS" * (fit.scale < 0),
                f"scaled by {abs(fit.scale):.2g}" * (abs(fit.scale) != 1),
                f"offset of {-fit.offset_g:+.2f} g removed" * (abs(fit.offset_g) >= 0.04),
            )
            if health.status != "dead":
                return health
        health = channel.health(whole_session)
        if not self._has_derived[axis]:
            return health
        cause = self._calibration.objections[axis]
        if health.status in ("missing", "dead"):
            cause = health.reason and f"the logger's {health.reason}"
        return ChannelHealth("derived", ": ".join(filter(None, ["from GPS", cause])))
