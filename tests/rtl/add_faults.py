"""add_faults.py RTL_FOLDER FAULTS OUT_FOLDER: copies the RTL, with faults that MUTANT turns on.

Each line of FAULTS is a file, an expression in it, a wrong one, and perhaps the scenario that must
catch it, with " ~ " between them. The environment variable MUTANT holds the number of one, from 1;
1000 + 32 x state + input takes that row out of the CM's table instead. OUT_FOLDER also gets the
faults' `count`, and their `scenarios`.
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
    without_row = "= fpgacm_pkg::mutant == 1000 + 32'({state, on}) ? '0 : row;"
    replace(out / "cm/fpgacm_cm_table.sv", "= row;", without_row)
    faults = [line.split(" ~ ") for line in table.read_text().splitlines()]
    for number, (name, right, wrong, *_) in enumerate(faults, 1):
        replace(out / name, right, f"(fpgacm_pkg::mutant == {number} ? ({wrong}) : ({right}))")
    (out / "scenarios").write_text("".join(f"{name}\n" for fault in faults for name in fault[3:]))
    (out / "count").write_text(str(len(faults)))


if __name__ == "__main__":
    main()
