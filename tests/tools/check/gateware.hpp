// A device with one queue pair and many faults at once, each of a kind that real gateware has.
#pragma once

#include "mad/syndrome.hpp"
#include "tools/check/rig.hpp"

namespace fpgacm::test {

class Gateware final : public CheckRig {
 public:
  void service() override {
    while (const auto packet = board->receive()) {
      const auto datagram = mad::datagram_of(*packet);
      datagram ? take(*datagram) : take_data(*packet);
    }
    if (wire->now() < next_deadline()) return;
    if (state_ == State::kRepSent && repeats_++ < req_.max_cm_retries) return send_rep();
    enter(state_ == State::kDreqSent ? State::kTimeWait : State::kListen);
  }

  [[nodiscard]] Time next_deadline() const override {
    return state_ == State::kListen || state_ == State::kEstablished ? kNever : due_;
  }

  int time_wait_factor = 1;  ///< As in a slow simulation.
  int dreqs_until_dead = -1;
  bool is_haunted = true;  ///< After some disconnects, it ends the next connection unasked.

 private:
  enum class State : std::uint8_t { kListen, kRepSent, kEstablished, kDreqSent, kTimeWait };
  static constexpr CommId kId{0x600d'f00d};
  static constexpr Qpn kQpn{0x4242};
  static constexpr Psn kPsn{0xabcdef};
  static constexpr std::size_t kMtu = 1024;

  void enter(State state) {
    state_ = state;
    const int factor = state == State::kTimeWait ? time_wait_factor : 1;
    due_ = wire->now() + factor * mad::timeout_of(req_.local_cm_response_timeout);
  }

  void send(const auto& message, mad::Datagram answered) {
    static_cast<void>(mad::encode_cm(message, mad::header_of(answered.mad).tid, answered.mad));
    must(board->send(mad::packet_of(answered)));
  }

  void send_rep() {
    send(mad::Rep{.local_comm_id = kId,
                  .remote_comm_id = req_.local_comm_id,
                  .local_qpn = kQpn,
                  .starting_psn = kPsn,
                  .local_ca_guid = kDevice},
         opener_);
    enter(State::kRepSent);
  }

  void send_dreq() {
    send(mad::Dreq{kId, req_.local_comm_id, req_.local_qpn}, opener_);
    enter(State::kDreqSent);
  }

  void take(const mad::Datagram& in) {
    using enum mad::CmAttribute;
    if (dreqs_until_dead == 0 || state_ == State::kTimeWait ||
        !mad::is_cm_message(mad::header_of(in.mad)))
      return;
    const mad::CmAttribute attribute = mad::cm_attribute(in.mad);
    if (attribute == kReq) return take_req(in, mad::decode_cm<mad::Req>(in.mad));
    const auto ids = mad::decode_cm<mad::Dreq>(in.mad);
    if (state_ == State::kListen || ids.local_comm_id != peer_) return;
    if (attribute == kRej && state_ == State::kRepSent) enter(State::kListen);
    if (attribute == kDrep && state_ == State::kDreqSent) enter(State::kTimeWait);
    if (attribute == kRtu && state_ == State::kRepSent) {
      enter(State::kEstablished);
      if (std::exchange(has_old_error_, false)) send_dreq();
    }
    if (attribute != kDreq || ids.remote_qpn != kQpn) return;
    enter(State::kTimeWait);  // With no DREP.
    has_old_error_ = is_haunted && random_.next() % 2 == 0;
    if (dreqs_until_dead > 0) --dreqs_until_dead;
  }

  void take_req(const mad::Datagram& in, const mad::Req& req) {
    const auto refuse = [&](RejectReason reason) {
      send(mad::Rej{.remote_comm_id = req.local_comm_id, .reason = reason}, in);
    };
    if (req.service_id != kDefaultService) return refuse(RejectReason::kInvalidServiceId);
    if (req.transport_service_type != mad::TransportService::kRc)
      return refuse(RejectReason::kInvalidTransportType);
    if (state_ == State::kListen) {
      req_ = req;
      opener_ = in;
      peer_ = req.local_comm_id;
      expected_ = kPsn;
      repeats_ = 0;
      return send_rep();
    }
    if (req.local_comm_id == req_.local_comm_id) {
      if (state_ == State::kRepSent) send_rep();
    } else if (state_ == State::kEstablished && req.local_qpn == req_.local_qpn) {
      refuse(RejectReason::kStaleConnection);
      peer_ = req_.local_comm_id;
      send_dreq();
    } else if (state_ == State::kEstablished) {
      peer_ = req.local_comm_id;  // It says nothing, and from now on misses its own peer's DREQ.
    }
  }

  // It does not acknowledge a duplicate, which only a scenario with data can find.
  void take_data(const mad::Packet& packet) {
    namespace syndrome = mad::syndrome;
    if (state_ != State::kRepSent && state_ != State::kEstablished) return;
    const std::uint32_t lead = (packet.bth.psn.value - expected_.value) & Psn::kMax;
    if (lead > Psn::kMax / 2) return;
    const mad::Operation operation = mad::operation_of(packet.bth.opcode);
    std::uint8_t answer = syndrome::kAck;
    if (operation == mad::Operation::kSendFirst && packet.payload.size() != kMtu) answer = 0x61;
    if (operation == mad::Operation::kWriteOnly && !packet.payload.empty())
      answer = syndrome::kAccess;
    if (lead > 0) answer = syndrome::kSequence;
    must(
        board->send({.path = packet.path,
                     .bth = {.opcode = mad::opcode(mad::Service::kRc, mad::Operation::kAcknowledge),
                             .destination_qp = req_.local_qpn,
                             .psn = expected_},
                     .aeth = {answer, 0}}));
    if (answer == syndrome::kAck) ++expected_.value;
  }

  State state_ = State::kListen;
  mad::Random random_{3};
  mad::Datagram opener_;
  mad::Req req_;
  CommId peer_;
  Psn expected_;
  unsigned repeats_ = 0;
  bool has_old_error_ = false;
  Time due_{};
};

}  // namespace fpgacm::test
