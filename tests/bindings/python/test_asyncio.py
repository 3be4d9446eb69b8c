"""`async for`, and the descriptor that it waits on."""

import asyncio
import os
import random
import select
import time
import unittest
from collections.abc import AsyncIterator, Callable
from typing import Any

import fpgacm
from test_embedded import DATA, small_stream
from test_frames import FrameHosts, check, pattern_stream
from test_real_time import LONG

Use = Callable[[Any], None]


async def loop(steps: AsyncIterator[Any], use: Use) -> None:
    async for each in steps:
        use(each)


async def step_by_task(steps: AsyncIterator[Any], use: Use) -> None:
    """Cancelling it can drop a result that the inner task already has."""
    try:
        while True:
            use(await asyncio.ensure_future(steps.__anext__()))
    except StopAsyncIteration:
        pass


async def cancel_at_random(start: Callable[[], AsyncIterator[Any]], use: Use) -> int:
    chance = random.Random(5)
    for count in range(10**6):
        task = asyncio.create_task(chance.choice([loop, step_by_task])(start(), use))
        for _ in range(chance.randrange(1, 8)):
            await asyncio.sleep(chance.choice([0, 0, 0, 0.0005]))
        if not task.cancel():
            task.result()
            return count
        await asyncio.wait([task])
        assert task.cancelled()
        del task
    raise AssertionError("the stream did not end")


class WithASender(FrameHosts):
    def test_cancellations_lose_no_frame(self) -> None:
        stream, writer = self.open_frames(ring_size=16384)
        lengths = random.Random(1).choices([1, 100, 700, 30_000], [5, 5, 5, 1], k=4000)
        self.write_all(writer, lengths)
        got: list[int] = []
        descriptors = stream.fileno() and len(os.listdir("/proc/self/fd"))
        count = asyncio.run(cancel_at_random(stream.frames, lambda frame: got.append(check(frame))))
        self.assertEqual(got, list(range(len(lengths))))
        self.assertGreater(count, 20)
        self.assertLessEqual(len(os.listdir("/proc/self/fd")), descriptors)

    def test_cancellations_lose_no_chunk(self) -> None:
        stream, writer = self.open_stream()
        got = bytearray()

        def use(chunk: fpgacm.Chunk) -> None:
            self.assertEqual((chunk.offset, chunk.gaps), (len(got), []))
            got.extend(chunk.data)

        def write() -> None:
            with writer:
                writer.write(DATA * 50)

        self.pool.submit(write)
        self.assertGreater(asyncio.run(cancel_at_random(stream.__aiter__, use)), 20)
        self.assertTrue(got == DATA * 50)

    def test_an_idle_stream_sleeps_on_its_descriptor(self) -> None:
        stream, writer = self.open_frames()

        async def main() -> int:
            step = stream.frames().__anext__()
            while (awaited := step.send(None)) is None:
                pass
            await asyncio.sleep(0.05)
            self.assertFalse(awaited.done())
            self.write_all(writer, [3])
            await asyncio.wait([awaited], timeout=LONG)
            return check(await step)

        self.assertEqual(asyncio.run(main()), 0)

    def test_on_gap_may_be_async_and_the_verdict_raises(self) -> None:
        stream, writer = self.open_frames()
        writer.drop_frames(4)
        told = []

        async def on_gap(gap: fpgacm.Gap) -> None:
            await asyncio.to_thread(writer.finish)
            told.append(gap.frames)

        with self.assertRaisesRegex(fpgacm.Error, "4 frames are missing"):
            asyncio.run(asyncio.wait_for(loop(stream.frames(on_gap=on_gap), print), LONG))
        self.assertEqual(told, [4])

    def test_select_takes_a_stream(self) -> None:
        stream, writer = self.open_stream()
        self.assertRaisesRegex(fpgacm.Error, "waited", stream.read, stream.fileno() and 0)
        self.assertEqual(select.select([stream], [], [], 0)[0], [])
        writer.write(b"now")
        self.assertEqual(select.select([stream], [], [], LONG)[0], [stream])
        self.assertEqual(next(stream).data, b"now")


class Embedded(unittest.TestCase):
    def test_it_works_in_virtual_time(self) -> None:
        got = bytearray()
        asyncio.run(loop(small_stream(), lambda chunk: got.extend(chunk.data)))
        self.assertEqual(got, DATA)

    def test_a_stream_that_never_waits_lets_other_tasks_run(self) -> None:
        async def main() -> None:
            ticks = [0]

            async def tick() -> None:
                while True:
                    ticks[0] += 1
                    await asyncio.sleep(0)

            ticker = asyncio.create_task(tick())
            async for frame in pattern_stream().frames():
                time.sleep(0.002)
                if frame.number == 20:
                    break
            ticker.cancel()
            self.assertGreaterEqual(ticks[0], 20)

        asyncio.run(main())
