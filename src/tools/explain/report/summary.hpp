// A whole trace in a few lines: who talked, how much, what was resent, marked or paused, and the
// findings by kind.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "text/json.hpp"
#include "tools/explain/story.hpp"
#include "tools/trace/links/link_events.hpp"

namespace fpgacm::trace {

class Summary {
 public:
  /// Of senders and receivers. The packets of any more are counted together.
  static constexpr std::size_t kMostPairs = 4096;
  /// In words; the busiest.
  static constexpr std::size_t kPairsShown = 8;

  void add(const Story& story);

  /// With no final newline.
  [[nodiscard]] std::string words(std::uint64_t frames, const LinkEvents::Totals& link) const;
  [[nodiscard]] text::Json json(std::uint64_t frames, const LinkEvents::Totals& link) const;

 private:
  struct Volume {
    std::uint64_t packets = 0;
    std::uint64_t bytes = 0;
    std::uint64_t resent = 0;
    std::uint64_t marked = 0;
    Time first = Time::max();
    Time last = Time::min();

    void add(const Volume& more);
    [[nodiscard]] Duration length() const;
    [[nodiscard]] std::string words() const;
  };
  using Pair = std::pair<std::string, std::string>;
  using Counts = std::map<std::string_view, std::uint64_t>;

  [[nodiscard]] std::vector<std::pair<Pair, Volume>> busiest_first() const;

  std::map<Pair, Volume> pairs_;
  Volume total_;
  // How many stories there are of each kind, and with each finding.
  std::map<Story::Kind, std::uint64_t> stories_;
  Counts faults_;
  Counts notes_;
};

}  // namespace fpgacm::trace
