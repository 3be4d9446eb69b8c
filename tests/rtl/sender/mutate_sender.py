"""mutate_sender.py RTL_FOLDER OUT_FOLDER: copies the RTL, with faults in the sender.

The variable MUTANT turns one on, from 1. The file `scenarios` names the scenario that must catch each.
"""

import shutil
import sys
from pathlib import Path

# A scenario of sender_test.cpp, a file, an expression in it, and a wrong one.
FAULTS = [
    ("drops", "sender/chunks", "cuts_q && (skip_q != 0)", "cuts_q && (skip_q[31:0] != 0)"),
    ("drops", "sender/chunks", "cuts || cuts_q || ends", "cuts || ends"),
    ("drops", "sender/scheduler", "32'(carry_q)", "32'd0"),
    ("drops", "sender/scheduler", "has_untold_skip_q && !runs_free", "1'b0"),
    ("drops", "sender/reader", "packet_starts && has_header", "1'b0"),
    ("last_drop", "sender/scheduler", "ticks && skip_is_aged_q && has_flags", "1'b0"),
    ("untold_drop", "sender/scheduler", "entry_has_skip && !runs_free && !has_flags", "1'b0"),
    ("full_ring", "sender/chunks", "!(transfers || takes_q)", "1'b1"),
    ("full_ring", "sender/credit", "ends_lap || !in_first_lap_q", "!in_first_lap_q"),
    ("full_ring", "sender/ring", "32'(carry_q)", "32'd0"),
    ("full_ring", "sender/ring", "next_slot_q > last_slot_q", "next_slot_q >= last_slot_q"),
    ("stalls", "common/queue", "!(&reserved_q[INDEX-1:3])", "1'b1"),
    ("stalls", "sender/window", "(lead >> (PSN_BITS - 1)) == 0", "1'b1"),
    ("one_loss", "sender/cursor", "!is_uc && 1'(lead >> (PSN_BITS - 1))", "1'b0"),
    ("slow_link", "sender/retry", "awaits_ack && !must_go_back", "1'b1"),
    ("endless", "sender/retry", "!is_endless_q", "1'b1"),
    ("slow_host", "sender/first_wait", "took_half_q && (usual_q < SLOWEST)", "1'b0"),
    ("slow_host", "sender/first_wait", "(&quick_laps_q) && (usual_q != 5'(LEAST))", "1'b0"),
    ("slow_both", "sender/retry", "is_news && is_ack_q && is_repeating_q", "1'b0"),
    ("dead_host", "sender/watchdog", "restarts || expires", "expires"),
]


def replace(file: Path, old: str, new: str) -> None:
    text = file.read_text()
    if text.count(old) != 1:
        sys.exit(f"{file.name} has {old!r} {text.count(old)} times")
    file.write_text(text.replace(old, new))


def main() -> None:
    out = Path(sys.argv[2])
    shutil.copytree(sys.argv[1], out, dirs_exist_ok=True, copy_function=shutil.copy)
    variable = r'int mutant = $c32("atoi(getenv(\"MUTANT\"))");'
    replace(out / "fpgacm_pkg.sv", "endpackage", f"{variable}\nendpackage")
    for number, (_, name, right, wrong) in enumerate(FAULTS, 1):
        file = out / f"{name.replace('/', '/fpgacm_')}.sv"
        replace(file, right, f"(fpgacm_pkg::mutant == {number} ? ({wrong}) : ({right}))")
    (out / "scenarios").write_text("".join(f"{fault[0]}\n" for fault in FAULTS))


if __name__ == "__main__":
    main()
