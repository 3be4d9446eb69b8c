"""Threads and signals, with the udp back end on loopback."""

import os
import random
import signal
import subprocess
import sys
import unittest
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy

import fpgacm

# Addresses of this process's own, since other tests use the same UDP port.
OURS, THEIRS, NOBODY = (f"127.{os.getpid() % 50 + 200}.{os.getpid() % 251}.{last}" for last in (1, 2, 3))
DATA = random.Random(2).randbytes(8 << 20)  # More than the ring and the sender hold.
LONG = 60


def alarm(handler: Callable[..., object]) -> None:
    signal.signal(signal.SIGALRM, handler)
    signal.setitimer(signal.ITIMER_REAL, 0.1)


class Hosts(unittest.TestCase):
    def setUp(self) -> None:
        self.host = fpgacm.Host(transport="udp", bind=OURS)
        self.board = fpgacm.Host(transport="udp", bind=THEIRS)
        self.board.listen()
        self.pool = ThreadPoolExecutor()

    def tearDown(self) -> None:
        self.pool.shutdown()
        signal.signal(signal.SIGALRM, signal.SIG_IGN)  # A handler may hold a host, and so its address.
        del self.host, self.board

    def open_stream(self) -> tuple[fpgacm.Stream, fpgacm.StreamWriter]:
        """This needs both calls to release the GIL."""
        writer = self.pool.submit(self.board.send, timeout=LONG)
        return self.host.receive(THEIRS, ring_size=16384, timeout=LONG), writer.result()


class TwoHosts(Hosts):
    def interrupt(self, call: Callable[[], object]) -> None:
        alarm(signal.default_int_handler)
        self.assertRaises(KeyboardInterrupt, call)

    def test_connect_and_accept(self) -> None:
        accepted = self.pool.submit(self.board.accept, private_data=b"pong", timeout=LONG)
        with self.host.connect(THEIRS, private_data=b"ping") as ours:
            theirs = accepted.result()
            self.assertEqual((ours.state, ours.peer, ours.why_closed), ("established", THEIRS, None))
            self.assertEqual((ours.private_data[:4], theirs.private_data[:4]), (b"pong", b"ping"))
        self.assertEqual(ours.why_closed and ours.why_closed.code, "cancelled")

    def test_a_skip_arrives_as_a_gap(self) -> None:
        stream, writer = self.open_stream()
        writer.skip(700)
        writer.write(b"after")
        chunk = stream.read(timeout=LONG)
        assert chunk is not None
        self.assertEqual([(gap.offset, gap.length) for gap in chunk.gaps], [(0, 700)])
        self.assertEqual(writer.written, 5)

    def test_ctrl_c_ends_each_wait_for_a_peer(self) -> None:
        self.interrupt(lambda: self.host.connect(NOBODY, timeout=LONG))
        self.interrupt(lambda: self.host.receive(NOBODY, timeout=LONG))
        self.interrupt(self.board.accept)
        self.interrupt(self.board.send)

    def test_ctrl_c_loses_no_data(self) -> None:
        stream, writer = self.open_stream()
        self.interrupt(stream.read)
        self.interrupt(lambda: next(stream))
        self.interrupt(lambda: self.host.wait_any([stream]))
        self.interrupt(lambda: writer.write(DATA))
        rest = DATA[writer.written :]
        got = self.pool.submit(lambda: b"".join(bytes(chunk.data) for chunk in stream))
        with writer:
            writer.write(rest)
        self.assertTrue(got.result() == DATA)

    def test_another_handler_runs_and_cancels_nothing(self) -> None:
        stream, writer = self.open_stream()
        alarm(lambda *_: (writer.write(b"late"), writer.finish()))  # type: ignore[func-returns-value]
        self.assertEqual(next(stream).data, b"late")

    def test_wake_and_a_timeout_leave_the_stream_whole(self) -> None:
        stream, writer = self.open_stream()
        self.host.wake()
        for timeout, code in (LONG, "cancelled"), (0.05, "timed_out"):
            with self.assertRaises(fpgacm.Error) as raised:
                stream.read(timeout)
            self.assertEqual(raised.exception.code, code)
        with writer:
            writer.write(b"whole")
        self.assertEqual([bytes(chunk.data) for chunk in stream], [b"whole"])

    def test_wait_any_lists_nothing_at_its_timeout(self) -> None:
        stream, writer = self.open_stream()
        self.assertEqual((self.host.wait_any([stream], 0.05), stream.ended), ([], False))
        writer.write(b"now")
        self.assertEqual(self.host.wait_any([stream], LONG), [stream])

    def test_a_writer_that_raises_cuts_the_stream(self) -> None:
        stream, writer = self.open_stream()
        with self.assertRaises(KeyError), writer:
            writer.write(b"half")
            raise KeyError
        self.assertRaisesRegex(fpgacm.Error, "disconnected", list, stream)

    def test_a_board_that_sent_no_byte_is_an_error(self) -> None:
        stream, writer = self.open_stream()
        with self.assertRaises(fpgacm.Error) as raised, stream:
            pass
        self.assertEqual((raised.exception.code, writer.written), ("incomplete", 0))

    def test_workers_are_pinned(self) -> None:
        cpu = max(os.sched_getaffinity(0))
        self.host = fpgacm.Host(transport="udp", bind=NOBODY, worker_cpus=[cpu])
        stream, _ = self.open_stream()
        self.assertIn({cpu}, [os.sched_getaffinity(int(task)) for task in os.listdir("/proc/self/task")])
        self.assertFalse(stream.ended)


@contextmanager
def device(*options: str) -> Iterator["subprocess.Popen[bytes]"]:
    command = ["device", "--transport", "udp", "--bind", THEIRS, "--send-pattern", *options]
    with subprocess.Popen([os.environ["FPGACM"], *command], stdout=subprocess.PIPE) as board:
        try:
            assert board.stdout is not None and b"listening" in board.stdout.readline()
            yield board
        finally:
            board.kill()


class WithTheProgram(unittest.TestCase):
    def test_the_manuals_example(self) -> None:
        parts = []
        with device("--bytes", "8M"):
            host = fpgacm.Host(transport="udp", bind=OURS)
            with host.receive(THEIRS, timeout=LONG) as stream:
                for chunk in stream:
                    samples = numpy.frombuffer(chunk, "<u8")  # type: ignore[call-overload]
                    parts.append(samples.copy())
        self.assertTrue(numpy.array_equal(numpy.concatenate(parts), numpy.arange(1 << 20)))

    def test_a_board_that_has_died_is_an_error_however_the_stream_is_left(self) -> None:
        def leave(stream: fpgacm.Stream) -> None:
            with stream:
                pass

        def stop(stream: fpgacm.Stream) -> None:
            stream.stop()
            list(stream)

        ends: list[Callable[[fpgacm.Stream], None]] = [leave, stop, fpgacm.Stream.close]
        for end in ends:
            with self.subTest(end.__name__), device("--rate", "1M") as board:
                stream = fpgacm.Host(transport="udp", bind=OURS).receive(THEIRS, liveness=0.5)
                self.assertGreater(len(next(stream)), 0)
                board.kill()
                board.wait()
                with self.assertRaises(fpgacm.Error) as raised:
                    end(stream)
                self.assertEqual(raised.exception.code, "timed_out")
                del stream

    def test_a_forked_child_leaves_its_parents_stream_alone(self) -> None:
        program = f"""if True:
            import fpgacm, os, sys
            def main():
                host = fpgacm.Host(transport="udp", bind="{OURS}")
                with host.receive("{THEIRS}", ring_size=65536) as stream:
                    first = stream.read()
                    size = len(first)
                    child = os.fork()
                    if child == 0:
                        try:
                            stream.read()
                        except fpgacm.Error:
                            sys.exit(0)
                        sys.exit(1)
                    assert os.waitpid(child, 0)[1] == 0
                    first.give_back()
                    assert size + sum(map(len, stream)) == 2 << 20
            main()"""
        with device("--bytes", "2M"):
            self.assertEqual(subprocess.run([sys.executable, "-c", program], timeout=LONG).returncode, 0)


class Exit(unittest.TestCase):
    def test_a_daemon_thread_may_still_be_waiting(self) -> None:
        program = f"""if True:
            import fpgacm, threading, time
            host = fpgacm.Host(transport="udp", bind="{NOBODY}")
            threading.Thread(target=host.send, daemon=True).start()
            class Slow:
                def __del__(self, sleep=time.sleep): sleep(0.1)
            time.slow = Slow()
            time.sleep(0.05)"""
        self.assertEqual(subprocess.run([sys.executable, "-c", program], timeout=LONG).returncode, 0)
