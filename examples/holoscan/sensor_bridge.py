#!/usr/bin/env python3
"""Points sensor 0 of a Holoscan Sensor Bridge at fpgacm's queue pair, or stops it.

    fpgacm connect 192.168.0.2 --exchange manual --qp-type uc --mtu 4096 --layout slots \\
        --slot-size 5248 --page-size 5120 --slot-bits 12 --ring-slots 64 --receive frames.bin \\
        --setup './sensor_bridge.py start 5120' --teardown './sensor_bridge.py stop'

A slot holds a frame, rounded up to 128 bytes, and 128 bytes of metadata. The sensor itself is yours
to start, with --on-connect. The registers are those of the bridge's commit 1a1febe.
"""

import argparse
import ipaddress
import json
import os
import socket
import struct
import subprocess
import sys
import time

CONTROL_PORT = 8192
ROCE_PORT = 4791
SOURCE_PORT = 12288
UNIT = 128  # Of strides and payloads. It is also the size of a frame's metadata.
MOST_PAGES = 4096
ATTEMPTS = 5
WAIT_SECONDS = 1.0

SENSOR = 0x1000
QPN, RKEY, ADDRESS_LOW, ADDRESS_HIGH, STRIDE, LAST_PAGE, FRAME_BYTES = range(SENSOR, SENSOR + 0x1C, 4)
MAC_LOW, MAC_HIGH, HOST_IP, HOST_PORT = range(SENSOR + 0x20, SENSOR + 0x30, 4)
LINK_PAYLOAD, LINK_SOURCE_PORT, LINK_SENSORS = 0x02000304, 0x02000308, 0x0200030C


class Bridge:
    def __init__(self, host: str, board: str) -> None:
        self.board = board
        self.socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self.socket.bind((host, 0))
        self.socket.connect((board, CONTROL_PORT))
        self.sequence = 0

    def write(self, register: int, value: int) -> None:
        request = struct.pack(">BBHHII", 0x04, 0x01, self.sequence, 0, register, value)
        self.sequence += 1
        for _ in range(ATTEMPTS):
            self.socket.send(request)
            if self.is_answered(request):
                return
        raise TimeoutError(f"{self.board} does not answer a write to register {register:#x}")

    def is_answered(self, request: bytes) -> bool:
        deadline = time.monotonic() + WAIT_SECONDS
        while (left := deadline - time.monotonic()) > 0:
            self.socket.settimeout(left)
            try:
                reply = self.socket.recv(2048)
            except socket.timeout:
                break
            if reply[:1] == b"\x84" and reply[2:4] == request[2:4]:
                return True
        return False


def given(name: str) -> str:
    if value := os.environ.get(name):
        return value
    raise ValueError(f"{name} is not set: run this from 'fpgacm connect', with --slot-size")


def mac_of(host: str) -> str:
    for link in json.loads(subprocess.check_output(["ip", "-json", "address"])):
        if "address" in link and any(each.get("local") == host for each in link["addr_info"]):
            return str(link["address"])
    raise ValueError(f"no Ethernet interface has {host}: give --mac")


def settings(frame_bytes: int, payload: int, mac: str) -> dict[int, int]:
    stride = int(given("FPGACM_SLOT_SIZE"))
    needed = -(-frame_bytes // UNIT) * UNIT + UNIT
    if frame_bytes < 1 or stride < needed or stride % UNIT:
        raise ValueError(f"frames of {frame_bytes} bytes need --slot-size {needed}, not {stride}")
    pages = int(given("FPGACM_SIZE")) // stride
    if pages > MOST_PAGES:
        raise ValueError(f"the ring has {pages} slots: give --ring-slots {MOST_PAGES} or fewer")
    if payload not in range(UNIT, 4096 + 1, UNIT):
        raise ValueError(f"--payload must be a multiple of {UNIT}, up to 4096")
    if int(given("FPGACM_PSN")) != 0:
        raise ValueError("the bridge starts from PSN 0: leave out --receive-psn")
    mac_high, mac_low = divmod(int(mac.replace(":", ""), 16), 1 << 32)
    address_high, address_low = divmod(int(given("FPGACM_ADDRESS")), 1 << 32)
    return {
        LINK_SENSORS: 0,  # A run that crashed has left it sending.
        LINK_PAYLOAD: payload // UNIT,
        LINK_SOURCE_PORT: SOURCE_PORT,
        FRAME_BYTES: frame_bytes,
        MAC_LOW: mac_low,
        MAC_HIGH: mac_high,
        QPN: int(given("FPGACM_QPN")),
        RKEY: int(given("FPGACM_RKEY")),
        ADDRESS_LOW: address_low,
        ADDRESS_HIGH: address_high,
        STRIDE: stride // UNIT,
        LAST_PAGE: pages - 1,
        HOST_IP: int(ipaddress.IPv4Address(given("FPGACM_HOST"))),
        HOST_PORT: ROCE_PORT,
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    actions = parser.add_subparsers(dest="action", required=True)
    start = actions.add_parser("start", help="for --setup")
    start.add_argument("frame_bytes", type=int)
    start.add_argument("--payload", type=int, default=1408, help="bytes a packet (default: 1408)")
    start.add_argument("--mac", help="of the next hop (default: our own)")
    actions.add_parser("stop", help="for --teardown")
    options = parser.parse_args()

    host = given("FPGACM_HOST")
    bridge = Bridge(host, given("FPGACM_PEER"))
    if options.action == "start":
        registers = settings(options.frame_bytes, options.payload, options.mac or mac_of(host))
        for register, value in registers.items():
            bridge.write(register, value)
    bridge.write(LINK_SENSORS, 1 if options.action == "start" else 0)


if __name__ == "__main__":
    try:
        main()
    except (OSError, ValueError, struct.error, subprocess.CalledProcessError) as error:
        sys.exit(f"sensor_bridge.py: {error}")
