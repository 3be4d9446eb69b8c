#include "fpga_ref/c/record.hpp"
#include "fpga_ref/data/stream_sender.hpp"

using namespace fpgacm;

static_assert(FPGACM_CHUNK_HEADER_SIZE == mad::ChunkHeader::kSize);
static_assert(FPGACM_UNKNOWN_LENGTH == mad::kUnknownLength);
static_assert(FPGACM_RECORD_STREAM == static_cast<int>(mad::BufferKind::kStream));

const char* fpgacm_sender_open(fpgacm_sender* sender, const fpgacm_event* opened,
                               const fpgacm_stream_traits* traits, fpgacm_record* announcement) {
  const auto ring = c::known_record({opened->private_data, opened->private_data_size});
  if (!ring || ring->kind != mad::BufferKind::kMemory) return "the peer offers no ring";
  const auto type = static_cast<QpType>(opened->qp.type);
  ref::StreamTraits ours{.length = traits->length,
                         .sends_crc = !traits->no_crc,
                         .answers_probes = traits->answers_probes,
                         .has_frames = traits->has_frames};
  if (const char* fault = ref::StreamSender::find_fault(*ring, type, ours)) return fault;
  if (traits->longest_chunk != 0) ours.longest_chunk = traits->longest_chunk;
  *announcement =
      c::record_of((new (sender) ref::StreamSender{*ring, type, ours})->announcement(ours));
  return nullptr;
}

const char* fpgacm_sender_init(fpgacm_sender* sender, const fpgacm_event* opened, uint64_t length,
                               fpgacm_record* announcement) {
  const fpgacm_stream_traits traits{.length = length};
  return fpgacm_sender_open(sender, opened, &traits, announcement);
}

uint64_t fpgacm_sender_room(const fpgacm_sender* sender) {
  const auto& ours = c::held<ref::StreamSender>(sender);
  return ours.has_room() ? ours.slot_size() : 0;
}

fpgacm_chunk_target fpgacm_sender_next(fpgacm_sender* sender, uint8_t* chunk, size_t size) {
  const Work work = c::held<ref::StreamSender>(sender).write({chunk, size});
  return {work.remote_address, work.rkey, *work.immediate};
}

void fpgacm_sender_skip(fpgacm_sender* sender, uint64_t bytes) {
  c::held<ref::StreamSender>(sender).skip(bytes);
}

void fpgacm_sender_count_drop(fpgacm_sender* sender, uint64_t count) {
  c::held<ref::StreamSender>(sender).count_drop(count);
}

bool fpgacm_sender_report(const fpgacm_sender* sender, bool has_ended, uint8_t* report) {
  const auto& ours = c::held<ref::StreamSender>(sender);
  if (!ours.has_flags()) return false;
  static_cast<void>(ours.report({report, FPGACM_CHUNK_HEADER_SIZE}, has_ended));
  return true;
}

bool fpgacm_sender_credit(fpgacm_sender* sender, uint32_t immediate) {
  return c::held<ref::StreamSender>(sender).take_credit(immediate);
}
