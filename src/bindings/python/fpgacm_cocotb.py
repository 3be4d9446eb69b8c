"""fpgacm's host, scoreboard and check for cocotb 2, on the simulation's clock: see docs/hdl.md."""

from __future__ import annotations

import os
import random
from collections import deque
from collections.abc import Callable, Iterable
from typing import Any, Literal, NamedTuple

import cocotb
import fpgacm
from cocotb.queue import Queue
from cocotb.simtime import get_sim_time
from cocotb.task import bridge, resume
from cocotb.triggers import Event, First, RisingEdge, Timer

__all__ = ["Host", "Link", "Report", "Scoreboard", "check"]

_FRAMINGS = ("roce_v2", "ethernet", "infiniband", "mad")
_QP_TYPES = ("rc", "uc", "xrc")
_EVENTS = ("", "opened", "established", "closed", "rejected", "timed_out")
_HOST = {
    "seed": 1,
    "ca_guid": 0x0200_0000_0000_0001,
    "mtu": 1024,
    "address": "192.0.2.1",
    "peer_address": "192.0.2.2",
    "lid": 1,
    "peer_lid": 2,
    "mac": 0x0200_0000_0001,
    "peer_mac": 0x0200_0000_0002,
}
# The models' timers are run this often.
_CYCLES_A_POLL = 32


def _now() -> int:
    return round(float(get_sim_time("ns")))


def _index_of(word: str, words: tuple[str, ...]) -> int:
    if word.lower() not in words:
        raise ValueError(f"{word!r} is not one of {', '.join(words)}")
    return words.index(word.lower())


class _Stream:
    def __init__(self, design: Any, prefix: str) -> None:
        self.data, self.last, self.valid, self.ready = (
            getattr(design, f"{prefix}_t{name}") for name in ("data", "last", "valid", "ready")
        )
        self.keep = getattr(design, f"{prefix}_tkeep", None)
        self.lanes = len(self.data) // 8


class Link:
    """A design's two AXI4-Stream ports, by their prefixes. Make it once the design is out of reset."""

    def __init__(
        self,
        design: Any,
        clock: Any,
        *,
        into: str = "rx",
        out_of: str = "tx",
        framing: Literal["roce_v2", "ethernet", "infiniband", "mad"] = "roce_v2",
        stall_percent: int = 0,
        seed: int = 1,
    ) -> None:
        self._framing = _index_of(framing, _FRAMINGS)
        self._edge = RisingEdge(clock)
        self._in, self._out = _Stream(design, into), _Stream(design, out_of)
        self._dice = random.Random(seed)
        self._stall_percent = stall_percent
        self._waiting: Queue[bytes] = Queue()
        # Each is told of every frame, and whether the design sent it.
        self._listeners: list[Callable[[bytes, bool], None]] = []
        cocotb.start_soon(self._drive())
        cocotb.start_soon(self._watch())

    def send(self, frame: bytes) -> None:
        """Queues a frame of your own."""
        if not frame:
            raise ValueError("a frame cannot be empty")
        self._waiting.put_nowait(frame)

    def _stalls(self) -> bool:
        return self._dice.randrange(100) < self._stall_percent

    async def _offer(self, beat: bytes, is_last: bool) -> None:
        port = self._in
        while self._stalls():
            port.valid.value = 0
            await self._edge
        port.data.value, port.last.value, port.valid.value = int.from_bytes(beat, "little"), int(is_last), 1
        if port.keep is not None:
            port.keep.value = (1 << len(beat)) - 1
        await self._edge
        while port.ready.value != 1:
            await self._edge

    async def _drive(self) -> None:
        lanes = self._in.lanes
        while True:
            self._in.valid.value = 0
            frame = await self._waiting.get()
            await self._edge
            for start in range(0, len(frame), lanes):
                await self._offer(frame[start : start + lanes], start + lanes >= len(frame))
            for listener in self._listeners:
                listener(frame, False)

    async def _watch(self) -> None:
        port, frame = self._out, b""
        while True:
            port.ready.value = int(not self._stalls())
            await self._edge
            if port.valid.value != 1:
                await RisingEdge(port.valid)
            elif port.ready.value == 1:
                size = port.lanes if port.keep is None else int(port.keep.value).bit_length()
                # The lanes that are not kept may be undefined.
                frame += int(port.data.value[8 * size - 1 : 0]).to_bytes(size, "little")
                if port.last.value == 1:
                    for listener in self._listeners:
                        listener(frame, True)
                    frame = b""

    async def _poll(self, work: Callable[[], None]) -> None:
        await self._edge
        start = get_sim_time("step")
        await self._edge
        interval = Timer(_CYCLES_A_POLL * (get_sim_time("step") - start), "step")
        while True:
            work()
            await interval

    def _parameters(self, given: dict[str, Any]) -> dict[str, int | str]:
        convert: dict[str, Callable[[Any], int | str]] = {
            "private_data": lambda data: bytes(data).hex(),
            "pcap": os.fspath,
            "qp_type": lambda word: _index_of(word, _QP_TYPES),
        }
        converted: dict[str, int | str] = {
            name: convert[name](value) if name in convert else value for name, value in given.items()
        }
        return {"framing": self._framing, **converted}


class Host:
    """Connects to the design. The keywords are fpgacm_host's parameters, in lower case."""

    def __init__(self, link: Link, **parameters: Any) -> None:
        defaults = _HOST | {"qpn": 0x11, "cm_timeout": 12, "cm_retries": 3}
        self._model = fpgacm._Model(True, link._parameters(defaults | parameters))
        self._link = link
        self._events: Queue[dict[str, Any]] = Queue()
        self._received: deque[bytes] = deque()
        self._has_news = Event()
        self._is_open = False
        self.notes: list[str] = []
        link._listeners.append(self._hear)
        cocotb.start_soon(link._poll(self._work))

    def _hear(self, frame: bytes, is_from_design: bool) -> None:
        if is_from_design:
            self._model.advance(_now())
            self._model.put(frame, False)
            self._work()

    def _work(self) -> None:
        self._model.advance(_now())
        # What is left in the model holds the design back.
        if len(self._received) < 256:
            self._received += self._model.received()
        if self._link._waiting.empty():
            for frame in self._model.frames():
                self._link.send(frame)
        for note in self._model.notes():
            cocotb.log.warning("fpgacm host: %s", note)
            self.notes.append(note)
        for event in self._model.events():
            event["kind"] = _EVENTS[event["kind"]]
            self._is_open = event["kind"] in ("opened", "established")
            self._events.put_nowait(event)
        if self._received or not self._is_open:
            self._has_news.set()

    async def connect(self) -> dict[str, Any]:
        """Returns the queue pair's values and the REP's `private_data`, or raises ConnectionError."""
        self._events = Queue()
        self._model.advance(_now())
        self._model.connect()
        if self._is_open:
            raise ConnectionError("it is connected already")
        while (event := await self._events.get())["kind"] == "opened":
            pass
        if event["kind"] != "established":
            raise ConnectionError(f"REJ {event['reason']}" if event["kind"] == "rejected" else event["kind"])
        return dict(event)

    async def disconnect(self) -> None:
        """Returns once the connection has ended."""
        if self._is_open:
            self._model.disconnect()
        while self._is_open:
            await self._events.get()

    def send(self, message: bytes) -> None:
        """Queues a SEND."""
        self._model.send(message)

    async def receive(self) -> bytes:
        """The stream's next chunk or, with no ring, the next SEND. EOFError after the connection's last."""
        while not self._received:
            self._received += self._model.received()
            if self._received:
                break
            if not self._is_open:
                raise EOFError("; ".join(self.notes) or "the connection has ended")
            self._has_news.clear()
            await self._has_news.wait()
        return self._received.popleft()


class Scoreboard:
    """Fails the test at the design's first fault. The keywords are fpgacm_scoreboard's parameters."""

    def __init__(self, link: Link, *, answer_time: float = 1e-3, fatal: bool = True, **more: Any) -> None:
        parameters = link._parameters({"answer_ns": round(answer_time * 1e9)} | more)
        self._model = fpgacm._Model(False, parameters)
        self._is_fatal = fatal
        self.fault: str | None = None
        self.notes: list[str] = []
        link._listeners.append(self._hear)
        cocotb.start_soon(link._poll(self._work))

    @property
    def checked(self) -> int:
        """How many of the design's CM messages have passed."""
        return self._model.checked()

    def _hear(self, frame: bytes, is_from_design: bool) -> None:
        self._model.advance(_now())
        self._model.put(frame, is_from_design)
        self._work()

    def _work(self) -> None:
        self._model.advance(_now())
        for line in self._model.notes():
            if line.startswith("note: "):
                cocotb.log.warning("%s", line)
                self.notes.append(line)
                continue
            self.fault = line
            if self._is_fatal:
                raise AssertionError(line)


class Report(NamedTuple):
    name: str
    result: str
    details: str


async def check(
    link: Link,
    *,
    only: Iterable[str] = (),
    skip: Iterable[str] = (),
    profile: Literal["minimal", "full"] = "full",
    timeout: float = 2.0,
    **parameters: Any,
) -> list[Report]:
    """Runs `fpgacm check`. The other keywords are the addresses and the service, as for a Host."""
    arrived: deque[bytes] = deque()
    has_frame = Event()

    def hear(frame: bytes, is_from_design: bool) -> None:
        if is_from_design:
            arrived.append(frame)
            has_frame.set()

    async def exchange(frames: list[bytes], deadline: int) -> tuple[int, bytes | None]:
        for frame in frames:
            link.send(frame)
        has_frame.clear()
        if not arrived and deadline > _now():
            await First(has_frame.wait(), Timer(deadline - _now(), "ns", round_mode="ceil"))
        return _now(), arrived.popleft() if arrived else None

    settings = link._parameters(_HOST | {"answer_ns": round(timeout * 1e9)} | parameters)
    is_minimal = _index_of(profile, ("minimal", "full")) == 0

    def run() -> list[tuple[str, str, str]]:
        return fpgacm._check(settings, list(only), list(skip), is_minimal, resume(exchange))

    link._listeners.append(hear)
    try:
        return [Report(*each) for each in await bridge(run)()]
    finally:
        link._listeners.remove(hear)
