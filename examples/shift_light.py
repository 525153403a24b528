"""A coach that needs nothing of Pacenote but its .proto files. It beeps at the shift point.

pip install nats-py grpcio-tools
mkdir generated
python -m grpc_tools.protoc -I protos --python_out=generated protos/pacenote/v1/*.proto
pacenote pair --coach shift-light
PYTHONPATH=generated python examples/shift_light.py nats://127.0.0.1:4222 shift-light.login 6800
"""

import asyncio
import json
import ssl
import sys
from contextlib import suppress
from pathlib import Path

import nats
from nats.aio.msg import Msg

from pacenote.v1.frame_pb2 import Coaching, Frame, Tone

NAME = "shift-light"


async def main(url: str, login_file: str, shift_rpm: str) -> None:
    login = json.loads(Path(login_file).read_text())
    tls = ssl.create_default_context(cadata=login["ca"]) if login["ca"] else None
    bus = await nats.connect(url, user=login["user"], password=login["password"], tls=tls)
    beeping: dict[str, bool] = {}

    async def answer(message: Msg) -> None:
        frame = Frame.FromString(message.data)
        coaching = Coaching(session=frame.session, sequence=frame.sequence, stamp_ns=frame.stamp_ns)
        shard, car = message.subject.split(".")[3:]
        due = frame.signals.rpm > float(shift_rpm)
        if due:
            coaching.tone.kind, coaching.tone.hz = Tone.WARNING, 2000
        if due and not beeping.get(car):
            coaching.cues.add(sequence=frame.sequence, time_s=frame.sequence / 10, kind="shift")
        beeping[car] = due
        # Every frame is answered, even with silence: that is how the car knows that we are here.
        await bus.publish(f"pacenote.v1.cues.{shard}.{car}.{NAME}", coaching.SerializeToString())

    await bus.subscribe("pacenote.v1.forecast.*.*", cb=answer)
    await bus.flush()
    print("listening", flush=True)
    await asyncio.Event().wait()


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        asyncio.run(main(*sys.argv[1:]))
