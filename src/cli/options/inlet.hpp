// --layout, and the other options for a stream from a board that has no CM.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <fpgacm/feroce.hpp>
#include <fpgacm/recorder.hpp>

#include "cli/options/exchange.hpp"
#include "cli/options/options.hpp"
#include "mad/timing.hpp"

namespace fpgacm::cli {

struct InletFlags {
  void declare(Options& options);
  /// `streams` is whether --receive was given.
  [[nodiscard]] Result<> check(const ExchangeFlags& exchange, bool streams, QpType type,
                               std::size_t peers) const;
  [[nodiscard]] RecordOptions applied_to(RecordOptions options,
                                         const ExchangeFlags& exchange) const;
  [[nodiscard]] std::optional<feroce::Generator> generator() const;

  std::optional<Layout> layout;
  std::string setup;
  std::string teardown;
  std::optional<std::size_t> ring_slots;
  std::optional<std::uint64_t> page_size;
  std::optional<unsigned> slot_bits;
  std::optional<std::uint64_t> address;
  std::optional<std::uint32_t> rkey;
  std::optional<Duration> silence;

  // Of FERoCE.
  std::optional<std::uint64_t> generate;
  std::optional<std::uint32_t> messages;
  std::vector<Qpn> stale_qpns;

 private:
  [[nodiscard]] Result<> check_manual(const ExchangeFlags& exchange, QpType type) const;
  [[nodiscard]] Result<> check_feroce(const ExchangeFlags& exchange, QpType type) const;
};

}  // namespace fpgacm::cli
