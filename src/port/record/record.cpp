#include "port/record/record.hpp"

#include <unistd.h>

#include <chrono>
#include <mutex>
#include <utility>

#include "port/record/capture_writer.hpp"
#include "port/table.hpp"
#include "port/wrapper.hpp"

namespace fpgacm::port {
namespace {

// The file of a port and of its data ports. One lock and one buffer keep cause ahead of effect.
struct Capture {
  explicit Capture(CaptureWriter opened) : writer(std::move(opened)) {}

  void buffer(Time time, const mad::Packet& packet) {
    if (!written) return;
    if (Result<> result = writer.buffer(time, packet); !result) written = std::move(result);
  }
  void flush() {
    if (written) written = writer.flush();
  }

  std::mutex mutex;
  CaptureWriter writer;
  Result<> written;
};

class Recorder final : public Wrapper {
 public:
  Recorder(std::unique_ptr<Transport> inner, std::shared_ptr<Capture> capture, Duration epoch)
      : Wrapper(std::move(inner)), capture_(std::move(capture)), epoch_(epoch) {
    watch_dropped([this](const Path& path, Bytes frame) {
      const std::scoped_lock lock{capture_->mutex};
      Result<>& written = capture_->written;
      if (written) written = capture_->writer.write_frame(epoch_ + now(), path.reversed(), frame);
    });
  }

  ~Recorder() override {
    // A forked child would write its parent's packets a second time.
    if (has_buffered_ && ::getpid() == process_) flush();
  }

  Result<> send(const mad::Packet& packet) override {
    const std::scoped_lock lock{capture_->mutex};
    Result<> sent = Wrapper::send(packet);
    if (sent) capture_->buffer(epoch_ + now(), packet);
    has_buffered_ = holding_;
    if (!holding_) capture_->flush();
    return sent;
  }

  void hold_sends() override {
    holding_ = true;
    Wrapper::hold_sends();
  }

  std::size_t release_sends() override {
    holding_ = false;
    const std::size_t refused = Wrapper::release_sends();
    if (has_buffered_) flush();
    return refused;
  }

  std::optional<mad::Packet> receive() override {
    auto packet = Wrapper::receive();
    if (packet) buffer_received(*packet);
    if (has_buffered_ && (!packet || !has_backlog())) flush();
    return packet;
  }

  Result<std::unique_ptr<Transport>> open_data_port(Qpn first_qpn) override {
    auto data_port = inner().open_data_port(first_qpn);
    if (!data_port || !*data_port) return data_port;
    return std::unique_ptr<Transport>{
        std::make_unique<Recorder>(std::move(*data_port), capture_, epoch_)};
  }

  // It flushes, so that a good answer holds for every packet so far.
  [[nodiscard]] Result<> health() const override {
    const std::scoped_lock lock{capture_->mutex};
    capture_->flush();
    return capture_->written ? Wrapper::health() : capture_->written;
  }

 private:
  void flush() {
    const std::scoped_lock lock{capture_->mutex};
    capture_->flush();
    has_buffered_ = false;
  }

  void buffer_received(mad::Packet packet) {
    const std::scoped_lock lock{capture_->mutex};
    has_buffered_ = true;
    packet.path = packet.path.reversed();
    const Bytes payload = packet.payload;
    if (!mad::is_management(packet) || !port().reassembles_tables || !is_table(payload)) {
      capture_->buffer(epoch_ + now(), packet);
      return;
    }
    const Bytes records = payload.subspan(sa::kDataOffset);
    for (std::size_t i = 0; i < segment_count(records); ++i) {
      const mad::Mad segment = segment_of(sa::headers_of(payload), records, i);
      packet.payload = segment;
      capture_->buffer(epoch_ + now(), packet);
    }
  }

  std::shared_ptr<Capture> capture_;
  Duration epoch_;  // From 1970 to the transport's time zero.
  pid_t process_ = ::getpid();
  bool holding_ = false;
  bool has_buffered_ = false;
};

}  // namespace

Result<std::unique_ptr<Transport>> record(std::unique_ptr<Transport> inner, const std::string& path,
                                          bool overwrite) {
  auto writer = CaptureWriter::create(path, inner->port().link,
                                      overwrite ? Replace::kAnything : Replace::kNothing);
  if (!writer) return writer.error();
  const Duration epoch = std::chrono::system_clock::now().time_since_epoch() - inner->now();
  return std::unique_ptr<Transport>{std::make_unique<Recorder>(
      std::move(inner), std::make_shared<Capture>(std::move(*writer)), epoch)};
}

}  // namespace fpgacm::port
