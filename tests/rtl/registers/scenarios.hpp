// What the registers and the identity must do. Each runs on a new board, and fails as a test does.
#pragma once

#include "rtl/registers/rig.hpp"

namespace fpgacm::board {

// model_scenario.cpp
void answers_as_the_model_does(Rig& rig);

// bus_scenarios.cpp
void acts_once_under_loss(Rig& rig);
void tells_of_a_burst_that_it_could_not_hold(Rig& rig);
void names_the_word_that_erred(Rig& rig);
void outlives_a_slave_that_hangs(Rig& rig);
void takes_nothing_that_is_damaged_or_foreign(Rig& rig);
void takes_no_unsound_header(Rig& rig);
void answers_with_the_hosts_priority(Rig& rig);

// host_scenarios.cpp
void describes_its_window(Rig& rig);
void refuses_a_wrong_key(Rig& rig);
void keeps_each_slot_for_its_kind(Rig& rig);
void hangs_up_a_while_after_a_failure(Rig& rig);
void tells_who_it_is(Rig& rig);
void waits_longer_for_an_ack_than_a_chunk_takes(Rig& rig);
void serves_beside_a_stream(Rig& rig);
void tells_a_refusal_from_a_silence(Rig& rig);
void counts_no_cnp_as_bad(Rig& rig);
void has_no_end_on_uc_by_default(Rig& rig);

}  // namespace fpgacm::board
