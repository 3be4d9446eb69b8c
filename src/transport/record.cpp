#include "transport/record.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "transport/capture_writer.hpp"
#include "transport/table.hpp"
#include "transport/wrapper.hpp"

namespace fpgacm::transport {
namespace {

constexpr std::size_t kSegmentData = mad::kMadSize - kTableHeaderSize;
// An RMPP payload length also counts the SA header of each segment.
constexpr std::size_t kSaHeaderSize = 20;

std::size_t segment_count(Bytes table) {
  return std::max<std::size_t>(1,
                               (table.size() - kTableHeaderSize + kSegmentData - 1) / kSegmentData);
}

mad::Mad segment_of(Bytes table, std::size_t index) {
  const Bytes records = table.subspan(kTableHeaderSize);
  const Bytes rest = records.subspan(index * kSegmentData);
  const Bytes data = rest.first(std::min(rest.size(), kSegmentData));
  const bool first = index == 0;
  const bool last = data.size() == rest.size();
  std::size_t length = last ? data.size() + kSaHeaderSize : 0;
  if (first) length = records.size() + segment_count(table) * kSaHeaderSize;

  mad::Mad segment{};
  std::copy_n(table.begin(), kTableHeaderSize, segment.begin());
  std::copy(data.begin(), data.end(), segment.begin() + kTableHeaderSize);
  mad::write_bits(segment.data(), mad::at(24), 16, 0x0101);
  mad::write_bits(segment.data(), mad::at(26, 5), 3, 1U | (first ? 2U : 0U) | (last ? 4U : 0U));
  mad::write_bits(segment.data(), mad::at(28), 32, index + 1);
  mad::write_bits(segment.data(), mad::at(32), 32, length);
  return segment;
}

class Recorder final : public Wrapper {
 public:
  Recorder(std::unique_ptr<Transport> inner, CaptureWriter writer)
      : Wrapper(std::move(inner)),
        writer_(std::move(writer)),
        epoch_(std::chrono::system_clock::now().time_since_epoch() - Wrapper::now()) {}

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
    for (std::size_t i = 0; i < segment_count(payload); ++i) {
      const mad::Mad segment = segment_of(payload, i);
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
