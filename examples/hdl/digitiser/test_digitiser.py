"""python test_digitiser.py PREFIX/share/fpgacm/rtl: runs these tests under Icarus, in ./sim_build."""

import struct
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge
from cocotb_tools.check_results import get_results
from cocotb_tools.runner import get_runner
from fpgacm_cocotb import Host, Link, Scoreboard

CONTROL_SERVICE = 0x0200_4650_4741_0002
EVENT_BEATS = 32
ADC_BASE = 0xADC << 48


async def run_adc(board: Any) -> None:
    """Each sample tells its time, and there is a trigger in every 50 cycles."""
    time = 0
    board.adc_rst.value = 0
    while True:
        time += 1
        board.adc_samples.value, board.trigger.value = ADC_BASE + time, int(time % 50 == 0)
        await RisingEdge(board.adc_clk)


async def boot(board: Any, link_cycles: int) -> None:
    board.rst.value, board.link_up.value = 1, 0
    await ClockCycles(board.clk, 4)
    board.rst.value = 0
    await ClockCycles(board.clk, link_cycles)
    board.link_up.value = 1
    await RisingEdge(board.has_seed)


def power_up(board: Any) -> None:
    board.adc_rst.value, board.rx_tvalid.value, board.rx_tuser.value = 1, 0, 0
    Clock(board.clk, 6400, "ps").start()


def register_write(control: dict[str, Any], address: int, value: int) -> bytes:
    """The connection's first RDMA WRITE, from 192.0.2.1, in an Ethernet frame."""
    window, _, rkey = struct.unpack_from(">QQI", control["private_data"], 8)
    bth = struct.pack(">BBHII", 0x0A, 0, 0xFFFF, control["dest_qp_num"], 1 << 31 | control["sq_psn"])
    packet = bth + struct.pack(">QII", window + address, rkey, 4) + struct.pack("<I", value)
    udp = struct.pack(">4H", 4791, 4791, len(packet) + 12, 0)
    words = [0x4500, len(packet) + 32, 0, 0x4000, 0x4011, 0, 0xC000, 0x0201, 0xC000, 0x0202]
    words[5] = -sum(words) % 0xFFFF
    datagram = struct.pack(">10H", *words) + udp + packet
    # The ICRC leaves out what a router may change.
    covered = bytes(0xFF if at in (1, 8, 10, 11, 26, 27, 32) else byte for at, byte in enumerate(datagram))
    icrc = struct.pack("<I", zlib.crc32(b"\xff" * 8 + covered))
    return bytes.fromhex("020000000002 020000000001 0800") + datagram + icrc


def events_in(chunk: bytes) -> Iterator[tuple[int, int, bytes]]:
    """The number, tag and data of each frame. Each fits a chunk, and so is one fragment."""
    while chunk:
        tag, number, dropped, offset, length = struct.unpack_from(">QIIII", chunk, 8)
        assert (dropped, offset) == (0, 0)
        yield number, tag, chunk[32 : 32 + length]
        chunk = chunk[32 + length :]


@cocotb.test(timeout_time=200, timeout_unit="us")
async def sends_events_once_it_is_armed(board: Any) -> None:
    power_up(board)
    Clock(board.adc_clk, 8000, "ps").start()
    await boot(board, link_cycles=10)
    cocotb.start_soon(run_adc(board))
    link = Link(board, board.clk, framing="ethernet")

    control = await Host(link, service_id=CONTROL_SERVICE, qpn=0x12, seed=2).connect()
    assert board.armed.value == 0
    link.send(register_write(control, 0x0, 1))
    await RisingEdge(board.armed)

    host, scoreboard = Host(link, ring_bytes=65536), Scoreboard(link, pcap="digitiser.pcap")
    await host.connect()
    events: list[tuple[int, int, bytes]] = []
    while len(events) < 6:
        events += events_in(await host.receive())
    for count, (number, tag, data) in enumerate(events):
        assert (number, tag) == (count, events[0][1] + 50 * count)
        assert data == struct.pack(f"<{EVENT_BEATS}Q", *range(ADC_BASE + tag, ADC_BASE + tag + EVENT_BEATS))
    assert scoreboard.checked == 1  # The REP.


@cocotb.test(timeout_time=200, timeout_unit="us")
async def has_a_new_seed_if_the_link_comes_a_cycle_later(board: Any) -> None:
    power_up(board)
    seeds = []
    for link_cycles in (10, 10, 11):
        await RisingEdge(board.clk)
        board.seeder.state_q.value = 1  # As configuration leaves it.
        await boot(board, link_cycles)
        await ClockCycles(board.clk, 2)
        seeds.append(int(board.seed.value))
    assert seeds[0] == seeds[1] != seeds[2]


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    rtl = Path(sys.argv[1])
    sources = [rtl / name for name in (rtl / "fpgacm_rtl.f").read_text().split()]
    sources += sorted(Path(__file__).parent.glob("*.sv"))
    runner = get_runner("icarus")
    runner.build(sources=sources, hdl_toplevel="digitiser", timescale=("1ns", "1ps"), always=True)
    tests, failures = get_results(runner.test(test_module="test_digitiser", hdl_toplevel="digitiser"))
    print(f"{tests - failures} of {tests} passed")
    sys.exit(failures > 0)
