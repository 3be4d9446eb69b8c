fpgacm_sim_pkg.sv
fpgacm_stream.sv
fpgacm_device.sv
fpgacm_host.sv
fpgacm_scoreboard.sv
fpgacm_bridge.sv
