// What a board's registers must do for a guest, on either rig.
#pragma once

#include <gmock/gmock.h>

#include <cstdlib>
#include <fstream>
#include <string>

#include "rig/program.hpp"
#include "rig/rig.hpp"
#include "support/contents.hpp"
#include "support/events.hpp"

namespace fpgacm::test {

inline constexpr const char* kRegisterKey = "0x0123456789abcdef";

/// `start` takes the device's options.
auto locked_board(const auto& start) {
  setenv("FPGACM_KEY", kRegisterKey, 1);
  auto board = start(Arguments{"--registers", "1M", "--design-version", "7"});
  unsetenv("FPGACM_KEY");
  return board;
}

class RegisterUser {
 public:
  RegisterUser(const Guest& guest, std::string peer, std::string backend)
      : guest_(guest), peer_(std::move(peer)), backend_(std::move(backend)) {}

  [[nodiscard]] Outcome run(Arguments words, const std::string& key = kRegisterKey) const {
    words.insert(words.begin() + 1, {peer_, "--transport", backend_});
    words = fpgacm(words);
    words.insert(words.begin(), {"env", "FPGACM_KEY=" + key});
    return guest_.run(words);
  }

  void expect_commands_to_work(const TempFolder& shared) const {
    const std::string table = shared.file("table." + backend_);
    std::string bytes;
    for (int i = 0; bytes.size() < 200'000; ++i) bytes += std::to_string(i);
    std::ofstream{table} << bytes;
    EXPECT_TRUE(succeeded(run({"write", "0x40", "--from", table})));
    EXPECT_TRUE(succeeded(
        run({"read", "0x40", "--bytes", std::to_string(bytes.size()), "--to", table + ".copy"})));
    EXPECT_TRUE(contents_of(table + ".copy") == bytes);
    EXPECT_THAT(run({"read", "0"}, "1").err, testing::HasSubstr("refused the key"));
    const json board = event_in(run({"info"}), "board");
    EXPECT_EQ(board["version"], 7);
    EXPECT_EQ(board["window_size"], 1 << 20);
  }

  /// Of tests/linux/peers/stock_registers.cpp, whose addresses end `program`.
  void expect_to_share_with(const Arguments& program) const {
    ASSERT_TRUE(succeeded(run({"write", "0", "1000"})));
    const Outcome outcome = guest_.run(program);
    EXPECT_TRUE(succeeded(outcome));
    EXPECT_EQ(outcome.out,
              "window of 1048576 bytes\nthe table came back\npast the end: remote access error\n");
    EXPECT_EQ(event_in(run({"read", "0x2fdc", "--bytes", "8"}), "read")["words"], json({4000, 0}));
  }

 private:
  const Guest& guest_;
  std::string peer_;
  std::string backend_;
};

}  // namespace fpgacm::test
