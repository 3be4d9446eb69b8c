// A scripted client of a device's registers, and the lookup that tells whether it has any.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "judge/control.hpp"
#include "tools/check/prober.hpp"

namespace fpgacm::check {

/// Asks now. A device that does not tell makes the scenario not applicable.
mad::Identity identify(Prober& host);
/// Likewise one that lacks this capability. Only the first of a run asks.
mad::Identity need_capability(Prober& host, std::uint32_t capability, std::string_view name);

/// With a REQ for registers, not yet sent.
Call& control_call(Prober& host, std::optional<std::uint64_t> key);

class RegisterProbe {
 public:
  using Word = std::vector<std::uint8_t>;

  /// Connects, with the user's key.
  explicit RegisterProbe(Prober& host);

  // Each of these makes a request with the next PSN, and sends nothing.
  mad::Packet read_request(std::uint64_t address, std::uint32_t length);
  /// It borrows `bytes`.
  mad::Packet write_request(std::uint64_t address, Bytes bytes);

  /// Sends it, new or again, and expects it to be taken. Gives the bytes of a READ.
  Word carry_out(const mad::Packet& request);
  /// Sends it and expects this NAK, which ends the connection.
  void expect_nak(const mad::Packet& request, std::uint8_t syndrome);

  // The one word that the user lets us touch. Without one, the scenario is not applicable.
  static std::uint64_t scratch_address(const Prober& host);
  [[nodiscard]] std::uint32_t scratch_size() const;
  Word read_scratch();
  void write_scratch(Bytes word);

  /// Fails if a repeated READ was answered with other bytes.
  void hold_to_first_answers() const;

  [[nodiscard]] const judge::RegisterWindow& window() const { return window_; }
  [[nodiscard]] Call& call() { return call_; }

 private:
  static Call& connect(Prober& host);
  mad::Packet request(mad::Operation operation, const mad::Reth& target);
  mad::Packet ask(const mad::Packet& request, const std::string& expected);

  Prober& host_;
  Call& call_;
  judge::RegisterWindow window_;
  Psn next_psn_;
  judge::RepeatedReads reads_;
  judge::Findings found_;
  std::uint64_t packets_ = 0;
};

}  // namespace fpgacm::check
