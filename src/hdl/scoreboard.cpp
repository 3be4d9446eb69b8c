// Feeds the reference responder what a design receives, and holds the design to its answers.
//
// The two choose different IDs and QPNs, so those are translated on the way in and out. The
// responder's timers never run: when to repeat a message or to give up is the design's choice.
#include <algorithm>
#include <utility>

#include "fpga_ref/responder/responder.hpp"
#include "hdl/compare.hpp"
#include "hdl/data_judge.hpp"
#include "hdl/model.hpp"
#include "judge/control.hpp"
#include "judge/handshake.hpp"
#include "judge/headers.hpp"
#include "mad/cm_codec.hpp"
#include "text/format.hpp"
#include "tools/trace/fields.hpp"

namespace fpgacm::hdl {
namespace {

using mad::cm_attribute;
using mad::CmAttribute;

constexpr std::size_t kSlots = 256;
constexpr std::size_t kMostRemembered = 4096;
constexpr std::uint64_t kSeed = 0x5c0e'b0a2'd5ee'd001;

// Every message of a connection but its REQ starts with the sender's ID and then the receiver's.
constexpr unsigned kSender = mad::at(mad::Header::kSize);
constexpr unsigned kReceiver = kSender + CommId::kBits;
constexpr unsigned kDreqQpn = kReceiver + CommId::kBits;

CommId id_at(const mad::Mad& mad, unsigned offset) {
  return CommId{static_cast<std::uint32_t>(mad::read_bits(mad.data(), offset, CommId::kBits))};
}
void set_id(mad::Mad& mad, unsigned offset, CommId id) {
  mad::write_bits(mad.data(), offset, CommId::kBits, id.value);
}
// Reasons that depend on what only the design knows.
bool is_own_refusal(RejectReason reason) {
  return reason == RejectReason::kConsumer || reason == RejectReason::kNoQp ||
         reason == RejectReason::kNoResources;
}

struct Connection {
  std::size_t slot = 0;
  ref::Slot opened;  ///< The model's, as the REQ left it.
  Qpn model_qpn;
  mad::Req req;
  judge::Handshake handshake;
  bool has_rep = false;  ///< From the design, with its choice of these two.
  CommId design_id;
  Qpn design_qpn;
  std::optional<Time> closed;
  std::optional<DataJudge> data;  ///< From the REP on.
};

struct Answer {
  mad::Datagram datagram;
  Time due;
  bool required = true;
  judge::Handshake question;  ///< For an answer that is of no connection.
};

class Scoreboard final : public Model {
 public:
  explicit Scoreboard(const Settings& settings)
      : Model(settings),
        settings_(settings),
        services_(settings.services()),
        config_{.ca_guid = settings.ca_guid,
                .services = services_,
                .seed = kSeed,
                .mtu = settings.mtu,
                .responder_resources = UINT8_MAX,
                .initiator_depth = UINT8_MAX},
        responder_(config_, slots_) {}

  void advance(Time now) override {
    now_ = now;
    for (const Answer& answer : answers_) {
      if (!answer.required || now <= answer.due) continue;
      fail(fmt::format("missing answer: no {} for the peer's connection {} within ANSWER_CYCLES",
                       trace::type_of(answer.datagram.mad), id_at(answer.datagram.mad, kReceiver)));
    }
    std::erase_if(answers_, [&](const Answer& answer) { return now > answer.due; });
    // A closed connection lingers, since the design's last messages may be on their way.
    std::erase_if(connections_, [&](const Connection& connection) {
      return connection.closed && now > *connection.closed + settings_.answer_time;
    });
  }

  // A damaged frame must draw no answer, and is no fault of the design.
  void receive(Bytes frame) override {
    if (const auto packet = wire().decode(frame); packet && !failed_) take(*packet);
  }

  void observe(Bytes frame) override {
    const auto packet = wire().decode(frame);
    if (!packet && !packet.error().cause.empty()) fail(packet.error().cause);
    if (failed_ || !packet) return;
    if (!mad::is_management(*packet)) return judge_data(*packet);
    judge::Findings found;
    judge::check_packet(*packet, 0, found);
    if (const Departure fault = tell("MAD", found)) return fail("MAD " + *fault);
    if (const Departure departure = compare_envelope(*packet)) return fail(*departure);
    mad::Datagram sent = mad::datagram_of(*packet).value_or(mad::Datagram{});
    sent.path = sent.path.reversed();
    if (mad::header_of(sent.mad).mgmt_class == mad::MadClass::kSa) return;
    const bool is_lookup = cm_attribute(sent.mad) == CmAttribute::kSidrRep;
    if (!is_lookup && answers_for_registers(sent.mad)) return;
    if (const Departure departure = is_lookup ? judge_sidr_rep(sent.mad) : judge_sent(sent)) {
      return fail(fmt::format("{} {}", trace::type_of(sent.mad), *departure));
    }
    if (!is_lookup) ++checked_;
  }

  [[nodiscard]] std::uint32_t checked() const override { return checked_; }

 private:
  // What the design receives.

  void take(const mad::Packet& packet) override {
    if (auto datagram = mad::datagram_of(packet)) {
      hear(datagram->mad);
      translate_for_model(datagram->mad);
      responder_.handle(*datagram);
    }
    for (Connection& connection : connections_) {
      if (connection.has_rep && !connection.closed &&
          connection.design_qpn == packet.bth.destination_qp) {
        responder_.data_arrived(connection.slot);
        connection.handshake.confirm();
        connection.data->on_received(packet, now_);
      }
    }
    drain(/*expecting=*/true);
    if (answers_.size() + connections_.size() > kMostRemembered ||
        responder_.counters().probes > 0) {
      fail(fmt::format("cannot follow over {} connections or {} answers", kSlots, kMostRemembered));
    }
  }

  void hear(const mad::Mad& mad) {
    last_received_ = mad;
    last_question_ = {};
    if (!mad::is_cm_message(mad::header_of(mad))) return;
    last_question_.hear(mad, Role::kActive);
    if (cm_attribute(mad) == CmAttribute::kSidrReq) {
      if (lookups_.size() == kSlots) lookups_.erase(lookups_.begin());
      lookups_.emplace_back(id_at(mad, kSender), last_question_);
    } else if (Connection* connection = find(id_at(mad, kSender), id_at(mad, kReceiver))) {
      connection->handshake.hear(mad, Role::kActive);
    } else if (cm_attribute(mad) == CmAttribute::kReq) {
      note_register_host(mad::decode_cm<mad::Req>(mad));
    }
  }

  void note_register_host(const mad::Req& req) {
    std::erase(register_hosts_, req.local_comm_id);
    if (!judge::is_register_service(req.service_id) ||
        std::ranges::count(services_, req.service_id) > 0)
      return;
    if (register_hosts_.size() == kSlots) register_hosts_.erase(register_hosts_.begin());
    register_hosts_.push_back(req.local_comm_id);
  }

  void translate_for_model(mad::Mad& mad) {
    const Connection* connection = find(id_at(mad, kSender), id_at(mad, kReceiver));
    if (connection == nullptr || connection->closed || cm_attribute(mad) == CmAttribute::kReq)
      return;
    set_id(mad, kReceiver, connection->opened.comm_id);
    if (cm_attribute(mad) != CmAttribute::kDreq) return;
    const bool right = mad::decode_cm<mad::Dreq>(mad).remote_qpn == connection->design_qpn;
    mad::write_bits(mad.data(), kDreqQpn, Qpn::kBits, right ? connection->model_qpn.value : 0);
  }

  void drain(bool expecting) {
    while (const auto event = responder_.poll_event()) {
      if (event->kind == ref::EventKind::kOpened) {
        connections_.push_back({event->slot, slots_[event->slot], event->qp.qp_num,
                                mad::decode_cm<mad::Req>(last_received_), last_question_});
      } else if (event->kind == ref::EventKind::kClosed) {
        close(event->slot);
      }
    }
    while (const auto datagram = responder_.poll_transmit()) {
      if (!expecting) continue;
      // One answer will do for a question that is asked again before it.
      const bool repeat = std::ranges::any_of(answers_, [&](const Answer& answer) {
        return answer.required && answer.datagram.mad == datagram->mad;
      });
      answers_.push_back({*datagram, now_ + settings_.answer_time, !repeat, last_question_});
    }
  }

  void close(std::size_t slot) {
    for (Connection& connection : connections_) {
      if (connection.slot != slot || connection.closed) continue;
      connection.closed = now_;
      for (Answer& answer : answers_) {
        if (id_at(answer.datagram.mad, kSender) == connection.opened.comm_id)
          answer.required = false;
      }
    }
  }

  // What the design sends.

  // Data for a queue pair that was set up by hand is not ours to judge.
  void judge_data(const mad::Packet& packet) {
    const auto open_with = [&](auto qpn_of) {
      return std::ranges::find_if(connections_, [&](const Connection& each) {
        return each.data && !each.closed && each.data->is_for_peer(packet) &&
               qpn_of(each) == packet.bth.destination_qp;
      });
    };
    auto owner = open_with([](const Connection& each) { return each.req.local_qpn; });
    if (owner == connections_.end())
      owner = open_with([](const Connection& each) { return each.design_qpn; });
    if (owner == connections_.end()) return;
    if (const Departure departure = owner->data->on_sent(packet, now_)) fail("data " + *departure);
  }

  // Gives the first fault. A note is printed once, and the simulation goes on.
  Departure tell(std::string_view type, const judge::Findings& found) {
    const auto words = [](const judge::Finding& each) {
      return fmt::format("{}: {}: {}. {}", each.field, each.code, each.cause, each.fix);
    };
    if (const judge::Finding* fault = found.first_fault()) return words(*fault);
    for (const judge::Finding& each : found.findings) {
      if (noted_.repeat(each.code, each.field)) continue;
      noted_.note(each);
      note(fmt::format("note: {} {}", type, words(each)));
    }
    return std::nullopt;
  }

  Departure hold_to_rules(judge::Handshake& handshake, const mad::Mad& sent) {
    judge::Findings found;
    handshake.take(sent, Role::kPassive, 0, found);
    return tell(trace::type_of(sent), found);
  }

  // Whether a design has registers is its own choice, and the model has none. `check` judges them.
  bool answers_for_registers(const mad::Mad& sent) {
    const CommId host = id_at(sent, kReceiver);
    if (std::ranges::count(register_hosts_, host) == 0) return false;
    std::erase_if(answers_,
                  [&](const Answer& each) { return id_at(each.datagram.mad, kReceiver) == host; });
    return true;
  }

  Departure judge_sidr_rep(const mad::Mad& sent) {
    if (lookups_.empty()) return "is unexpected: nothing called for it";
    const auto asked = std::find_if(lookups_.rbegin(), lookups_.rend(), [&](const auto& each) {
      return each.first == id_at(sent, kSender);
    });
    return hold_to_rules(asked != lookups_.rend() ? asked->second : lookups_.back().second, sent);
  }

  Departure judge_sent(const mad::Datagram& sent) {
    const CmAttribute attribute = cm_attribute(sent.mad);
    const CommId peer = id_at(sent.mad, kReceiver);
    const auto same_type = [&](const Answer& a) {
      return cm_attribute(a.datagram.mad) == attribute;
    };
    const auto same_peer = [&](const Answer& a) {
      return id_at(a.datagram.mad, kReceiver) == peer;
    };

    if (Answer* answer = awaited([&](const Answer& a) { return same_type(a) && same_peer(a); })) {
      return settle(*answer, sent);
    }
    if (Answer* answer = awaited(same_peer); answer != nullptr && excuses(*answer, sent.mad)) {
      if (Departure fault = hold_to_rules(answer->question, sent.mad)) return fault;
      return compare_addresses(answer->datagram.path, sent.path);
    }
    if (Connection* connection = find(peer, id_at(sent.mad, kSender))) {
      if (may_volunteer(sent.mad)) return judge_volunteered(*connection, sent);
    }
    if (Answer* answer = awaited(same_type)) return settle(*answer, sent);
    if (const Answer* answer = awaited(same_peer)) return wrong_type(*answer, sent.mad);
    if (Connection* connection = may_volunteer(sent.mad) ? find_by_either(sent.mad) : nullptr) {
      if (Departure fault = hold_to_rules(connection->handshake, sent.mad)) return fault;
    }
    return fmt::format("is unexpected: nothing called for it (local_comm_id {}, remote_comm_id {})",
                       id_at(sent.mad, kSender), peer);
  }

  static std::string wrong_type(const Answer& answer, const mad::Mad& sent) {
    std::string text =
        fmt::format("is unexpected: the model sends {}", trace::type_of(answer.datagram.mad));
    if (cm_attribute(sent) != CmAttribute::kRej) return text;
    return fmt::format("with reason {} {}",
                       static_cast<unsigned>(mad::decode_cm<mad::Rej>(sent).reason), text);
  }

  Departure settle(const Answer& awaited_answer, const mad::Datagram& sent) {
    Answer answer = awaited_answer;
    answers_.erase(answers_.begin() + (&awaited_answer - answers_.data()));
    const mad::Datagram& model = answer.datagram;
    if (Departure departure = compare_addresses(model.path, sent.path)) return departure;
    Connection* connection = find_by_model(id_at(model.mad, kSender));
    judge::Handshake& handshake = connection != nullptr ? connection->handshake : answer.question;
    if (Departure fault = hold_to_rules(handshake, sent.mad)) return fault;
    if (Departure departure = compare_decisions(model.mad, sent.mad)) return departure;
    const bool is_rep = connection != nullptr && cm_attribute(model.mad) == CmAttribute::kRep;
    return is_rep ? adopt_choices(*connection, sent.mad) : std::nullopt;
  }

  Departure adopt_choices(Connection& connection, const mad::Mad& sent) {
    if (connection.has_rep) return std::nullopt;
    const auto rep = mad::decode_cm<mad::Rep>(sent);
    const Qpn qpn = connection.opened.peer.type == QpType::kXrc ? rep.local_eecn : rep.local_qpn;
    for (const Connection& other : connections_) {
      if (!other.has_rep || other.closed) continue;
      if (other.design_id != rep.local_comm_id && other.design_qpn != qpn) continue;
      return fmt::format("reuses the local_comm_id {} or the QPN {} of an open connection",
                         other.design_id, other.design_qpn);
    }
    connection.has_rep = true;
    connection.design_id = rep.local_comm_id;
    connection.design_qpn = qpn;
    connection.data.emplace(connection.req, rep);
    return std::nullopt;
  }

  // In place of the answer to a REQ, a design may ask for time, or refuse for a reason of its own.
  bool excuses(Answer& answer, const mad::Mad& sent) {
    const mad::Mad& model = answer.datagram.mad;
    if (cm_attribute(sent) == CmAttribute::kMra) {
      const auto mra = mad::decode_cm<mad::Mra>(sent);
      answer.due = std::max(answer.due, now_ + mad::timeout_of(mra.service_timeout));
      return true;
    }
    const Connection* connection = find_by_model(id_at(model, kSender));
    if (cm_attribute(sent) != CmAttribute::kRej || connection == nullptr || connection->has_rep)
      return false;
    const auto rej = mad::decode_cm<mad::Rej>(sent);
    if (rej.message_rejected != mad::Rejected::kReq || !is_own_refusal(rej.reason)) return false;
    end_in_model(*connection);
    return true;
  }

  static bool may_volunteer(const mad::Mad& sent) {
    const CmAttribute attribute = cm_attribute(sent);
    return attribute == CmAttribute::kRep || attribute == CmAttribute::kDreq ||
           attribute == CmAttribute::kRej;
  }

  // A design repeats its REP, disconnects or gives a handshake up when it sees fit.
  Departure judge_volunteered(Connection& connection, const mad::Datagram& sent) {
    ref::Slot slot = connection.opened;
    slot.comm_id = connection.design_id;
    slot.send = ref::Send::kDreq;
    mad::Datagram dreq;
    ref::write_message(config_, slot, connection.design_qpn, dreq);
    if (Departure departure = compare_addresses(dreq.path, sent.path)) return departure;

    if (cm_attribute(sent.mad) != CmAttribute::kRep) end_in_model(connection);
    return hold_to_rules(connection.handshake, sent.mad);
  }

  void end_in_model(const Connection& connection) {
    if (connection.closed) return;
    responder_.disconnect(connection.slot);
    drain(/*expecting=*/false);
  }

  // Look-ups.

  template <class Test>
  Answer* awaited(Test test) {
    const auto found = std::ranges::find_if(answers_, test);
    return found != answers_.end() ? &*found : nullptr;
  }

  // The newest, in case the design has used an ID again.
  Connection* find(CommId peer, CommId design) {
    const auto found = std::find_if(connections_.rbegin(), connections_.rend(), [&](const auto& c) {
      return c.has_rep && c.design_id == design && c.opened.peer.comm_id == peer;
    });
    return found != connections_.rend() ? &*found : nullptr;
  }

  // For a message with one ID wrong, or the two swapped.
  Connection* find_by_either(const mad::Mad& sent) {
    const auto found = std::find_if(connections_.rbegin(), connections_.rend(), [&](const auto& c) {
      const CommId peer = c.opened.peer.comm_id;
      return c.has_rep && (id_at(sent, kReceiver) == peer || id_at(sent, kSender) == peer ||
                           id_at(sent, kSender) == c.design_id);
    });
    return found != connections_.rend() ? &*found : nullptr;
  }

  Connection* find_by_model(CommId id) {
    const auto found = std::ranges::find_if(
        connections_, [&](const Connection& each) { return each.opened.comm_id == id; });
    return found != connections_.end() ? &*found : nullptr;
  }

  // After one departure the model's state says nothing about the design's.
  void fail(std::string text) {
    if (!std::exchange(failed_, true)) note(std::move(text));
  }

  Settings settings_;
  std::vector<ServiceId> services_;
  ref::Config config_;
  std::vector<ref::Slot> slots_{kSlots};
  ref::Responder responder_;
  std::vector<Connection> connections_;
  std::vector<Answer> answers_;
  std::vector<std::pair<CommId, judge::Handshake>> lookups_;
  std::vector<CommId> register_hosts_;
  mad::Mad last_received_{};
  judge::Handshake last_question_;
  judge::Findings noted_;
  Time now_{};
  std::uint32_t checked_ = 0;
  bool failed_ = false;
};

}  // namespace

Made make_scoreboard(const Settings& settings) {
  return std::unique_ptr<Model>{std::make_unique<Scoreboard>(settings)};
}

}  // namespace fpgacm::hdl
