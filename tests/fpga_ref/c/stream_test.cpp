// Firmware that streams through the C API, with the C++ host as its receiver.
#include <fpgacm/device.h>

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include <fpgacm/stream.hpp>

#include "host/bench.hpp"
#include "mad/frame.hpp"

namespace fpgacm {
namespace {

std::uint8_t byte_at(std::uint64_t offset) { return static_cast<std::uint8_t>(offset % 251); }

// A whole board with a tick of 1 ms. It has one work posted at a time.
class StreamingBoard final : public fabric::Party {
 public:
  static constexpr Guid kGuid{0xc98};

  explicit StreamingBoard(fabric::Fabric& wire)
      : wire_(wire), transport_(must(wire.add_port({.port_guid = kGuid}))) {
    static constexpr std::uint64_t kService = FPGACM_DEFAULT_SERVICE;
    const fpgacm_port address{.lid = transport_->port().lid.value, .pkey = 0xffff};
    const fpgacm_device_config config{.node_guid = kGuid.value,
                                      .seed = 1,
                                      .services = &kService,
                                      .service_count = 1,
                                      .tick_ns = 1'000'000,
                                      .first_qpn = 0x100,
                                      .mtu = FPGACM_MTU_1024,
                                      .qp_types = 1 << FPGACM_RC | 1 << FPGACM_UC,
                                      .ack_delay = 15};
    EXPECT_STREQ(fpgacm_board_init(&board_, fpgacm_fixed_link_init(&link_, &address), &config,
                                   &slot_, &engine_, 1),
                 nullptr);
    wire_.attach(*this, kGuid);
  }
  ~StreamingBoard() override { wire_.detach(*this); }

  void service() override {
    for (; last_tick_ + 1ms <= wire_.now(); last_tick_ += 1ms) fpgacm_board_tick(&board_, 1);
    for (drain(); auto packet = transport_->receive(); drain()) {
      packet->path = packet->path.reversed();
      const Bytes frame = *mad::encode_frame({}, *packet, in_);
      fpgacm_board_handle(&board_, frame.data(), frame.size());
    }
  }
  [[nodiscard]] Time next_deadline() const override { return last_tick_ + 1ms; }

  std::optional<fpgacm_stream_traits> traits;
  std::size_t chunk_size = 100;  ///< With any header.
  std::uint64_t pauses_at = UINT64_MAX;
  std::uint64_t to_drop = 0;
  std::uint64_t offset = 0;
  int probes = 0;

 private:
  void drain() {
    for (fpgacm_event event; fpgacm_board_poll_event(&board_, &event);) {
      if (event.kind == FPGACM_OPENED) accept(event);
      streams_ = event.kind == FPGACM_ESTABLISHED;
    }
    do {
      for (fpgacm_completion done; fpgacm_engine_poll_completion(&engine_, &done);) take(done);
      if (streams_ && !is_busy_) post_next();
    } while (send_frame());
  }

  void accept(const fpgacm_event& opened) {
    fpgacm_record announcement;
    ASSERT_STREQ(traits
                     ? fpgacm_sender_open(&sender_, &opened, &*traits, &announcement)
                     : fpgacm_sender_init(&sender_, &opened, FPGACM_UNKNOWN_LENGTH, &announcement),
                 nullptr);
    header_size_ = announcement.free_running ? FPGACM_CHUNK_HEADER_SIZE : 0;
    ASSERT_TRUE(fpgacm_write_record(&announcement, record_.data()));
    ASSERT_TRUE(
        fpgacm_device_accept(fpgacm_board_responder(&board_), 0, record_.data(), record_.size()));
    for (int i = 0; i < 8; ++i) fpgacm_engine_post_receive(&engine_, 0, nullptr, 0);
  }

  void take(const fpgacm_completion& done) {
    if (done.status != FPGACM_SUCCESS) return;
    if (done.kind == FPGACM_WORK_DONE) {
      is_busy_ = false;
      return;
    }
    fpgacm_engine_post_receive(&engine_, 0, nullptr, 0);
    if (done.has_immediate) {
      EXPECT_TRUE(fpgacm_sender_credit(&sender_, done.immediate));
    } else {
      ++probes;
      owes_report_ = true;
    }
  }

  void post_next() {
    if (to_drop > 0) {
      fpgacm_sender_skip(&sender_, to_drop);
      offset += std::exchange(to_drop, 0);
      owes_report_ = true;
    }
    if (std::exchange(owes_report_, false)) {
      ASSERT_TRUE(fpgacm_sender_report(&sender_, false, chunk_.data()));
      post({.op = FPGACM_SEND, .local = chunk_.data(), .size = FPGACM_CHUNK_HEADER_SIZE});
    } else if (offset < pauses_at && fpgacm_sender_room(&sender_) >= chunk_size) {
      for (std::size_t i = header_size_; i < chunk_size; ++i) chunk_.at(i) = byte_at(offset++);
      const fpgacm_chunk_target target = fpgacm_sender_next(&sender_, chunk_.data(), chunk_size);
      post({.op = FPGACM_WRITE,
            .has_immediate = true,
            .immediate = target.immediate,
            .local = chunk_.data(),
            .size = chunk_size,
            .remote_address = target.remote_address,
            .rkey = target.rkey});
    }
  }

  void post(const fpgacm_work& work) { is_busy_ = fpgacm_engine_post(&engine_, &work); }

  bool send_frame() {
    const std::size_t size = fpgacm_board_poll_frame(&board_, out_.data(), out_.size());
    if (size == 0) return false;
    mad::Packet packet = mad::decode_frame(mad::Link::kInfiniBand, {out_.data(), size})->packet;
    packet.path = packet.path.reversed();
    must(transport_->send(packet));
    return true;
  }

  fabric::Fabric& wire_;
  std::unique_ptr<port::Transport> transport_;
  Time last_tick_{};
  fpgacm_fixed_link link_{};
  fpgacm_board board_{};
  fpgacm_slot slot_{};
  fpgacm_engine engine_{};
  fpgacm_sender sender_{};
  std::array<std::uint8_t, FPGACM_BUFFER_RECORD_SIZE> record_{};
  std::array<std::uint8_t, 1024> chunk_{};
  mad::Octets<FPGACM_MAX_FRAME> in_{}, out_{};
  std::size_t header_size_ = 0;
  bool streams_ = false, is_busy_ = false, owes_report_ = false;
};

class CStream : public Bench {
 protected:
  static constexpr std::size_t kRing = 256 << 10;

  Stream receive(QpType type = QpType::kRc) {
    return must(pc.receive(StreamingBoard::kGuid,
                           {.connect = {.qp_type = type}, .ring_size = kRing, .allow_gaps = true}));
  }

  void stall(Milliseconds time) { static_cast<void>(pc.wait(time)); }

  /// Reads and checks all that comes before this offset, or the end.
  void read_to(Stream& stream, std::uint64_t end) {
    while (reached < end && !stream.ended()) {
      const Chunk chunk = must(stream.next(5s));
      gaps.insert(gaps.end(), chunk.gaps().begin(), chunk.gaps().end());
      reached = chunk.offset();
      for (const std::uint8_t byte : chunk.bytes()) ASSERT_EQ(byte, byte_at(reached++));
    }
  }

  StreamingBoard board{wire};
  std::vector<Gap> gaps;
  std::uint64_t reached = 0;
};

TEST_F(CStream, FirmwareThatGivesNoTraitsFillsTheRingAndIsNeverProbed) {
  Stream stream = receive();
  stall(2s);
  EXPECT_GE(board.offset, kRing / 10 * 9);
  EXPECT_LE(board.offset, kRing);
  read_to(stream, 3 * kRing);
  must(stream.close());
  read_to(stream, UINT64_MAX);
  EXPECT_THAT(gaps, testing::IsEmpty());
  EXPECT_EQ(board.probes, 0);
}

TEST_F(CStream, ADropWithCreditsIsAGapInItsPlace) {
  board.traits = {.length = FPGACM_UNKNOWN_LENGTH, .no_crc = true, .answers_probes = true};
  board.pauses_at = 1000;
  Stream stream = receive();
  read_to(stream, 1000);
  board.to_drop = 777;
  board.pauses_at = 2777;
  read_to(stream, 2777);
  must(stream.close());
  read_to(stream, UINT64_MAX);
  ASSERT_EQ(gaps.size(), 1U);
  EXPECT_THAT(gaps[0], testing::FieldsAre(Gap::Cause::kLost, 1000, 777, testing::_, 0));
  EXPECT_EQ(stream.status().bytes, 2000U);
  EXPECT_GT(board.probes, 0);
}

TEST_F(CStream, OnUcItsOwnChunksFillTheRingAndAQuietBoardIsAlive) {
  board.traits = {.length = FPGACM_UNKNOWN_LENGTH, .longest_chunk = 1024, .answers_probes = true};
  board.chunk_size = 1024;
  board.pauses_at = kRing / 10 * 9;
  Stream stream = receive(QpType::kUc);
  stall(20s);
  must(stream.close());
  read_to(stream, UINT64_MAX);
  EXPECT_THAT(gaps, testing::IsEmpty());
  EXPECT_GE(stream.status().bytes, board.pauses_at);
}

}  // namespace
}  // namespace fpgacm
