# fpgacm's clock crossings, for Vivado, which has not read this. It finds them wherever they are in
# your design, and does nothing if there are none.
#
# Do not put the two clocks in set_clock_groups or a false path, which would override it. A Gray
# code's bits must arrive within one cycle of the clock that sends them: 2.5 ns serves 400 MHz.

set fpgacm_synchronizers [get_pins -quiet -hierarchical -filter {NAME =~ *fpgacm_meta_q_reg*/D}]
set_max_delay -quiet -datapath_only 2.5 \
    -from [all_fanin -quiet -flat -startpoints_only $fpgacm_synchronizers] -to $fpgacm_synchronizers

# A small FIFO may become LUT RAM, which has a path from its write clock to its reader.
set_max_delay -quiet -datapath_only 2.5 \
    -from [get_cells -quiet -hierarchical -filter {NAME =~ *fpgacm_words_reg* && REF_NAME =~ RAMD*}]
