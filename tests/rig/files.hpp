// A file to send, and the place for its copy.
#pragma once

#include <fstream>

#include "mad/random.hpp"
#include "rig/program.hpp"
#include "rig/rig.hpp"

namespace fpgacm::test {

inline constexpr std::size_t kMebibyte = std::size_t{1} << 20U;

struct Files {
  Files(const TempFolder& folder, std::size_t size)
      : source(folder.file("source")), copy(folder.file("copy")) {
    std::filesystem::remove(copy);
    std::vector<std::uint64_t> words(size / 8 + 1);
    mad::Random random{size};
    for (std::uint64_t& word : words) word = random.next();
    std::ofstream{source}.write(reinterpret_cast<const char*>(words.data()),
                                static_cast<std::streamsize>(size));
  }

  [[nodiscard]] Arguments receive(const std::string& peer = kRigIpv4) const {
    return {"connect", peer, "--receive", copy};
  }

  void expect_whole(const Outcome& outcome) const {
    ASSERT_TRUE(succeeded(outcome));
    EXPECT_TRUE(succeeded(run({{"cmp", source, copy}})));
  }

  // Sparse, and far too long to finish before the test cuts it.
  void make_endless() const { std::filesystem::resize_file(source, 16'384 * kMebibyte); }

  std::string source;
  std::string copy;
};

}  // namespace fpgacm::test
