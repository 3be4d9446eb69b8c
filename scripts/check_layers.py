"""check_layers.py FILE...: includes must point down the order of folders that is given here.
check_layers.py --draw: prints that order for docs/architecture.md."""

import re
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

# Each folder, and those directly below it. A file may include its own folder, and all that can be
# reached from there. So two folders that do not lead to each other, such as two transports, are apart.
BELOW = {
    "mad": "",
    "sa": "mad",
    "cm": "mad",
    "fpga_ref/data": "mad",
    "fpga_ref/exchange": "mad",
    "fpga_ref/responder": "mad",
    "fpga_ref/control": "fpga_ref/data fpga_ref/responder",
    "fpga_ref/link": "mad",
    "fpga_ref/link/ethernet": "fpga_ref/link",
    "fpga_ref/link/infiniband": "fpga_ref/link",
    "fpga_ref": "fpga_ref/control fpga_ref/exchange fpga_ref/link/ethernet"
    " fpga_ref/link/infiniband",
    "fpga_ref/c": "fpga_ref sa cm",
    "src/os": "mad",
    "src/text": "mad",
    "src/judge": "src/text",
    "src/port": "src/os src/judge sa",
    "src/port/fabric": "src/port",
    "src/port/link": "src/port fpga_ref",
    "src/port/record": "src/port",
    "src/port/udp": "src/port",
    "src/port/umad": "src/port",
    "src/data/include": "src/text",
    "src/host/include": "src/data/include",
    "src/data/qp": "src/port src/host/include fpga_ref",
    "src/data/qp/soft": "src/data/qp",
    "src/data/qp/verbs": "src/data/qp",
    "src/data/apps": "src/data/qp",
    "src/data/stream": "src/data/apps",
    "src/data/inlet": "src/data/stream",
    "src/data/worker": "src/data/stream",
    "src/sim/device": "src/data/apps src/data/qp/soft",
    "src/host/common": "src/port src/host/include cm",
    "src/host/rdmacm": "src/host/common src/data/qp/verbs",
    "src/host/resolve": "src/host/rdmacm",
    "src/host/backend": "src/host/resolve",
    "src/host/backend/engine": "src/host/backend",
    "src/host/backend/exchange": "src/host/backend",
    "src/host/backend/kernel": "src/host/backend src/port/umad",
    "src/host": "src/host/backend/engine src/host/backend/exchange src/host/backend/kernel"
    " src/data/qp/soft src/data/worker",
    "src/host/api": "src/host src/data/stream src/port/link"
    " src/port/record src/port/udp",
    "src/host/feroce": "src/host/backend/exchange",
    "src/host/stream": "src/host/api src/data/inlet",
    "src/recording": "src/host/stream",
    "src/sim/embedded": "src/host/api src/sim/device src/port/fabric",
    "src/bindings/c": "src/recording",
    "src/bindings/python": "src/tools/check src/hdl src/recording src/tools/trace/read",
    "src/tools/trace": "src/os src/judge sa",
    "src/tools/trace/flows": "src/tools/trace",
    "src/tools/trace/links": "src/tools/trace",
    "src/tools/explain": "src/tools/trace/flows src/tools/trace/links",
    "src/tools/trace/read": "src/tools/trace",
    "src/tools/check": "src/host/common src/tools/trace/flows src/port/record",
    "src/tools/bare": "src/host/api",
    "src/tools/doctor": "src/host/api",
    "src/tools/export": "src/tools/trace fpga_ref",
    "src/hdl": "src/sim/device src/data/stream src/tools/trace/flows src/port/record src/port/udp cm",
    "src/sim/board": "src/port/link fpga_ref/c",
    "src/tools/replay": "src/host/api src/tools/trace/read",
    "src/cli": "src/tools/bare src/tools/check src/tools/doctor src/tools/export"
    " src/tools/replay src/tools/explain src/recording src/sim/embedded",
    "src/cli/commands": "src/cli",
    "src/cli/manual": "src/cli",
}
# Folders that only group files by subject, and have the place of another in the order.
PART_OF = {
    "src/tools/check/agent": "src/tools/check",
    "src/tools/check/scenarios": "src/tools/check",
    "src/host/control": "src/host/api",
    "src/recording/index": "src/recording",
    "src/recording/read": "src/recording",
    "src/recording/write": "src/recording",
    "src/cli/options": "src/cli",
    "src/cli/receive": "src/cli",
    "src/cli/reports": "src/cli",
    "src/tools/explain/report": "src/tools/explain",
    "src/tools/trace/read/text": "src/tools/trace/read",
}
# Headers that more may include than the order says: who may.
EXCEPTIONS = {
    # The device's settings and clock are for all its parts, though they stand beside the device itself.
    "fpga_ref/config.hpp": "fpga_ref",
}
# Folders that may include only the public headers of some that are below them.
PUBLIC_ONLY = {"src/cli": ("src/host", "src/data")}

INCLUDE = re.compile(r'\s*#\s*include\s*[<"]([^>"]+)')
ROOT = Path.cwd()
PUBLIC = [folder for top in BELOW for folder in ROOT.glob(f"{top.removesuffix('/include')}/include")]
SEARCH_PATH = [ROOT, ROOT / "src", ROOT / "tests", *PUBLIC]
PAGE = Path("docs/architecture.md")


@cache
def reach_of(layer: str) -> frozenset[str]:
    return frozenset({layer}).union(*(reach_of(lower) for lower in BELOW[layer].split()))


def layer_of(file: Path) -> str:
    """Public headers go with the folder that holds include/, unless that has a place of its own."""
    owner, public, _ = f"{file.parent}/".partition("/include/")
    if public:
        return f"{owner}/include" if f"{owner}/include" in BELOW else owner
    return PART_OF.get(str(file.parent), str(file.parent))


def find(header: str, includer: Path) -> Path | None:
    """None for one of the system's."""
    for folder in [includer.parent, *SEARCH_PATH]:
        if (folder / header).is_file():
            return (folder / header).resolve().relative_to(ROOT)
    return None


def is_private(file: Path, header: Path) -> bool:
    closed = [top for user, tops in PUBLIC_ONLY.items() if file.is_relative_to(user) for top in tops]
    return any(header.is_relative_to(top) and not header.is_relative_to(f"{top}/include") for top in closed)


def may_include(file: Path, header: Path) -> bool:
    favoured = EXCEPTIONS.get(str(header))
    return layer_of(header) in reach_of(layer_of(file)) or bool(favoured and file.is_relative_to(favoured))


def faults_in(file: Path) -> Iterator[str]:
    if file.parts[0] not in {layer.split("/")[0] for layer in BELOW}:
        return
    layer = layer_of(file)
    if layer not in BELOW:
        yield f"{file}: {layer}/ has no place in the order; give it one in scripts/check_layers.py"
        return
    for number, line in enumerate(file.read_text().splitlines(), 1):
        include = INCLUDE.match(line)
        if not include or not (header := find(include[1], file)):
            continue
        if is_private(file, header):
            yield f"{file}:{number}: {include[1]} is private to the library; use <fpgacm/...>"
        elif not may_include(file, header):
            yield f"{file}:{number}: {layer}/ may not include {include[1]}, which is in {layer_of(header)}/"


def box_of(layer: str) -> str:
    top, _, rest = layer.partition("/")
    box = rest.partition("/")[0] if top == "src" else "core"
    return "os_and_text" if box in ("os", "text") else box


def drawing() -> str:
    """Of the top folders, less public headers and each arrow that others imply."""
    reach: dict[str, set[str]] = {box_of(layer): set() for layer in BELOW}
    for layer in BELOW:
        lower = {box_of(each) for each in reach_of(layer) if not each.endswith("/include")}
        if not layer.endswith("/include"):
            reach[box_of(layer)] |= lower - {box_of(layer)}
    lines = ["```mermaid", "flowchart LR"]
    for box, lower in reversed(reach.items()):
        if direct := lower.difference(*(reach[each] for each in lower)):
            lines.append(f"  {box} --> {' & '.join(sorted(direct))}")
    return "\n".join([*lines, "```"])


def main() -> None:
    if sys.argv[1:] == ["--draw"]:
        print(drawing())
        return
    faults = [fault for name in sys.argv[1:] for fault in faults_in(Path(name))]
    if drawing() not in PAGE.read_text():
        faults.append(f"{PAGE}: its drawing is out of date; scripts/check_layers.py --draw prints it")
    sys.exit("\n".join(faults) or None)


main()
