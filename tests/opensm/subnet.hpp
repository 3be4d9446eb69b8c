// A simulated subnet: ibsim, with the real OpenSM as its manager.
#pragma once

#include <optional>
#include <string>

#include "support/process.hpp"
#include "support/temp_folder.hpp"

namespace fpgacm::test {

/// Its nodes are "sm", "host", "fpga" and "silent" on one switch, and "unplugged".
class Subnet {
 public:
  static constexpr const char* kFpgaNodeGuid = "0x0002c90300a1b2c0";
  static constexpr const char* kFpgaPortGuid = "0x0002c90300a1b2c1";
  static constexpr const char* kFpgaGid = "fe80::2:c903:a1:b2c1";
  static constexpr const char* kHostGid = "fe80::2:c903:0:21";
  static constexpr const char* kSilentPortGuid = "0x0002c90300000041";

  /// The first program that is needed and not installed; empty if there is none.
  static std::string missing_program();

  /// With no subnet manager yet. This and `start_opensm` throw if they fail.
  Subnet();
  /// Returns once the SA answers.
  void start_opensm();
  void stop_opensm();

  /// How to run a program on a node.
  [[nodiscard]] Launch on(const std::string& node, Arguments arguments) const;
  [[nodiscard]] std::string file(const std::string& name) const { return folder_.file(name); }

 private:
  [[nodiscard]] Launch launch(Arguments arguments) const;

  TempFolder folder_;
  std::optional<Process> ibsim_;
  std::optional<Process> opensm_;
};

}  // namespace fpgacm::test
