"""check_layers.py FILE...: includes must point one way, src -> {sa, cm, fpga_ref} -> mad."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

MAY_INCLUDE = {
    "mad": {"mad"},
    "sa": {"sa", "mad"},
    "cm": {"cm", "mad"},
    "fpga_ref": {"fpga_ref", "mad"},
    "fpga_ref/c": {"fpga_ref", "sa", "cm", "mad"},  # The C API offers the active role too.
    "src": {"src", "sa", "cm", "fpga_ref", "mad"},
}
INCLUDE = re.compile(r'\s*#\s*include\s*[<"]([^>"]+)')
ROOT = Path.cwd()
SEARCH_PATH = [ROOT, ROOT / "src", ROOT / "tests", *ROOT.glob("*/include"), *ROOT.glob("src/*/include")]


def layer_of(header: str, includer: Path) -> str | None:
    """The top folder that holds the header, or None for one of the system's."""
    for folder in [includer.parent, *SEARCH_PATH]:
        if (folder / header).is_file():
            return (folder / header).resolve().relative_to(ROOT).parts[0]
    return None


def faults_in(file: Path) -> Iterator[str]:
    layer = "fpga_ref/c" if file.is_relative_to("fpga_ref/c") else file.parts[0]
    if layer not in MAY_INCLUDE:
        return
    for number, line in enumerate(file.read_text().splitlines(), 1):
        include = INCLUDE.match(line)
        if include and (target := layer_of(include[1], file)) and target not in MAY_INCLUDE[layer]:
            yield f"{file}:{number}: {layer}/ may not include {include[1]}, which is in {target}/"


faults = [fault for name in sys.argv[1:] for fault in faults_in(Path(name))]
sys.exit("\n".join(faults) or None)
