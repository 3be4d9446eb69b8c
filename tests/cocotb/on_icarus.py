"""The RTL's board against the host, the scoreboard and check."""

from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.simtime import get_sim_time
from cocotb.triggers import ClockCycles, Timer
from fpgacm_cocotb import Host, Link, Scoreboard, check

# A slow clock, so that the protocol's timers take few cycles.
PERIOD_NS = 4096


async def keep_time(design: Any) -> None:
    while True:
        design.now.value = round(get_sim_time("ns")) // 4096
        await Timer(64 * PERIOD_NS, "ns")


async def link_to(design: Any) -> Link:
    design.seed.value, design.ca_guid.value, design.mtu.value = 1, 2, 5
    design.mac.value, design.ip.value = 0x0200_0000_0002, 0xC000_0202
    design.rx_tvalid.value, design.rst.value = 0, 1
    cocotb.start_soon(keep_time(design))
    Clock(design.clk, PERIOD_NS, "ns").start()
    await ClockCycles(design.clk, 3)
    design.rst.value = 0
    return Link(design, design.clk, framing="ethernet", stall_percent=10)


@cocotb.test(timeout_time=1, timeout_unit="sec")
async def streams_the_pattern(design: Any) -> None:
    link = await link_to(design)
    host, scoreboard = Host(link, ring_bytes=16384), Scoreboard(link, answer_time=0.05, pcap="board.pcap")
    await host.connect()
    data = b""
    while len(data) < 20_000:
        data += await host.receive()
    await host.disconnect()
    assert data == b"".join(count.to_bytes(8, "little") for count in range(len(data) // 8))
    assert (scoreboard.checked, host.notes) == (2, [])


@cocotb.test(timeout_time=1, timeout_unit="sec")
async def refuses_another_service(design: Any) -> None:
    try:
        await Host(await link_to(design), service_id=99).connect()
    except ConnectionError as error:
        assert str(error) == "REJ 8"
    else:
        raise AssertionError("it connected")


@cocotb.test(timeout_time=9, timeout_unit="sec")
async def passes_check(design: Any) -> None:
    reports = await check(await link_to(design), only=["ip-identification", "takes-lost-ack"])
    assert [report.result for report in reports] == ["pass", "pass"], reports
