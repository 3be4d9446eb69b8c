"""compile_alone.py BUILD_FOLDER FILE...: each source and header must compile with no other before it.

The build joins a target's sources into one file, where one file's includes serve the next. Tests
are left out: nobody builds them unjoined, and they would double the time.

Most of the time would go on a few large headers, so those are precompiled. That hides nothing: a file
is given only headers that the preprocessor has shown it to include anyway.
"""

import os
import re
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from run_tidy import Flags, nearest_flags, read_flags

COMPILER = ["clang++", "-std=c++20", "-w"]
FIRST_INCLUDE = re.compile(r'^#include [<"](.+?)[>"]', re.MULTILINE)
LARGE_HEADERS = [
    "host/core.hpp",
    "fpgacm/host.hpp",
    "text/format.hpp",
    "port/transport.hpp",
    "fpgacm/error.hpp",
    "mad/field.hpp",
]
# Precompiling a set of headers takes about as long as it saves on this many files.
WORTH_PRECOMPILING = 4

Headers = tuple[str, ...]


class Unit(NamedTuple):
    file: Path
    flags: Flags
    large: Headers = ()

    def run(self, *options: str) -> subprocess.CompletedProcess[str]:
        is_source = self.file.suffix == ".cpp"
        what = [str(self.file)] if is_source else ["-include", str(self.file), "-x", "c++", os.devnull]
        return subprocess.run([*COMPILER, *options, *self.flags, *what], capture_output=True, text=True)


def leading_header(source: Path) -> Path | None:
    """Its own header, if it starts with that. Compiling the source then proves both."""
    first = FIRST_INCLUDE.search(source.read_text())
    header = source.with_suffix(".hpp")
    return header if first and header.match(first[1]) else None


def scan(file: Path, flags: Flags) -> Unit:
    """Only the flags that decide what is included are kept, so that units can share headers."""
    pairs = zip(("", *flags), flags)
    wanted = [flag for before, flag in pairs if flag[:2] in ("-I", "-D") or "-isystem" in (before, flag)]
    unit = Unit(file, tuple(wanted))
    included = unit.run("-M").stdout.split()
    large = [header for header in LARGE_HEADERS if any(name.endswith("/" + header) for name in included)]
    return unit._replace(large=tuple(large))


def precompile(folder: Path, unit: Unit) -> Path:
    """Each of its headers is a unit too, so one that needs another before it is still found."""
    header = folder / ("+".join(unit.large).replace("/", "-") + ".h")
    header.write_text("".join(f"#include <{name}>\n" for name in unit.large))
    flags = [flag for flag in unit.flags if not flag.startswith("-D")]
    output = header.with_suffix(".pch")
    subprocess.run([*COMPILER, *flags, "-fpch-instantiate-templates", "-xc++-header", header, "-o", output])
    return output


def compiles(unit: Unit, precompiled: dict[Headers, Path]) -> bool:
    usable = [headers for headers in precompiled if set(headers) <= set(unit.large)]
    if any(str(unit.file.with_suffix(".hpp")).endswith("/" + header) for header in LARGE_HEADERS):
        usable = []
    options = ["-include-pch", str(precompiled[max(usable, key=len)])] if usable else []
    result = unit.run("-fsyntax-only", *options)
    if result.returncode:
        print(f"{result.stderr}{unit.file} does not compile alone", flush=True)
    return result.returncode == 0


def main() -> None:
    build = Path(sys.argv[1]).resolve()
    files = [Path(name).resolve() for name in sys.argv[2:] if not name.startswith("tests/")]
    flags = read_flags(build)
    # A source with no flags on record is built some other way, and never joined.
    sources = [file for file in files if file.suffix == ".cpp" and file in flags]
    proven = {leading_header(source) for source in sources}
    headers = [file for file in files if file.suffix in (".hpp", ".h")]
    alone = sources + [header for header in headers if header not in proven]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        units = list(pool.map(lambda file: scan(file, nearest_flags(file, flags)), alone))
        users = Counter(unit.large for unit in units if unit.large)
        samples = {unit.large: unit for unit in units if users[unit.large] >= WORTH_PRECOMPILING}
        precompiled = dict(zip(samples, pool.map(lambda unit: precompile(build, unit), samples.values())))
        passed = list(pool.map(lambda unit: compiles(unit, precompiled), units))
    for file in precompiled.values():
        file.unlink(missing_ok=True)
    sys.exit(0 if all(passed) else 1)


main()
