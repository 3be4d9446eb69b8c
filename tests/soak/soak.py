"""Records eight boards while it kills them, kills the recorder, stalls its log and fills its disk.
Then `open_run` must account for every byte of each board's pattern, as saved or as missing.

FPGACM names the program, and PYTHONPATH the module's folder. The data is kept in memory.
"""

import argparse
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import fpgacm
from soak_audit import Unaccounted, audit
from soak_processes import Board, Recorder, wait_until

# With processes of its own too, so that none outlives it.
IN_NAMESPACES = "unshare --map-root-user --mount --net --pid --fork --kill-child --mount-proc".split()
SKIPPED = 77
FRAMES = ["--send-frames", "--send-frames --frame-size 100", "--send-frames --frame-size 5001"]
SOURCES = 5 * ["--send-pattern"] + FRAMES
MODES = ["--buffer 256K", "--free-running --buffer 64K", "--qp-type uc --buffer 64K"]


class Soak:
    def __init__(self, folder: Path, seconds: float, seed: int, rate: int) -> None:
        self.folder, self.seconds, self.rate = folder, seconds, rate
        self.random = random.Random(seed)
        self.began = time.monotonic()
        self.faults: Counter[str] = Counter()
        self.disk = folder / "run"
        self.disk.mkdir()
        self.disk_size = int(len(SOURCES) * rate * (seconds + 600) * 2)
        self.mount(f"size={self.disk_size}")
        self.boards = [Board(f"127.0.0.{11 + n}", source, rate) for n, source in enumerate(SOURCES)]
        self.recorders: list[Recorder] = []

    @property
    def recorder(self) -> Recorder:
        return self.recorders[-1]

    def start_recorder(self) -> None:
        """They take turns at rotating by size and by time, and at each mode."""
        turn = len(self.recorders)
        period = max(2, int(self.seconds / 200))
        arguments = [
            *(board.address for board in self.boards),
            *"--transport udp --bind 127.0.0.100 --receive run/{peer}/{time}.bin --json".split(),
            *"--reconnect --allow-gaps --liveness 1000 --timeout 1000".split(),
            *("--rotate", f"{period}s" if turn % 2 else str(period * self.rate)),
            *MODES[turn % len(MODES)].split(),
            *("--on-connect", 'echo "$FPGACM_PEER" >>set-up'),
        ]
        self.recorders.append(Recorder(arguments, self.folder))
        self.await_data()

    def newest(self, board: Board) -> tuple[str, int]:
        """The name and size of its latest file that has data."""
        for path in sorted((self.disk / board.address).glob("*.bin"), reverse=True):
            with suppress(FileNotFoundError):
                if size := path.stat().st_size:
                    return str(path), size
        return "", 0

    def await_data(self) -> None:
        def has_grown() -> bool:
            assert self.recorder.process.poll() is None, "".join(self.recorder.last_lines)
            return self.newest(board) > before

        for board, before in [(board, self.newest(board)) for board in self.boards]:
            wait_until(has_grown, f"more of {board.address} is saved")

    def rest(self, least: float = 0) -> None:
        time.sleep(least + self.random.uniform(0, min(10, self.seconds / 50)))

    def kill_boards(self) -> None:
        victims = self.random.sample(self.boards, self.random.randint(1, 4))
        for board in victims:
            board.kill()
        self.rest()
        for board in victims:
            board.start()
        self.await_data()

    def stall_log(self) -> None:
        self.recorder.log_flows.clear()
        self.rest(3)  # Its lines fill the pipe.
        self.await_data()
        self.recorder.log_flows.set()

    def pause_recorder(self) -> None:
        """A board that runs free then overruns the ring."""
        self.recorder.process.send_signal(signal.SIGSTOP)
        time.sleep(self.random.uniform(0.2, 0.6))
        self.recorder.process.send_signal(signal.SIGCONT)

    def lose_packets(self) -> None:
        """On UC they are lost for good."""
        rules = "table ip loss { chain in { type filter hook input priority 0; numgen inc mod 5 0 drop; }; }"
        subprocess.run(["nft", "-f", "-"], input=rules, text=True, check=True)
        time.sleep(self.random.uniform(0.3, 0.6))
        subprocess.run("nft delete table ip loss".split(), check=True)

    def kill_recorder(self) -> None:
        """What had arrived a moment before must become trusted while the recorder goes on."""
        path, size = self.newest(self.random.choice(self.boards[:5]))
        wait_until(lambda: fpgacm.open_run(path).files[0].size >= size, f"{path} is synced")
        self.rest()
        self.recorder.end(signal.SIGKILL)
        assert self.recorder.process.returncode == -signal.SIGKILL, "".join(self.recorder.last_lines)
        assert fpgacm.open_run(path).files[0].size >= size, f"{path} has lost what was synced"
        self.start_recorder()

    def mount(self, options: str) -> None:
        subprocess.run(["mount", "-t", "tmpfs", "-o", options, "soak", self.disk], check=True)

    def fill_disk(self) -> None:
        disk = os.statvfs(self.disk)
        self.mount(f"remount,size={(disk.f_blocks - disk.f_bfree) * disk.f_frsize + (32 << 20)}")
        ballast = self.disk / "ballast"

        def has_given_up() -> bool:
            with suppress(OSError), ballast.open("ab", buffering=0) as file:
                while file.write(bytes(1 << 20)):
                    pass
            return self.recorder.process.poll() is not None

        wait_until(has_given_up, "the recorder ends for its full disk")
        self.recorder.end(signal.SIGTERM)
        assert self.recorder.has_told("failed"), "".join(self.recorder.last_lines)
        assert self.recorder.process.returncode == 1, "".join(self.recorder.last_lines)
        ballast.unlink()
        self.mount(f"remount,size={self.disk_size}")
        self.start_recorder()

    def inflict(self, faults: list[Callable[[], None]], until: float) -> None:
        """Each once, in any order, and then any until that many seconds have passed."""
        due = self.random.sample(faults, len(faults))
        while due or time.monotonic() - self.began < until:
            fault = due.pop() if due else self.random.choice(faults)
            print(f"{time.monotonic() - self.began:7.1f} s: {fault.__name__}", flush=True)
            self.faults[fault.__name__] += 1
            fault()
            self.rest()

    def run(self) -> None:
        """Only its first and last minutes end recorders, so that one lives long."""
        mild = [self.kill_boards, self.stall_log, self.pause_recorder, self.lose_packets]
        fatal = [self.kill_recorder, self.fill_disk]
        edge = min(120, self.seconds / 10)
        self.start_recorder()
        self.inflict([*fatal, self.kill_boards, self.pause_recorder], edge)
        since, first = time.monotonic(), self.recorder.resources()
        self.inflict(mild, self.seconds - edge)
        self.await_data()
        last = self.recorder.resources()
        print(f"One recorder, {time.monotonic() - since:.0f} s apart: RSS {first[0]} and {last[0]} KiB, "
              f"{first[1]} and {last[1]} descriptors")
        assert last[0] < first[0] + 16384 and last[1] <= first[1] + len(self.boards), "it leaks"
        if self.seconds >= 60:
            self.inflict(fatal, self.seconds)
        self.recorder.end(signal.SIGTERM)
        assert self.recorder.has_told("received"), "".join(self.recorder.last_lines)
        for board in self.boards:
            board.kill()

    def audit(self, board: Board) -> str:
        return audit(self.disk / board.address, board, self.recorders, self.rate)

    def check(self) -> None:
        set_up = Counter((self.folder / "set-up").read_text().split())
        for board in self.boards:
            print(self.audit(board))
            run = fpgacm.open_run(self.disk / board.address, board.address)
            assert set_up[board.address] >= len(run.connections), "a stream started with no --on-connect"

    @contextmanager
    def must_be_noticed(self, board: Board, what: str) -> Iterator[None]:
        yield
        try:
            self.audit(board)
        except (Unaccounted, fpgacm.Error) as error:
            print(f"It notices {what}: {str(error)[:150]}")
        else:
            raise AssertionError(f"the audit does not notice {what}")

    def show_that_the_audit_can_fail(self) -> None:
        """It spoils the files of five boards."""
        def largest_file(board: Board) -> Path:
            run = fpgacm.open_run(self.disk / board.address, board.address)
            return Path(max(run.files, key=lambda file: file.size).path)

        for board in self.boards[0], self.boards[-1]:
            with self.must_be_noticed(board, "a changed byte"), largest_file(board).open("r+b") as file:
                os.pwrite(file.fileno(), bytes([os.pread(file.fileno(), 1, 40)[0] ^ 1]), 40)
        with self.must_be_noticed(self.boards[1], "a file that is gone"):
            path = largest_file(self.boards[1])
            path.unlink()
            Path(f"{path}.index.jsonl").unlink()
        with self.must_be_noticed(self.boards[2], "a file that is cut"):
            os.truncate(largest_file(self.boards[2]), 8)
        with self.must_be_noticed(self.boards[3], "a gap that only the log has"):
            gap = {"file": largest_file(self.boards[3]), "file_offset": 1, "offset": 1, "length": 1}
            for recorder in self.recorders:
                recorder.events[self.boards[3].address, "gap"].append({"cause": "lost", **gap})


def enter_namespaces() -> None:
    if subprocess.run([*IN_NAMESPACES, "true"]).returncode != 0:
        print("Skipped: this user may not make namespaces")
        sys.exit(1 if os.environ.get("CI") == "true" else SKIPPED)
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(subprocess.run([*IN_NAMESPACES, sys.executable, "-B", *sys.argv, "--in", folder]).returncode)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rate", type=int, default=200_000, help="of each board, in bytes a second")
    parser.add_argument("--in", dest="folder", type=Path, help=argparse.SUPPRESS)
    given = parser.parse_args()
    os.environ["FPGACM"] = os.path.abspath(os.environ["FPGACM"])
    if not given.folder:
        enter_namespaces()
    print(f"--seconds {given.seconds:g} --seed {given.seed} --rate {given.rate}", flush=True)
    subprocess.run("ip link set lo up".split(), check=True)
    soak = Soak(given.folder, given.seconds, given.seed, given.rate)
    soak.run()
    print(f"{dict(soak.faults)}; boards and recorders used {sum(os.times()[2:4]):.0f} s of CPU")
    soak.check()
    soak.show_that_the_audit_can_fail()


if __name__ == "__main__":
    main()
