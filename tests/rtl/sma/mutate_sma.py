"""mutate_sma.py RTL_FOLDER OUT_FOLDER: copies the RTL, with faults that MUTANT turns on, from 1."""

import shutil
import sys
from pathlib import Path

# A file of sma/, an expression in it, and a wrong one.
FAULTS = [
    ("sma", "is_at_end && !is_too_long_q", "is_at_end"),
    ("sma", "must_retrain_q && !is_answering_q", "takes_link_down"),
    ("sma", "m_tvalid && m_tready", "m_tvalid"),
    ("sma", "data_arrived || was_data", "data_arrived"),
    ("sma_request", "16'hffff << lmc", "16'hffff"),
    ("sma_request", "(lid != 0)", "1'b1"),
    ("sma_request", "(hops_q != 0)", "1'b1"),
    ("sma_request", "ends_at_us_q && is_past_end_q", "is_past_end_q"),
    ("sma_request", "is_outbound_q && route_ends", "route_ends"),
    ("sma_request", "(data[7:6] == 0) && (word[15:8] == data)", "word[15:8] == data"),
    ("sma_request", "(data != fpgacm_wire_pkg::METHOD_TRAP_REPRESS)", "1'b1"),
    ("sma_request", "word[15:5] == 0", "word[7:5] == 0"),
    ("sma_request", "!has_high_modifier_q && names_our_port_q", "has_no_modifier"),
    ("sma_request", "stored != data", "(stored != data) && at[0]"),
    ("sma_request", "protection >= HIDES_ALL", "protection == HIDES_ALL"),
    ("sma_request", "protection >= HIDES_KEY", "1'b1"),
    ("sma_request", "is_full_member_q || pkey_q[15]", "1'b1"),
    ("sma_request", "link_state != fpgacm_sma_pkg::INIT", "1'b1"),
    ("sma_request", "is_sound_set_q && !is_refused", "is_sound_set_q"),
    ("sma_request", "serves_general && !is_barred_q", "serves_general"),
    ("sma_port_info", "is_zero_q && has_lid_q", "is_zero_q"),
    ("sma_port_info", "is_zero_q && has_sm_lid_q", "1'b0"),
    ("sma_port_info", "high > mtu", "high >= mtu"),
    ("sma_port_info", "low > POLLING", "1'b0"),
    ("sma_port_info", "data[4:0] == NO_EXTENDED_SPEEDS", "1'b0"),
    ("sma_port_info", "(wanted_state_q == ACTIVE) && (state_q == ARMED)", "wanted_state_q == ACTIVE"),
    ("sma_port_info", "falls || wants_polling_q", "falls"),
    ("sma_port_info", "!was_lost_q && !expects_loss_q", "!was_lost_q"),
    ("sma_port_info", "sets && clears_m_keys_q", "sets"),
    ("sma_lease", "now - deadline_q", "now - deadline_q - 1'b1"),
    ("sma_lease", "begun_q == seconds", "1'b1"),
    ("sma_tables", "writes && is_in_attribute", "writes"),
    ("sma_tables", "is_written_q[address_q[7:6]] ? read_data : at_reset", "read_data"),
    ("sma_counters", "word << TRAFFIC", "word"),
    ("sma_answer", "has_data && !is_smp", "1'b0"),
    ("sma_answer", "is_to_any ? lid : 16'd0", "16'd0"),
    ("sma_answer", "9'(hops)", "9'(hops[4:0])"),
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
    for number, (name, right, wrong) in enumerate(FAULTS, 1):
        either = f"(fpgacm_pkg::mutant == {number} ? ({wrong}) : ({right}))"
        replace(out / f"sma/fpgacm_{name}.sv", right, either)
    (out / "count").write_text(str(len(FAULTS)))


if __name__ == "__main__":
    main()
