# fpgacm's clock crossings, for Quartus, which has not read this. It finds them wherever they are in
# your design, and does nothing if there are none.
#
# A Gray code's bits must arrive within one cycle of the clock that sends them: 2.5 ns serves 400 MHz.

set fpgacm_synchronizers [get_registers -nowarn {*|fpgacm_meta_q*}]
if {[get_collection_size $fpgacm_synchronizers] > 0} {
  # The clocks' phases mean nothing here, so only the wires' own delay is held.
  set_max_delay -to $fpgacm_synchronizers 100
  set_min_delay -to $fpgacm_synchronizers -100
  if {$::TimeQuestInfo(nameofexecutable) ni {quartus_map quartus_syn}} {
    set_net_delay -max 2.5 -from [get_registers *] -to $fpgacm_synchronizers
  }
}
