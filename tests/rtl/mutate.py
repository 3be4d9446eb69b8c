"""mutate.py RTL_FOLDER OUT_FOLDER [control]: copies the RTL, with faults that the variable MUTANT turns on.

1 and up each turn on one of FAULTS. 1000 + 32 x state + input takes that row out of the table.
With `control`, they are those of CONTROL_FAULTS instead.
"""

import shutil
import sys
from pathlib import Path

# A file of cm/, an expression in it, and a wrong one.
FAULTS = [
    ("cm", "own_id == receiver_id", "own_id[30:0] == receiver_id[30:0]"),
    ("cm", "peer_id == sender_id", "1'b1"),
    ("cm", "event_peer_guid == guid", "event_peer_guid[7:0] == guid[7:0]"),
    ("cm", "event_sq_psn == `FPGACM_GET(REQ_STARTING_PSN)", "1'b1"),
    ("cm", "event_qp_num == `FPGACM_GET(DREQ_REMOTE_QPN)", "1'b1"),
    ("cm", "(same_peer_id_q || same_qpn_q)", "same_qpn_q"),
    ("cm", "time_seen_q - stored_deadline", "time_seen_q - stored_deadline - 1'b1"),
    ("cm", "has_parked_q && has_guid && names_parked_q", "1'b0"),
    ("cm", "has_free_q || !has_probed_q", "has_free_q"),
    ("cm", "has_guid && has_twin_q", "has_twin_q"),
    ("cm", "objection != 0", "objection != 0 && !has_stale_q"),
    ("cm", "mra_timeout > response_timeout", "1'b1"),
    ("cm", "new_timer_q == fpgacm_pkg::TIMER_SERVICE", "1'b0"),
    ("cm", "retries_q == 0", "retries_q <= 1"),
    ("cm", "is_in_pool && !is_probed", "1'b0"),
    ("cm", "ack_timeout == 0", "1'b0"),
    ("cm", "13'(command_slot) < 13'(SLOTS)", "1'b1"),
    ("cm_fields", "path_mtu > mtu", "path_mtu >= mtu"),
    ("cm_fields", "&qpn", "1'b0"),
    ("cm_fields", "`FPGACM_GET(REJ_ARI_LENGTH) >= 8", "1'b1"),
    ("cm_fields", "`FPGACM_GET(REQ_LOCAL_COMM_ID) != 0", "1'b1"),
    ("cm_fields", "`FPGACM_GET(MAD_HEADER_METHOD) == fpgacm_wire_pkg::METHOD_SEND", "1'b1"),
    ("cm_inbox", "9'(!count_q[8])", "9'd1"),
    ("cm_inbox", "users_q[page_q^use_parked]", "users_q[page_q]"),
    ("cm_writer", "index_q >= private_start", "index_q > private_start"),
    ("cm_writer", "is_reply && (reason == fpgacm_wire_pkg::REASON_INVALID_MTU)",
     "reason == fpgacm_wire_pkg::REASON_INVALID_MTU"),
    ("cm_writer", "!valid_q || m_tready", "1'b1"),
]

# The scenario of registers/scenarios_test.cpp that must catch it, and then the same.
CONTROL_FAULTS = [
    ("model", "request_rules", "rkey == own_rkey", "1'b1"),
    ("model", "request_rules", "((address | 64'(length)) >> (BITS + 2)) == 0", "1'b1"),
    ("model", "request_rules", "end_q > (BITS + 1)'(BYTES / 4)", "end_q >= (BITS + 1)'(BYTES / 4)"),
    ("model", "register_qp", "lead_q[22:0] <= refused_lead_q", "1'b1"),
    ("loss", "register_qp", "advanced_q == more_packets_q", "1'b1"),
    ("model", "register_replies", "11'(left_q) <= mtu_words", "1'b1"),
    ("burst", "registers", "was_lost || lost_long_frame", "was_lost"),
    ("burst", "request_queue", "is_wanted && is_spoiled_q", "1'b0"),
    ("burst", "request_queue", "in_valid && is_full", "1'b0"),
    ("error", "axil_master", "!is_answered || is_error", "!is_answered"),
    ("error", "register_qp", "has_reth && (left_q == 0)", "has_reth"),
    ("hang", "axil_master", "!has_expired_q && is_free", "!has_expired_q"),
    ("hang", "axil_master", "is_answered || has_expired_q", "is_answered"),
    ("foreign", "control", "sender_address[HOST_BITS-1:0] == peer_address[HOST_BITS-1:0]", "1'b1"),
    ("foreign", "request_queue", "commit && is_request_q", "commit"),
    ("key", "mad_sorter", "in_word != KEY[63:32]", "1'b0"),
    ("key", "mad_sorter", "in_word == KEY[31:0]", "1'b1"),
    ("slots", "cm", "is_free_q && is_in_pool", "is_free_q"),
    ("slots", "cm", "is_in_pool && !is_probed", "!is_probed"),
    ("slots", "cm", "is_in_pool || (message != fpgacm_pkg::ON_REQ)", "1'b1"),
    ("slots", "cm", "has_parked_q && !pool_has_parked", "1'b0"),
    ("failure", "session", "control_was_heard && control_is_open_q", "1'b0"),
    ("identity", "counters", "carry_q && chains_q", "1'b0"),
    ("identity", "mad_sorter", "is_control_q || is_identity_ip_q", "1'b1"),
    ("timeout", "session", "event_timeout < LEAST_TIMEOUT", "1'b0"),
    ("stream", "session", "closes && !is_of_control", "closes"),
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
    if sys.argv[3:] == ["control"]:
        faults = [(name, right, wrong) for _, name, right, wrong in CONTROL_FAULTS]
        (out / "scenarios").write_text("".join(f"{fault[0]}\n" for fault in CONTROL_FAULTS))
    else:
        faults = FAULTS
        without_row = "= fpgacm_pkg::mutant == 1000 + 32'({state, on}) ? '0 : row;"
        replace(out / "cm/fpgacm_cm_table.sv", "= row;", without_row)
    for number, (name, right, wrong) in enumerate(faults, 1):
        file = next(out.glob(f"*/fpgacm_{name}.sv"))
        replace(file, right, f"(fpgacm_pkg::mutant == {number} ? {wrong} : {right})")
    (out / "count").write_text(str(len(faults)))


if __name__ == "__main__":
    main()
