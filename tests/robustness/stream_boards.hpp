// The senders of a simulated stream.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include <fpgacm/embedded.hpp>
#include <fpgacm/stream.hpp>

#include "data/stream/record.hpp"
#include "judge/crc32.hpp"
#include "mad/chunk_header.hpp"
#include "robustness/stream_plan.hpp"
#include "support/must.hpp"

namespace fpgacm::test {

inline constexpr Guid kStreamBoard{0x0002c90300a1b2c3};

/// Each connection gets the plan's stream from its start. No call waits.
class StreamBoard {
 public:
  StreamBoard(const StreamPlan& plan, Dice& dice) : plan_(plan), dice_(dice) {}
  StreamBoard(const StreamBoard&) = delete;
  StreamBoard& operator=(const StreamBoard&) = delete;
  virtual ~StreamBoard() = default;

  /// Unless it `may_end`, a stream whose bytes have all gone stays open.
  virtual void step(bool may_end) = 0;
  virtual void disconnect() = 0;
  /// Bytes, in the latest connection, if the board can tell its receiver of them at a stop.
  [[nodiscard]] virtual std::uint64_t dropped() const { return 0; }

 protected:
  std::uint64_t draw_size(std::uint64_t offset) {
    return std::min<std::uint64_t>(1 + dice_.below(plan_.longest_write), plan_.length - offset);
  }

  const StreamPlan& plan_;
  Dice& dice_;
};

/// It sends as fast as it may, and to the end.
class DeviceBoard final : public StreamBoard {
 public:
  DeviceBoard(EmbeddedFabric& embedded, const StreamPlan& plan, Dice& dice)
      : StreamBoard(plan, dice), embedded_(embedded) {
    boot();
  }

  void step(bool /*may_end*/) override {}
  void disconnect() override { boot(); }

 private:
  void boot() {
    const Bytes all = content(0, plan_.length);
    must(embedded_.add_device(kStreamBoard, {.stream = std::vector(all.begin(), all.end())}));
  }

  EmbeddedFabric& embedded_;
};

class WriterBoard final : public StreamBoard {
 public:
  WriterBoard(EmbeddedFabric& embedded, const StreamPlan& plan, Dice& dice)
      : StreamBoard(plan, dice), host_(must(embedded.add_host(kStreamBoard))) {
    must(host_.listen(kDefaultService));
  }

  void step(bool may_end) override {
    const auto size = plan_.announces_length ? std::optional{plan_.length} : std::nullopt;
    if (auto accepted = host_.send({.size = size}, {})) {
      writer_ = std::move(*accepted);
      skipped_ = 0;
    }
    if (!writer_ || dice_.one_in(plan_.pause_odds)) return;
    if (dice_.one_in(plan_.skip_odds)) {
      if (const std::uint64_t count = draw_size(offset()); writer_->skip(count)) skipped_ += count;
    }
    // A full ring and a broken connection are both for the receiver to deal with.
    if (!dice_.one_in(plan_.skip_odds)) {
      static_cast<void>(writer_->write(content(offset(), draw_size(offset())), {}));
    }
    if (may_end && offset() == plan_.length) static_cast<void>(writer_->finish({}));
  }
  void disconnect() override { writer_.reset(); }
  [[nodiscard]] std::uint64_t dropped() const override { return skipped_; }

 private:
  [[nodiscard]] std::uint64_t offset() const { return writer_->written() + skipped_; }

  Host host_;
  std::optional<StreamWriter> writer_;
  std::uint64_t skipped_ = 0;
};

/// The least that docs/wire-formats.md asks of a sender, as a board of release 0.2 has it.
class NoFlagsBoard final : public StreamBoard {
 public:
  NoFlagsBoard(EmbeddedFabric& embedded, const StreamPlan& plan, Dice& dice)
      : StreamBoard(plan, dice), host_(must(embedded.add_host(kStreamBoard))) {
    must(host_.listen(kDefaultService));
  }

  void step(bool may_end) override {
    while (const auto event = host_.wait({})) {
      if (event->kind == Event::Kind::kRequest) accept(*event);
    }
    if (!link_ || link_->connection.state() != Connection::State::kEstablished) return;
    take_completions();
    if (dice_.one_in(plan_.pause_odds)) return;
    if (runs_free() && dice_.one_in(plan_.skip_odds)) link_->offset += draw_size(link_->offset);
    for (std::uint64_t left = draw_size(link_->offset); left > 0 && has_room();) {
      const std::size_t size = std::min<std::uint64_t>(left, slot_size() - header_size());
      write(size);
      left -= size;
    }
    if (may_end && link_->offset == plan_.length) end();
  }
  void disconnect() override { link_.reset(); }

 private:
  static constexpr unsigned kBuffers = 32;
  struct Link {
    mad::BufferRecord ring;
    QueuePair qp;
    MutableBytes buffers;
    Connection connection;
    std::uint64_t offset = 0;
    std::uint32_t written = 0;
    std::uint32_t completed = 0;
    std::uint32_t credited = 0;
    std::uint32_t crc = 0;
    unsigned ends = 0;
  };

  void accept(const Event& request) {
    const auto ring = must(data::read_record(request.info.private_data, mad::BufferKind::kMemory));
    QueuePair qp = must(host_.create_qp({.type = plan_.options.connect.qp_type}));
    const MutableBytes buffers = must(qp.allocate(kBuffers << ring.slot_shift)).bytes;
    for (unsigned i = 0; i < mad::kSenderReceives; ++i) must(qp.post_receive(0));
    const mad::BufferRecord answer{
        .kind = mad::BufferKind::kStream,
        .stream_version = 2,
        .free_running = runs_free(),
        .length = plan_.announces_length ? plan_.length : mad::kUnknownLength};
    auto connection =
        host_.start_accept(request.connection, {{.queue_pair = qp}, data::write_record(answer)});
    if (connection) link_ = Link{ring, qp, buffers, std::move(*connection)};
  }

  void take_completions() {
    while (const auto completion = link_->qp.poll()) {
      if (completion->status != Completion::Status::kSuccess) continue;
      if (completion->kind == Completion::Kind::kWork) {
        ++link_->completed;
      } else {
        link_->credited = completion->immediate.value();  // It must never be probed.
        static_cast<void>(link_->qp.post_receive(0));
      }
    }
  }

  void write(std::size_t size) {
    Link& link = *link_;
    const MutableBytes chunk =
        link.buffers.subspan(link.written % kBuffers * slot_size(), header_size() + size);
    if (runs_free()) {
      static_cast<void>(
          mad::encode_at(mad::ChunkHeader{.number = link.written, .offset = link.offset}, chunk));
    }
    std::ranges::copy(content(link.offset, size), chunk.subspan(header_size()).begin());
    link.crc = judge::fast_crc32(link.crc, chunk.data(), chunk.size());
    const std::uint64_t address = link.ring.address + link.written % slots() * slot_size();
    static_cast<void>(
        link.qp.post({Work::Op::kWrite, 0, chunk, address, link.ring.rkey, link.written++}));
    link.offset += size;
  }

  void end() {
    if (link_->ends == (plan_.flow == Flow::kUc ? 3 : 1) || (runs_free() && !has_room())) return;
    ++link_->ends;
    if (runs_free()) return write(0);
    static_cast<void>(link_->qp.post({.immediate = link_->crc}));
  }

  [[nodiscard]] bool runs_free() const { return plan_.flow != Flow::kCredits; }
  [[nodiscard]] std::size_t header_size() const {
    return runs_free() ? mad::ChunkHeader::kSize : 0;
  }
  [[nodiscard]] std::size_t slot_size() const { return std::size_t{1} << link_->ring.slot_shift; }
  [[nodiscard]] std::uint64_t slots() const { return link_->ring.length / slot_size(); }
  [[nodiscard]] bool has_room() const {
    return link_->written - link_->completed < kBuffers &&
           (runs_free() || link_->written - link_->credited < slots());
  }

  Host host_;
  std::optional<Link> link_;
};

inline std::unique_ptr<StreamBoard> boot_board(EmbeddedFabric& embedded, const StreamPlan& plan,
                                               Dice& dice) {
  if (plan.sender == Sender::kWriter) return std::make_unique<WriterBoard>(embedded, plan, dice);
  if (plan.sender == Sender::kDevice) return std::make_unique<DeviceBoard>(embedded, plan, dice);
  return std::make_unique<NoFlagsBoard>(embedded, plan, dice);
}

}  // namespace fpgacm::test
