"""Registers, and who a board is."""

import array
import os
import signal
import unittest
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy

import fpgacm
from test_embedded import BOARD, DATA, host_with_board
from test_real_time import LONG, NOBODY, OURS, THEIRS, alarm, device


class Embedded(unittest.TestCase):
    def test_what_is_written_is_read(self) -> None:
        with host_with_board(registers=1 << 20).control(BOARD) as board:
            self.assertEqual(board.size, 1 << 20)
            board.write(0x1000, DATA)
            self.assertEqual(board.read(0x1000, len(DATA)), DATA)
            tables: list[Any] = [numpy.array([[1, 2], [3, 4]], "<u4"), array.array("I", [1, 2, 3, 4])]
            for address, table in zip((0x40, 0x80), tables):
                board.write(address, table)
                self.assertEqual([board.read_word(address + 4 * i) for i in range(4)], [1, 2, 3, 4])
            board.write_word(0x10, 0x11223344)
            self.assertEqual(board.read(0x10, 4), b"\x44\x33\x22\x11")
        self.assertRaisesRegex(fpgacm.Error, "closed", board.read_word, 0)

    def test_nothing_is_misread(self) -> None:
        board = host_with_board(registers=4096).control(BOARD)
        for data in 4, [1, 2, 3, 4], "text", numpy.int64(1), numpy.array([1, None]):
            self.assertRaisesRegex(TypeError, "data must be bytes or an array", board.write, 0, data)
        self.assertRaisesRegex(ValueError, "contiguous", board.write, 0, numpy.arange(8, dtype="u4")[::2])
        for value in -1, 1 << 32, 1.5, numpy.float32(1.5):
            self.assertRaisesRegex(TypeError, "value cannot be", board.write_word, 0, value)
        self.assertRaisesRegex(TypeError, "address cannot be -4", board.read, -4, 4)
        self.assertEqual(board.read(0, 64), bytes(64))

    def test_a_bad_address_is_named_and_the_next_access_works(self) -> None:
        board = host_with_board(registers=4096).control(BOARD)
        for size in 4, 1 << 60:
            with self.assertRaisesRegex(fpgacm.Error, "0x0*1000") as raised:
                board.read(0x1000, size)
            self.assertEqual(raised.exception.code, "bad_address")
        self.assertEqual(board.read_word(0xFFC), 0)

    def test_a_key(self) -> None:
        host = host_with_board(registers=4096, key=2**64 - 2)
        for key in None, 1:
            self.assertRaisesRegex(fpgacm.Error, "key", host.control, BOARD, key=key)
        with self.assertRaises(TypeError) as mistyped:
            host.control(BOARD, key="0xfeed")  # type: ignore[arg-type]
        self.assertNotIn("feed", str(mistyped.exception))
        self.assertEqual(host.control(BOARD, key=2**64 - 2).info().counters["wrong_keys"], 2)

    def test_a_board_tells_who_it_is(self) -> None:
        host = host_with_board(frames=True, registers=4096, name="adc é", version=0x102)
        info = host.info(BOARD)
        self.assertEqual((info.guid, info.name, info.version, info.state), (BOARD, "adc é", 0x102, "idle"))
        self.assertLessEqual({"registers", "frames"}, set(info.capabilities))
        with host.receive(info.address) as stream:
            next(stream)
            self.assertEqual(host.info(BOARD).state, "streaming")


class RealTime(unittest.TestCase):
    def interrupt(self, call: Callable[[], object]) -> None:
        self.addCleanup(signal.signal, signal.SIGALRM, signal.SIG_IGN)
        alarm(signal.default_int_handler)
        self.assertRaises(KeyboardInterrupt, call)

    def test_ctrl_c_ends_each_wait_for_a_board(self) -> None:
        host = fpgacm.Host(transport="udp", bind=OURS[:-1] + "4")  # Its calls outlast this test.
        self.interrupt(lambda: host.control(NOBODY, timeout=3))
        self.interrupt(lambda: host.info(NOBODY, timeout=3))

    def test_a_forked_child_gets_an_error_and_disturbs_nothing(self) -> None:
        with device("--registers", "4096"), fpgacm.Host(transport="udp", bind=OURS).control(THEIRS) as board:
            board.write_word(0, 1)
            if (child := os.fork()) == 0:
                try:
                    board.write_word(0, 2)
                except fpgacm.Error:
                    board.close()
                    os._exit(0)
                os._exit(1)
            self.assertEqual((os.waitpid(child, 0)[1], board.read_word(0)), (0, 1))

    def test_ctrl_c_lets_an_access_end_and_disturbs_no_other_thread(self) -> None:
        options = "--registers 4096 --rate 1M --bytes 1M".split()
        with device(*options) as process, ThreadPoolExecutor() as pool:
            host = fpgacm.Host(transport="udp", bind=OURS)
            board = host.control(THEIRS, timeout=LONG)
            received = pool.submit(lambda: sum(map(len, host.receive(THEIRS, timeout=LONG))))
            process.send_signal(signal.SIGSTOP)
            self.interrupt(lambda: board.write_word(0, 1))
            self.interrupt(lambda: board.write_word(4, 2))  # It is still waiting for its turn.
            process.send_signal(signal.SIGCONT)
            self.assertEqual((board.read_word(0), board.read_word(4)), (1, 0))
            self.assertEqual(received.result(), 1 << 20)
