"""measure_firmware.py FOLDER: the sizes and undefined symbols of what scripts/firmware has built."""

import re
import subprocess
import sys
from collections import defaultdict
from functools import cache
from pathlib import Path

CODE_LIMIT = 6144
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
    "identity, key and window record": r"fpgacm_(answer_identity|refuse_wrong_key|write_window)",
    "UDP exchange": r"fpgacm_exchange_",
    "data engine, with its frames": r"fpgacm_engine_",
    "the stream's sender": r"fpgacm_(sender_|(read|write)_record)",
    "framer": r"fpgacm_(framer|fragment)_",
    "dialler": r"fpgacm_dialler_",
}
BOARD = r"fpgacm_(device_|board_|engine_(post|expose|poll_completion))"
# Each link of a board, by its init function and the class that it makes.
LINKS = {
    "fixed address": ("fpgacm_fixed_link_init", "FixedPort"),
    "InfiniBand": ("fpgacm_infiniband_init", "InfiniBandPort"),
    "Ethernet": ("fpgacm_ethernet_init", "EthernetPort"),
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


@cache
def functions_by_place() -> list[list[str]]:
    places = defaultdict(list)
    for number, part in enumerate(output_of(RISCV + "readelf", "-sW", archive("rv32imc")).split("File: ")):
        for value, section, name in re.findall(r"(\w{8}) +\d+ FUNC +\w+ +\w+ +(\d+) (\S+)", part):
            places[number, section, value].append(name)
    return list(places.values())


def aliases_of(title: str) -> list[str]:
    """GCC gives constructors two names, and merges functions that are alike. A local one's title
    in the graph starts with its file."""
    file, colon, name = title.rpartition(":")
    return [file + colon + alias for names in functions_by_place() if name in names for alias in names]


def deepest_stack(pattern: str, port: str = "", outer: str = "") -> int:
    """Over every chain of calls in GCC's call graph, from the matching functions. `port` is the
    class whose virtual functions a board calls, by way of those of `outer` if that is given."""
    graph = "".join(file.read_text() for file in (FOLDER / "rv32imc").rglob("*.ci"))
    frames = {name: int(size) for name, size in re.findall(r'title: "([^"]+)".*\\n(\d+) bytes', graph)}
    calls = set(re.findall(r'sourcename: "([^"]+)" targetname: "([^"]+)"', graph))

    def callees(name: str) -> set[str]:
        direct = {to for caller, to in calls if caller == name}
        if "__indirect_call" not in direct:
            return direct
        # There are two kinds of function pointer: a board's calls of its port, and the CRC.
        of_board = re.search(r"fpgacm_board_|3ref5Board", name)
        called = outer or port if of_board else port if outer and outer in name else ""
        targets = rf"{called}(4read|5write|10poll_frame|4tick)E" if called else "portable_crc32"
        return direct - {"__indirect_call"} | {each for each in frames if re.search(targets, each)}

    @cache
    def depth(name: str) -> int:
        name = next((each for each in (name, *aliases_of(name)) if each in frames), name)
        name = next((each for each in frames if each == name or each.endswith(":" + name)), name)
        if name not in frames and name not in ALLOWED:
            sys.exit(f"the stack use of {name} is not known")
        return frames.get(name, 0) + max(map(depth, callees(name)), default=0)

    return max(depth(name) for name in frames if re.match(pattern, name))


def slot_size() -> int:
    lines = output_of(RISCV + "nm", "-P", "-td", FOLDER / "rv32imc/examples/firmware/firmware.elf")
    return next(int(line.split()[3]) for line in lines.splitlines() if line.startswith("slot "))


def main() -> None:
    responder = r"fpgacm_device_"
    with_c = code_size(responder)
    limited = [
        ("responder and codecs", with_c, CODE_LIMIT),
        ("a connection", slot_size(), SLOT_LIMIT),
        ("responder's stack", deepest_stack(responder), STACK_LIMIT),
    ]
    print("Bytes on RV32IMC at -Os")
    for name, size, limit in limited:
        print(f"  {name:<36}{size:>6}  (limit {limit})")
    for name, pattern in PARTS.items():
        added = code_size(f"{responder}|{pattern}") - with_c
        print(f"  + {name:<34}{added:>6}  (stack {deepest_stack(pattern)})")
    board = code_size(BOARD)
    print(f"  {'a whole board, with no link':<36}{board:>6}")
    for name, (init, port) in LINKS.items():
        added = code_size(f"{BOARD}|{init}") - board
        print(f"  + {name:<34}{added:>6}  (stack {deepest_stack(BOARD, port)})")
    # Beside a link, which has much of what it needs.
    linked = f"{BOARD}|fpgacm_fixed_link_init"
    added = code_size(f"{linked}|fpgacm_control_") - code_size(linked)
    stack = max(deepest_stack(BOARD, port, "ControlPort") for _, port in LINKS.values())
    print(f"  + {'registers and identity':<34}{added:>6}  (stack {stack})")

    faults = [f"{name} is over its limit" for name, size, limit in limited if size > limit]
    for machine in PREFIXES:
        needed = symbols(machine, "--undefined-only") - symbols(machine, "--defined-only")
        print(f"Undefined on {machine}: {' '.join(sorted(needed))}")
        faults += [f"on {machine} the library needs {name}" for name in sorted(needed - ALLOWED)]
    sys.exit("\n".join(faults) or None)


main()
