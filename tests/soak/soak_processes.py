"""The soak test's boards and recorder."""

import fcntl
import json
import os
import subprocess
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

LONG = 120
PIPE_SIZE = 4096


def wait_until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + LONG
    while not condition():
        assert time.monotonic() < deadline, f"waited {LONG} s until {what}"
        time.sleep(0.1)


class Board:
    def __init__(self, address: str, source: str, rate: int) -> None:
        self.address = address
        self.has_frames = "--send-frames" in source
        self.options = f"--transport udp --bind {address} {source} --rate {rate}".split()
        self.start()

    def start(self) -> None:
        self.process = subprocess.Popen([os.environ["FPGACM"], "device", *self.options],
                                        stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def kill(self) -> None:
        assert self.process.poll() is None, f"the board {self.address} has ended by itself"
        self.process.kill()
        self.process.wait()


class Recorder:
    """One `fpgacm connect`, and what its log has said."""

    def __init__(self, arguments: list[str], folder: Path) -> None:
        self.began = datetime.now(timezone.utc)
        self.ended = datetime.max.replace(tzinfo=timezone.utc)
        self.events: dict[tuple[str, str], list[dict[str, Any]]] = defaultdict(list)  # By peer and kind.
        self.last_lines: deque[str] = deque(maxlen=20)
        self.log_flows = threading.Event()
        self.log_flows.set()
        self.log, end = os.pipe()
        fcntl.fcntl(end, fcntl.F_SETPIPE_SZ, PIPE_SIZE)
        self.process = subprocess.Popen([os.environ["FPGACM"], "connect", *arguments], cwd=folder,
                                        stdout=end, stderr=end)
        os.close(end)
        self.reader = threading.Thread(target=self.read_log, daemon=True)
        self.reader.start()

    def read_log(self) -> None:
        with open(self.log, encoding="utf-8") as lines:
            for line in lines:
                self.log_flows.wait()
                self.last_lines.append(line)
                if line.startswith("{") and line.endswith("\n"):  # A kill may cut the last.
                    event = json.loads(line)
                    alike = self.events[event.get("peer", ""), event["event"]]
                    if event["event"] == "progress":
                        alike.clear()
                    alike.append(event)

    def has_told(self, kind: str) -> bool:
        return any(each == kind and events for (_, each), events in list(self.events.items()))

    def end(self, signal: int) -> None:
        self.process.send_signal(signal)
        self.process.wait(LONG)
        self.ended = datetime.now(timezone.utc)
        self.log_flows.set()
        self.reader.join()

    def resources(self) -> tuple[int, int]:
        """Its resident KiB and its descriptors, at the least of some looks: a rotation has more open."""
        proc = Path(f"/proc/{self.process.pid}")
        looks = []
        for _ in range(5):
            pages = int((proc / "statm").read_text().split()[1])
            looks.append((pages * os.sysconf("SC_PAGE_SIZE") >> 10, len(os.listdir(proc / "fd"))))
            time.sleep(0.03)
        return min(size for size, _ in looks), min(count for _, count in looks)
