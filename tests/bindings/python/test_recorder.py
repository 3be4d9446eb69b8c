"""Host.record and open_run."""

from __future__ import annotations

import gc
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
import unittest
from collections.abc import Callable
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Any
from unittest import mock

import numpy

import fpgacm
from test_real_time import DATA, LONG, NOBODY, OURS, THEIRS, Hosts, alarm, device


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + LONG
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


class InAFolder(unittest.TestCase):
    def setUp(self) -> None:
        super().setUp()
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name).resolve()
        self.path = self.folder / "run.bin"


class Recording(InAFolder, Hosts):
    def setUp(self) -> None:
        super().setUp()
        self.unraisable: list[str] = []
        hook = mock.patch("sys.unraisablehook", lambda it: self.unraisable.append(repr(it.exc_value)))
        hook.start()
        self.addCleanup(hook.stop)

    def tearDown(self) -> None:
        super().tearDown()
        wait_until(lambda: not any(each.name.startswith("fpgacm") for each in threading.enumerate()))
        gc.collect()  # A traceback may hold a recorder, and so its host's address.

    def record(self, path: Path | None = None, frames: bool = False,
               **options: Any) -> tuple[fpgacm.Recorder, fpgacm.StreamWriter]:
        recorder = self.host.record(THEIRS, path or self.path, timeout=LONG, **options)
        return recorder, self.board.send(frames=frames, private_data=b"adc", timeout=LONG)

    def test_rotated_files_are_read_back(self) -> None:
        events: list[fpgacm.RecorderEvent] = []
        began = datetime.now(timezone.utc)
        recorder, writer = self.record(self.folder / "{peer}/{time}.bin", rotate=100_000,
                                       on_event=events.append)
        with writer:
            writer.write(DATA[:350_000])
        self.assertTrue(recorder.wait())
        status, run = recorder.status, fpgacm.open_run(self.folder / THEIRS)
        self.assertEqual((status.state, status.bytes, status.synced), ("done", 350_000, 350_000))
        self.assertEqual(recorder.counters()["stream.bytes"], 350_000)
        self.assertEqual((run.peer, run.complete, run.gaps, run.problems), (THEIRS, True, [], []))
        self.assertTrue(numpy.concatenate(run.data).tobytes() == DATA[:350_000])
        self.assertGreater(len(run.data), 2)
        self.assertEqual([file.path for file in run.files], [it.file for it in events if it.kind == "file"])
        self.assertEqual([file.end for file in run.files[-2:]], ["rotated", "clean"])
        self.assertEqual([len(each) for each in run.data[-2:]], [file.size for file in run.files[-2:]])
        self.assertEqual([each.private_data[:3] for each in run.connections], [b"adc"])
        self.assertFalse(run.data[0].flags.writeable)
        self.assertRaises(IndexError, lambda: run.data[len(run.files)])
        self.assertTrue(began <= run.time_of(0, 0) <= datetime.now(timezone.utc))
        self.assertEqual(run.time_of(Path(run.files[-1].path), 0), run.time_of(-1, 0))
        self.assertIn(f"peer='{THEIRS}', complete=True, bytes=350000", repr(run))

    def test_a_gap_is_told_and_found_again(self) -> None:
        events: list[fpgacm.RecorderEvent] = []
        recorder, writer = self.record(on_event=events.append)
        with writer:
            writer.write(b"before")
            writer.skip(700)
            writer.write(b"after")
        self.assertRaisesRegex(fpgacm.Error, "700", recorder.wait)
        run = fpgacm.open_run(self.path)
        (told,), (gap,) = [event.gap for event in events if event.gap], run.gaps
        self.assertEqual((gap.cause, gap.offset, gap.length), (told.cause, 6, 700))
        self.assertEqual((gap.file, gap.file_offset, gap.time.utcoffset()), (str(self.path), 6, timedelta(0)))
        pieces = [(piece.offset, bytes(piece.data), piece.connection) for piece in run.pieces]
        self.assertEqual(pieces, [(0, b"before", run.connections[0]), (706, b"after", run.connections[0])])
        self.assertFalse(run.complete)
        self.assertRaisesRegex(fpgacm.Error, "bytes", list, run.frames())

    def test_frames_come_with_the_gaps_before_them(self) -> None:
        recorder, writer = self.record(frames=True, allow_gaps=True)
        with writer:
            writer.write_frame(1, 10, b"one")
            writer.drop_frames(2)
            writer.write_frame(2, 20, DATA[:200_000])
            writer.write_frame(3, 30, b"three")
            writer.drop_frames(4)
        recorder.wait()
        run, gaps = fpgacm.open_run(self.path), list[fpgacm.Gap]()
        frames = list(run.frames(on_gap=gaps.append))
        self.assertEqual([(it.number, it.tag, [gap.frames for gap in it.gaps]) for it in frames],
                         [(0, 10, []), (3, 20, [2]), (4, 30, [])])
        self.assertTrue([bytes(it.data) for it in frames] == [b"one", DATA[:200_000], b"three"])
        self.assertEqual([(gap.cause, gap.frames) for gap in gaps], [("dropped", 2), ("dropped", 4)])
        self.assertEqual([each for batch in run.frames().batches() for each in batch.channels], [1, 2, 3])

    def record_two_frames_a_file(self, drop_ahead_of: int | None = None) -> list[Path]:
        recorder, writer = self.record(self.folder / "{time}.bin", frames=True, rotate=2100, allow_gaps=True)
        with writer:
            for tag in range(6):
                if tag == drop_ahead_of:
                    writer.drop_frames(3)
                writer.write_frame(0, tag, DATA[:968])
        recorder.wait()
        return sorted(self.folder.glob("*.bin"))

    def test_a_rotated_file_of_frames_is_whole_if_its_index_says_so(self) -> None:
        files = self.record_two_frames_a_file()
        numbers = [[it.number for it in fpgacm.read_frames(file, on_gap=self.fail)] for file in files]
        self.assertEqual(numbers, [[0, 1], [2, 3], [4, 5]])
        os.truncate(files[1], 1000)
        self.assertRaisesRegex(fpgacm.Error, "has been cut", list, fpgacm.read_frames(files[1]))
        os.remove(f"{files[2]}.index.jsonl")
        self.assertRaisesRegex(fpgacm.Error, "lacks 4 frames.*no index", list, fpgacm.read_frames(files[2]))

    def test_frames_that_are_missing_at_the_edge_of_a_file_are_told_once(self) -> None:
        for place in 0, 2, 3:
            files = self.record_two_frames_a_file(drop_ahead_of=place)
            gaps = list[fpgacm.Gap]()
            causes = []
            for file in files:
                try:
                    list(fpgacm.read_frames(file, on_gap=gaps.append))
                except fpgacm.Error as error:
                    causes.append(error.cause[-14:])
                file.unlink()
            self.assertEqual([(gap.cause, gap.frames) for gap in gaps], [("dropped", 3)])
            self.assertEqual(causes, ["lacks 3 frames"])

    def test_damage_is_found_and_an_array_outlives_its_run(self) -> None:
        self.path = self.folder / os.fsdecode(b"\xff.bin")
        recorder, writer = self.record()
        with writer:
            writer.write(b"whole")
        recorder.wait()
        run = fpgacm.open_run(os.fsencode(self.path))
        self.assertEqual((run.verify(), run.files[0].path), ([], str(self.path)))
        self.path.write_bytes(b"wh0le")
        self.assertEqual(len(run.verify()), 1)
        array = run.data[0]
        del run
        self.assertEqual(bytes(array), b"wh0le")

    def test_it_goes_on_after_a_timeout_ctrl_c_and_being_dropped(self) -> None:
        recorder, writer = self.record()
        self.assertFalse(recorder.wait(0.01))
        alarm(signal.default_int_handler)
        self.assertRaises(KeyboardInterrupt, recorder.wait)
        del recorder
        with writer:
            writer.write(b"all")
        wait_until(lambda: self.path.exists() and fpgacm.open_run(self.path).complete)
        self.assertEqual(self.path.read_bytes(), b"all")

    def test_a_block_that_raises_still_saves(self) -> None:
        recorder, writer = self.record()
        with self.assertRaises(KeyError), recorder:
            writer.write(b"kept")
            wait_until(lambda: recorder.status.bytes == 4)
            raise KeyError
        self.assertEqual(recorder.status.state, "done")
        self.assertEqual(bytes(fpgacm.open_run(self.path).data[0]), b"kept")

    def test_an_on_event_that_blocks_or_raises_loses_nothing(self) -> None:
        may_go_on = threading.Event()

        def on_event(_: fpgacm.RecorderEvent) -> None:
            may_go_on.wait()
            recorder.wait()

        recorder, writer = self.record(on_event=on_event, ring_size=16384)
        with writer:
            writer.write(DATA[:100_000])
        wait_until(lambda: recorder.status.state == "done")
        may_go_on.set()
        self.assertTrue(recorder.wait())
        self.assertIn("cannot wait for its own recorder", self.unraisable[0])
        self.assertTrue(self.path.read_bytes() == DATA[:100_000])

    def test_an_error_that_nobody_waits_for_is_printed(self) -> None:
        self.host.record(NOBODY, self.path, timeout=0.05)
        wait_until(lambda: self.unraisable)
        self.assertIn(NOBODY, self.unraisable[0])

    def test_bad_arguments_are_refused_at_once(self) -> None:
        async def later(_: object) -> None:
            pass

        self.path.write_bytes(b"older")
        new = self.folder / "new.bin"
        cases: list[tuple[Path | str, dict[str, Any], str]] = [
            (self.path, {}, "overwrite"),
            (self.path, {"overwrite": True, "max_bytes": 0}, "max_bytes"),
            (new, {"rotate": 1 << 20}, "{time}"),
            (new, {"rotate": "1G"}, "rotate cannot be '1G'"),
            (new, {"on_connect": "true"}, "on_connect must be a function"),
            (new, {"on_event": later}, "async"),
            (new, {"rotation": 1}, "'rotation'"),
            ("-", {}, "standard output"),
            ("", {}, "empty"),
        ]
        for path, options, words in cases:
            with self.subTest(words), self.assertRaisesRegex((fpgacm.Error, TypeError), words):
                self.host.record(THEIRS, path, **options)
        self.assertRaisesRegex(fpgacm.Error, "embedded", fpgacm.EmbeddedFabric().add_host(1).record, 2, new)
        self.assertRaisesRegex(fpgacm.Error, "new.bin", fpgacm.open_run, new)
        self.assertEqual((os.listdir(self.folder), self.path.read_bytes()), (["run.bin"], b"older"))


class InAProgram(InAFolder):
    """Each has a Python of its own, in the folder, and a board with registers."""

    def run_program(self, program: str) -> str:
        """Gives its standard error."""
        start = f"""if True:
            import fpgacm, multiprocessing, os, signal, sys, threading, time
            def record(**options):
                global host
                host = fpgacm.Host(transport="udp", bind="{OURS}")
                return host.record("{THEIRS}", "run.bin", timeout={LONG}, verify_pattern=True, **options)
            def grow(recorder):
                before = recorder.status.bytes
                while recorder.status.bytes == before: time.sleep(0.01)
                return recorder"""
        with device("--rate", "1M", "--registers", "4096"):
            ended = subprocess.run([sys.executable, "-c", start + program], cwd=self.folder, timeout=LONG,
                                   stderr=subprocess.PIPE, text=True)
        self.assertEqual(ended.returncode, 0, ended.stderr)
        return ended.stderr

    def assert_complete(self) -> None:
        run = fpgacm.open_run(self.path)
        self.assertEqual((run.complete, run.files[0].end, len(run.data[0]) > 0), (True, "clean", True), run)

    def test_on_connect_sets_registers_first_and_is_tried_again(self) -> None:
        errors = self.run_program("""
            calls = []
            def set_up(peer, guid):
                calls.append((guid, signal.pthread_sigmask(signal.SIG_BLOCK, [])))
                if len(calls) < 3: raise KeyError("too early")
                with host.control(peer) as board:
                    assert recorder.status.bytes == 0
                    board.write_word(0, 7)
            with record(on_connect=set_up, reconnect=True) as recorder:
                os.chdir("/")
                grow(recorder)
            assert calls == 3 * [(host.info(recorder.peer).guid, set())], calls
            assert host.control(recorder.peer).read_word(0) == 7""")
        self.assertEqual(errors.count("KeyError: 'too early'"), 1, errors)
        self.assert_complete()

    def test_what_on_connect_raises_is_the_cause_of_the_error(self) -> None:
        self.assertEqual("", self.run_program("""
            try:
                record(on_connect=lambda *_: 1 / 0).wait()
            except fpgacm.Error as error:
                assert "ZeroDivisionError" in str(error) and type(error.__cause__) is ZeroDivisionError
            else:
                sys.exit("no error")"""))

    def test_exit_ends_the_run_cleanly_though_a_callback_hangs(self) -> None:
        self.assertEqual("", self.run_program("""
            grow(record(on_event=lambda _: threading.Event().wait()))"""))
        self.assert_complete()

    def test_exit_does_not_wait_for_on_connect_and_tells_of_the_failure(self) -> None:
        self.assertIn(f"the recorder of {THEIRS}", self.run_program("""
            entered = threading.Event()
            record(on_connect=lambda *_: (entered.set(), threading.Event().wait()))
            entered.wait()"""))

    def test_a_forked_child_leaves_it_alone(self) -> None:
        self.run_program("""
            with record() as recorder:
                grow(recorder)
                if os.fork() == 0:
                    try:
                        recorder.wait()
                    except fpgacm.Error:
                        sys.exit(0)
                    sys.exit(1)
                assert os.wait()[1] == 0
                grow(recorder)""")
        self.assert_complete()

    def test_a_child_of_multiprocessing_ends_its_own_cleanly(self) -> None:
        self.run_program("""
            child = multiprocessing.get_context("fork").Process(target=lambda: grow(record()))
            child.start()
            child.join()""")
        self.assert_complete()
