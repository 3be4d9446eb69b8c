"""compile_alone.py BUILD_FOLDER FILE...: each source and header must compile with no other before it.

The build joins a target's sources into one file, where one file's includes serve the next.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from run_tidy import KERNEL_MODULE, Flags, nearest_flags, read_flags

FIRST_INCLUDE = re.compile(r'^#include [<"](.+?)[>"]', re.MULTILINE)


def read_compiler(build: Path) -> str:
    entries = json.loads((build / "compile_commands.json").read_text())
    return next(shlex.split(entry["command"])[0] for entry in entries if entry["file"].endswith(".cpp"))


def leading_header(source: Path) -> Path | None:
    """Its own header, if it starts with that. Compiling the source then proves both."""
    first = FIRST_INCLUDE.search(source.read_text())
    header = source.with_suffix(".hpp")
    return header if first and header.match(first[1]) else None


def compiles(compiler: str, file: Path, flags: Flags) -> bool:
    what = [str(file)] if file.suffix == ".cpp" else ["-include", str(file), "-x", "c++", os.devnull]
    result = subprocess.run([compiler, *flags, "-fsyntax-only", "-w", *what], capture_output=True, text=True)
    if result.returncode:
        print(f"{result.stderr}{file} does not compile alone", flush=True)
    return result.returncode == 0


def main() -> None:
    build = Path(sys.argv[1]).resolve()
    files = [Path(name).resolve() for name in sys.argv[2:]]
    compiler, flags = read_compiler(build), read_flags(build)
    # A source with no flags on record is built some other way, and never joined.
    sources = [file for file in files if file.suffix == ".cpp" and file in flags]
    proven = {leading_header(source) for source in sources}
    headers = [file for file in files if file.suffix in (".hpp", ".h") and file.parent != KERNEL_MODULE]
    units = sources + [header for header in headers if header not in proven]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = list(pool.map(lambda file: compiles(compiler, file, nearest_flags(file, flags)), units))
    sys.exit(0 if all(passed) else 1)


main()
