// fpgacm_cm and the C++ responder, side by side. Each is given the same input and left to finish.
#pragma once

#include <string>
#include <vector>

#include "fpga_ref/responder/responder.hpp"
#include "rtl/circuits.hpp"

namespace fpgacm::board {

class Lockstep {
 public:
  Lockstep(const std::string& circuit, std::size_t slots, std::uint64_t seed);

  /// Gives so many random inputs. Returns the first difference, or "".
  std::string run(int inputs);
  [[nodiscard]] const ref::Counters& counters() const { return model_.counters(); }

 private:
  struct Outputs {
    std::vector<std::string> events;
    std::vector<std::string> messages;
  };
  struct Verdict {
    std::optional<RejectReason> refusal;
    std::size_t private_data_size = 0;
  };

  // stimulus.cpp
  void give_an_input();
  void give_a_message();
  mad::Mad make_req();
  mad::Mad make_other();
  void give_a_command();
  void let_time_pass();

  // lockstep.cpp
  Outputs drain_model();
  Outputs drain_rtl();
  std::string take_rtl_event();
  void run_cycle();
  void answer_opened(const ref::Event& event, Verdict& verdict);

  Dice dice_;
  std::vector<ServiceId> services_{kDefaultService, kDefaultIpService, kDefaultIbPortService};
  ref::Config config_;
  std::vector<ref::Slot> slots_;
  std::vector<Buffer> private_data_;
  ref::Responder model_;
  std::deque<Verdict> verdicts_;  ///< One for each event of the model.
  std::vector<mad::Mad> recent_reqs_;
  std::uint32_t now_;

  Circuit rtl_;
  StreamIn in_{rtl_, "s"};
  StreamOut out_{rtl_, "m"};
  Pin command_valid_ = rtl_["command_valid"], command_ready_ = rtl_["command_ready"];
  Pin event_valid_ = rtl_["event_valid"], event_slot_ = rtl_["event_slot"], idle_ = rtl_["idle"];
  Pin private_index_ = rtl_["private_index"], private_byte_ = rtl_["private_byte"];
};

/// The peer's address, as tuser carries it here.
inline std::uint64_t user_of(const Path& path) {
  return std::uint64_t{path.remote_lid.value} << 32U | std::uint64_t{path.local_lid.value} << 16U |
         path.pkey.value;
}

}  // namespace fpgacm::board
