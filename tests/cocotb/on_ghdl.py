"""small_cm.vhd against the host, the scoreboard and check."""

from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles
from fpgacm_cocotb import Host, Link, Scoreboard, check


async def link_to(design: Any, forgets_tid: bool = False) -> Link:
    design.forgets_tid.value, design.rx_tvalid.value = int(forgets_tid), 0
    Clock(design.clk, 20, "us").start()
    await ClockCycles(design.clk, 2)
    return Link(design, design.clk, framing="mad", stall_percent=20)


@cocotb.test(timeout_time=1, timeout_unit="sec")
async def connects(design: Any) -> None:
    link = await link_to(design)
    host, scoreboard = Host(link, pcap="host.pcap"), Scoreboard(link, answer_time=0.01)
    assert (await host.connect())["dest_qp_num"] == 0x123
    await host.disconnect()
    await ClockCycles(design.clk, 2)
    assert scoreboard.checked == 2


@cocotb.test(timeout_time=1, timeout_unit="sec")
async def the_scoreboard_tells_a_fault_from_a_note(design: Any) -> None:
    link = await link_to(design, forgets_tid=True)
    host, scoreboard = Host(link), Scoreboard(link, answer_time=0.01)
    of_another_board = Scoreboard(link, answer_time=0.01, fatal=False, ca_guid=7)
    await host.connect()
    await host.disconnect()
    assert scoreboard.fault is None and "REP tid: wrong_tid" in scoreboard.notes[0]
    assert "REP local_ca_guid: expected" in str(of_another_board.fault)


@cocotb.test(timeout_time=9, timeout_unit="sec")
async def check_finds_what_it_lacks(design: Any) -> None:
    reports = await check(await link_to(design), only=["connect", "unknown-service", "fresh-id"], timeout=0.1)
    assert [report.result for report in reports] == ["pass", "fail", "fail"], reports
    assert "REJ 8" in reports[1].details
