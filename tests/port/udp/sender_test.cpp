// What `device` and `listen` say and do when they cannot send all, or at all.
#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>

#include <nlohmann/json.hpp>

#include "port/udp/loopback.hpp"
#include "support/temp_folder.hpp"

namespace fpgacm::test {
namespace {

using testing::HasSubstr;

class Senders : public OnLoopback, public testing::WithParamInterface<const char*> {
 protected:
  TempFolder folder;
};

TEST_P(Senders, TellAPeerWhyAndNotWhere) {
  const std::string path = folder.file("private.bin");
  for (const char* exchange : {"cm", "udp"}) {
    std::ofstream{path} << "data";
    start_peer({GetParam(), "--send", path, "--exchange", exchange});
    std::filesystem::remove(path);
    const Outcome refused = run(connect({"--receive", "/dev/null", "--exchange", exchange}));
    EXPECT_THAT(refused.err, HasSubstr("it cannot read the file that it sends"));
    EXPECT_THAT(refused.err, testing::Not(HasSubstr("private.bin")));
    EXPECT_THAT(peer->stop().out, HasSubstr("private.bin"));
  }
}

TEST_P(Senders, AccountForAllThatAPipesReceiverDidNotSave) {
  constexpr std::uint64_t kSaved = 100'000;
  start_peer({GetParam(), "--send", "/dev/zero", "--json"});
  EXPECT_EQ(run(connect({"--receive", "/dev/null", "--bytes", std::to_string(kSaved)})).status, 0);
  const auto dropped = nlohmann::json::parse(peer->wait_for_line("\"dropped\"").value());
  const auto sent = dropped["sent"].get<std::uint64_t>();
  EXPECT_GE(sent, kSaved);
  // The receiver may have given back the chunk of which it saved a part.
  EXPECT_LE(sent - dropped["unconfirmed"].get<std::uint64_t>(), kSaved + (1U << 20U));
  EXPECT_EQ(run(connect({"--receive", "/dev/null", "--bytes", "1"})).status, 0);
}

INSTANTIATE_TEST_SUITE_P(Both, Senders, testing::Values("device", "listen"));

}  // namespace
}  // namespace fpgacm::test
