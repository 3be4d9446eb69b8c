"""Whatever interrupts a call that takes something, nothing is dropped unseen."""

import asyncio
import ctypes
import functools
import operator
import queue
import random
import signal
import threading
import time
import unittest
from collections.abc import Callable, Iterable
from typing import Any

import fpgacm
from test_embedded import BOARD, CAPTURES, DATA, host_with_board, small_stream
from test_real_time import LONG, THEIRS, Hosts


class Alarm(Exception):
    pass


def raise_alarm(*_: object) -> None:
    raise Alarm


def interrupted_on_return(call: Callable[[], object]) -> Callable[[], object]:
    """The signal is pending as `call` returns. No Python code runs in between, so its handler runs
    while the result is on the caller's stack."""
    signal.signal(signal.SIGALRM, raise_alarm)
    send = functools.partial(ctypes.PyDLL(None)["raise"], signal.SIGALRM.value)
    results = zip(iter(call, NotImplemented), iter(send, NotImplemented))
    return functools.partial(next, map(operator.itemgetter(0), results))


class Signals(unittest.TestCase):
    def tearDown(self) -> None:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, signal.SIG_IGN)

    def test_a_chunk_that_is_lost_on_return_comes_again(self) -> None:
        stream = small_stream()
        got = b""
        while len(got) < len(DATA):
            calls: list[Callable[[], object]] = [stream.read, stream.__next__, iter(stream).__next__]
            for call in calls:
                with self.assertRaises(Alarm):
                    interrupted_on_return(call)()
            chunk = next(stream)
            self.assertEqual(chunk.gaps, [])
            got += chunk.data
        self.assertEqual(got, DATA)

    def interrupt_at_random(self, take: Callable[[fpgacm.Stream, list[Any]], None]) -> None:
        """`take` keeps in the list each chunk that it gets, and nothing can come between."""
        stream = host_with_board(pattern=True).receive(BOARD, ring_size=1 << 20, slot_size=256)
        signal.signal(signal.SIGALRM, raise_alarm)
        delays = random.Random(3)
        position = 0
        for _ in range(500):
            kept: list[Any] = []
            try:
                signal.setitimer(signal.ITIMER_REAL, delays.uniform(1e-5, 1e-3))
                take(stream, kept)
                signal.pause()
            except Alarm:
                pass
            for chunk in kept:
                self.assertEqual((chunk.offset, chunk.gaps), (position, []))
                position += len(chunk)
                chunk.give_back()
        self.assertGreater(position, 0)

    def test_at_random_in_read(self) -> None:
        def take(stream: fpgacm.Stream, kept: list[Any]) -> None:
            while len(kept) < 2000:
                kept += [stream.read()]

        self.interrupt_at_random(take)

    def test_at_random_in_a_loop(self) -> None:
        def take(stream: fpgacm.Stream, kept: list[Any]) -> None:
            for chunk in stream:
                abs(0)  # A call, after which a handler may run.
                kept += [chunk]

        self.interrupt_at_random(take)

    def test_at_random_in_a_trace(self) -> None:
        whole = list(fpgacm.read_trace(CAPTURES / "rping.pcap"))
        signal.signal(signal.SIGALRM, raise_alarm)
        for delay in range(1, 200):
            messages = fpgacm.read_trace(CAPTURES / "rping.pcap")
            got: list[object] = []
            try:
                signal.setitimer(signal.ITIMER_REAL, delay * 5e-6)
                got += messages
                signal.setitimer(signal.ITIMER_REAL, 0)
            except Alarm:
                got += messages
            self.assertEqual(got, whole)


def interrupt_wait(test: Hosts, steps: Iterable[Any], arrive: Callable[[], object]) -> None:
    """The signal comes while a loop waits, and just ahead of the data. The body must not begin."""
    is_waiting: queue.SimpleQueue[None] = queue.SimpleQueue()

    def signal_and_arrive() -> None:
        is_waiting.get()
        time.sleep(0.002)
        signal.raise_signal(signal.SIGALRM)
        arrive()

    signal.signal(signal.SIGALRM, raise_alarm)
    arrived = test.pool.submit(signal_and_arrive)
    has_begun = False
    with test.assertRaises(Alarm):
        is_waiting.put(None)
        for _ in steps:
            has_begun = True
    arrived.result()
    test.assertFalse(has_begun)


class WithPeers(Hosts):
    def test_a_signal_in_a_loops_wait_raises_ahead_of_the_chunk(self) -> None:
        stream, writer = self.open_stream()
        loops: list[Iterable[object]] = [stream, iter(stream.read, None), iter(stream.__next__, None)]
        for number, loop in enumerate(loops * 5):
            interrupt_wait(self, loop, lambda: writer.write(bytes([number])))
            chunk = stream.read(LONG)
            assert chunk is not None
            self.assertEqual((bytes(chunk.data), chunk.gaps), (bytes([number]), []))

    def test_a_connection_that_is_lost_on_return_comes_again(self) -> None:
        ours = self.pool.submit(self.host.connect, THEIRS, private_data=b"ping", timeout=LONG)
        for _ in range(3):
            with self.assertRaises(Alarm):
                interrupted_on_return(self.board.accept)()
        theirs = self.board.accept(timeout=0)
        self.assertEqual((ours.result().state, theirs.private_data[:4]), ("established", b"ping"))

    def test_a_writer_that_is_lost_on_return_comes_again(self) -> None:
        stream = self.host.start_receive(THEIRS, timeout=LONG)
        with self.assertRaises(Alarm):
            interrupted_on_return(self.board.send)()
        with self.board.send(timeout=0) as writer:
            writer.write(b"whole")
        self.assertEqual([bytes(chunk.data) for chunk in stream], [b"whole"])

    def test_a_connection_that_a_future_dropped_comes_again(self) -> None:
        async def main() -> None:
            with self.assertRaises(asyncio.TimeoutError):
                await asyncio.wait_for(asyncio.to_thread(self.board.accept, timeout=LONG), 0.05)
            ours = self.host.connect(THEIRS, timeout=LONG)
            theirs = await asyncio.to_thread(self.board.accept, timeout=LONG)
            self.assertEqual((ours.state, theirs.state), ("established", "established"))

        asyncio.run(main())

    def test_timeouts_under_to_thread_lose_no_chunk(self) -> None:
        stream, writer = self.open_stream()
        timeouts = threading.Semaphore(0)

        def write() -> None:
            with writer:
                for start in range(0, 300 * 256, 256):
                    timeouts.acquire(timeout=LONG)  # So that a read is waiting that nobody awaits.
                    writer.write(DATA[start : start + 256])

        async def read() -> bytes:
            got = b""
            while True:
                try:
                    chunk = await asyncio.wait_for(asyncio.to_thread(stream.read, LONG), 0.003)
                except asyncio.TimeoutError:
                    timeouts.release()
                    continue
                if chunk is None:
                    return got
                self.assertEqual((chunk.offset, chunk.gaps), (len(got), []))
                got += chunk.data

        written = self.pool.submit(write)
        try:
            self.assertTrue(asyncio.run(read()) == DATA[: 300 * 256])
        finally:
            timeouts.release(300)
        written.result()
