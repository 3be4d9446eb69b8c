"""rtl_figures.py WORK_FOLDER [NAME...]: synthesises the RTL, and holds its size and depth to targets.

A name picks the designs whose own names start with it. It exits with 1 if a target is missed.
"""

import json
import os
import re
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

DESIGNS = {
    "cm-1": ("fpgacm_cm", {"WIDTH": 8}),
    "cm-64": ("fpgacm_cm", {"WIDTH": 8, "SLOTS": 64}),
    "endpoint-64": ("fpgacm_endpoint", {"WIDTH": 64}),
    "endpoint-512": ("fpgacm_endpoint", {"WIDTH": 512}),
}

Netlist = dict[str, Any]


class Figures(NamedTuple):
    luts: int
    flip_flops: int
    block_rams: float  # Of 36 Kbit.
    levels: int
    deepest: list[str]  # The registers at the end of the longest paths.


def run_yosys(top: str, parameters: dict[str, int], commands: str, *more: Path) -> None:
    sources = [RTL / name for name in (RTL / "fpgacm_rtl.f").read_text().split()] + list(more)
    settings = "".join(f" -chparam {name} {value}" for name, value in parameters.items())
    files = " ".join(f'"{source}"' for source in sources)
    script = f"read_verilog -sv -defer {files}; hierarchy -top {top}{settings}; {commands}"
    subprocess.run(["yosys", "-q", "-w", "Resizing cell port", "-e", ".", "-p", script], check=True)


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
    nets = netlist["netnames"].items()
    return levels, [name for name, net in nets if not net["hide_name"] and ends.intersection(net["bits"])]


def measure(name: str, work: Path) -> Figures:
    top, parameters = DESIGNS[name]
    run_yosys(top, parameters, f'synth_xilinx -flatten; write_json "{work / name}.json"')
    modules = json.loads((work / f"{name}.json").read_text())["modules"].values()
    netlist = next(module for module in modules if "top" in module["attributes"])
    cells = Counter(cell["type"] for cell in netlist["cells"].values())
    flip_flops = sum(count for kind, count in cells.items() if kind.startswith("FD"))
    unknown = {kind for kind in cells if not kind.startswith(("FD", "RAMB", "BUFG"))} - {*BESIDE_LUTS, *LUTS}
    if unknown:
        sys.exit(f"{name} has cells of unknown size: {unknown}")
    luts = sum(LUTS.get(kind, 0) * count for kind, count in cells.items())
    return Figures(luts, flip_flops, cells["RAMB36E1"] + cells["RAMB18E1"] / 2, *find_deepest(netlist))


def ice40_megahertz(work: Path) -> float:
    netlist = work / "ice40.json"
    run_yosys("cm_on_few_pins", {}, f'synth_ice40 -json "{netlist}"', ROOT / "tests/rtl/cm_on_few_pins.sv")
    command = ["nextpnr-ice40", "--hx8k", "--package", "ct256", "--seed", "1", "--json", str(netlist)]
    log = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    return float(re.findall(r"Max frequency for clock .*: ([\d.]+) MHz", log)[-1])


def judge(words: str, value: float, most: float) -> bool:
    print(f"{words:<44}{value:>8.4g}   at most {most}: {'met' if value <= most else 'MISSED'}")
    return value <= most


def meets_targets(found: dict[str, Figures]) -> bool:
    met = []
    if "cm-1" in found:
        met.append(judge("cm-1: LUTs", found["cm-1"].luts, 1600))
        met.append(judge("cm-1: flip-flops", found["cm-1"].flip_flops, 1500))
    if "cm-1" in found and "cm-64" in found:
        met.append(judge("cm-64: LUTs / cm-1's", found["cm-64"].luts / found["cm-1"].luts, 1.3))
    if "endpoint-64" in found:
        met.append(judge("endpoint-64: LUT levels", found["endpoint-64"].levels, 6))
        if not met[-1]:
            print("  into", *found["endpoint-64"].deepest)
    return all(met)


def main() -> None:
    work = Path(sys.argv[1])
    work.mkdir(parents=True, exist_ok=True)
    names = [name for name in [*DESIGNS, "ice40"] if name.startswith(tuple(sys.argv[2:] or [""]))]
    if not names:
        sys.exit(f"the designs are {', '.join(DESIGNS)} and ice40")
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        jobs = {name: pool.submit(measure, name, work) for name in reversed(names) if name in DESIGNS}
        megahertz = pool.submit(ice40_megahertz, work) if "ice40" in names else None
    found = {name: jobs[name].result() for name in names if name in jobs}
    print(f"{'':<14}{'LUTs':>8}{'flip-flops':>12}{'block RAMs':>12}{'LUT levels':>12}")
    for name, each in found.items():
        print(f"{name:<14}{each.luts:>8}{each.flip_flops:>12}{each.block_rams:>12}{each.levels:>12}")
    if megahertz:
        print(f"cm-1 on an iCE40 HX8K: {megahertz.result():.0f} MHz")
    sys.exit(0 if meets_targets(found) else 1)


if __name__ == "__main__":
    main()
