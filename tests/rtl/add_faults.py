"""add_faults.py RTL_FOLDER FAULTS OUT_FOLDER: copies the RTL, with faults that MUTANT turns on.

Each line of FAULTS is a file, an expression in it and a wrong one, with " ~ " between them. The
environment variable MUTANT holds the number of one, from 1.
"""

import shutil
import sys
from pathlib import Path


def replace(file: Path, old: str, new: str) -> None:
    text = file.read_text()
    if text.count(old) != 1:
        sys.exit(f"{file.name} has {old!r} {text.count(old)} times")
    file.write_text(text.replace(old, new))


def main() -> None:
    rtl, table, out = map(Path, sys.argv[1:])
    shutil.copytree(rtl, out, dirs_exist_ok=True, copy_function=shutil.copy)
    variable = r'int mutant = $c32("atoi(getenv(\"MUTANT\"))");'
    replace(out / "fpgacm_pkg.sv", "endpackage", f"{variable}\nendpackage")
    faults = [line.split(" ~ ") for line in table.read_text().splitlines()]
    for number, (name, right, wrong) in enumerate(faults, 1):
        replace(out / name, right, f"(fpgacm_pkg::mutant == {number} ? {wrong} : {right})")
    (out / "count").write_text(str(len(faults)))


if __name__ == "__main__":
    main()
