// The declarations of a VCD: which of its variables are stream buses, and which their clocks.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "mad/timing.hpp"
#include "tools/trace/read/reader.hpp"
#include "tools/trace/read/text/bus.hpp"

namespace fpgacm::trace {

class VcdHeader {
 public:
  struct Variable {
    std::string name;  ///< With its scopes and its range of bits.
    std::string code;  ///< Which its changes go by. Variables that are one net may share it.
    std::size_t scope_length = 0;
    std::size_t depth = 0;
    bool is_clock = false;
  };

  explicit VcdHeader(const ReadOptions& options) : options_(options) {}

  /// A keyword and its words, without the `$end`.
  Result<> take(std::span<const std::string> command);

  /// A simulator shows a bus in each module that it passes, so these are of the outermost modules
  /// that have any. Their columns are places in `variables`.
  [[nodiscard]] Result<std::vector<Bus>> buses() const;
  /// Its place in `variables`. Empty if there is none, as from a logic analyser.
  [[nodiscard]] Result<std::optional<std::size_t>> clock_of(const Bus& bus) const;
  /// Only those that can be a clock or part of a bus.
  [[nodiscard]] const std::vector<Variable>& variables() const { return variables_; }
  [[nodiscard]] std::optional<Time> time_at(std::uint64_t tick) const;

 private:
  Result<> take_timescale(std::span<const std::string> words);
  Result<> take_variable(std::span<const std::string> words);

  const ReadOptions& options_;
  std::string scope_;
  std::vector<std::size_t> outer_scopes_;  ///< Their lengths.
  std::vector<Variable> variables_;
  std::optional<long double> tick_ns_;
};

}  // namespace fpgacm::trace
