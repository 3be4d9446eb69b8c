// One connection as an onlooker sees it. Others decide which messages belong to it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "judge/control.hpp"
#include "judge/fragments.hpp"
#include "judge/handshake.hpp"
#include "mad/cm_messages.hpp"
#include "tools/explain/cases.hpp"
#include "tools/trace/flows/flow.hpp"

namespace fpgacm::trace {

class Connection final : public Case {
 public:
  enum class Stage : std::uint8_t { kRequested, kReplied, kEstablished, kClosing, kOver };

  struct Side {
    Address address;  ///< Of its CM.
    Address data_address;
    std::optional<CommId> id;
    Qpn qpn;
    Psn advertised_psn;          ///< The first that it expects to receive.
    bool has_requested = false;  ///< Of data packets.
    bool has_responded = false;
  };

  void on_req(const Message& message, const mad::Req& request);
  /// Any other CM message, or a repeat of the REQ.
  void on_message(const Message& message, Role from);
  /// `window` is how many requests it may remember.
  void on_data(const Message& message, Role from, judge::Fate fate, std::size_t window);
  void conclude(const Cases& cases) override;

  /// True while a peer would hold its IDs and QPNs.
  [[nodiscard]] bool is_live() const {
    return stage == Stage::kReplied || stage == Stage::kEstablished;
  }
  [[nodiscard]] bool awaits(mad::CmAttribute attribute, Role from) const;

  Stage stage = Stage::kRequested;
  ByRole<Side> side;
  std::optional<mad::Req> req;  ///< Empty if the capture began later.
  std::optional<mad::Rep> rep;
  std::optional<RejectReason> rejected;
  std::optional<Time> established_at;
  std::optional<Time> closed_at;
  std::uint64_t req_frame = 0;
  /// An answer with IDs of no connection. It is to blame only if no better one comes.
  std::optional<Finding> suspect;
  /// Finds the live connection between the same ends that had one of its QPNs.
  std::optional<Key> predecessor;
  /// The frame that shows another connection on its queue pair, though the trace has no end to it.
  std::optional<std::uint64_t> superseded_in;

 private:
  void enter(Stage next, const Message& message);
  void on_rep(const Message& message, const mad::Rep& reply);
  void on_rej(const Message& message, Role from, const mad::Rej& rej);
  void on_dreq(const Message& message, Role from, const mad::Dreq& dreq);
  void on_apr(const Message& message, Role from, const mad::Apr& apr);
  [[nodiscard]] Finding rejection(std::uint64_t frame, Role from, const mad::Rej& rej) const;
  void report_silence();

  void open_flows();
  void check_content(const Message& message, Role from);
  bool suits_handshake(const Message& message, Role from);
  bool check_destination(const Message& message, Role from);
  void conclude_flows(const Cases& cases);

  judge::Handshake handshake_;
  Path arrival_;
  // Of the message that awaits an answer.
  std::uint64_t awaited_frame_ = 0;
  std::uint64_t sends_ = 0;
  bool acknowledged_ = false;
  Role closer_ = Role::kActive;
  bool has_rtu_ = false;
  bool rep_is_late_ = false;
  bool was_established_ = false;
  ByRole<Flow> flows_;  ///< By who sends the requests.
  ByRole<std::optional<judge::Fragments>> fragments_;
  std::unique_ptr<judge::RepeatedReads> reads_;  ///< Of registers.
};

}  // namespace fpgacm::trace
