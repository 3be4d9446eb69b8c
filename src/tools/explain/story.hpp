// What a trace shows of one connection, lookup or query: its ladder, its findings and its end.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <fpgacm/qp_attributes.hpp>

#include "judge/control.hpp"
#include "judge/finding.hpp"
#include "mad/roles.hpp"
#include "tools/explain/predictions.hpp"
#include "tools/explain/traffic.hpp"
#include "tools/trace/message.hpp"

namespace fpgacm::trace {

using judge::counted;
using judge::Finding;
using judge::Severity;
using judge::times;

/// An arrow of the ladder: a message and its repeats, or a run of one side's data packets.
struct Rung {
  std::uint64_t frame = 0;
  std::optional<Time> time;
  Role from = Role::kActive;
  std::string_view type;
  std::string detail;
  std::uint64_t count = 1;
  std::uint64_t bytes = 0;                 ///< Of data.
  std::uint64_t skipped = 0;               ///< Rungs left out just ahead of this one.
  std::optional<std::uint64_t> address{};  ///< Of a READ or WRITE of registers, which has `bytes`.

  [[nodiscard]] bool is_data() const { return type == "data"; }
};

struct Story : judge::Findings {
  /// A longer ladder loses its middle.
  static constexpr std::size_t kMaxRungs = 48;

  enum class Kind : std::uint8_t {
    kConnection,
    kLookup,
    kSaQuery,
    kOtherTraffic,
    kQueuePair,
    kPort
  };
  enum class Outcome : std::uint8_t { kEstablished, kClosed, kRejected, kUnanswered, kIncomplete };

  Kind kind = Kind::kConnection;
  std::uint64_t number = 0;  ///< From 1, in the order of reporting.
  ByRole<std::string> address;
  ByRole<Address> port;  ///< What `address` says in words.
  std::string subject;
  std::optional<ServiceId> service;
  Outcome outcome = Outcome::kIncomplete;
  std::optional<ByRole<QpAttributes>> qp;
  std::optional<judge::RegisterWindow> window;
  std::optional<mad::Identity> identity;
  bool has_key = false;
  bool has_frames = false;
  /// One lookup of a search for boards, which has found none. If sound, it is only counted.
  bool is_miss = false;
  std::vector<Rung> ladder;
  ByRole<Traffic> traffic;
  std::optional<std::uint8_t> asked_dscp;  ///< By the REQ.
  bool is_unjudged = false;                ///< A limit pushed it out while it awaited an answer.
  /// What healthy networks show too. They become faults only if something goes unanswered,
  /// and no packet that showed them is seen to be taken.
  judge::Findings suspected;
  Predictions doubts;

  void add_message(const Message& message, Role from, std::string detail = {});
  void add_data(const Message& message, Role from);
  /// As `add_data`, for registers: each access has a rung, and no other packet has.
  void add_access(const Message& message, Role from);
  void settle_suspicions();

 private:
  void add_rung(Rung rung);
  [[nodiscard]] std::uint64_t first_frame_in_doubt(const Finding& silence) const;
};

/// A fault that says only that something went unanswered.
bool is_silence(const Finding& finding);

std::string_view name_of(Story::Kind kind);
std::string_view name_of(Story::Outcome outcome);
std::string_view side_name(Role role);

}  // namespace fpgacm::trace
