// The active side of the full CM engine, and a queue pair, for one connection at a time.
#include <utility>

#include "cm/engine.hpp"
#include "hdl/host_data.hpp"
#include "hdl/model.hpp"
#include "mad/ip_cm.hpp"
#include "port/transport.hpp"
#include "text/format.hpp"

namespace fpgacm::hdl {
namespace {

constexpr std::size_t kEngineSlots = 256;  // All but one are for connections in TimeWait.
constexpr std::uint16_t kSourcePort = 49152;
constexpr std::uint8_t kReads = 4;

// Data waits in the queue pair while so many frames do, so the output queue cannot overflow.
constexpr std::size_t kEnoughFrames = 4;

class HostModel final : public Model {
 public:
  explicit HostModel(const Settings& settings)
      : Model(settings),
        settings_(settings),
        engine_({.ca_guid = settings.ca_guid, .seed = settings.seed}, storage_.view()),
        params_{
            .path = settings.host_path(),
            .service = settings.service_to_ask(),
            .type = settings.qp_type,
            .qp = {.qpn = settings.qpn, .responder_resources = kReads, .initiator_depth = kReads},
            .timers = {.remote_response_timeout = settings.cm_timeout,
                       .local_response_timeout = settings.cm_timeout,
                       .max_retries = settings.cm_retries}} {}

  /// Makes the next connection's queue pair, and its REQ's private data.
  Result<> prepare() {
    data_.reset();
    private_data_.clear();
    if (mad::port_space(params_.service)) {
      private_data_.resize(mad::IpCmHeader::kSize);
      static_cast<void>(mad::encode_at(
          mad::make_ip_cm_header(settings_.address, kSourcePort, settings_.peer_address),
          private_data_));
    }
    if (settings_.framing != Framing::kMad && settings_.qp_type != QpType::kXrc) {
      auto made = HostData::create(settings_, now_);
      if (!made) return text::invalid_argument("RING_BYTES: " + made.error().cause);
      data_ = std::move(*made);
      private_data_.insert(private_data_.end(), data_->record().begin(), data_->record().end());
    } else if (settings_.ring_size != 0) {
      return text::invalid_argument("RING_BYTES needs RC or UC, and a FRAMING that carries data");
    }
    private_data_.insert(private_data_.end(), settings_.private_data.begin(),
                         settings_.private_data.end());
    params_.private_data = private_data_;
    constexpr std::size_t kRoom = sizeof(mad::Req::private_data);
    if (private_data_.size() <= kRoom) return {};
    return text::invalid_argument(
        fmt::format("PRIVATE_DATA is {} bytes too long for a REQ", private_data_.size() - kRoom));
  }

  void advance(Time now) override {
    now_ = now;
    move_data();
    if (now < engine_.next_deadline()) return;
    engine_.handle_timeout(now);
    drain();
  }

  void connect() override {
    if (connection_) return note("connect ignored: the last connection has not ended");
    if (const Result<> prepared = prepare(); !prepared) return note(prepared.error().cause);
    const auto handle = engine_.connect(now_, params_);
    if (!handle) return note("connect ignored: too many closed connections are still in TimeWait");
    connection_ = *handle;
    current_ = {};
    drain();
  }

  void send(const Buffer& message) override {
    if (!connection_ || !data_)
      return note("send ignored: no connection that carries data is open");
    if (const Result<> queued = data_->send(message); !queued)
      note("send ignored: " + queued.error().cause);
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
    if (!datagram) {
      if (data_ && packet.bth.destination_qp == settings_.qpn) data_->take(packet);
      return move_data();
    }
    engine_.handle_datagram(now_, *datagram);
    drain();
  }

  void move_data() {
    if (!connection_ || !data_) return;
    const Result<> sound = data_->service(now_, outputs().received);
    bool has_more = true;
    while (has_more && (outputs().frames.size() < kEnoughFrames || !sound)) {
      const auto packet = data_->poll_transmit();
      has_more = packet.has_value();
      if (has_more) emit(*packet);
    }
    if (sound && (has_more || !data_->stream_has_ended())) return;
    stop_data(sound);
    drain();
  }

  void stop_data(const Result<>& why) {
    if (!why) note("the data has failed: " + why.error().cause);
    data_.reset();
    if (connection_) static_cast<void>(engine_.close(now_, *connection_));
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
      const Result<> started =
          data_ ? data_->start(current_.qp, current_.private_data, now_) : Result<>{};
      if (!started) return stop_data(started);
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

  Settings settings_;
  std::unique_ptr<HostData> data_;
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
  if (const Result<> prepared = model->prepare(); !prepared) return prepared.error();
  return std::unique_ptr<Model>{std::move(model)};
}

}  // namespace fpgacm::hdl
