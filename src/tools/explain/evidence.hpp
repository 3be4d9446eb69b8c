// Evidence outranks rules. A rule about a packet's headers only predicts that the receiver drops
// it. A packet that its receiver is seen to take was not dropped, so what is wrong with it is the
// capture's doing, or tolerated.
//
// So no rule has a list of excuses. Whatever is said of a packet between `check` and `weigh` is
// marked, the marks travel with the packet, and its answer overrules them.
#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <memory>
#include <utility>

#include "judge/headers.hpp"
#include "tools/explain/story.hpp"
#include "tools/trace/links/capture_point.hpp"

namespace fpgacm::trace {

class Evidence {
 public:
  /// Pairs of ports whose precedents are kept. Beyond it they are learnt again.
  static constexpr std::size_t kMostPairs = 16384;
  /// To name the mistake in an ICRC takes as long as to read a thousand packets.
  static constexpr std::size_t kMostIcrcsNamed = 256;

  /// For each packet, first. The rest are given what it returns.
  const Message& restore(const Message& seen) { return capture_point_.restore(seen); }
  /// Holds the packet to the rules that need no other packet.
  judge::Fate check(Story& story, const Message& message);
  /// `predicted` is by all rules. Returns the fate that is likely, given what has been seen so far.
  judge::Fate weigh(Story& story, const Message& message, judge::Fate predicted);
  /// Ahead of a story's report. That of the other traffic comes last, and gets the notes of what
  /// the capture point did.
  void settle(Story& story);

 private:
  using Change = CapturePoint::Change;
  struct Changed {
    std::uint64_t first_frame = 0;
    std::uint64_t count = 0;
  };

  judge::Fate check_frame(Story& story, const Message& message);
  void join_precedents(Predictions& doubts, const Message& message);
  void put_down_to_capture(Change change, std::uint64_t frame, std::uint64_t count);
  void settle_double_rewrite(Story& story);
  void settle_change(Story& story, Change change, judge::Marks overruled);

  CapturePoint capture_point_;
  std::array<Changed, CapturePoint::kChanges.size()> changed_;
  std::map<std::pair<Address, Address>, std::shared_ptr<Predictions::Precedents>> between_ends_;
  std::shared_ptr<Predictions::Precedents> in_trace_ = std::make_shared<Predictions::Precedents>();
  std::size_t icrcs_named_ = 0;
};

}  // namespace fpgacm::trace
