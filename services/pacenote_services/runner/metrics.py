"""A service's counts. They are plain numbers on the hot path, and become metrics when scraped."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import accumulate
from time import monotonic

from prometheus_client import CollectorRegistry, Metric, ProcessCollector, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector

from pacenote.errors import PacenoteError
from pacenote.v1.stages_pb2 import Status
from pacenote_services.runner import logs

_BUCKETS_S = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.3, 1.0)
_LOG_EVERY_S = 10


class Tally:
    def __init__(self) -> None:
        self.frames = 0
        self.dropped: Counter[str] = Counter()
        self.turns = [0] * (len(_BUCKETS_S) + 1)
        self.busy_s = 0.0
        self._logged_s: dict[str, float] = {}

    def drop(self, reason: str, car: str = "", detail: object = "", count: int = 1) -> None:
        """Logs each reason at most once in ten seconds, so that a flood cannot fill the disk."""
        self.dropped[reason] += count
        if monotonic() >= self._logged_s.get(reason, 0):
            self._logged_s[reason] = monotonic() + _LOG_EVERY_S
            total = self.dropped[reason]
            logs.warning("dropped", reason=reason, car=car, detail=str(detail), total=total)

    def reject(self, error: Exception, car: str, count: int = 1) -> None:
        """Takes one of `BAD_MESSAGE`."""
        self.drop(getattr(error, "reason", "malformed"), car, error, count)

    def worked(self, seconds: float) -> None:
        self.turns[bisect_left(_BUCKETS_S, seconds)] += 1
        self.busy_s += seconds


class _Metrics(Collector):
    def __init__(self, tally: Tally, status: Callable[[], Status]) -> None:
        self._tally, self._status = tally, status

    def collect(self) -> Iterator[Metric]:
        status = self._status()
        yield CounterMetricFamily("pacenote_frames", "Frames handled.", status.frames)
        dropped = CounterMetricFamily("pacenote_dropped", "Messages dropped.", labels=["reason"])
        for reason, count in status.dropped.items():
            dropped.add_metric([reason], count)
        yield dropped
        yield GaugeMetricFamily("pacenote_cars", "Cars held in memory.", len(status.cars))
        yield GaugeMetricFamily("pacenote_broker_connected", "1 or 0.", status.broker_connected)
        yield GaugeMetricFamily("pacenote_fault", "1 while there is a fault.", bool(status.fault))
        bounds = [*map(str, _BUCKETS_S), "+Inf"]
        yield HistogramMetricFamily(
            "pacenote_turn_seconds",
            "Time to handle the frames that were waiting.",
            buckets=list(zip(bounds, accumulate(self._tally.turns), strict=True)),
            sum_value=self._tally.busy_s,
        )


def serve_metrics(host: str, port: int, tally: Tally, status: Callable[[], Status]) -> int:
    """Returns the port. No metric names a car or a driver, so they need no token."""
    registry = CollectorRegistry()
    registry.register(_Metrics(tally, status))
    ProcessCollector(registry=registry)
    try:
        server, _ = start_http_server(port, host, registry)
    except (OSError, OverflowError) as error:
        raise PacenoteError(f"cannot serve metrics on {host}:{port}: {error}") from None
    return server.server_port
