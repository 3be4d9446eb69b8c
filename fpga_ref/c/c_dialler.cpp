// The active role through C: the SA client and the full CM engine, for one connection.
#include "cm/engine.hpp"
#include "fpga_ref/c/bridge.hpp"
#include "mad/ip_cm.hpp"
#include "mad/qp_rules.hpp"
#include "sa/client.hpp"

using namespace fpgacm;

namespace {

constexpr std::uint8_t kCallResponseTimeout = 17;  // 537 ms
constexpr Duration kHangUpPatience = std::chrono::seconds{5};

class Dialler {
 public:
  explicit Dialler(const fpgacm_dialler_config& config) : config_(config), random_(config.seed) {}

  const char* connect(const fpgacm_call& call) {
    if (state_ != State::kIdle) return "a call is under way";
    if (!mad::is_data_qp(Qpn{call.qpn})) return "the QPN must be 2 to 0xfffffe";
    if (call.type > FPGACM_XRC) return "the QP type must be RC, UC or XRC";
    if (!is_valid(static_cast<Mtu>(call.path.mtu))) return "the MTU must be 256 to 4096";
    const ServiceId service{call.service_id};
    const std::size_t start = mad::port_space(service) ? mad::IpCmHeader::kSize : 0;
    if (call.private_data_size > data_.size() - start) return "the private data is too long";
    data_ = {};
    std::copy_n(call.private_data, call.private_data_size, data_.begin() + start);
    call_ = call;
    deadline_ = after(now_, duration_of(call.timeout));
    // A new engine, so that the last call's TimeWait does not hold the one slot.
    engine_.emplace(cm::Config{.ca_guid = Guid{config_.node_guid}, .seed = random_.next()},
                    storage_.view());
    handle_ = {};
    if (call.sm_lid == 0) return send_req(std::bit_cast<Path>(call.path));
    resolve({Guid{call.peer_guid}, PKey{call.path.pkey}, service});
    return nullptr;
  }

  void disconnect() {
    if (state_ == State::kResolving) return fail(FPGACM_DISCONNECTED);
    // It refuses only if the connection is closing already.
    if (state_ == State::kCalling)
      static_cast<void>(engine_->close(now_, handle_, after(now_, kHangUpPatience)));
  }

  bool handle(const mad::Datagram& datagram) {
    const mad::Header header = mad::header_of(datagram.mad);
    if (header.mgmt_class == mad::MadClass::kSa && state_ == State::kResolving) {
      const std::uint64_t unmatched = sa_->counters().unmatched;
      sa_->handle_mad(now_, datagram.path, datagram.mad);
      return sa_->counters().unmatched == unmatched;
    }
    const cm::Slot* slot = engine_ ? engine_->inspect(handle_) : nullptr;
    // Each message that can be ours names our ID where an RTU does.
    const bool ours = slot != nullptr && mad::is_cm_message(header) &&
                      mad::cm_attribute(header) != mad::CmAttribute::kReq &&
                      mad::decode_cm<mad::Rtu>(datagram.mad).remote_comm_id == slot->local_id;
    if (ours) engine_->handle_datagram(now_, datagram);
    return ours;
  }

  void tick(std::uint32_t elapsed) {
    now_ = after(now_, duration_of(elapsed));
    if (sa_) sa_->handle_timeout(now_);
    if (engine_) engine_->handle_timeout(now_);
  }

  bool poll_event(fpgacm_event& event) {
    take_path();
    event = {.service_id = call_.service_id};
    while (const auto ours = engine_ ? engine_->poll_event() : std::nullopt) {
      if (translate(*ours, event)) return true;
    }
    if (state_ != State::kFailed) return false;
    state_ = State::kIdle;
    event.kind = FPGACM_CLOSED;
    event.cause = cause_;
    return true;
  }

  std::optional<mad::Datagram> poll_transmit() {
    if (auto query = sa_ ? sa_->poll_transmit() : std::nullopt) return query;
    return engine_ ? engine_->poll_transmit() : std::nullopt;
  }

 private:
  enum class State : std::uint8_t { kIdle, kResolving, kCalling, kFailed };

  [[nodiscard]] Duration duration_of(std::uint32_t ticks) const {
    return Duration{std::int64_t{ticks} * config_.tick_ns};
  }

  void resolve(const sa::Target& target) {
    const auto path = std::bit_cast<Path>(call_.path);
    const sa::LocalPort port{.gid = path.local_gid,
                             .lid = path.local_lid,
                             .sm_lid = Lid{call_.sm_lid},
                             .mtu = path.mtu,
                             .pkeys = sa::PKeyTable{{&path.pkey, 1}}};
    sa_.emplace(port, std::span{&query_, 1}, std::span<sa::CacheEntry>{}, random_.next());
    sa_->resolve(now_, target, deadline_);
    state_ = State::kResolving;
  }

  void take_path() {
    const auto answer = state_ == State::kResolving ? sa_->poll_event() : std::nullopt;
    if (!answer) return;
    if (const auto* found = std::get_if<sa::Resolved>(&answer->outcome)) {
      Path path = found->path;
      path.mtu = std::min(path.mtu, static_cast<Mtu>(call_.path.mtu));
      if (engine_->reroute(now_, handle_, path)) {
        state_ = State::kCalling;
      } else if (send_req(path) != nullptr) {
        fail(FPGACM_NO_SA);
      }
    } else if (const auto* failure = std::get_if<sa::Failure>(&answer->outcome)) {
      fail(failure->cause <= sa::Cause::kNoPath ? FPGACM_UNKNOWN_PEER : FPGACM_NO_SA);
    }
  }

  const char* send_req(const Path& path) {
    const ServiceId service{call_.service_id};
    if (mad::port_space(service)) {
      const auto port = static_cast<std::uint16_t>(random_.next() | 0x8000U);
      static_cast<void>(
          mad::encode_at(mad::make_ip_cm_header(path.local_gid, port, path.remote_gid), data_));
    }
    const auto handle = engine_->connect(
        now_, {path,
               service,
               static_cast<QpType>(call_.type),
               {Qpn{call_.qpn}, {}, call_.responder_resources, call_.initiator_depth},
               {kCallResponseTimeout, kCallResponseTimeout, 15,
                mad::timeout_of(kCallResponseTimeout), deadline_, true},
               data_,
               /*alternate=*/{},
               /*falls_back_to_af_ib=*/true});
    if (!handle) return "a value of the path does not fit its field";
    handle_ = *handle;
    state_ = State::kCalling;
    return nullptr;
  }

  // Only before a REQ is out or between two, so the engine owes the peer nothing.
  void fail(std::uint8_t cause) {
    sa_.reset();
    engine_.reset();
    cause_ = cause;
    state_ = State::kFailed;
  }

  bool translate(const cm::Event& ours, fpgacm_event& event) {
    using Kind = cm::Event::Kind;
    if (ours.kind == Kind::kNeedsPath) {
      call_.sm_lid != 0
          ? resolve({ours.redirect, PKey{call_.path.pkey}, ServiceId{call_.service_id}})
          : fail(FPGACM_UNKNOWN_PEER);
      return false;
    }
    message_ = ours.message;
    if (const auto qp = engine_->attributes(handle_)) c::set_qp(event.qp, *qp);
    if (const cm::Slot* slot = engine_->inspect(handle_))
      event.peer_guid = slot->rep.local_ca_guid.value;
    if (ours.kind == Kind::kReply) {
      // The RTU leaves after the owner has this event.
      static_cast<void>(engine_->confirm(handle_));
      lend_private_data(sizeof(mad::Rep::private_data), event);
      event.kind = FPGACM_OPENED;
    } else if (ours.kind == Kind::kEstablished) {
      event.kind = FPGACM_ESTABLISHED;
    } else if (ours.kind == Kind::kFailed || ours.kind == Kind::kDisconnected) {
      close(ours, event);
    }
    return event.kind != 0;
  }

  void close(const cm::Event& ours, fpgacm_event& event) {
    state_ = State::kIdle;
    event.kind = FPGACM_CLOSED;
    event.cause = ours.kind == cm::Event::Kind::kFailed ? FPGACM_PEER_SILENT : FPGACM_NO_DREP;
    if (ours.cause == cm::Cause::kLocal) event.cause = FPGACM_DISCONNECTED;
    if (ours.cause == cm::Cause::kRemote) event.cause = FPGACM_PEER_DISCONNECTED;
    if (ours.cause != cm::Cause::kRejected) return;
    event.cause = FPGACM_PEER_REJECTED;
    event.reason = static_cast<std::uint16_t>(mad::decode_cm<mad::Rej>(message_).reason);
    lend_private_data(sizeof(mad::Rej::private_data), event);
  }

  void lend_private_data(std::size_t size, fpgacm_event& event) const {
    event.private_data = Bytes{message_}.last(size).data();
    event.private_data_size = size;
  }

  fpgacm_dialler_config config_;
  mad::Random random_;
  Time now_{};
  State state_ = State::kIdle;
  std::uint8_t cause_ = 0;
  fpgacm_call call_{};
  Time deadline_{};
  decltype(mad::Req::private_data) data_{};
  mad::Mad message_{};
  sa::QuerySlot query_;
  std::optional<sa::Client> sa_;
  cm::FixedStorage<1, 2 * cm::kBurst, 1> storage_;
  std::optional<cm::Engine> engine_;
  cm::Handle handle_;
};

}  // namespace

const char* fpgacm_dialler_init(fpgacm_dialler* dialler, const fpgacm_dialler_config* config) {
  if (config->tick_ns == 0 || config->tick_ns > 1'000'000'000) return "a tick must be 1 ns to 1 s";
  new (dialler) Dialler{*config};
  return nullptr;
}

const char* fpgacm_dialler_connect(fpgacm_dialler* dialler, const fpgacm_call* call) {
  return c::held<Dialler>(dialler).connect(*call);
}

void fpgacm_dialler_disconnect(fpgacm_dialler* dialler) { c::held<Dialler>(dialler).disconnect(); }

bool fpgacm_dialler_handle(fpgacm_dialler* dialler, const fpgacm_mad* mad) {
  return c::held<Dialler>(dialler).handle(c::held<mad::Datagram>(mad));
}

void fpgacm_dialler_tick(fpgacm_dialler* dialler, uint32_t elapsed) {
  c::held<Dialler>(dialler).tick(elapsed);
}

bool fpgacm_dialler_poll_event(fpgacm_dialler* dialler, fpgacm_event* event) {
  return c::held<Dialler>(dialler).poll_event(*event);
}

bool fpgacm_dialler_poll_mad(fpgacm_dialler* dialler, fpgacm_mad* mad) {
  return c::deliver(c::held<Dialler>(dialler).poll_transmit(), mad);
}
