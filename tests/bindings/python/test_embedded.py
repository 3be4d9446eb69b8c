"""Chunks, their lifetimes, errors and traces: all that needs no real time."""

import gc
import json
import mmap
import os
import random
import subprocess
import tempfile
import unittest
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy

import fpgacm

BOARD = 0x0002C90300A1B2C3
DATA = random.Random(1).randbytes(100_000)
CAPTURES = Path(__file__).parents[2] / "samples/linux"
Use = Callable[[fpgacm.Stream], object]


def host_with_board(**device: Any) -> fpgacm.Host:
    fabric = fpgacm.EmbeddedFabric()
    fabric.add_device(BOARD, **device)
    return fabric.add_host(1)


def small_stream(**options: Any) -> fpgacm.Stream:
    """In the smallest ring that there is: eight slots."""
    return host_with_board(stream=DATA).receive(BOARD, ring_size=4096, slot_size=512, **options)


def overrun_stream(endless: bool = False, **options: Any) -> fpgacm.Stream:
    """Its board has run on while the host was busy with another."""
    fabric = fpgacm.EmbeddedFabric()
    source: dict[str, Any] = {"pattern": True} if endless else {"stream": DATA}
    fabric.add_device(BOARD, **source)
    fabric.add_device(BOARD + 1, stream=DATA)
    host = fabric.add_host(1)
    stream = host.receive(BOARD, ring_size=4096, free_running=True, **options)
    list(host.receive(BOARD + 1, ring_size=4096))
    return stream


class Chunks(unittest.TestCase):
    def test_a_loop_that_keeps_its_last_array_gets_all(self) -> None:
        got = b""
        for chunk in small_stream():
            samples = numpy.frombuffer(chunk, "<u8")  # type: ignore[call-overload]
            self.assertEqual((chunk.offset, chunk.gaps), (len(got), []))
            self.assertGreater(len(chunk), 0)
            got += samples.tobytes()
        self.assertEqual(got, DATA)

    def test_a_list_of_chunks_refuses_to_be_read(self) -> None:
        chunks = list(small_stream())
        self.assertEqual(sum(map(len, chunks)), len(DATA))
        with self.assertRaisesRegex(BufferError, "given back"):
            chunks[0].data

    def test_kept_arrays_are_an_error_that_loses_nothing(self) -> None:
        stream = small_stream()
        kept = []
        with self.assertRaisesRegex(fpgacm.Error, "offset 0 is still in use"):
            for chunk in stream:
                kept.append(numpy.frombuffer(chunk, "u1"))  # type: ignore[call-overload]
        start = b"".join(array.tobytes() for array in kept)
        kept.clear()
        self.assertEqual(start + b"".join(bytes(chunk.data) for chunk in stream), DATA)

    def test_read_carries_on_after_a_loop(self) -> None:
        stream = small_stream()
        got = bytes(next(stream).data)
        while (chunk := stream.read(timeout=1)) is not None:
            got += chunk.data
        self.assertEqual(got, DATA)
        self.assertTrue(stream.ended)

    def test_a_view_outlives_its_chunk_stream_and_host(self) -> None:
        chunk = next(host_with_board(stream=DATA).receive(BOARD))
        view = chunk.data
        chunk.give_back()
        del chunk
        gc.collect()
        self.assertTrue(view.readonly)
        self.assertEqual(view[:1000], DATA[:1000])

    def test_a_ring_of_the_users_is_held_until_its_last_view_goes(self) -> None:
        memory = mmap.mmap(-1, 1 << 20)
        view = next(host_with_board(stream=DATA).receive(BOARD, memory=memory)).data
        self.assertGreaterEqual(memory.find(DATA[:1000]), 0)
        self.assertRaises(BufferError, memory.close)
        del view
        memory.close()

    def test_a_reboot_is_a_gap_even_while_a_view_is_kept(self) -> None:
        fabric = fpgacm.EmbeddedFabric()
        fabric.add_device(BOARD, pattern=True)
        stream = fabric.add_host(1).receive(BOARD, ring_size=4096, reconnect=True, allow_gaps=True)
        next(stream)
        fabric.add_device(BOARD, stream=DATA)
        causes: list[str] = []
        after = b""
        for chunk in stream:
            causes += [gap.cause for gap in chunk.gaps]
            if len(chunk):
                view = chunk.data
                after += view if causes else b""
        self.assertEqual((causes, after), (["break"], DATA))

    def test_each_byte_of_a_free_running_stream_is_right_or_in_a_gap(self) -> None:
        got = numpy.full(len(DATA), -1)
        lost = numpy.zeros(len(DATA), bool)
        for chunk in small_stream(free_running=True, allow_gaps=True):
            samples = numpy.frombuffer(chunk.data, "u1")
            got[chunk.offset : chunk.offset + len(chunk)] = samples
            for gap in chunk.gaps:
                lost[gap.offset : gap.offset + gap.length] = True
        self.assertTrue(lost.any())
        self.assertTrue((lost | (got == numpy.frombuffer(DATA, "u1"))).all())

    def test_one_thread_waits_on_many(self) -> None:
        fabric = fpgacm.EmbeddedFabric()
        host = fabric.add_host(1)
        for number in range(3):
            fabric.add_device(BOARD + number, stream=DATA[number:])
        got = {host.start_receive(BOARD + number): b"" for number in range(3)}
        while ready := host.wait_any(got):
            for stream in ready:
                if (chunk := stream.read()) is not None:
                    got[stream] += chunk.data
        self.assertEqual(list(got.values()), [DATA, DATA[1:], DATA[2:]])


class Endings(unittest.TestCase):
    def assert_ends_in(self, code: str, use: Use, stream: fpgacm.Stream) -> fpgacm.Error:
        with self.assertRaises(fpgacm.Error) as raised:
            use(stream)
        self.assertEqual(raised.exception.code, code)
        return raised.exception

    def test_a_gap_is_an_error_however_the_stream_is_left(self) -> None:
        def until_a_gap(stream: fpgacm.Stream) -> None:
            self.assertTrue(any(chunk.gaps for chunk in stream))

        def with_a_break(stream: fpgacm.Stream) -> None:
            with stream:
                until_a_gap(stream)

        def close(stream: fpgacm.Stream) -> None:
            until_a_gap(stream)
            stream.close()

        def read(stream: fpgacm.Stream) -> None:
            while stream.read() is not None:
                pass

        uses: list[Use] = [list, read, with_a_break, close]
        for use in uses:
            with self.subTest(use.__name__):
                endless = use in (with_a_break, close)
                error = self.assert_ends_in("incomplete", use, overrun_stream(endless))
                self.assertIn("allow_gaps=True", error.next_step)
                use(overrun_stream(endless, allow_gaps=True))

    def test_leaving_short_of_an_announced_length_needs_max_bytes(self) -> None:
        with self.assertRaisesRegex(fpgacm.Error, "short of the length"), small_stream() as stream:
            self.assertEqual(next(stream).data, DATA[:512])
        with small_stream(max_bytes=512) as stream:
            self.assertEqual(next(stream).data, DATA[:512])

    def test_a_last_chunk_that_was_never_used_is_missed_on_leaving(self) -> None:
        stream = host_with_board(stream=b"all").receive(BOARD)
        with self.assertRaises(KeyError):
            for _ in stream:
                raise KeyError
        self.assert_ends_in("incomplete", fpgacm.Stream.close, stream)

    def test_an_ending_that_was_caught_is_not_raised_again_on_leaving(self) -> None:
        with overrun_stream() as stream:
            self.assert_ends_in("incomplete", list, stream)
            self.assert_ends_in("incomplete", list, stream)

    def test_the_programs_own_exception_is_not_replaced(self) -> None:
        with self.assertRaises(KeyError), overrun_stream() as stream:
            self.assertTrue(any(chunk.gaps for chunk in stream))
            raise KeyError

    def test_a_break_is_an_error_after_all_the_data(self) -> None:
        fabric = fpgacm.EmbeddedFabric()
        fabric.add_device(BOARD, pattern=True)
        stream = fabric.add_host(1).receive(BOARD, ring_size=4096, reconnect=True)
        fabric.add_device(BOARD, stream=DATA)
        got: list[bytes] = []
        self.assert_ends_in("incomplete", lambda _: got.extend(bytes(each.data) for each in stream), stream)
        self.assertTrue(b"".join(got).endswith(DATA))

    def test_a_limit_ends_a_stream_well(self) -> None:
        self.assertEqual(b"".join(bytes(chunk.data) for chunk in small_stream(max_bytes=777)), DATA[:777])
        with host_with_board(pattern=True).receive(BOARD, ring_size=4096, duration=0.001) as stream:
            self.assertGreater(sum(map(len, stream)), 0)


class ChunksThatNobodySaw(unittest.TestCase):
    def test_one_that_was_kept_and_then_dropped_is_a_gap(self) -> None:
        stream = small_stream()
        for _ in range(20):
            chunk = stream.read()
        assert chunk is not None
        gaps = [(gap.cause, gap.offset, gap.length) for gap in chunk.gaps]
        self.assertEqual(gaps, [("unread", 0, chunk.offset)])

    def test_the_last_one_too(self) -> None:
        stream = host_with_board(stream=b"all").receive(BOARD)
        chunk = stream.read()
        del chunk
        self.assertEqual([[gap.length for gap in chunk.gaps] for chunk in stream], [[3]])

    def test_a_program_may_skip_some(self) -> None:
        stream = small_stream()
        stream.read()
        next(stream)
        for _ in zip(range(3), stream):
            pass
        chunk = next(stream)
        self.assertEqual((chunk.offset, chunk.gaps), (5 * 512, []))
        while (unseen := stream.read()) is not None:
            pass
        self.assertTrue(unseen is None and stream.ended)

    def test_a_loop_that_raises_gets_it_again_unless_it_has_looked(self) -> None:
        stream = small_stream()
        for look, offset in (False, 0), (True, 1024):
            with self.assertRaises(KeyError):
                for chunk in stream:
                    if look:
                        len(chunk)
                    raise KeyError
            chunk = next(stream)
            self.assertEqual((chunk.offset, chunk.data), (offset, DATA[offset : offset + 512]))


class Errors(unittest.TestCase):
    def test_a_rejection_has_its_parts(self) -> None:
        with self.assertRaises(fpgacm.Error) as raised:
            host_with_board().connect(BOARD, service=77)
        error = raised.exception
        self.assertEqual((error.code, error.reject_reason), ("rejected", 8))
        self.assertIn("nothing listens", error.cause)
        self.assertIn("service", error.next_step)

    def test_options_are_named_as_in_python(self) -> None:
        with self.assertRaisesRegex(fpgacm.Error, "max_connections") as raised:
            fpgacm.Host(transport="udp", bind="127.0.0.1", max_connections=0)
        self.assertNotIn("::", str(raised.exception))

    def test_a_recording_replaces_no_data_unless_told_to(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "a.pcap")
            path.write_bytes(b"older")
            with self.assertRaisesRegex(fpgacm.Error, "overwrite_record=True"):
                fpgacm.EmbeddedFabric().add_host(1, record=path)
            self.assertEqual(path.read_bytes(), b"older")
            fpgacm.EmbeddedFabric().add_host(1, record=path, overwrite_record=True)
            self.assertEqual(path.stat().st_size, 24)

    def test_a_host_is_opened_towards_a_peer(self) -> None:
        host = fpgacm.Host(transport="udp", bind="127.0.0.77", towards="127.0.0.77")
        with self.assertRaises(fpgacm.Error) as raised:
            host.connect("127.0.0.77")
        self.assertNotEqual(raised.exception.code, "rejected")  # That would be its own answer.

    def test_bad_arguments_are_named(self) -> None:
        cases: list[tuple[dict[str, Any], type[Exception], str]] = [
            ({"ring": 1}, TypeError, "'ring'"),
            ({"ring_size": -1}, TypeError, "ring_size cannot be -1"),
            ({"timeout": float("nan")}, fpgacm.Error, "timeout"),
            ({"max_bytes": -1}, TypeError, "max_bytes cannot be -1"),
            ({"max_bytes": 0}, fpgacm.Error, "max_bytes must be at least 1"),
            ({"traffic_class": 256}, TypeError, "traffic_class cannot be 256"),
            ({"ack_timeout": 7200}, fpgacm.Error, "ACK timeout"),
            ({"duration": -1}, fpgacm.Error, "duration"),
            ({"qp_type": "ud"}, fpgacm.Error, "rc, uc"),
            ({"memory": bytes(8192)}, BufferError, "writable"),
            ({"memory": bytearray()}, fpgacm.Error, "memory is empty"),
        ]
        for options, kind, words in cases:
            with self.subTest(words), self.assertRaisesRegex(kind, words):
                host_with_board(stream=DATA).receive(BOARD, **options)


class Traces(unittest.TestCase):
    def test_messages_are_as_decode_gives_them(self) -> None:
        capture = CAPTURES / "rping.pcap"
        lines = subprocess.check_output([os.environ["FPGACM"], "decode", "--json", capture]).splitlines()
        self.assertGreater(len(lines), 2)
        self.assertEqual(list(fpgacm.read_trace(capture)), [json.loads(line) for line in lines])

    def test_a_cut_file_gives_what_it_has_and_then_an_error(self) -> None:
        with tempfile.NamedTemporaryFile() as cut:
            cut.write((CAPTURES / "rping.pcap").read_bytes()[:-5])
            cut.flush()
            messages = fpgacm.read_trace(cut.name)
            self.assertEqual(next(messages)["type"], "REQ")
            self.assertRaises(fpgacm.Error, list, messages)
