"""A board with no CM and none of fpgacm: RoCEv2 packets from a plain UDP socket."""

from __future__ import annotations

import socket
import struct
import zlib

PORT = 4791
QPN = 0x100
SEND_FIRST, SEND_MIDDLE, SEND_LAST, SEND, SEND_IMMEDIATE, WRITE, WRITE_IMMEDIATE = 0, 1, 2, 4, 5, 10, 11
UC = 0x20
SEQUENCE_NAK = 0x60
IP_MTU_DISCOVER, IP_PMTUDISC_DO = 10, 2  # So Linux sends Don't Fragment and identification 0.


class Board:
    def __init__(self, address: str, host: str) -> None:
        self.address, self.host = address, host
        self.socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self.socket.setsockopt(socket.IPPROTO_IP, IP_MTU_DISCOVER, IP_PMTUDISC_DO)
        self.socket.bind((address, PORT))
        self.socket.settimeout(60)
        self.qpn = self.psn = self.base = self.rkey = self.transport = 0

    def aim(self, inlet: object, is_uc: bool = False) -> int:
        self.qpn, self.psn, self.base, self.rkey = (
            getattr(inlet, name) for name in ("qpn", "psn", "address", "rkey"))
        self.transport = UC if is_uc else 0
        return QPN

    def packet(self, opcode: int, payload: bytes, headers: bytes = b"") -> bytes:
        """It takes the next PSN."""
        pad = -len(payload) % 4
        bth = struct.pack(">BBHII", self.transport | opcode, pad << 4, 0xffff, self.qpn, 1 << 31 | self.psn)
        self.psn = (self.psn + 1) % (1 << 24)
        rest = headers + payload + bytes(pad)
        length = 8 + len(bth) + len(rest) + 4
        ip = struct.pack(">BBHHHBBH", 0x45, 0xff, 20 + length, 0, 0x4000, 0xff, 17, 0xffff)
        ip += socket.inet_aton(self.address) + socket.inet_aton(self.host)
        udp = struct.pack(">HHHH", PORT, PORT, length, 0xffff)
        icrc = zlib.crc32(b"\xff" * 8 + ip + udp + bth[:4] + b"\xff" + bth[5:] + rest)
        return bth + rest + struct.pack("<I", icrc)

    def message(self, payload: bytes, offset: int | None = None, immediate: int | None = None) -> bytes:
        """A SEND of one packet, or with `offset` a WRITE."""
        reth = b"" if offset is None else struct.pack(">QII", self.base + offset, self.rkey, len(payload))
        opcode = SEND if offset is None else WRITE
        if immediate is None:
            return self.packet(opcode, payload, reth)
        return self.packet(opcode + 1, payload, reth + struct.pack(">I", immediate))

    def page(self, data: bytes, offset: int, immediate: int) -> list[bytes]:
        """As Holoscan sends it."""
        starts = range(0, len(data), 1408)
        return [self.message(data[at:at + 1408], offset + at, immediate if at == starts[-1] else None)
                for at in starts]

    def put(self, *packets: bytes) -> None:
        for packet in packets:
            self.socket.sendto(packet, (self.host, PORT))

    def answer(self) -> tuple[int, int]:
        """The PSN and the syndrome of the next packet, which must be an ACK or a NAK for us."""
        packet = self.socket.recv(9000)
        assert packet[0] == 0x11 and int.from_bytes(packet[5:8], "big") == QPN, packet.hex()
        return int.from_bytes(packet[9:12], "big"), packet[12]

    def deliver(self, packets: list[bytes], lose: int | None = None) -> None:
        """On RC. It goes back to the PSN that a NAK names, and returns once all are acknowledged."""
        psns = [int.from_bytes(packet[9:12], "big") for packet in packets]
        self.put(*(packet for index, packet in enumerate(packets) if index != lose))
        while True:
            psn, syndrome = self.answer()
            if syndrome == SEQUENCE_NAK:
                self.put(*packets[psns.index(psn):])
                continue
            assert syndrome < 0x20, syndrome
            if psn == psns[-1]:
                return
