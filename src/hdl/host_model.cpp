// The active side of the full CM engine, one connection at a time.
#include <utility>

#include "cm/engine.hpp"
#include "hdl/model.hpp"
#include "mad/ip_cm.hpp"
#include "text/format.hpp"
#include "transport/transport.hpp"

namespace fpgacm::hdl {
namespace {

constexpr std::size_t kEngineSlots = 256;  // All but one are for connections in TimeWait.
constexpr std::uint16_t kSourcePort = 49152;
constexpr std::uint8_t kReads = 4;

Path path_of(const Settings& settings, bool roce) {
  Path path{.local_gid = settings.address,
            .remote_gid = settings.peer_address,
            .mtu = settings.mtu,
            .packet_lifetime = 0};  // So that CM_TIMEOUT alone decides how long a wait is.
  if (roce) {
    path.hop_limit = transport::kRoceHopLimit;
  } else {
    path.local_lid = settings.lid;
    path.remote_lid = settings.peer_lid;
  }
  return path;
}

class HostModel final : public Model {
 public:
  explicit HostModel(const Settings& settings)
      : Model(settings),
        engine_({.ca_guid = settings.ca_guid, .seed = settings.seed}, storage_.view()),
        params_{
            .path = path_of(settings, wire().is_roce()),
            .service = settings.service,
            .type = settings.qp_type,
            .qp = {.qpn = settings.qpn, .responder_resources = kReads, .initiator_depth = kReads},
            .timers = {.remote_response_timeout = settings.cm_timeout,
                       .local_response_timeout = settings.cm_timeout,
                       .max_retries = settings.cm_retries}} {
    if (params_.service == ServiceId{}) {
      params_.service = wire().is_roce() ? kDefaultIpService : kDefaultService;
    }
    if (mad::port_space(params_.service)) {
      private_data_.resize(mad::IpCmHeader::kSize);
      static_cast<void>(mad::encode_at(
          mad::make_ip_cm_header(settings.address, kSourcePort, settings.peer_address),
          private_data_));
    }
    private_data_.insert(private_data_.end(), settings.private_data.begin(),
                         settings.private_data.end());
    params_.private_data = private_data_;
  }

  [[nodiscard]] std::size_t private_data_size() const { return private_data_.size(); }

  void advance(Time now) override {
    now_ = now;
    if (now < engine_.next_deadline()) return;
    engine_.handle_timeout(now);
    drain();
  }

  void connect() override {
    if (connection_) return note("connect ignored: the last connection has not ended");
    const auto handle = engine_.connect(now_, params_);
    if (!handle) return note("connect ignored: too many closed connections are still in TimeWait");
    connection_ = *handle;
    current_ = {};
    drain();
  }

  void disconnect(std::size_t /*slot*/) override {
    if (!connection_ || !engine_.close(now_, *connection_)) {
      return note("disconnect ignored: no connection is open");
    }
    drain();
  }

 private:
  [[nodiscard]] bool is_host() const override { return true; }

  void take(const mad::Packet& packet) override {
    const auto datagram = mad::datagram_of(packet);
    if (!datagram) return;
    engine_.handle_datagram(now_, *datagram);
    drain();
  }

  void drain() {
    while (const auto event = engine_.poll_event()) dispatch(*event);
    while (const auto datagram = engine_.poll_transmit()) emit(mad::packet_of(*datagram));
  }

  void dispatch(const cm::Event& event) {
    using Kind = cm::Event::Kind;
    if (event.kind == Kind::kReply) {
      current_.qp = engine_.attributes(event.connection).value_or(QpAttributes{});
      keep_private_data(mad::decode_cm<mad::Rep>(event.message).private_data);
      report(Event::Kind::kOpened);
      static_cast<void>(engine_.confirm(event.connection));
    } else if (event.kind == Kind::kEstablished) {
      report(Event::Kind::kEstablished);
    } else if (event.kind == Kind::kNeedsPath) {
      note("the peer redirects to another port, and a stream reaches only one");
      static_cast<void>(engine_.close(now_, event.connection));
    } else if (event.kind == Kind::kPathProposed) {
      static_cast<void>(engine_.answer_path(event.connection, mad::AprStatus::kUnsupported));
    } else if (event.kind == Kind::kFailed || event.kind == Kind::kDisconnected) {
      end(event);
    }
  }

  void end(const cm::Event& event) {
    connection_.reset();
    current_.private_data.clear();
    if (event.cause != cm::Cause::kRejected) {
      return report(event.cause == cm::Cause::kNoAnswer ? Event::Kind::kTimedOut
                                                        : Event::Kind::kClosed);
    }
    const auto rej = mad::decode_cm<mad::Rej>(event.message);
    current_.reason = rej.reason;
    keep_private_data(rej.private_data);
    report(Event::Kind::kRejected);
  }

  void keep_private_data(Bytes data) { current_.private_data.assign(data.begin(), data.end()); }

  void report(Event::Kind kind) {
    current_.kind = kind;
    raise(current_);
  }

  cm::FixedStorage<kEngineSlots> storage_;
  cm::Engine engine_;
  cm::ConnectParams params_;
  Buffer private_data_;
  std::optional<cm::Handle> connection_;
  Event current_;
  Time now_{};
};

}  // namespace

Made make_host(const Settings& settings) {
  if (settings.address.is_ipv4() != settings.peer_address.is_ipv4()) {
    return text::invalid_argument("ADDRESS and PEER_ADDRESS are of different IP versions");
  }
  auto model = std::make_unique<HostModel>(settings);
  constexpr std::size_t kRoom = sizeof(mad::Req::private_data);
  if (model->private_data_size() > kRoom) {
    return text::invalid_argument(fmt::format("PRIVATE_DATA is {} bytes too long for a REQ",
                                              model->private_data_size() - kRoom));
  }
  return std::unique_ptr<Model>{std::move(model)};
}

}  // namespace fpgacm::hdl
