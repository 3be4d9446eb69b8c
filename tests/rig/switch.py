#!/usr/bin/env python3
"""An InfiniBand switch that a real subnet manager can sweep.

To plug in, connect a SOCK_SEQPACKET Unix socket to SOCKET. Each message, either way, is one
frame from its LRH through its VCRC. Closing the socket pulls the cable.

SOCKET.control takes one order a connection, and answers with the count of frames dropped on purpose:
  lose PERCENT    drop that share of all frames, by a seeded choice
  lose-reqs N     drop the next N CM REQs
  record [FILE]   write each frame to FILE for Wireshark, lost ones too; with no FILE, stop
  dropped         only ask for the count, which both kinds of "lose" set to 0
"""

import argparse
import contextlib
import random
import select
import socket
import struct
import time
import zlib
from collections import deque
from typing import BinaryIO

PORTS = 15  # With port 0, the switch itself, they fill one multicast mask.
GUID = 0x020000000000FF00
PERMISSIVE, FIRST_MULTICAST = 0xFFFF, 0xC000
QUEUE_LIMIT = 8192  # Frames held for a slow port. There are no credits, so later ones are lost.
SEED = 1

DOWN, INIT = 1, 2
LID_ROUTED, DIRECTED = 0x01, 0x81
GET, SET, TRAP, GET_RESP = 0x01, 0x02, 0x05, 0x81
NOTICE, NODE_DESCRIPTION, NODE_INFO, SWITCH_INFO, GUID_INFO = 0x02, 0x10, 0x11, 0x12, 0x14
PORT_INFO, PKEY_TABLE, UNICAST_TABLE, MULTICAST_TABLE = 0x15, 0x16, 0x19, 0x1B
MAD_AT, SMP_FRAME = 28, 290  # In a frame with no GRH.
HOP_POINTER, HOP_COUNT, DATA, INITIAL_PATH, RETURN_PATH = 6, 7, 64, 128, 192  # In an SMP.
LRH, GRH, BTH_AND_DETH = 8, 40, 20  # Sizes in bytes.
NEXT_IS_GRH, CM_CLASS, REQ = 3, 0x07, 0x10
LINKTYPE_ERF, ERF_INFINIBAND = 197, 21


def be16(data: bytes, at: int) -> int:
    return data[at] << 8 | data[at + 1]


def vcrc(data: bytes) -> int:
    crc = 0xFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0xD008 if crc & 1 else 0)
    return crc ^ 0xFFFF


def smp_frame(smp: bytes | bytearray, dlid: int, slid: int) -> bytes:
    lrh = struct.pack(">BBHHH", 0xF0, 2, dlid, SMP_FRAME // 4, slid)
    frame = lrh + b"\x64\x00\xff\xff" + bytes(16) + smp  # UD Send Only, from QP 0 to QP 0.
    frame += struct.pack("<I", zlib.crc32(frame[:12] + b"\xff" + frame[13:]))
    return frame + struct.pack("<H", vcrc(frame))


def is_req(frame: bytes) -> bool:
    transport = frame[LRH + GRH if frame[1] & 3 == NEXT_IS_GRH else LRH :]
    mad = transport[BTH_AND_DETH:]
    to_qp1 = transport[5:8] == b"\0\0\1"
    return len(mad) >= 256 and to_qp1 and mad[1] == CM_CLASS and be16(mad, 16) == REQ


class Loss:
    def __init__(self, percent: float = 0, reqs: int = 0) -> None:
        self.percent = percent
        self.reqs = reqs
        self.dice = random.Random(SEED)
        self.dropped = 0

    def drops(self, frame: bytes) -> bool:
        if self.reqs > 0 and is_req(frame):
            self.reqs -= 1
        elif self.dice.random() * 100 >= self.percent:
            return False
        self.dropped += 1
        return True


class Capture:
    """A pcap file of ERF records."""

    def __init__(self) -> None:
        self.file: BinaryIO | None = None

    def turn_to(self, path: str) -> None:
        if self.file:
            self.file.close()
        self.file = None
        if path:
            self.file = open(path, "wb", buffering=0)
            self.file.write(struct.pack("<IHH8xII", 0xA1B2C3D4, 2, 4, 65535, LINKTYPE_ERF))

    def record(self, frame: bytes) -> None:
        if self.file:
            now, size = time.time(), len(frame) + 16
            pcap = struct.pack("<IIII", int(now), int(now % 1 * 1e6), size, size)
            stamp = struct.pack("<Q", int(now * 2**32))
            erf = struct.pack(">BBHHH", ERF_INFINIBAND, 4, size, 0, len(frame))
            self.file.write(pcap + stamp + erf + frame)


class Port:
    def __init__(self) -> None:
        self.cable: socket.socket | None = None
        self.waiting: deque[bytes] = deque()
        self.state = DOWN
        self.written = bytes(64)  # The last PortInfo that the subnet manager set.

    def set_info(self, info: bytes) -> None:
        self.written = info
        if info[32] & 15 and self.state != DOWN:
            self.state = max(info[32] & 15, INIT)  # Told to go down, it trains again at once.

    def info(self, asked_through: int) -> bytes:
        info = bytearray(self.written)
        info[20:24] = bytes(4)  # No optional capabilities.
        info[28:32] = asked_through, 3, 3, 2  # 4X
        info[32:34] = 0x70 | self.state, 0x22 if self.state == DOWN else 0x52
        info[35] = 0x47  # QDR
        info[36] = info[36] or 0x50
        info[37], info[41], info[43] = 0x10, 5, 0x10  # VL 0 alone; MTU 4096.
        info[50:53] = 1, info[51] & 31, 18  # One GUID; the timeouts.
        return bytes(info)


class Switch:
    def __init__(self) -> None:
        self.capture = Capture()
        self.loss = Loss()
        self.ports = [Port() for _ in range(PORTS + 1)]
        self.ports[0].state = INIT
        self.tables: dict[tuple[int, int], bytes] = {}  # By attribute and block.
        self.switch_info = bytes(64)
        self.port_changed = False
        self.traps = 0

    @property
    def lid(self) -> int:
        return be16(self.ports[0].written, 16)

    def send(self, number: int, frame: bytes) -> None:
        port = self.ports[number] if number <= PORTS else None
        if port and port.cable and len(port.waiting) < QUEUE_LIMIT:
            port.waiting.append(frame)

    def exits(self, dlid: int, entry: int) -> list[int]:
        if dlid < FIRST_MULTICAST:
            return [self.tables.get((UNICAST_TABLE, dlid // 64), b"\xff" * 64)[dlid % 64]]
        block, index = divmod(dlid - FIRST_MULTICAST, 32)
        mask = be16(self.tables.get((MULTICAST_TABLE, block), bytes(64)), index * 2)
        return [number for number in range(PORTS + 1) if mask >> number & 1 and number != entry]

    def take(self, entry: int, frame: bytes) -> None:
        self.capture.record(frame)
        if len(frame) < LRH or self.loss.drops(frame):
            return
        dlid, management = be16(frame, 2), frame[0] >> 4 == 15
        if not management or dlid not in (PERMISSIVE, self.lid):
            for number in self.exits(dlid, entry):
                self.send(number, frame)
        elif len(frame) == SMP_FRAME and frame[MAD_AT + 1] == DIRECTED:
            self.follow_route(entry, bytearray(frame[MAD_AT:-6]))
        elif len(frame) == SMP_FRAME and (answer := self.answer(entry, frame[MAD_AT:-6])):
            self.originate(entry, smp_frame(answer, be16(frame, 6), self.lid))

    def originate(self, number: int, frame: bytes) -> None:
        self.capture.record(frame)
        self.send(number, frame)

    def follow_route(self, entry: int, smp: bytearray) -> None:
        hop, returning = smp[HOP_POINTER], smp[4] & 0x80
        if not 0 < hop <= smp[HOP_COUNT] < 63:
            return
        if returning:
            smp[HOP_POINTER] = hop - 1
            self.originate(smp[RETURN_PATH + hop - 1], smp_frame(smp, PERMISSIVE, PERMISSIVE))
            return
        smp[RETURN_PATH + hop] = entry
        if hop < smp[HOP_COUNT]:
            smp[HOP_POINTER] = hop + 1
            self.originate(smp[INITIAL_PATH + hop + 1], smp_frame(smp, PERMISSIVE, PERMISSIVE))
        elif answer := self.answer(entry, smp):
            self.originate(entry, smp_frame(answer, PERMISSIVE, PERMISSIVE))

    def answer(self, entry: int, smp: bytes | bytearray) -> bytes | None:
        if smp[3] not in (GET, SET):
            return None
        attribute, modifier = struct.unpack_from(">H2xI", smp, 16)
        if smp[3] == SET:
            self.set(attribute, modifier, bytes(smp[DATA:INITIAL_PATH]))
        data = self.get(attribute, modifier, entry)
        status = (0x8000 if smp[1] == DIRECTED else 0) | (0 if data else 0x000C)
        head = bytes(smp[:3]) + struct.pack(">BH", GET_RESP, status) + smp[6:DATA]
        return head + data.ljust(64, b"\0") + smp[INITIAL_PATH:]

    def set(self, attribute: int, modifier: int, data: bytes) -> None:
        if attribute == PORT_INFO and modifier & 0xFF <= PORTS:
            self.ports[modifier & 0xFF].set_info(data)
        elif attribute == SWITCH_INFO:
            self.switch_info = data
            self.port_changed &= not data[11] & 4
        elif attribute in (UNICAST_TABLE, MULTICAST_TABLE):
            self.tables[attribute, modifier] = data

    def get(self, attribute: int, modifier: int, entry: int) -> bytes:
        if attribute == PORT_INFO and modifier & 0xFF <= PORTS:
            return self.ports[modifier & 0xFF].info(entry)
        if attribute == SWITCH_INFO:  # The tables' sizes, what was set, and PortStateChange.
            life = self.switch_info[11] & 0xF8 | self.port_changed << 2
            return struct.pack(">HHH", FIRST_MULTICAST, 0, 1024) + self.switch_info[6:11] + bytes([life])
        return {
            NODE_DESCRIPTION: b"switch.py",
            NODE_INFO: struct.pack(">4B3QH6xB", 1, 1, 2, PORTS, GUID, GUID, GUID, 1, entry),
            GUID_INFO: struct.pack(">Q", GUID),
            PKEY_TABLE: b"\xff\xff",
            UNICAST_TABLE: self.tables.get((attribute, modifier), b"\xff" * 64),
            MULTICAST_TABLE: self.tables.get((attribute, modifier), bytes(64)),
        }.get(attribute, b"")

    def plug(self, port: Port, cable: socket.socket | None) -> None:
        """Changes a port's cable, and sends trap 128 so that the subnet manager sweeps at once."""
        if port.cable:
            port.cable.close()
        port.cable, port.state = cable, INIT if cable else DOWN
        port.waiting.clear()
        self.port_changed = True
        if manager := be16(self.ports[0].written, 18):
            self.traps += 1
            head = struct.pack(">4B4xQH", 1, LID_ROUTED, 1, TRAP, self.traps, NOTICE).ljust(DATA, b"\0")
            notice = struct.pack(">IHHHH", 0x81000002, 128, self.lid, 0, self.lid)
            trap = (head + notice).ljust(256, b"\0")
            self.originate(self.exits(manager, 0)[0], smp_frame(trap, manager, self.lid))

    def serve(self, number: int) -> None:
        port = self.ports[number]
        assert port.cable
        try:
            while port.waiting:
                port.cable.send(port.waiting[0], socket.MSG_DONTWAIT)
                port.waiting.popleft()
        except OSError:
            pass  # It is full, or closed, which the read below finds.
        try:
            for _ in range(64):
                if not (frame := port.cable.recv(8192, socket.MSG_DONTWAIT)):
                    raise ConnectionResetError
                self.take(number, frame)
        except BlockingIOError:
            pass
        except ConnectionError:
            self.plug(port, None)

    def obey(self, order: str) -> None:
        verb, _, argument = order.partition(" ")
        if verb == "lose":
            self.loss = Loss(percent=float(argument))
        elif verb == "lose-reqs":
            self.loss = Loss(reqs=int(argument))
        elif verb == "record":
            self.capture.turn_to(argument)
        elif verb != "dropped":
            raise ValueError("the orders are lose, lose-reqs, record and dropped")

    def take_order(self, caller: socket.socket) -> None:
        with caller, contextlib.suppress(ConnectionError):
            try:
                self.obey(caller.recv(8192).decode())
                reply = str(self.loss.dropped)
            except (OSError, ValueError) as error:
                reply = f"error: {error}"
            caller.send(reply.encode())

    def run(self, listener: socket.socket, control: socket.socket) -> None:
        while True:
            cables = {port.cable: number for number, port in enumerate(self.ports) if port.cable}
            behind = [cable for cable, number in cables.items() if self.ports[number].waiting]
            free = [port for port in self.ports[1:] if not port.cable]
            listeners = [control, listener] if free else [control]
            readable, writable, _ = select.select([*cables, *listeners], behind, [])
            for ready in {*readable, *writable}:
                if ready is listener:
                    self.plug(free[0], listener.accept()[0])
                elif ready is control:
                    self.take_order(control.accept()[0])
                else:
                    self.serve(cables[ready])


def listen_at(path: str) -> socket.socket:
    listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    listener.bind(path)
    listener.listen()
    return listener


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("socket", metavar="SOCKET")
    path = parser.parse_args().socket
    listener, control = listen_at(path), listen_at(f"{path}.control")
    print("listening", flush=True)
    Switch().run(listener, control)


if __name__ == "__main__":
    main()
