// Frames as they come off a wire. What decodes must encode to the same packet.

#include "judge/crc32.hpp"
#include "read_all.hpp"

using namespace fpgacm;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  for (const auto link : {mad::Link::kInfiniBand, mad::Link::kRoceV1, mad::Link::kRoceV2}) {
    const auto frame = mad::decode_frame(link, {data, size});
    if (!frame) continue;
    fuzz::require(mad::icrc(link, frame->covered) ==
                  mad::icrc(link, frame->covered, judge::fast_crc32));
    std::vector<std::uint8_t> bytes(mad::encoded_size(frame->packet));
    fuzz::require(static_cast<bool>(mad::encode_packet(frame->packet, bytes)));
    const auto again = mad::decode_packet(bytes);
    fuzz::require(again && std::ranges::equal(again->payload, frame->packet.payload));
  }
  return 0;
}
