# Adds fpgacm's RTL and its constraints to the open project. In Vivado or Quartus:
#   source PREFIX/share/fpgacm/rtl/fpgacm.tcl
# Only tclsh has read this, with stand-ins for the vendors' commands.
apply {{folder} {
  set list [open [file join $folder fpgacm_rtl.f]]
  set sources {}
  foreach name [regexp -all -inline {\S+} [read $list]] {
    lappend sources [file join $folder $name]
  }
  close $list

  if {[llength [info commands set_global_assignment]]} {
    foreach source $sources {
      set_global_assignment -name SYSTEMVERILOG_FILE $source
    }
    set_global_assignment -name SDC_FILE [file join $folder fpgacm.sdc]
  } elseif {[llength [info commands read_xdc]]} {
    read_verilog -sv $sources
    set constraints [list [file join $folder fpgacm.xdc]]
    read_xdc $constraints
    set_property USED_IN_SYNTHESIS false [get_files $constraints]
  } else {
    error "fpgacm.tcl is for Vivado and Quartus. Give any other tool the files in fpgacm_rtl.f."
  }
}} [file dirname [file normalize [info script]]]
