// Streams on the embedded fabric: from a device, or from another host that a test scripts.
#pragma once

#include <optional>
#include <vector>

#include <fpgacm/pattern.hpp>
#include <fpgacm/stream.hpp>

#include "data/stream/record.hpp"
#include "host/bench.hpp"
#include "mad/chunk_header.hpp"
#include "mad/random.hpp"

namespace fpgacm {

using Blob = std::vector<std::uint8_t>;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::IsEmpty;

constexpr std::size_t kSlot = 256;
constexpr std::size_t kSlots = 16;
inline const ReceiveOptions kSmallRing{.ring_size = kSlot * kSlots, .slot_size = kSlot};

inline Blob pattern(std::size_t size) {
  Blob blob(size);
  fill_pattern(0, blob);
  return blob;
}

inline Result<Blob> read_all(Stream& stream) {
  Blob all;
  while (!stream.ended()) {
    const auto chunk = stream.next(1min);
    if (!chunk) return chunk.error();
    all.insert(all.end(), chunk->bytes().begin(), chunk->bytes().end());
  }
  return all;
}

class Streams : public Bench {
 protected:
  void TearDown() override { wire.set_hook({}); }

  Stream receive(const ReceiveOptions& with = kSmallRing) { return must(pc.receive(kBoard, with)); }
  void lose_one_in(unsigned frames) {
    wire.set_hook([this, frames](fabric::Transit& frame) {
      if (random.next() % frames == 0) frame.delays.clear();
    });
  }
  void cut_the_cable() {
    wire.set_hook([](fabric::Transit& frame) { frame.delays.clear(); });
  }

  mad::Random random{7};
};

/// Another host as the sender.
class TwoHosts : public Streams {
 protected:
  TwoHosts() { must(sender.listen(kDefaultService)); }

  /// Accepts by hand, with this announcement.
  void accept(const mad::BufferRecord& announcement) {
    wire.run_for(1ms);  // The request of a stream that a test has replaced goes unseen.
    Event request = sender.wait(1s).value();
    while (request.kind != Event::Kind::kRequest) request = sender.wait(1s).value();
    offer = must(data::read_record(request.info.private_data, mad::BufferKind::kMemory));
    for (int i = 0; i < 8; ++i) must(qp.post_receive(0));
    link = must(sender.start_accept(request.connection,
                                    {{.queue_pair = qp}, data::write_record(announcement)}));
    wire.run_for(1ms);
  }
  /// Another stream in place of the first, from a sender with no flags.
  void run_free(QpType type, std::uint64_t length = mad::kUnknownLength) {
    ReceiveOptions wanted = kSmallRing;
    wanted.connect.qp_type = type;
    stream = must(pc.start_receive(kOtherPc, wanted));
    qp = must(sender.create_qp({.type = type}));
    memory = must(qp.allocate(1024)).bytes;
    mad::BufferRecord free = kEndless;
    free.free_running = true;
    free.length = length;
    link.reset();
    accept(free);
  }
  /// A free-running chunk of one byte, at the offset of its number.
  void write_byte(std::uint32_t number) {
    ASSERT_TRUE(mad::encode_at(mad::ChunkHeader{.number = number, .offset = number}, memory));
    write(number % kSlots * kSlot, mad::ChunkHeader::kSize + 1, number);
  }
  void write(std::uint64_t at, std::size_t size, std::uint32_t number) {
    must(
        qp.post({Work::Op::kWrite, 0, memory.first(size), offer.address + at, offer.rkey, number}));
    wire.run_for(1ms);
  }
  void report(const mad::ChunkHeader& header) {
    ASSERT_TRUE(mad::encode_at(header, memory));
    must(qp.post({.local = memory.first(mad::ChunkHeader::kSize)}));
    wire.run_for(1ms);
  }
  /// The immediate data of the receiver's next SEND.
  std::optional<std::uint32_t> next_credit() {
    Completion completion = must(qp.wait());
    while (completion.kind == Completion::Kind::kWork) completion = must(qp.wait());
    return completion.immediate;
  }
  void end(std::optional<std::uint32_t> crc) { must(qp.post({.immediate = crc})); }

  static constexpr mad::BufferRecord kEndless{
      .kind = mad::BufferKind::kStream, .stream_version = 2, .length = mad::kUnknownLength};

  static constexpr mad::BufferRecord with_flags(std::uint32_t flags, bool free_running = false) {
    mad::BufferRecord record = kEndless;
    record.free_running = free_running;
    record.has_flags = true;
    record.slot_shift = mad::kLeastSlotShift;
    record.rkey = flags;
    return record;
  }

  Host sender = must(embedded.add_host(kOtherPc));
  Stream stream = must(pc.start_receive(kOtherPc, kSmallRing));
  QueuePair qp = must(sender.create_qp());
  MutableBytes memory = must(qp.allocate(1024)).bytes;
  mad::BufferRecord offer;
  std::optional<Connection> link;
};

}  // namespace fpgacm
