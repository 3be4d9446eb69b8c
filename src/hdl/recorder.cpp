#include "hdl/recorder.hpp"

#include <utility>

namespace fpgacm::hdl {

Result<std::shared_ptr<Recorder>> Recorder::create(const std::string& path, Framing framing) {
  auto writer =
      port::CaptureWriter::create(path, Wire{framing, 0, 0}.link(), port::Replace::kSimulation);
  if (!writer) return writer.error();
  return std::make_shared<Recorder>(std::move(*writer), framing);
}

Result<> Recorder::write(Time now, Bytes frame, bool is_from_host) {
  if (now < last_) before_reset_ += last_;
  last_ = now;
  const Time time = now + before_reset_;
  if (framing_ == Framing::kMad) {
    const Path from_host{.local_lid = Lid{1}, .remote_lid = Lid{2}};
    const mad::Datagram addressed{.path = is_from_host ? from_host : from_host.reversed()};
    mad::Packet packet = mad::packet_of(addressed);
    packet.payload = frame.first(std::min(frame.size(), mad::kMaxPayload));
    return writer_.write(time, packet);
  }
  if (framing_ == Framing::kEthernet) return writer_.write_whole(time, frame);
  const auto decoded = mad::decode_frame(Wire{framing_, 0, 0}.link(), frame);
  return writer_.write_frame(
      time, decoded ? decoded->packet.path.reversed() : Path{.remote_gid = Gid::from_ipv4(0)},
      frame);
}

}  // namespace fpgacm::hdl
