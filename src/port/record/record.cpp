#include "port/record/record.hpp"

#include <chrono>
#include <utility>

#include "port/record/capture_queue.hpp"
#include "port/table.hpp"
#include "port/wrapper.hpp"

namespace fpgacm::port {
namespace {

using WhenFull = CaptureQueue::WhenFull;

// Its sender does not wait for us, so to wait for the file would lose data.
bool is_unreliable_data(const mad::Packet& packet) {
  const mad::Service service = mad::service_of(packet.bth.opcode);
  return service == mad::Service::kUc ||
         (service == mad::Service::kUd && !mad::is_management(packet));
}

class Recorder final : public Wrapper {
 public:
  Recorder(std::unique_ptr<Transport> inner, std::shared_ptr<CaptureQueue> capture, Duration epoch)
      : Wrapper(std::move(inner)), capture_(std::move(capture)), epoch_(epoch) {
    watch_dropped([this](const Path& path, Bytes frame) {
      const CaptureQueue::Lock held = capture_->lock_with_room(WhenFull::kWait);
      capture_->add_frame(held, epoch_ + now(), path.reversed(), frame);
      has_buffered_ = true;
    });
  }

  ~Recorder() override { flush(); }

  Result<> send(const mad::Packet& packet) override {
    Result<> sent = send_and_buffer(packet);
    if (!holding_) flush();
    return sent;
  }

  void hold_sends() override {
    holding_ = true;
    Wrapper::hold_sends();
  }

  std::size_t release_sends() override {
    holding_ = false;
    const std::size_t refused = Wrapper::release_sends();
    flush();
    return refused;
  }

  std::optional<mad::Packet> receive() override {
    auto packet = Wrapper::receive();
    if (packet) buffer_received(*packet);
    if (!packet || !has_backlog()) flush();
    return packet;
  }

  Result<std::unique_ptr<Transport>> open_data_port(Qpn first_qpn) override {
    auto data_port = inner().open_data_port(first_qpn);
    if (!data_port || !*data_port) return data_port;
    return std::unique_ptr<Transport>{
        std::make_unique<Recorder>(std::move(*data_port), capture_, epoch_)};
  }

  [[nodiscard]] Result<> health() const override {
    const Result<> written = capture_->health();
    return written ? Wrapper::health() : written;
  }

 private:
  void flush() {
    if (!std::exchange(has_buffered_, false)) return;
    if (std::exchange(has_mad_, false)) {
      capture_->flush_and_linger();
    } else {
      capture_->flush();
    }
  }

  void buffer(const CaptureQueue::Lock& held, const mad::Packet& packet) {
    capture_->add(held, epoch_ + now(), packet);
    has_buffered_ = true;
    has_mad_ |= mad::is_management(packet);
  }

  // Under one lock, or another thread could record the answer first.
  Result<> send_and_buffer(const mad::Packet& packet) {
    const CaptureQueue::Lock held = capture_->lock_with_room(WhenFull::kWait);
    Result<> sent = Wrapper::send(packet);
    if (sent) buffer(held, packet);
    return sent;
  }

  void buffer_received(mad::Packet packet) {
    const CaptureQueue::Lock held = capture_->lock_with_room(
        is_unreliable_data(packet) ? WhenFull::kStopRecording : WhenFull::kWait);
    packet.path = packet.path.reversed();
    const Bytes payload = packet.payload;
    if (!mad::is_management(packet) || !port().reassembles_tables || !is_table(payload)) {
      buffer(held, packet);
      return;
    }
    const Bytes records = payload.subspan(sa::kDataOffset);
    for (std::size_t i = 0; i < segment_count(records); ++i) {
      const mad::Mad segment = segment_of(sa::headers_of(payload), records, i);
      packet.payload = segment;
      buffer(held, packet);
    }
  }

  std::shared_ptr<CaptureQueue> capture_;
  Duration epoch_;  // From 1970 to the transport's time zero.
  bool holding_ = false;
  bool has_buffered_ = false;
  bool has_mad_ = false;  // Among those.
};

}  // namespace

Result<std::unique_ptr<Transport>> record(std::unique_ptr<Transport> inner, const std::string& path,
                                          bool overwrite) {
  auto file = CaptureFile::open(path, overwrite ? Replace::kAnything : Replace::kNothing);
  if (!file) return file.error();
  // Virtual time stands still while a write blocks.
  const bool is_real_time = inner->descriptor() >= 0;
  auto capture = CaptureQueue::start(std::move(*file), inner->port().link, is_real_time);
  if (!capture) return capture.error();
  const Duration epoch = std::chrono::system_clock::now().time_since_epoch() - inner->now();
  return std::unique_ptr<Transport>{
      std::make_unique<Recorder>(std::move(inner), std::move(*capture), epoch)};
}

}  // namespace fpgacm::port
