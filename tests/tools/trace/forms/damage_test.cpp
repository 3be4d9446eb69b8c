// A damaged compressed trace is called damaged, and gives not one packet.
#include <unistd.h>

#include <array>
#include <fstream>

#include "os/descriptor.hpp"
#include "support/process.hpp"
#include "support/skip.hpp"
#include "support/temp_folder.hpp"
#include "tools/trace/read_back.hpp"

namespace fpgacm::trace {
namespace {

constexpr const char* kDamaged = "compressed data is cut or damaged";

class Packed : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    SKIP_UNLESS(!test::find_program(GetParam()).empty(),
                std::string{GetParam()} + " is not installed");
  }

  // The script has the packer as $0, and the capture as $1.
  [[nodiscard]] std::string made_by(const char* script) const {
    return test::run({{"sh", "-ec", script, GetParam(), path}}).out;
  }

  // How many packets come through a pipe, and the error.
  static std::pair<std::size_t, std::string> piped(const std::string& bytes,
                                                   const ReadOptions& options = {}) {
    std::array<int, 2> ends{};
    EXPECT_EQ(pipe(ends.data()), 0);
    const os::Descriptor out{ends[0]};
    EXPECT_EQ(write(os::Descriptor{ends[1]}.get(), bytes.data(), bytes.size()), std::ssize(bytes));
    auto reader = Reader::open(fmt::format("/dev/fd/{}", out.get()), options);
    if (!reader) return {0, reader.error().cause};
    std::size_t packets = 0;
    while (reader->next() != nullptr) ++packets;
    return {packets, reader->outcome() ? "" : reader->outcome().error().cause};
  }

  std::string path = test::source_root() / "tests/samples/faults/healthy-go-back-n.pcap";
  ReadBack sound{contents_of(path)};
};

TEST_P(Packed, NoFlippedBitReachesTheReader) {
  constexpr std::size_t kMagicBits = 80;  // With one of them wrong, it is of no known kind.
  for (const char* script : {"$0 <$1", "head -c 999 $1 | $0; tail -c +1000 $1 | $0"}) {
    const std::string whole = made_by(script);
    ASSERT_EQ(ReadBack{whole}.framed, sound.framed);
    std::size_t refused = 0;
    // Each byte once, and each bit's place in turn.
    for (std::size_t byte = kMagicBits / 8; byte < whole.size(); ++byte) {
      std::string damaged = whole;
      damaged[byte] = static_cast<char>(damaged[byte] ^ 1 << byte % 8);
      const ReadBack read{damaged};
      if (read.error.empty()) {  // Some bits mean nothing, such as a member's date.
        ASSERT_EQ(read.json, sound.json) << byte;
        ASSERT_EQ(read.packets, sound.packets) << byte;
        continue;
      }
      ++refused;
      ASSERT_THAT(read.error, testing::HasSubstr(kDamaged)) << byte;
      ASSERT_EQ(read.packets, 0U) << byte;
    }
    EXPECT_GT(refused, whole.size() * 9 / 10);
  }
}

TEST_P(Packed, APipeIsCheckedFirstUnlessItIsLive) {
  using testing::Pair;
  const ReadOptions live{.before_waiting = [] {}};
  std::string bytes = made_by("head -c 999 $1 | $0; tail -c +1000 $1 | $0");
  EXPECT_THAT(piped(bytes), Pair(sound.packets, ""));
  EXPECT_THAT(piped(bytes, live), Pair(sound.packets, ""));
  bytes[bytes.size() - 3] ^= 1;
  EXPECT_THAT(piped(bytes), Pair(0, testing::HasSubstr(kDamaged)));
  EXPECT_THAT(piped(bytes, live).second, testing::HasSubstr(kDamaged));
}

TEST_P(Packed, AFileIsReadFromItsStartAgain) {
  const test::TempFolder folder;
  std::ofstream{folder.file("a")} << made_by("gzip <$1 | $0");
  auto reader = Reader::open(folder.file("a"));
  ASSERT_TRUE(reader);
  while (reader->next() != nullptr) continue;
  EXPECT_TRUE(reader->outcome());
  EXPECT_EQ(reader->tally().frames, sound.tally.frames);
}

INSTANTIATE_TEST_SUITE_P(Packers, Packed, testing::Values("gzip", "bzip2", "xz", "zstd", "lz4"));

}  // namespace
}  // namespace fpgacm::trace
