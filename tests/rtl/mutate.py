"""mutate.py RTL_FOLDER OUT_FOLDER: copies the RTL, with faults in the CM that the variable MUTANT turns on.

1 and up each turn on one of FAULTS. 1000 + 32 x state + input takes that row out of the table.
"""

import shutil
import sys
from pathlib import Path

# A file of cm/, an expression in it, and a wrong one.
FAULTS = [
    ("cm", "own_id == receiver_id", "own_id[30:0] == receiver_id[30:0]"),
    ("cm", "peer_id == sender_id", "1'b1"),
    ("cm", "event_peer_guid == guid", "event_peer_guid[7:0] == guid[7:0]"),
    ("cm", "event_sq_psn == `GET(REQ_STARTING_PSN)", "1'b1"),
    ("cm", "event_qp_num == `GET(DREQ_REMOTE_QPN)", "1'b1"),
    ("cm", "(same_peer_id || same_qpn)", "same_qpn"),
    ("cm", "time_seen - stored_deadline", "time_seen - stored_deadline - 1'b1"),
    ("cm", "has_parked && has_guid && names_parked", "1'b0"),
    ("cm", "has_free || !has_probed", "has_free"),
    ("cm", "has_guid && has_twin", "has_twin"),
    ("cm", "objection != 0", "objection != 0 && !has_stale"),
    ("cm", "mra_timeout > response_timeout", "1'b1"),
    ("cm", "new_timer == fpgacm_pkg::TIMER_SERVICE", "1'b0"),
    ("cm", "retries == 0", "retries <= 1"),
    ("cm", "timer != fpgacm_pkg::TIMER_PROBE", "1'b0"),
    ("cm", "ack_timeout == 0", "1'b0"),
    ("cm", "13'(command_slot) < 13'(SLOTS)", "1'b1"),
    ("cm_fields", "path_mtu > mtu", "path_mtu >= mtu"),
    ("cm_fields", "&qpn", "1'b0"),
    ("cm_fields", "`GET(REJ_ARI_LENGTH) >= 8", "1'b1"),
    ("cm_fields", "`GET(REQ_LOCAL_COMM_ID) != 0", "1'b1"),
    ("cm_fields", "`GET(MAD_HEADER_METHOD) == `WIRE(METHOD_SEND)", "1'b1"),
    ("cm_inbox", "9'(!count[8])", "9'd1"),
    ("cm_inbox", "users[page^use_parked]", "users[page]"),
    ("cm_writer", "index >= private_start", "index > private_start"),
    ("cm_writer", "is_reply && reason == `WIRE(REASON_INVALID_MTU)", "reason == `WIRE(REASON_INVALID_MTU)"),
    ("cm_writer", "!m_tvalid || m_tready", "1'b1"),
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
    without_row = "= fpgacm_pkg::mutant == 1000 + 32'({state, on}) ? '0 : row;"
    replace(out / "cm/fpgacm_cm_table.sv", "= row;", without_row)
    for number, (name, right, wrong) in enumerate(FAULTS, 1):
        replace(out / f"cm/fpgacm_{name}.sv", right, f"(fpgacm_pkg::mutant == {number} ? {wrong} : {right})")
    (out / "count").write_text(str(len(FAULTS)))


if __name__ == "__main__":
    main()
