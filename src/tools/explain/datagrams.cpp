// Datagrams to a QP that no lookup has named. All that can be held against them is each other.
#include <algorithm>
#include <vector>

#include "judge/byte_order.hpp"
#include "text/format.hpp"
#include "tools/explain/queries.hpp"

namespace fpgacm::trace {
namespace {

// The datagrams that have one Q_Key.
struct KeyUse {
  QKey qkey;
  Address sender;
  std::uint64_t first_frame = 0;
  std::uint64_t last_frame = 0;
  bool was_answered = false;
};

struct DatagramQp final : Case {
  static constexpr std::size_t kMostKeys = 8;

  void take(const Message& message) {
    story.add_data(message, Role::kActive);
    const QKey qkey = message.packet.deth.qkey;
    auto use = std::ranges::find(uses, qkey, &KeyUse::qkey);
    if (use == uses.end() && uses.size() == kMostKeys) return;
    if (use == uses.end()) use = uses.insert(use, {qkey, {}, message.frame});
    use->sender = sender_of(message);
    use->last_frame = message.frame;
    latest = static_cast<std::size_t>(use - uses.begin());
  }

  void note_answer_to(const Address& sender) {
    if (uses[latest].sender == sender) {
      uses[latest].was_answered = true;
      return;
    }
    for (KeyUse& use : uses) use.was_answered = use.was_answered || use.sender == sender;
  }

  // A QP has one Q_Key. But a later program may have the same QPN with another.
  void judge(const KeyUse& use, const KeyUse& other) {
    const bool at_once = use.first_frame < other.last_frame && other.first_frame < use.last_frame;
    const bool swapped = judge::is_byte_swap(use.qkey, other.qkey);
    const bool is_to_blame = other.was_answered || other.first_frame < use.first_frame;
    if (use.was_answered || !is_to_blame) return;
    story.fault(
        {"wrong_qkey", use.first_frame, "deth.qkey",
         fmt::format("the datagram has Q_Key {}, but that of frame {} to the same QP has {}{}{}",
                     use.qkey, other.first_frame, other.qkey,
                     other.was_answered ? " and is answered" : "",
                     swapped ? ": one of the two is byte-swapped" : ""),
         "Send the QP's own Q_Key: it drops any other in silence",
         at_once || swapped || other.was_answered ? Severity::kFault : Severity::kNote});
  }

  void conclude(const Cases& /*cases*/) override {
    for (const KeyUse& use : uses) {
      for (const KeyUse& other : uses) {
        if (&use != &other && !is_multicast) judge(use, other);
      }
    }
    if (std::ranges::any_of(uses, &KeyUse::was_answered)) {
      story.outcome = Story::Outcome::kEstablished;
      return story.doubts.overrule(story.doubts.of_datagrams, story);
    }
    story.limit(
        {"delivery_unknown", uses.front().first_frame, "",
         "nothing acknowledges UD, so the trace cannot show that the Q_Key is right or that "
         "the data was taken",
         "See the receiver's completions"});
  }

  std::vector<KeyUse> uses;
  std::size_t latest = 0;
  bool is_multicast = false;
};

}  // namespace

Story& follow_unnamed_datagram(Cases& cases, const Message& message) {
  const mad::Packet& packet = message.packet;
  const Qpn qpn = packet.bth.destination_qp;
  if (auto* source = cases.find<DatagramQp>(
          {Key::By::kUnnamedQp, packet.deth.source_qp.value, sender_of(message)})) {
    source->note_answer_to(receiver_of(message));
  }
  const Key key{Key::By::kUnnamedQp, qpn.value, receiver_of(message)};
  auto* target = cases.find<DatagramQp>(key);
  if (target == nullptr) {
    target = &cases.open<DatagramQp>(message, Role::kActive);
    target->story.kind = Story::Kind::kQueuePair;
    target->story.subject = fmt::format("UD to QPN {}, with no lookup in the trace", qpn);
    target->is_multicast = qpn.value == Qpn::kMax;
    cases.index(*target, key);
    note_first_datagram(cases, message);
  }
  target->take(message);
  return target->story;
}

}  // namespace fpgacm::trace
