#include "transport/record/record.hpp"

#include <chrono>
#include <utility>

#include "transport/record/capture_writer.hpp"
#include "transport/table.hpp"
#include "transport/wrapper.hpp"

namespace fpgacm::transport {
namespace {

class Recorder final : public Wrapper {
 public:
  Recorder(std::unique_ptr<Transport> inner, CaptureWriter writer)
      : Wrapper(std::move(inner)),
        writer_(std::move(writer)),
        epoch_(std::chrono::system_clock::now().time_since_epoch() - Wrapper::now()) {
    watch_dropped([this](const Path& path, Bytes frame) {
      if (written_) written_ = writer_.write_frame(epoch_ + now(), path.reversed(), frame);
    });
  }

  Result<> send(const mad::Packet& packet) override {
    Result<> sent = Wrapper::send(packet);
    if (sent) write(packet);
    return sent;
  }

  std::optional<mad::Packet> receive() override {
    auto packet = Wrapper::receive();
    if (packet) write_received(*packet);
    return packet;
  }

  [[nodiscard]] Result<> health() const override { return written_ ? Wrapper::health() : written_; }

 private:
  void write(const mad::Packet& packet) {
    if (written_) written_ = writer_.write(epoch_ + now(), packet);
  }

  void write_received(mad::Packet packet) {
    packet.path = packet.path.reversed();
    const Bytes payload = packet.payload;
    if (!port().reassembles_tables || !mad::is_management(packet) || !is_table(payload)) {
      write(packet);
      return;
    }
    const Bytes records = payload.subspan(sa::kDataOffset);
    for (std::size_t i = 0; i < segment_count(records); ++i) {
      const mad::Mad segment = segment_of(sa::headers_of(payload), records, i);
      packet.payload = segment;
      write(packet);
    }
  }

  CaptureWriter writer_;
  Duration epoch_;  // From 1970 to the transport's time zero.
  Result<> written_;
};

}  // namespace

Result<std::unique_ptr<Transport>> record(std::unique_ptr<Transport> inner,
                                          const std::string& path) {
  auto writer = CaptureWriter::create(path, inner->port().link);
  if (!writer) return writer.error();
  return std::unique_ptr<Transport>{
      std::make_unique<Recorder>(std::move(inner), std::move(*writer))};
}

}  // namespace fpgacm::transport
