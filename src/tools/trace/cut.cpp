#include "tools/trace/cut.hpp"

#include <algorithm>

namespace fpgacm::trace {

std::size_t shortfall(const judge::Layout& layout, Bytes bytes) {
  const std::size_t end = layout.outer->end(bytes);
  const bool lengths_agree = !layout.inner || layout.inner->end(bytes) == end;
  return lengths_agree && end > bytes.size() && end <= mad::kMaxFrameSize ? end - bytes.size() : 0;
}

bool decode_cut(mad::Link link, Bytes bytes, std::size_t missing,
                std::vector<std::uint8_t>& storage, Message& message) {
  storage.assign(bytes.begin(), bytes.end());
  storage.resize(bytes.size() + std::min(missing, mad::kMaxFrameSize));
  auto frame = mad::decode_frame(link, storage);
  if (!frame && frame.error() == mad::FrameError::kTruncated) {
    // A mirror port had cut it already.
    storage.resize(std::max(storage.size(), mad::kMaxFrameSize));
    frame = mad::decode_frame(link, storage);
  }
  if (!frame) return false;
  const mad::Packet& packet = message.packet = frame->packet;
  const mad::Operation operation = mad::operation_of(packet.bth.opcode);
  const auto headers = static_cast<std::size_t>(packet.payload.data() - storage.data());
  if (mad::is_management(packet)) return headers + packet.payload.size() <= bytes.size();
  const mad::Extensions extensions = mad::extensions_of(packet.bth.opcode);
  if (extensions.deth) return headers <= bytes.size();
  if (extensions.aeth) return headers - mad::Aeth::kSize < bytes.size();
  // An atomic's target is decoded as the start of its payload.
  const bool is_atomic =
      operation == mad::Operation::kCompareSwap || operation == mad::Operation::kFetchAdd;
  message.lacks_headers = headers + (is_atomic ? mad::Reth::kSize : 0) > bytes.size();
  if (message.lacks_headers) {
    message.packet.reth = {};
    message.packet.immediate = {};
  }
  return frame->bth_offset + mad::Bth::kSize <= bytes.size();
}

}  // namespace fpgacm::trace
