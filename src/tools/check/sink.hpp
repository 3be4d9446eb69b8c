// A scripted receiver of a device's WRITEs. It offers a ring, acknowledges as an adapter does, and
// holds what comes to the rules that `explain` has.
#pragma once

#include <cstdint>
#include <optional>

#include "judge/finding.hpp"
#include "tools/check/prober.hpp"
#include "tools/trace/flows/flow.hpp"

namespace fpgacm::check {

class Sink {
 public:
  /// Connects. The device is to send from `first_psn`.
  explicit Sink(Prober& host, std::optional<Psn> first_psn = {});
  /// Puts a buffer record into a REQ.
  static void offer_ring(Prober& host, Call& call);

  /// The next request in sequence, not yet answered. Others are answered as an adapter would.
  std::optional<Logged> next(Duration wait);
  /// As `next`, but a device that sends nothing more makes the scenario not applicable.
  Logged need_more();
  /// As `next`, but the device fails if it does not come. `expected` says what should.
  Logged expect(std::string expected);
  /// Takes it, and acknowledges it if it asks for that or ends a message.
  void accept(const Logged& request);
  /// Takes it as if the ACK were lost; or not at all, as if it were lost itself.
  void accept_in_silence() { expected_ = Psn{(expected_.value + 1) & Psn::kMax}; }
  void refuse(std::uint8_t syndrome);
  /// Accepts up to so many, for as long as they come. Returns how many did.
  int accept_some(int most);
  /// Any request at all, whatever its PSN, without answering it.
  std::optional<Logged> overhear(Duration wait);

  [[nodiscard]] Psn expected() const { return expected_; }
  [[nodiscard]] Call& call() { return call_; }

 private:
  static Call& connect(Prober& host, std::optional<Psn> first_psn);
  void answer(std::uint8_t syndrome, Psn psn);
  [[nodiscard]] trace::Message message_of(const Logged& logged);

  Prober& host_;
  Call& call_;
  trace::Flow flow_;
  trace::RemoteMemory ring_;
  judge::Findings found_;
  Psn expected_;
  bool has_asked_ = false;  ///< For `expected_`, with a NAK.
  std::uint32_t messages_ = 0;
  std::uint64_t packets_ = 0;
};

}  // namespace fpgacm::check
