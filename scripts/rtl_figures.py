"""rtl_figures.py WORK_FOLDER [NAME...]: synthesises the RTL, and holds its size and speed to targets.

A name picks the rows whose own names start with it. It exits with 1 if a target is missed.
The row timing-512 needs a recent Yosys, which FPGACM_NEW_YOSYS names.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parent.parent
RTL = ROOT / "fpga_ref/rtl"
# How many LUTs a cell takes.
LUTS = {f"LUT{inputs}": 1 for inputs in range(1, 7)} | {"INV": 1, "SRL16E": 1, "SRLC32E": 1}
LUTS |= {"RAM32X1D": 2, "RAM64X1D": 2, "RAM128X1S": 2}
LUTS |= {"RAM32M": 4, "RAM64M": 4, "RAM128X1D": 4, "RAM256X1S": 4}
# A path runs through these on wires of their own, inside a slice.
BESIDE_LUTS = {"MUXF7", "MUXF8", "CARRY4", "IBUF", "OBUF"}
# These take no LUT, and no path runs through them. $scopeinfo only recalls a flattened module.
APART = ("FD", "RAMB", "BUFG", "$scopeinfo")

EVERY_PART = {"NEVER_WAITS": 1, "FRAMES": 1, "SOURCE_CLOCK": 1, "REGISTER_BYTES": 4096, "KEY": 0x1234_5678}
EVERY_PART |= {"RX_TUSER": 1, "RATE_MBPS": 8000}
DESIGNS = {
    "cm-1": ("fpgacm_cm", {"WIDTH": 8}),
    "cm-64": ("fpgacm_cm", {"WIDTH": 8, "SLOTS": 64}),
    "endpoint-64": ("fpgacm_endpoint", {"WIDTH": 64}),
    "endpoint-512": ("fpgacm_endpoint", {"WIDTH": 512}),
    "full-ethernet": ("fpgacm_endpoint", EVERY_PART | {"VLAN": 5, "DCQCN": 1}),
    "full-infiniband": ("fpgacm_endpoint", EVERY_PART | {"INFINIBAND": 1, "SMA": 1}),
}
MOST_LUTS = {"cm-1": 1545, "endpoint-64": 8000, "full-ethernet": 11000, "full-infiniband": 11000}
ON_ICE40 = {"ice40-cm": "cm_on_few_pins", "ice40-sender": "sender_on_few_pins"}
TIMING = "timing-512"
NEW_YOSYS = os.environ.get("FPGACM_NEW_YOSYS", "yosys")

Netlist = dict[str, Any]


class Figures(NamedTuple):
    luts: int
    flip_flops: int
    block_rams: float  # Of 36 Kbit.
    levels: int
    deepest: list[str]  # The registers at the end of the longest paths.


class Timing(NamedTuple):
    nanoseconds: float
    path: list[str]  # The kinds of cell on the slowest path, from its start.
    end: str
    fan_out: int
    busiest: str


def run_yosys(top: str, parameters: dict[str, int], commands: str, *more: Path, program: str = "") -> None:
    """A warning is an error, but in another `program`: each release of Yosys has new ones."""
    sources = [RTL / name for name in (RTL / "fpgacm_rtl.f").read_text().split()] + list(more)
    settings = "".join(f" -chparam {name} {value}" for name, value in parameters.items())
    files = " ".join(f'"{source}"' for source in sources)
    script = f"read_verilog -sv -defer {files}; hierarchy -top {top}{settings}; "
    # Or else Yosys copies our packages into each of its library's cells, which takes minutes.
    script += f"design -reset-vlog; {commands}"
    start = [program, "-w", "."] if program else ["yosys", "-w", "Resizing cell port", "-e", "."]
    subprocess.run([*start, "-q", "-p", script], check=True)


def read_top(path: Path) -> Netlist:
    modules: list[Netlist] = list(json.loads(path.read_text())["modules"].values())
    return next(module for module in modules if "top" in module["attributes"])


def names_of(netlist: Netlist, bits: set[int]) -> list[str]:
    nets = netlist["netnames"].items()
    return [name for name, net in nets if not net["hide_name"] and bits.intersection(net["bits"])]


def find_deepest(netlist: Netlist) -> tuple[int, list[str]]:
    """The most LUTs on a path between registers or ports. A LUT used as memory counts from its address."""
    drivers: dict[int, tuple[int, list[int]]] = {}
    for cell in netlist["cells"].values():
        if cell["type"] not in LUTS and cell["type"] not in BESIDE_LUTS:
            continue
        ports = [(name, cell["port_directions"][name], bits) for name, bits in cell["connections"].items()]
        is_memory = cell["type"].startswith(("RAM", "SRL"))
        passed = [bits for name, way, bits in ports if way == "input" and (name[0] == "A" or not is_memory)]
        inputs = [bit for bits in passed for bit in bits]
        for bit in (bit for _, way, bits in ports if way == "output" for bit in bits):
            drivers[bit] = (int(cell["type"] in LUTS), inputs)

    @cache
    def depth(bit: int) -> int:
        own, inputs = drivers.get(bit, (0, []))
        return own + max(map(depth, inputs), default=0)

    levels = max(map(depth, drivers))
    flip_flops = [cell["connections"] for cell in netlist["cells"].values() if cell["type"].startswith("FD")]
    ends = {pins["Q"][0] for pins in flip_flops if any(depth(bits[0]) == levels for bits in pins.values())}
    return levels, names_of(netlist, ends)


def measure(name: str, work: Path) -> Figures:
    top, parameters = DESIGNS[name]
    run_yosys(top, parameters, f'synth_xilinx -flatten; write_json "{work / name}.json"')
    netlist = read_top(work / f"{name}.json")
    cells = Counter(cell["type"] for cell in netlist["cells"].values())
    flip_flops = sum(count for kind, count in cells.items() if kind.startswith("FD"))
    unknown = {kind for kind in cells if not kind.startswith(APART)} - {*BESIDE_LUTS, *LUTS}
    if unknown:
        sys.exit(f"{name} has cells of unknown size: {unknown}")
    luts = sum(LUTS.get(kind, 0) * count for kind, count in cells.items())
    return Figures(luts, flip_flops, cells["RAMB36E1"] + cells["RAMB18E1"] / 2, *find_deepest(netlist))


def find_busiest(netlist: Netlist) -> tuple[int, str]:
    """The net with the most loads, other than the clock."""
    loads = Counter(
        bit
        for cell in netlist["cells"].values()
        for pin, bits in cell["connections"].items()
        if cell["port_directions"][pin] == "input" and pin != "C" and "CLK" not in pin
        for bit in bits
        if isinstance(bit, int)
    )
    bit, count = loads.most_common(1)[0]
    return count, min(names_of(netlist, {bit}), key=len, default="a net with no name")


def measure_timing(work: Path, top: str, parameters: dict[str, int]) -> Timing:
    """By the delays of 7-series cells, with no wires. Yosys 0.23's -abc9 crashes."""
    json_file, report = work / f"{TIMING}.json", work / f"{TIMING}.txt"
    commands = f'synth_xilinx -flatten -abc9 -noiopad; write_json "{json_file}"; '
    commands += f'read_verilog -lib -specify -overwrite +/xilinx/cells_sim.v; tee -q -o "{report}" sta'
    run_yosys(top, parameters, commands, program=NEW_YOSYS)
    netlist = read_top(json_file)
    text = report.read_text()
    steps = re.findall(r"^ +(\d+) (\S+) \((\w+)\.\w+(->)?", text, re.MULTILINE)
    path = [kind for _, _, kind, passes in reversed(steps) if passes and kind != "BUFG"]
    picoseconds, last, _, _ = steps[0]
    output = netlist["cells"].get(last, {}).get("connections", {}).get("Q", [])
    end = min(names_of(netlist, set(output)), key=len, default=last)
    return Timing(int(picoseconds) / 1000, path, end, *find_busiest(netlist))


def ice40_megahertz(name: str, work: Path) -> float:
    netlist, top = work / f"{name}.json", ON_ICE40[name]
    run_yosys(top, {}, f'synth_ice40 -json "{netlist}"', ROOT / f"tests/rtl/{top}.sv")
    command = ["nextpnr-ice40", "--hx8k", "--package", "ct256", "--seed", "1", "--json", str(netlist)]
    command += ["--log", str(work / f"{name}.txt")]
    log = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    return float(re.findall(r"Max frequency for clock .*: ([\d.]+) MHz", log)[-1])


def show(words: str, value: float, target: str, is_met: bool) -> bool:
    print(f"{words:<68}{value:>8.5g}   {target}: {'met' if is_met else 'MISSED'}")
    return is_met


def judge(words: str, value: float, most: float) -> bool:
    return show(words, value, f"at most {most}", value <= most)


def judge_sizes(found: dict[str, Figures]) -> bool:
    if found:
        print(f"{'':<16}{'LUTs':>8}{'flip-flops':>12}{'block RAMs':>12}{'LUT levels':>12}")
    for name, each in found.items():
        print(f"{name:<16}{each.luts:>8}{each.flip_flops:>12}{each.block_rams:>12}{each.levels:>12}")
    met = [judge(f"{name}: LUTs", found[name].luts, MOST_LUTS[name]) for name in found if name in MOST_LUTS]
    if "cm-1" in found:
        met.append(judge("cm-1: flip-flops", found["cm-1"].flip_flops, 1500))
    if "cm-1" in found and "cm-64" in found:
        met.append(judge("cm-64: LUTs / cm-1's", round(found["cm-64"].luts / found["cm-1"].luts, 2), 1.3))
    if "endpoint-64" in found:
        met.append(judge("endpoint-64: LUT levels", found["endpoint-64"].levels, 6))
        if not met[-1]:
            print("  into", *found["endpoint-64"].deepest)
    return all(met)


def judge_timing(timing: Timing) -> bool:
    is_ram_alone = len(timing.path) == 1 and timing.path[0].startswith("RAMB")
    is_met = timing.nanoseconds <= 2.5 or is_ram_alone
    show(f"{TIMING}: ns on 7-series cells", timing.nanoseconds, "at most 2.5, or block RAM's own", is_met)
    print("  through", *timing.path, "into", timing.end)
    print(f"{TIMING + ': the largest fan-out':<68}{timing.fan_out:>8}   {timing.busiest}")
    return is_met


def judge_ice40(name: str, megahertz: float) -> bool:
    words = f"{name}: MHz on an iCE40 HX8K"
    if name == "ice40-sender":
        return show(words, megahertz, "at least 90", megahertz >= 90)
    print(f"{words:<68}{megahertz:>8.5g}")
    return True


def main() -> None:
    work = Path(sys.argv[1])
    work.mkdir(parents=True, exist_ok=True)
    rows = [*DESIGNS, TIMING, *ON_ICE40]
    if any(not any(row.startswith(name) for row in rows) for name in sys.argv[2:]):
        sys.exit(f"the rows are {', '.join(rows)}")
    names = [name for name in rows if name.startswith(tuple(sys.argv[2:] or [""]))]
    if TIMING in names and not shutil.which(NEW_YOSYS):
        print(f"{TIMING} is left out: there is no {NEW_YOSYS}", file=sys.stderr)
        names.remove(TIMING)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        timing = pool.submit(measure_timing, work, *DESIGNS["endpoint-512"]) if TIMING in names else None
        sizes = {name: pool.submit(measure, name, work) for name in reversed(names) if name in DESIGNS}
        speeds = {name: pool.submit(ice40_megahertz, name, work) for name in names if name in ON_ICE40}
    met = [judge_sizes({name: sizes[name].result() for name in names if name in sizes})]
    if timing:
        met.append(judge_timing(timing.result()))
    met += [judge_ice40(name, job.result()) for name, job in speeds.items()]
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
