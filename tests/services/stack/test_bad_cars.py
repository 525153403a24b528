"""What one car sends, however wrong, is counted and dropped, and no other car notices."""

import asyncio
import json
import math
from collections import Counter
from http.client import HTTPConnection

from pacenote.v1.car_pb2 import End, RawFrames, Receipt, Record, StartRequest
from pacenote.v1.frame_pb2 import Features, Forecast, Frame
from pacenote.v1.session_pb2 import Start
from pacenote.wire import subjects
from pacenote.wire.codec import encode_raw
from pacenote.wire.raw import cut
from pacenote_services.runner.sender import Sender


def dropped(stack, service):
    return Counter(stack.status(service).dropped)


def live(sequence, session="s", **columns):
    return RawFrames(session=session, sequence=[sequence], **columns).SerializeToString()


def test_bad_frames_are_counted_and_the_good_ones_around_them_are_coached(
    stack, drive, listen, wait_for
):
    session, listener = drive(3), listen(stack.network.nats_url)
    before = dropped(stack, "ingest")
    bad = {
        "malformed": [
            b"\xff\xff\xff",
            b"",
            live(501, "../x"),
            live(501, time_s=[50.1], rpm=[1, 2]),
        ],
        "oversized": [bytes(2**20), live(501, time_s=[50.1] * 500)],
        "duplicate": [live(499)],
        "out_of_order": [live(400), live(5_000_000), live(501, time_s=[3.0])],
        "nan": [live(501, time_s=[math.nan]), live(501, time_s=[50.1], rpm=[math.inf])],
    }

    async def send():
        async with stack.client() as client, Sender(client, "noisy", "s") as car:
            await car.open(session.start)
            await car.stream(cut(session.whole, 0, 500))
            for payload in (payload for payloads in bad.values() for payload in payloads):
                await client.publish(subjects.RAW.of("noisy"), payload)
            await client.publish("pacenote.v1.raw.99.noisy", live(500))
            await car.stream(cut(session.whole, 500, session.log.frame_count))

    asyncio.run(send())
    wait_for(lambda: listener.reached("noisy") == session.log.frame_count - 1)
    listener.assert_heard_the_file_run("noisy", session.run.block)
    counts = {reason: len(payloads) for reason, payloads in bad.items()}
    assert dropped(stack, "ingest") - before == {**counts, "bad_subject": 1}

    metrics = HTTPConnection("127.0.0.1", stack.status("ingest").metrics_port)
    metrics.request("GET", "/metrics")
    total = float(dropped(stack, "ingest")["oversized"])
    assert (
        f'pacenote_dropped_total{{reason="oversized"}} {total}'
        in metrics.getresponse().read().decode()
    )
    metrics.close()
    lines = map(json.loads, stack.children["ingest"].log.read_text().splitlines())
    assert any(line.get("reason") == "nan" and line["car"] == "noisy" for line in lines)


def test_a_flood_is_dropped_while_another_car_is_coached_exactly(stack, drive, listen, wait_for):
    session, listener = drive(3), listen(stack.network.nats_url)
    before = dropped(stack, "ingest")

    async def flood(client):
        for burst in range(200):
            for sequence in range(burst * 100, burst * 100 + 100):
                await client.publish(subjects.RAW.of("flooder"), live(sequence))
            await asyncio.sleep(0.01)

    async def send():
        async with (
            stack.client() as client,
            Sender(client, "flooder", "s") as flooder,
            Sender(client, "polite", "s") as polite,
        ):
            await flooder.open(session.start)
            await polite.open(session.start)
            await asyncio.gather(polite.stream(session.whole), flood(client))

    asyncio.run(send())
    wait_for(lambda: listener.reached("polite") == session.log.frame_count - 1)
    listener.assert_heard_the_file_run("polite", session.run.block)
    assert (dropped(stack, "ingest") - before)["flood"] > 1000


def test_bad_messages_between_the_stages_stop_nothing(stack, drive, wait_for):
    session = drive(3)
    before = {name: dropped(stack, name) for name in ("track", "features", "predictor", "coach")}
    numbered = {"session": "s", "sequence": 100}

    async def send():
        async with stack.client() as client, Sender(client, "meddled", "s") as car:
            await car.open(session.start)
            await car.stream(cut(session.whole, 0, 100))
            await car.catch_up()
            for subject in (subjects.SIGNALS, subjects.PLACE, subjects.FEATURES, subjects.FORECAST):
                await client.publish(subject.of("meddled"), b"\xff\xff")
            for subject, frame in (
                (subjects.FEATURES, Frame(**numbered, features=Features(values=b"short"))),
                (subjects.FORECAST, Frame(**numbered, forecast=Forecast(speed_mps=[1]))),
            ):
                await client.publish(subject.of("meddled"), frame.SerializeToString())
            await car.stream(cut(session.whole, 100, 200))
            await car.catch_up()

    asyncio.run(send())
    counts = [(dropped(stack, name) - old)["malformed"] for name, old in before.items()]
    assert counts[:2] == [1, 1]
    assert min(counts[2:]) >= 2


def test_a_car_cannot_name_another_car_a_file_or_a_reply_subject(stack, drive, tmp_path):
    planted = tmp_path / "planted.py"
    planted.write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()\n")
    start = Start()
    start.CopyFrom(drive(3).start)
    start.info.car = "somebody-else"
    start.info.settings.coach = start.info.settings.model = str(planted)

    async def send():
        async with stack.client() as client, Sender(client, "sly", "s") as car:
            overheard = await client.subscribe(subjects.CONTROL.of("victim"))
            request = StartRequest(info=start.info)
            await client.publish(
                subjects.START.of("sly"), request.SerializeToString(), subjects.CONTROL.of("victim")
            )
            assert (await car.look_up(request)).info.car == "sly"
            assert not overheard.pending_msgs
            await car.open(start)
            await car.stream(cut(drive(3).whole, 0, 100))
            await car.catch_up()
            return await car.end()

    receipt = asyncio.run(send())
    assert (receipt.state, receipt.info.car) == (Receipt.FINISHED, "sly")
    assert not (tmp_path / "ran").exists()


def test_the_library_stores_each_frame_once_however_they_come(stack, drive, call):
    session, before = drive(3), dropped(stack, "library")
    count = session.log.frame_count

    async def send():
        async with stack.client() as client, Sender(client, "shuffled", "s") as car:

            async def record(payload):
                await client.publish(subjects.RECORD.of("shuffled"), payload)

            async def frames(first, end):
                part = encode_raw(cut(session.whole, first, end))
                await record(Record(session="s", frames=part).SerializeToString())

            async def end():
                receipts = await client.subscribe(subjects.RECEIPT.of("shuffled"), max_msgs=1)
                await record(Record(session="s", end=End(frame_count=count)).SerializeToString())
                return Receipt.FromString((await receipts.next_msg(120)).data)

            await frames(0, 10)
            await car.open(session.start)
            await record(b"\xff")
            for first, last in ((1000, count), (0, 500), (400, 900), (0, 10)):
                await frames(first, last)
            incomplete = await end()
            await frames(850, 1050)
            return incomplete, await end(), await end()

    incomplete, finished, again = asyncio.run(send())
    assert (incomplete.state, incomplete.frame_count) == (Receipt.INCOMPLETE, count - 100)
    assert (finished.state, finished.frame_count) == (Receipt.FINISHED, count)
    assert again.state == Receipt.FINISHED
    assert dropped(stack, "library") - before == {"no_start": 1, "malformed": 1, "duplicate": 210}
    [stored] = [each for each in call("sessions")["sessions"] if each["car"] == "shuffled"]
    assert [lap["time_s"] for lap in stored["laps"]] == [
        lap.time_s for lap in session.run.survey.laps
    ]
