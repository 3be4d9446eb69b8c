"""Threads and signals, with the udp back end on loopback."""

import os
import random
import signal
import subprocess
import sys
import unittest
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy

import fpgacm

# Addresses of this process's own, since other tests use the same UDP port.
OURS, THEIRS, NOBODY = (f"127.{os.getpid() % 50 + 200}.{os.getpid() % 251}.{last}" for last in (1, 2, 3))
DATA = random.Random(2).randbytes(8 << 20)  # More than the ring and the sender hold.
LONG = 60


def alarm(handler: Callable[..., object]) -> None:
    signal.signal(signal.SIGALRM, handler)
    signal.setitimer(signal.ITIMER_REAL, 0.1)


class TwoHosts(unittest.TestCase):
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

    def test_a_writer_that_raises_cuts_the_stream(self) -> None:
        stream, writer = self.open_stream()
        with self.assertRaises(KeyError), writer:
            writer.write(b"half")
            raise KeyError
        self.assertRaisesRegex(fpgacm.Error, "disconnected", list, stream)


class WithTheProgram(unittest.TestCase):
    def test_the_manuals_example(self) -> None:
        command = ["device", "--transport", "udp", "--bind", THEIRS, "--send-pattern", "--bytes", "8M"]
        with subprocess.Popen([os.environ["FPGACM"], *command], stdout=subprocess.DEVNULL) as board:
            try:
                parts = []
                host = fpgacm.Host(transport="udp", bind=OURS)
                with host.receive(THEIRS, timeout=LONG) as stream:
                    for chunk in stream:
                        samples = numpy.frombuffer(chunk, "<u8")  # type: ignore[call-overload]
                        parts.append(samples.copy())
            finally:
                board.terminate()
        self.assertTrue(numpy.array_equal(numpy.concatenate(parts), numpy.arange(1 << 20)))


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
