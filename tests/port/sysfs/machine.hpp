// A machine with made-up adapters: a mock sysfs, which the real libibumad reads, and interfaces
// that lead nowhere. Both are in namespaces of the test's own.
#pragma once

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "support/process.hpp"
#include "support/temp_folder.hpp"

namespace fpgacm::test {

enum class LinkState : std::uint8_t { kDown = 1, kInit = 2, kActive = 4 };

struct MockPort {
  std::string ca;
  int number = 1;
  LinkState state = LinkState::kActive;
  std::string interface {};  ///< Empty on InfiniBand.
  std::vector<std::string> gids{};
  bool has_roce_v2 = true;
};

/// It starts with no adapter. The default route leaves by `plain`, which is 192.0.2.1/24.
class Machine : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

  void add(const MockPort& port) const;
  /// A port and its interface, which has fe80::`host`, and `ipv4`/24 unless that is empty.
  void add_ethernet(MockPort port, int host, const std::string& ipv4 = {}) const;
  void write(const std::string& path_in_class, const std::string& line) const;

  static void add_interface(const std::string& name, int host, const std::string& ipv4);
  static void ip(const std::string& words);
  static Outcome fpgacm(Arguments words);

 private:
  TempFolder classes_;
  bool mounted_ = false;
};

}  // namespace fpgacm::test
