// Linux's rping, as the beats of a bus of 64 bits.
#pragma once

#include <string>
#include <vector>

#include "tools/trace/read_back.hpp"

namespace fpgacm::trace {

struct Beat {
  std::uint64_t data = 0;
  unsigned keep = 0;
  bool is_last = false;
};

inline std::vector<Beat> rping_beats() {
  std::vector<Beat> beats;
  for (const test::CapturedFrame& frame : test::read_frames(test::linux_trace("rping"))) {
    for (std::size_t i = 0; i < frame.bytes.size(); ++i) {
      if (i % 8 == 0) beats.emplace_back();
      beats.back().data |= std::uint64_t{frame.bytes[i]} << i % 8 * 8;
      beats.back().keep |= 1U << i % 8;
    }
    beats.back().is_last = true;
  }
  return beats;
}

/// Each packet, once, and with its ICRC right.
inline void expect_rping(const ReadBack& read) {
  const ReadBack original{linux_capture("rping.pcap")};
  EXPECT_EQ(read.error, "");
  EXPECT_EQ(read.framed, original.framed);
  EXPECT_EQ(read.packets, original.packets);
}

}  // namespace fpgacm::trace
