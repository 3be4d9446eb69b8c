// The ports that only a parameter turns on. A design that leaves it off need not name them, since
// no logic reads them then. This tells the one tool that would stop. The others see an empty file.
`ifdef VERILATOR
`verilator_config
// fpgacm_cm
lint_off -rule PINMISSING -file "*" -match "*missing pin: 'rejected_req'*"
// fpgacm_sender
lint_off -rule PINMISSING -file "*" -match "*missing pin: 'runs_free'*"
lint_off -rule PINMISSING -file "*" -match "*missing pin: 'probe_valid'*"
lint_off -rule PINMISSING -file "*" -match "*missing pin: 'holds'*"
lint_off -rule PINMISSING -file "*" -match "*missing pin: 's_cut'*"
lint_off -rule PINMISSING -file "*" -match "*missing pin: 's_skip'*"
lint_off -rule PINMISSING -file "*" -match "*missing pin: 's_dropped'*"
lint_off -rule PINMISSING -file "*" -match "*missing pin: 'chunk_room'*"
lint_off -rule PINMISSING -file "*" -match "*missing pin: 'sent_bytes'*"
lint_off -rule PINMISSING -file "*" -match "*missing pin: 'host_is_silent'*"
lint_off -rule PINMISSING -file "*" -match "*missing pin: 'got_nak'*"
lint_off -rule PINMISSING -file "*" -match "*missing pin: 'timed_out'*"
lint_off -rule PINMISSING -file "*" -match "*missing pin: 'stalled'*"
lint_off -rule PINMISSING -file "*" -match "*missing pin: 'doubts_host'*"
// fpgacm_endpoint
lint_off -rule PINMISSING -file "*" -match "*missing pin: 's_tdest'*"
lint_off -rule PINMISSING -file "*" -match "*missing pin: 's_tuser'*"
lint_off -rule PINMISSING -file "*" -match "*missing pin: 's_clk'*"
lint_off -rule PINMISSING -file "*" -match "*missing pin: 's_rst'*"
lint_off -rule PINMISSING -file "*" -match "*missing pin: 'dropped_no_room'*"
lint_off -rule PINMISSING -file "*" -match "*missing pin: 'dropped_at_source'*"
lint_off -rule PINMISSING -file "*" -match "*missing pin: 'rx_tuser'*"
lint_off -rule PINMISSING -file "*" -match "*missing pin: 'm_axil_*'*"
lint_off -rule PINMISSING -file "*" -match "*missing pin: 'link_state'*"
lint_off -rule PINMISSING -file "*" -match "*missing pin: 'link_mtu'*"
lint_off -rule PINMISSING -file "*" -match "*missing pin: 'link_widths'*"
lint_off -rule PINMISSING -file "*" -match "*missing pin: 'link_speeds'*"
lint_off -rule PINMISSING -file "*" -match "*missing pin: 'link_extended_speeds'*"
lint_off -rule PINMISSING -file "*" -match "*missing pin: 'link_retrain'*"
lint_off -rule PINMISSING -file "*" -match "*missing pin: 'link_lost'*"
`verilog
`endif
