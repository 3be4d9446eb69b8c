"""run.py icarus|ghdl: builds that simulator's design in the working folder, and runs its tests."""

import sys
from pathlib import Path

from cocotb_tools.check_results import get_results
from cocotb_tools.runner import get_runner

HERE = Path(__file__).resolve().parent
RTL = HERE.parent.parent / "fpga_ref/rtl"

simulator = sys.argv[1]
runner = get_runner(simulator)
if simulator == "icarus":
    top = "board"
    sources = [RTL / name for name in (RTL / "fpgacm_rtl.f").read_text().split()]
    sources.append(HERE / "../../src/sim/board/board.sv")
else:
    top = "small_cm"
    sources = [Path("fpgacm_wire_pkg.vhd"), HERE / "small_cm.vhd"]
runner.build(sources=sources, hdl_toplevel=top, build_dir=".", timescale=("1ns", "1ps"))
tests, failures = get_results(runner.test(test_module=f"on_{simulator}", hdl_toplevel=top, build_dir="."))
print(f"{tests - failures} of {tests} passed")
