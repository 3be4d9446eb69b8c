"""Frames: their lifetimes, gaps, arrays and files."""

from __future__ import annotations

import ctypes
import itertools
import mmap
import os
import signal
import struct
import subprocess
import sys
import tempfile
import unittest
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from pathlib import Path
from typing import Any

import numpy

import fpgacm
from test_embedded import BOARD, DATA, host_with_board, small_stream
from test_interruptions import Alarm, interrupt_wait, interrupted_on_return
from test_real_time import LONG, OURS, THEIRS, Hosts


def pattern(number: int, length: int) -> bytes:
    """The data of a frame of `--send-frames`."""
    return numpy.arange(number, number + length // 8 + 1, dtype="<u8").tobytes()[:length]


def check(frame: fpgacm.Frame) -> int:
    expected = (frame.number % 4, frame.number << 32 | len(frame), pattern(frame.number, len(frame)))
    assert (frame.channel, frame.tag, bytes(frame.data)) == expected, frame
    return frame.number


def numbers_of(frames: Iterable[fpgacm.Frame], count: int | None = None) -> list[int]:
    return [check(frame) for frame in itertools.islice(frames, count)]


def pattern_stream(**options: Any) -> fpgacm.Stream:
    return host_with_board(frames=True).receive(BOARD, **options)


def address_of(data: Any) -> int:
    return int(numpy.frombuffer(data, "u1").ctypes.data)


class Lifetimes(unittest.TestCase):
    def test_a_frame_in_one_piece_is_not_copied(self) -> None:
        memory = mmap.mmap(-1, 1 << 20)
        start = ctypes.addressof(ctypes.c_char.from_buffer(memory))
        for frame in itertools.islice(pattern_stream(memory=memory).frames(), 600):
            samples = numpy.frombuffer(frame.data, "u1")
            if len(frame) <= 256:
                self.assertIn(address_of(samples) - start, range(len(memory)))
            check(frame)

    def test_frames_that_are_kept_stay_right_and_hold_nothing_up(self) -> None:
        kept = list(pattern_stream(ring_size=16384, max_bytes=2 << 20).frames())
        self.assertGreater(len(kept), 300)
        self.assertGreater(max(map(len, kept)), 16384)
        self.assertEqual(numbers_of(kept), list(range(len(kept))))

    def test_so_do_those_of_chunks_that_were_read(self) -> None:
        stream = pattern_stream(ring_size=16384, max_bytes=1 << 20)
        kept: list[fpgacm.Frame] = []
        while (chunk := stream.read(timeout=1)) is not None:
            kept += chunk.frames()
        self.assertGreater(len(kept), 100)
        self.assertEqual(numbers_of(kept), list(range(len(kept))))

    def test_kept_views_are_an_error_that_loses_nothing(self) -> None:
        stream = pattern_stream(ring_size=65536)
        views = []
        with self.assertRaisesRegex(fpgacm.Error, "offset 0 is still in use"):
            for frame in stream.frames():
                views.append(frame.data)
        count = len(views)
        self.assertEqual(views, [pattern(number, len(views[number])) for number in range(count)])
        views.clear()
        self.assertEqual(numbers_of(stream.frames(), 200), list(range(count, count + 200)))

    def test_a_new_loop_goes_on_where_the_last_stopped(self) -> None:
        stream = pattern_stream(ring_size=65536)
        self.assertEqual([check(next(stream.frames())) for _ in range(300)], list(range(300)))

    def test_read_does_not_overtake_frames(self) -> None:
        stream = pattern_stream()
        check(next(stream.frames()))
        self.assertRaisesRegex(fpgacm.Error, "Go on with frames", stream.read)
        self.assertEqual(check(next(stream.frames())), 1)

    def test_a_frame_that_is_lost_on_return_comes_again(self) -> None:
        self.addCleanup(signal.signal, signal.SIGALRM, signal.SIG_IGN)
        frames = pattern_stream(ring_size=16384).frames()
        for number in range(200):
            with self.assertRaises(Alarm):
                interrupted_on_return(frames.__next__)()
            self.assertEqual(check(next(frames)), number)

    def test_a_loop_that_raises_gets_it_again_unless_it_has_kept_it(self) -> None:
        stream = pattern_stream()
        kept = []
        for keep in False, True:
            with self.assertRaises(KeyError):
                for frame in stream.frames():
                    if keep:
                        kept.append(frame)
                    raise KeyError
        self.assertEqual(numbers_of([*kept, next(stream.frames())]), [0, 1])

    def test_a_free_running_stream_gives_only_frames_that_stay_right(self) -> None:
        fabric = fpgacm.EmbeddedFabric()
        fabric.add_device(BOARD, frames=True)
        fabric.add_device(BOARD + 1, stream=DATA)
        host = fabric.add_host(1)
        stream = host.receive(BOARD, ring_size=32768, free_running=True)
        missing = 0
        kept: list[tuple[int, memoryview]] = []
        for frame in itertools.islice(stream.frames(), 300):
            missing += sum(gap.frames for gap in frame.gaps)
            self.assertEqual(frame.number, len(kept) + missing)
            kept.append((frame.number, frame.data))
            if len(kept) % 50 == 0:
                list(host.receive(BOARD + 1, ring_size=4096))  # The first board runs on meanwhile.
        self.assertGreater(missing, 0)
        self.assertTrue(all(view == pattern(number, len(view)) for number, view in kept))

    def test_a_break_is_told_before_the_frames_start_again(self) -> None:
        fabric = fpgacm.EmbeddedFabric()
        fabric.add_device(BOARD, frames=True)
        stream = fabric.add_host(1).receive(BOARD, reconnect=True)
        fabric.add_device(BOARD, frames=True)
        told: list[str] = []
        for frame in stream.frames(on_gap=lambda gap: told.append(gap.cause)):
            view = frame.data  # It must not hold up the reconnection.
            if told:
                break
        self.assertEqual((told, frame.gaps[0].cause, check(frame), len(view)), (["break"], "break", 0, 1))

    def test_plain_bytes_are_an_error_that_takes_none(self) -> None:
        self.assertRaisesRegex(fpgacm.Error, "plain bytes", small_stream().frames)
        self.assertRaisesRegex(fpgacm.Error, "plain bytes", next(small_stream()).frames)
        stream = host_with_board(stream=DATA).start_receive(BOARD)
        self.assertRaisesRegex(fpgacm.Error, "plain bytes", list, stream.frames())
        self.assertEqual(b"".join(bytes(chunk.data) for chunk in stream), DATA)


class Arrays(unittest.TestCase):
    def test_they_agree_with_the_pattern(self) -> None:
        number = 0
        for chunk in pattern_stream(ring_size=65536, max_bytes=1 << 20):
            frames = chunk.frames()
            self.assertEqual(frames.numbers.tolist(), list(range(number, number + len(frames))))
            self.assertEqual(frames.channels.tolist(), (frames.numbers % 4).tolist())
            for tag, offset, length in zip(frames.tags, frames.offsets, frames.lengths):
                self.assertEqual(int(tag), number << 32 | int(length))
                self.assertEqual(frames.data[offset : offset + length], pattern(number, length))
                number += 1
        self.assertGreater(number, 100)

    def test_data_that_was_given_back_is_refused(self) -> None:
        chunk = next(pattern_stream())
        frames = chunk.frames()
        self.assertRaisesRegex(fpgacm.Error, "differ in length", frames.rows)
        chunk.give_back()
        self.assertRaises(BufferError, lambda: frames.data)
        self.assertRaises(BufferError, lambda: frames[0].data)

    def test_frames_need_no_numpy(self) -> None:
        program = """if True:
            import sys
            sys.modules["numpy"] = None
            import fpgacm
            fabric = fpgacm.EmbeddedFabric()
            fabric.add_device(2, frames=True)
            assert next(fabric.add_host(1).receive(2)).frames()[1].channel == 1"""
        subprocess.run([sys.executable, "-c", program], timeout=LONG, check=True)


class FrameHosts(Hosts):
    def open_frames(self, **options: Any) -> tuple[fpgacm.Stream, fpgacm.StreamWriter]:
        writer = self.pool.submit(self.board.send, frames=True, private_data=b"adc", timeout=LONG)
        return self.host.receive(THEIRS, timeout=LONG, **options), writer.result()

    def write_all(self, writer: fpgacm.StreamWriter, lengths: Iterable[int]) -> "Future[None]":
        def write() -> None:
            with writer:
                for number, length in enumerate(lengths):
                    writer.write_frame(number % 4, number << 32 | length, pattern(number, length))

        return self.pool.submit(write)


class WithASender(FrameHosts):
    def test_a_stream_tells_whose_it_is(self) -> None:
        stream, _ = self.open_frames()
        self.assertEqual((stream.peer, stream.private_data[:4], stream.has_frames), (THEIRS, b"adc\0", True))
        self.assertEqual(pattern_stream().guid, BOARD)

    def test_drops_come_in_their_place_even_if_no_frame_follows(self) -> None:
        stream, writer = self.open_frames()
        with writer:
            writer.write_frame(7, 2**64 - 1, b"a")
            writer.drop_frames(2)
            writer.write_frame(65535, 0, numpy.array([0x62], "u1").data)
            writer.drop_frames(5)
        got: list[object] = []
        with self.assertRaisesRegex(fpgacm.Error, "7 frames are missing"):
            for frame in stream.frames(on_gap=lambda gap: got.append((gap.cause, gap.frames))):
                got.append((frame.number, frame.channel, frame.tag, bytes(frame.data)))
        self.assertEqual(got, [(0, 7, 2**64 - 1, b"a"), ("dropped", 2), (3, 65535, 0, b"b"), ("dropped", 5)])
        self.assertEqual(stream.counters()["stream.dropped_frames"], 7)

    def test_a_signal_in_the_wait_raises_ahead_of_a_frame_or_a_gap(self) -> None:
        stream, writer = self.open_frames()
        told: list[int] = []

        def frames() -> Iterator[fpgacm.Frame]:
            return stream.frames(on_gap=lambda gap: told.append(gap.frames), timeout=LONG)

        for number in range(0, 20, 4):
            interrupt_wait(self, frames(), lambda: writer.write_frame(0, 0, b"a"))
            self.assertEqual(next(frames()).number, number)
            interrupt_wait(self, frames(), lambda: writer.drop_frames(2))
            writer.write_frame(0, 0, b"b")
            self.assertEqual(next(frames()).number, number + 3)
        self.assertEqual(told, [2] * 5)

    def test_so_it_does_ahead_of_a_batch_from_a_pipe(self) -> None:
        ends = os.pipe()
        for end in ends:
            self.addCleanup(os.close, end)
        batches = fpgacm.read_frames(f"/dev/fd/{ends[0]}").batches()
        for number in range(5):
            interrupt_wait(self, batches, lambda: os.write(ends[1], fragment(number, b"a")))
            self.assertEqual(next(batches).numbers.tolist(), [number])

    def test_a_timeout_leaves_the_stream_whole(self) -> None:
        stream, writer = self.open_frames()
        self.assertRaisesRegex(fpgacm.Error, "waited 10 ms", list, stream.frames(timeout=0.01))
        self.write_all(writer, [5, 6])
        self.assertEqual(numbers_of(stream.frames()), [0, 1])

    def test_rows_of_one_length_in_place_and_in_fragments(self) -> None:
        for length in 256, 5000:
            stream, writer = self.open_frames(ring_size=32768, slot_size=4096)
            self.write_all(writer, [length] * 200)
            rows = []
            for chunk in stream:
                view = chunk.frames().rows("<u8")
                if length == 256:
                    self.assertEqual(view.ctypes.data - address_of(chunk.data), 32)
                rows += view.tolist()
            self.assertEqual(rows, [list(range(first, first + length // 8)) for first in range(200)])

    def test_rows_that_are_kept_hold_their_chunk(self) -> None:
        stream, writer = self.open_frames(ring_size=32768, slot_size=4096)
        self.write_all(writer, [256] * 2000)
        kept = []
        with self.assertRaisesRegex(fpgacm.Error, "still in use"):
            for chunk in stream:
                kept.append(chunk.frames().rows("<u8"))
        firsts = numpy.concatenate(kept)[:, 0].tolist()
        self.assertEqual(firsts, list(range(len(firsts))))
        stream.stop()


def fragment(number: int, data: bytes, dropped: int = 0, offset: int = 0, is_last: bool = True) -> bytes:
    """As docs/wire-formats.md has it."""
    header = struct.pack(">2sHBB2xQIIII", b"FF", 1, is_last << 7, 3, 9, number, dropped, offset, len(data))
    return header + data + bytes(-len(data) % 8)


class Files(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.path = Path(folder.name, "run.frames")

    def test_what_receive_saved_reads_back(self) -> None:
        program, udp = os.environ["FPGACM"], ["--transport", "udp", "--bind"]
        device = [program, "device", *udp, THEIRS, "--send-frames", "--bytes", "3M"]
        with subprocess.Popen(device, stdout=subprocess.PIPE) as board:
            try:
                assert board.stdout is not None and b"listening" in board.stdout.readline()
                subprocess.check_output([program, "connect", THEIRS, *udp, OURS, "--receive", str(self.path)])
            finally:
                board.kill()
        frames = list(fpgacm.read_frames(self.path))
        self.assertGreaterEqual(sum(map(len, frames)), 3 << 20)
        self.assertEqual(numbers_of(frames), list(range(len(frames))))
        batches = [batch.tags for batch in fpgacm.read_frames(self.path).batches()]
        self.assertGreater(len(batches), 3)
        self.assertEqual(numpy.concatenate(batches).tolist(), [frame.tag for frame in frames])

    def test_all_that_is_missing_is_told_in_its_place(self) -> None:
        joined = fragment(1, b"b", is_last=False) + fragment(1, b"c", offset=1)
        later = fragment(4, b"d") + fragment(8, b"e", dropped=3) + fragment(0, b"f")
        self.path.write_bytes(fragment(0, b"a") + joined + later + fragment(1, b"cut")[:-7])
        got: list[object] = []
        with self.assertRaisesRegex(fpgacm.Error, "lacks 6 frames, and has 1 break"):
            frames = fpgacm.read_frames(self.path, on_gap=lambda gap: got.append((gap.cause, gap.frames)))
            for frame in frames:
                got.append(bytes(frame.data))
        expected = [b"a", b"bc", ("lost", 2), b"d", ("dropped", 3), b"e", ("break", 0), b"f", ("lost", 1)]
        self.assertEqual(got, expected)
        self.assertRaisesRegex(fpgacm.Error, "lacks 6", list, fpgacm.read_frames(self.path).batches())
        self.assertEqual(len(list(fpgacm.read_frames(self.path, allow_gaps=True))), 5)

    def test_rows_of_frames_that_are_not_evenly_spaced(self) -> None:
        self.path.write_bytes(fragment(0, b"ab") + fragment(1, b"cd") + fragment(2, b"") + fragment(2, b"ef"))
        (batch,) = fpgacm.read_frames(self.path).batches()
        self.assertEqual(batch.rows().tobytes(), b"abcdef")
        self.assertRaisesRegex(fpgacm.Error, "2 bytes cannot be read as uint32", batch.rows, "u4")

    def test_another_kind_of_file_is_an_error(self) -> None:
        self.assertRaisesRegex(fpgacm.Error, "cannot open", fpgacm.read_frames, self.path)
        self.path.write_bytes(fragment(0, b"a") + bytes(100))
        frames = fpgacm.read_frames(self.path)
        self.assertEqual(next(frames).data, b"a")
        self.assertRaisesRegex(fpgacm.Error, "at byte 40 of .*run.frames", next, frames)
