"""run_tidy.py BUILD_FOLDER FILE...: clang-tidy, one translation unit a folder.

clang-tidy spends most of its time in the standard library, fmt and GoogleTest. Joining the files
that share a folder and flags pays for those once.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

Flags = tuple[str, ...]
# Its folder, whether it is C, and its flags; then its files.
Unit = tuple[tuple[Path, bool, Flags], list[Path]]

ROOT = Path.cwd()
# Older ones also run each check over the system headers, which takes three times as long.
CLANG_TIDY = shutil.which("clang-tidy-22") or "clang-tidy"
# Kernel code. It compiles only inside Linux's own build, with GCC's flags and Linux's sources.
KERNEL_MODULE = ROOT / "tests/rig/swib"
ANALYZER = [
    "--checks=clang-analyzer-core.*,clang-analyzer-cplusplus.*,clang-analyzer-unix.*",
    *(f"--extra-arg={word}" for word in ["-Xclang", "-analyzer-config", "-Xclang", "max-nodes=20000"]),
]


def read_flags(build: Path) -> dict[Path, Flags]:
    """Each compiled source's command, less its input and output."""
    flags = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        flags[Path(entry["file"]).resolve()] = tuple(words[1 : words.index("-o")])
    return flags


def nearest_flags(file: Path, flags: dict[Path, Flags]) -> Flags:
    """A header, or a source that is built some other way, borrows from its nearest neighbour."""
    for own in (file, file.with_suffix(".cpp")):
        if own in flags:
            return flags[own]
    if file.suffix == ".c" or file.parent in (ROOT / "examples/firmware", ROOT / "tests/install/plug_in"):
        folders = [ROOT, *ROOT.glob("*/include"), *ROOT.glob("*/*/include"), ROOT / "src/bindings/c/include"]
        standard = () if file.suffix == ".c" else ("-std=c++20",)
        return (*standard, *(f"-I{folder}" for folder in folders))
    candidates = (source for source in flags if source.suffix == ".cpp")
    return flags[max(candidates, key=lambda source: len(os.path.commonpath([source, file])))]


def make_units(files: list[Path], flags: dict[Path, Flags]) -> list[Unit]:
    units: dict[tuple[Path, bool, Flags], list[Path]] = defaultdict(list)
    for file in files:
        folder = Path(str(file.parent.relative_to(ROOT)).split("/include/")[0])
        units[folder, file.suffix == ".c", nearest_flags(file, flags)].append(file)
    return sorted(units.items(), key=lambda unit: -sum(file.stat().st_size for file in unit[1]))


def inclusion(number: int, file: Path) -> str:
    """Each program of a folder has the same entry point, so that gets a name of its own."""
    names = [name for name in ("main", "LLVMFuzzerTestOneInput") if f"int {name}(" in file.read_text()]
    before = "".join(f"#define {name} entry_{number}  // NOLINT\n" for name in names)
    after = "".join(f"#undef {name}\n" for name in names)
    return f'{before}#include "{file}"  // NOLINT\n{after}'


def tidy(source: Path, files: list[Path], flags: Flags, options: list[str]) -> str:
    source.parent.mkdir(parents=True, exist_ok=True)
    source.write_text("".join(inclusion(number, file) for number, file in enumerate(files)))
    command = [CLANG_TIDY, "--quiet", f"--config-file={ROOT / '.clang-tidy'}", "--header-filter=.*"]
    command += [*options, str(source), "--", *flags, "-w", "-ferror-limit=0"]
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    return (result.stdout or f"clang-tidy failed on {source}\n") if result.returncode else ""


def tidy_in_parts(source: Path, files: list[Path], flags: Flags, options: list[str]) -> list[str]:
    """The findings of each part. Files that do not compile together, as when two have the same
    private name, are split up."""
    findings = tidy(source, files, flags, options)
    named = set(re.findall(r"^(\S+?):\d+:\d+: error: .*clang-diagnostic-error", findings, re.MULTILINE))
    if not named or len(files) == 1:
        return [findings]
    later = [file for file in files if str(file) in named]
    if not 0 < len(later) < len(files):
        later = files[len(files) // 2 :]
    earlier = [file for file in files if file not in later]
    return tidy_in_parts(source, earlier, flags, options) + tidy_in_parts(source, later, flags, options)


def check_unit(build: Path, number: int, unit: Unit) -> bool:
    (folder, is_c, flags), files = unit
    # The analyzer looks into included sources only if the includer has this name.
    source = build / "units" / f"UnifiedSource-{os.getpid()}-{number}.{'c' if is_c else 'cpp'}"
    options = ANALYZER if folder.parts[:1] != ("tests",) else []
    start = time.monotonic()
    parts = tidy_in_parts(source, files, flags, options)
    findings = "".join(parts)
    note = f", in {len(parts)} parts" if len(parts) > 1 else ""
    source.unlink()
    seconds = time.monotonic() - start
    print(f"{findings}clang-tidy {folder}: {len(files)} files in {seconds:.0f} s{note}", flush=True)
    return not findings


def main() -> None:
    build = Path(sys.argv[1]).resolve()
    files = [Path(name).resolve() for name in sys.argv[2:]]
    units = make_units([file for file in files if file.parent != KERNEL_MODULE], read_flags(build))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = list(pool.map(lambda item: check_unit(build, *item), enumerate(units)))
    sys.exit(0 if all(passed) else 1)


if __name__ == "__main__":
    main()
