#include "fpga_ref/c/bridge.hpp"
#include "fpga_ref/data/frame_sender.hpp"

using namespace fpgacm;

static_assert(FPGACM_FRAGMENT_HEADER_SIZE == ref::FrameSender::kHeaderSize);

void fpgacm_framer_init(fpgacm_framer* framer) { new (framer) ref::FrameSender; }

size_t fpgacm_fragment_capacity(size_t room) { return ref::FrameSender::length_in(room); }

size_t fpgacm_framer_next(fpgacm_framer* framer, uint8_t* fragment, uint16_t channel, uint64_t tag,
                          size_t length, bool is_last) {
  const MutableBytes room{fragment, ref::FrameSender::room_for(length)};
  return c::held<ref::FrameSender>(framer).write(room, channel, tag, length, is_last);
}

void fpgacm_framer_drop(fpgacm_framer* framer, uint32_t count) {
  c::held<ref::FrameSender>(framer).drop(count);
}
