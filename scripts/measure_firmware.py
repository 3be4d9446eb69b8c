"""measure_firmware.py FOLDER: the sizes and undefined symbols of what scripts/firmware has built."""

import re
import subprocess
import sys
from functools import cache
from pathlib import Path

CODE_LIMIT = 8192
STACK_LIMIT = 1024
SLOT_LIMIT = 128
ALLOWED = {"memcpy", "memmove", "memset", "memcmp"}
PREFIXES = {"rv32imc": "riscv64-unknown-elf-", "cortex-m": "arm-none-eabi-"}
RISCV = PREFIXES["rv32imc"]
FOLDER = Path(sys.argv[1])

# Each part of <fpgacm/device.h>, by the names of its functions.
PARTS = {
    "frames and CRCs": r"fpgacm_(read|write)_frame",
    "SIDR": r"fpgacm_answer_sidr",
    "UDP exchange": r"fpgacm_exchange_",
    "data engine, with its frames": r"fpgacm_engine_",
    "dialler": r"fpgacm_dialler_",
}


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def archive(machine: str) -> Path:
    return FOLDER / machine / "fpga_ref/c/libfpgacm_device.a"


def symbols(machine: str, which: str) -> set[str]:
    lines = output_of(PREFIXES[machine] + "nm", "-g", which, "-P", archive(machine)).splitlines()
    return {line.split()[0] for line in lines if not line.endswith(":")}


def code_size(pattern: str) -> int:
    """Of a program that keeps the matching functions and all that they need, less the mem* ones."""
    roots = [name for name in symbols("rv32imc", "--defined-only") if re.match(pattern, name)]
    if not roots:
        sys.exit(f"the library has no function that matches {pattern}")
    program = FOLDER / "measured.elf"
    near = [f"--defsym={name}=0x10000" for name in ALLOWED]
    output_of(RISCV + "ld", "-melf32lriscv", "--gc-sections", "-e0", *near,
              *(f"-u{name}" for name in roots), archive("rv32imc"), "-o", program)
    text, data, _ = output_of(RISCV + "size", program).splitlines()[1].split()[:3]
    return int(text) + int(data)


def deepest_stack(pattern: str) -> int:
    """Over every chain of calls in GCC's call graph, from the matching functions."""
    graph = "".join(file.read_text() for file in (FOLDER / "rv32imc").rglob("*.ci"))
    frames = {name: int(size) for name, size in re.findall(r'title: "([^"]+)".*\\n(\d+) bytes', graph)}
    calls = set(re.findall(r'sourcename: "([^"]+)" targetname: "([^"]+)"', graph))

    @cache
    def depth(name: str) -> int:
        # A constructor is called by one name and defined by another.
        name = name if name in frames else name.replace("C1E", "C2E")
        if name not in frames and name not in ALLOWED:
            sys.exit(f"the stack use of {name} is not known")
        return frames.get(name, 0) + max((depth(to) for caller, to in calls if caller == name), default=0)

    return max(depth(name) for name in frames if re.match(pattern, name))


def slot_size() -> int:
    lines = output_of(RISCV + "nm", "-P", "-td", FOLDER / "rv32imc/examples/firmware/firmware.elf")
    return next(int(line.split()[3]) for line in lines.splitlines() if line.startswith("slot "))


def main() -> None:
    responder = r"fpgacm_device_"
    with_c = code_size(responder)
    limited = [
        ("responder and codecs", code_size(r"_ZNK?6fpgacm3ref9Responder"), CODE_LIMIT),
        ("a connection", slot_size(), SLOT_LIMIT),
        ("responder's stack, through C", deepest_stack(responder), STACK_LIMIT),
    ]
    print("Bytes on RV32IMC at -Os")
    for name, size, limit in limited:
        print(f"  {name:<36}{size:>6}  (limit {limit})")
    print(f"  {'responder and codecs, through C':<36}{with_c:>6}")
    for name, pattern in PARTS.items():
        added = code_size(f"{responder}|{pattern}") - with_c
        print(f"  + {name:<34}{added:>6}  (stack {deepest_stack(pattern)})")

    faults = [f"{name} is over its limit" for name, size, limit in limited if size > limit]
    for machine in PREFIXES:
        needed = symbols(machine, "--undefined-only") - symbols(machine, "--defined-only")
        print(f"Undefined on {machine}: {' '.join(sorted(needed))}")
        faults += [f"on {machine} the library needs {name}" for name in sorted(needed - ALLOWED)]
    sys.exit("\n".join(faults) or None)


main()
