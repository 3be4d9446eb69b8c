// "The least that a device must do" in docs/hardware-guide.md, and nothing else. It has one slot,
// takes RC only, and shares no logic with the reference device.
#pragma once

#include <vector>

#include <fpgacm/ids.hpp>

#include "mad/cm_codec.hpp"
#include "mad/random.hpp"
#include "mad/timing.hpp"

namespace fpgacm::test {

class MinimalDevice {
 public:
  void take(const mad::Datagram& datagram, Time now) {
    const mad::Header header = mad::header_of(datagram.mad);
    if (now < deaf_until_ || header.base_version != 1 || header.mgmt_class != mad::MadClass::kCm ||
        header.class_version != mad::kClassVersion)
      return;
    from_ = datagram;
    now_ = now;
    on<mad::Req>(&MinimalDevice::take_req);
    on<mad::Rtu>(&MinimalDevice::take_rtu);
    on<mad::Rej>(&MinimalDevice::take_rej);
    on<mad::Dreq>(&MinimalDevice::take_dreq);
  }

  void advance(Time now) {
    now_ = now;
    if (now < next_deadline()) return;
    if (repeats_++ < req_.max_cm_retries) return send_rep();
    state_ = State::kFree;
  }

  [[nodiscard]] Time next_deadline() const { return state_ == State::kRepSent ? due_ : kNever; }

  std::vector<mad::Datagram> outbox;
  ServiceId service = kDefaultService;
  /// Real gateware resets its queue pair then.
  Duration deaf_after_dreq{};

 private:
  enum class State : std::uint8_t { kFree, kRepSent, kEstablished };
  static constexpr Guid kGuid{0x0002'c903'0000'0777};
  static constexpr Qpn kQpn{0x11};

  template <class Message>
  void on(void (MinimalDevice::*handle)(const Message&)) {
    if (mad::cm_attribute(from_.mad) == Message::kAttribute)
      (this->*handle)(mad::decode_cm<Message>(from_.mad));
  }

  void send(const auto& message, mad::Datagram answered) {
    static_cast<void>(mad::encode_cm(message, mad::header_of(answered.mad).tid, answered.mad));
    outbox.push_back(answered);
  }

  void send_rep() {
    send(rep_, opener_);
    due_ = now_ + mad::timeout_of(req_.local_cm_response_timeout);
  }

  [[nodiscard]] bool is_ours(const auto& message) const {
    return state_ != State::kFree && message.local_comm_id == req_.local_comm_id &&
           message.remote_comm_id == rep_.local_comm_id;
  }

  void refuse(const mad::Req& req, RejectReason reason) {
    send(mad::Rej{.remote_comm_id = req.local_comm_id, .reason = reason}, from_);
  }

  void take_req(const mad::Req& req) {
    if (state_ != State::kFree && req.local_comm_id == req_.local_comm_id &&
        req.local_ca_guid == req_.local_ca_guid) {
      if (state_ == State::kRepSent) send_rep();
      return;
    }
    if (req.service_id != service) return refuse(req, RejectReason{8});
    if (req.transport_service_type != mad::TransportService::kRc)
      return refuse(req, RejectReason{9});
    if (state_ != State::kFree)
      send(mad::Dreq{rep_.local_comm_id, req_.local_comm_id, req_.local_qpn}, opener_);
    req_ = req;
    opener_ = from_;
    rep_ = {.local_comm_id = random_.comm_id(),
            .remote_comm_id = req.local_comm_id,
            .local_qpn = kQpn,
            .starting_psn = Psn{static_cast<std::uint32_t>(random_.next()) & Psn::kMax},
            .local_ca_guid = kGuid};
    state_ = State::kRepSent;
    repeats_ = 0;
    send_rep();
  }

  void take_rtu(const mad::Rtu& rtu) {
    if (is_ours(rtu)) state_ = State::kEstablished;
  }

  void take_rej(const mad::Rej& rej) {
    const bool cancels = rej.local_comm_id == req_.local_comm_id && rej.remote_comm_id == CommId{};
    if (is_ours(rej) || cancels) state_ = State::kFree;
  }

  void take_dreq(const mad::Dreq& dreq) {
    if (is_ours(dreq)) {
      if (dreq.remote_qpn != kQpn) return;
      state_ = State::kFree;
      deaf_until_ = now_ + deaf_after_dreq;
    }
    send(mad::Drep{dreq.remote_comm_id, dreq.local_comm_id}, from_);
  }

  State state_ = State::kFree;
  mad::Random random_{7};
  mad::Datagram from_;
  mad::Datagram opener_;
  mad::Req req_;
  mad::Rep rep_;
  unsigned repeats_ = 0;
  Time now_{};
  Time due_{};
  Time deaf_until_{};
};

}  // namespace fpgacm::test
