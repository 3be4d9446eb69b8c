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
    "fpga_ref/link": "mad",
    "fpga_ref/link/ethernet": "fpga_ref/link",
    "fpga_ref/link/infiniband": "fpga_ref/link",
    "fpga_ref": "fpga_ref/data fpga_ref/exchange fpga_ref/responder fpga_ref/link/ethernet"
    " fpga_ref/link/infiniband",
    "fpga_ref/c": "fpga_ref sa cm",
    "src/os": "mad",
    "src/text": "mad",
    "src/rules": "src/text",
    "src/transport": "src/os src/rules sa",
    "src/transport/fabric": "src/transport",
    "src/transport/link": "src/transport fpga_ref",
    "src/transport/record": "src/transport",
    "src/transport/udp": "src/transport",
    "src/transport/umad": "src/transport",
    "src/host/include": "src/text",
    "src/qp": "src/transport src/host/include fpga_ref",
    "src/qp/soft": "src/qp",
    "src/qp/verbs": "src/qp",
    "src/apps": "src/qp",
    "src/stream": "src/apps",
    "src/device": "src/apps src/qp/soft",
    "src/host/common": "src/transport src/host/include cm",
    "src/host/rdmacm": "src/host/common src/qp/verbs",
    "src/host/resolve": "src/host/rdmacm",
    "src/host/backend": "src/host/resolve",
    "src/host/backend/engine": "src/host/backend",
    "src/host/backend/exchange": "src/host/backend",
    "src/host/backend/kernel": "src/host/backend src/transport/umad",
    "src/host": "src/host/backend/engine src/host/backend/exchange src/host/backend/kernel src/qp/soft",
    "src/host/api": "src/host src/device src/stream src/transport/fabric src/transport/link"
    " src/transport/record src/transport/udp",
    "src/host/stream": "src/host/api",
    "src/bindings/c": "src/host/stream",
    "src/bindings/python": "src/check src/hdl src/host/stream src/trace/read",
    "src/trace": "src/os src/rules sa",
    "src/trace/flows": "src/trace",
    "src/trace/links": "src/trace",
    "src/trace/explain": "src/trace/flows src/trace/links",
    "src/trace/read": "src/trace",
    "src/check": "src/host/common src/trace/flows src/transport/record",
    "src/doctor": "src/host/api",
    "src/export": "src/trace fpga_ref",
    "src/hdl": "src/device src/stream src/trace/flows src/transport/record src/transport/udp cm",
    "src/board": "src/transport/link fpga_ref/c",
    "src/replay": "src/host/api src/trace/read",
    "src/cli": "src/check src/doctor src/export src/host/stream src/replay src/trace/explain",
    "src/cli/commands": "src/cli",
    "src/cli/manual": "src/cli",
}
# Folders that only group files by subject, and have the place of another in the order.
PART_OF = {
    "src/check/scenarios": "src/check",
    "src/cli/options": "src/cli",
    "src/cli/receive": "src/cli",
    "src/cli/reports": "src/cli",
    "src/trace/explain/report": "src/trace/explain",
    "src/trace/read/text": "src/trace/read",
}
# Headers that more may include than the order says: who may.
EXCEPTIONS = {
    # The device's settings and clock are for all its parts, though they stand beside the device itself.
    "fpga_ref/config.hpp": "fpga_ref",
}

INCLUDE = re.compile(r'\s*#\s*include\s*[<"]([^>"]+)')
ROOT = Path.cwd()
PUBLIC = [folder for top in BELOW for folder in ROOT.glob(f"{top}/include")]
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
        if include and (header := find(include[1], file)) and not may_include(file, header):
            yield f"{file}:{number}: {layer}/ may not include {include[1]}, which is in {layer_of(header)}/"


def drawing() -> str:
    """Of the folders that exist. A place that is kept for one passes its arrows on."""

    def drawn_below(layer: str) -> list[str]:
        lower = BELOW[layer].split()
        return [name for each in lower for name in ([each] if Path(each).is_dir() else drawn_below(each))]

    lines = ["```mermaid", "flowchart LR"]
    for layer in reversed(BELOW):
        if Path(layer).is_dir() and (lower := drawn_below(layer)):
            lines.append(f"  {layer} --> {' & '.join(dict.fromkeys(lower))}".replace("src/", ""))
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
