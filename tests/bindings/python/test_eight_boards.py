"""Searches for boards, and the example with eight of them, in a network namespace of their own."""

import os
import re
import signal
import subprocess
import sys
import time
import unittest
from contextlib import ExitStack, suppress
from pathlib import Path

import fpgacm
from test_frames import pattern
from test_real_time import LONG, alarm

EXAMPLE = Path(__file__).parents[3] / "examples/python/eight_boards.py"
ADDRESSES = [f"127.0.0.{last}" for last in range(11, 19)]
REBOOTS = ADDRESSES[5]
SIZE = 400_000
LINE = re.compile(r"(\S+) Frame\(channel=(\d+), tag=(\w+), number=(\d+), (\d+) bytes\) (\w+)\n")
IN_NAMESPACE = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


def start(stack: ExitStack, command: list[str]) -> "subprocess.Popen[str]":
    process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
    stack.callback(process.kill)
    return process


def start_board(stack: ExitStack, address: str, size: int = SIZE) -> "subprocess.Popen[str]":
    options = f"--transport udp --bind {address} --registers 4096 --send-frames --rate 500K --bytes {size}"
    board = start(stack, [os.environ["FPGACM"], "device", *options.split()])
    assert board.stdout is not None and "listening" in board.stdout.readline()
    return board


def run_example() -> None:
    with ExitStack() as stack:
        boards = {each: start_board(stack, each, 1 << 40 if each == REBOOTS else SIZE) for each in ADDRESSES}
        example = start(stack, [sys.executable, "-u", str(EXAMPLE), "127.0.0.100", "127.0.0.0/27"])
        runs: dict[str, list[list[int]]] = {address: [] for address in ADDRESSES}
        for line in example.stdout or []:
            match = LINE.fullmatch(line)
            assert match, line
            address = match[1]
            channel, tag, number, length = (int(field, 0) for field in match.groups()[1:5])
            expected = (number % 4, number << 32 | length, pattern(number, length)[:8].hex())
            assert (channel, tag, match[6]) == expected, line
            if number == 0:
                runs[address].append([])
            assert number == len(runs[address][-1]), line
            runs[address][-1].append(length)
            if (address, len(runs[address]), number) == (REBOOTS, 1, 20):
                boards[address].kill()
                boards[address].wait()
                start_board(stack, address)
        assert example.wait() == 0
        host = fpgacm.Host(transport="udp", bind="127.0.0.100")
        for address in ADDRESSES:
            assert len(runs[address]) == (2 if address == REBOOTS else 1), address
            assert sum(runs[address][-1][:-1]) < SIZE <= sum(runs[address][-1]), address
            assert host.control(address).read(0, 0x80) == b"\1" + bytes(0x3F) + bytes(range(64)), address


def interrupt_a_search() -> None:
    host = fpgacm.Host(transport="udp", bind="127.0.0.100")
    threads = len(os.listdir("/proc/self/task"))
    alarm(signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        host.discover("127.1.0.0/16")  # That takes minutes.
    while len(os.listdir("/proc/self/task")) > threads:
        time.sleep(0.01)


class InANamespace(unittest.TestCase):
    def test_eight_are_found_configured_and_read_though_one_reboots(self) -> None:
        self.call("run_example")

    def test_ctrl_c_ends_a_search_for_good(self) -> None:
        self.call("interrupt_a_search")

    def call(self, function: str) -> None:
        if os.environ.get("CI") != "true" and subprocess.run([*IN_NAMESPACE, "true"]).returncode != 0:
            self.skipTest("this user may not make a network namespace")
        # `timeout` ends the whole group of processes.
        command = ["timeout", str(LONG), sys.executable, "-B", __file__, function]
        subprocess.run([*IN_NAMESPACE, *command], check=True)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
