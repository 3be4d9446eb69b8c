// The same trace as the real tools write it.
#include <fstream>

#include "support/process.hpp"
#include "support/skip.hpp"
#include "support/temp_folder.hpp"
#include "tools/trace/read_back.hpp"

namespace fpgacm::trace {
namespace {

class Tools : public testing::Test {
 protected:
  void SetUp() override {
    for (const char* tool : {"editcap", "mergecap", "tshark", "xxd", "hexdump", "jq", "gzip"}) {
      SKIP_UNLESS(!test::find_program(tool).empty(), std::string{tool} + " is not installed");
    }
  }

  // The command has the capture as $0.
  [[nodiscard]] std::string output_of(const std::string& command) const {
    const test::Outcome outcome = test::run({{"sh", "-ec", command, path}, {}, folder.path()});
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome.out;
  }

  void save(const std::string& name, Bytes bytes) const {
    std::ofstream{folder.file(name), std::ios::binary}.write(
        reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
  }

  test::TempFolder folder;
  std::string path = test::linux_traces() / "rping.pcap";
  ReadBack original{contents_of(path)};
};

TEST_F(Tools, Captures) {
  save("trace.json", as_bytes(original.json));
  for (const char* command :
       {"editcap -F pcapng $0 -", "editcap -F nsecpcap $0 -", "gzip -c $0",
        "editcap -F pcapng $0 - | gzip", "head -c 999 $0 | gzip; tail -c +1000 $0 | gzip",
        "editcap -r $0 a 1-2; editcap $0 b 1-2; cat a b",
        "editcap -r $0 a 1-2; editcap -C 14 -L -T rawip $0 b 1-2; mergecap -w - a b",
        "tshark -r $0 -x", "tshark -r $0 -P -x", "jq . trace.json", "jq -s . trace.json | gzip"}) {
    const ReadBack read{output_of(command)};
    EXPECT_EQ(read.error, "") << command;
    EXPECT_EQ(read.framed, original.framed) << command;
  }
  const ReadBack cut{output_of("gzip -c $0 | head -c -9")};
  EXPECT_THAT(cut.error, testing::HasSubstr("compressed data is cut or damaged"));
}

TEST_F(Tools, DumpsOfMadsAndOfFrames) {
  for (const auto& each : test::read_datagrams(path))
    save(fmt::format("{:02}.mad", each.number), each.datagram.mad);
  for (const auto& each : test::read_frames(path))
    save(fmt::format("{:02}.ip", each.number), each.bytes);
  using Form = std::pair<const char*, WordOrder>;
  for (const auto& [dump, order] :
       {Form{"xxd", {}}, Form{"xxd -u -g1 -c24", {}}, Form{"xxd -g4", {}}, Form{"xxd -a", {}},
        Form{"xxd -p", {}}, Form{"xxd -p -c0", {}}, Form{"xxd -i", {}}, Form{"hexdump -C", {}},
        Form{"hexdump -Cv", {}}, Form{"od -Ax -tx1z", {}}, Form{"xxd -e", WordOrder::kLittle},
        Form{"hexdump", WordOrder::kLittle}}) {
    for (const char* kind : {"mad", "ip"}) {
      const ReadBack read{output_of(fmt::format("for f in *.{}; do {} $f; done", kind, dump)),
                          {order}};
      EXPECT_EQ(read.error, "") << dump << ' ' << kind;
      EXPECT_EQ(read.mads, original.mads) << dump << ' ' << kind;
    }
  }
}

}  // namespace
}  // namespace fpgacm::trace
