// Python's StreamWriter.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include <fpgacm/stream.hpp>

#include "bindings/python/handover.hpp"
#include "bindings/python/waiting.hpp"

namespace fpgacm::python {

class Sender {
 public:
  Sender(std::shared_ptr<SharedHost> host, OpenWriter open)
      : host_(std::move(host)),
        writer_(std::move(open.writer)),
        options_(std::move(open.options)) {}
  Sender(const Sender&) = delete;
  Sender& operator=(const Sender&) = delete;
  ~Sender() {
    if (writer_ && claim_.was_lost())
      host_->lost_writers().push_back({std::move(*writer_), options_});
  }

  void use() { claim_.use(); }

  [[nodiscard]] std::uint64_t written() const { return writer_ ? writer_->written() : written_; }

  void write(Bytes bytes, Milliseconds timeout) {
    const std::uint64_t start = written();
    run(timeout, [&](Milliseconds time) {
      return writer_->write(bytes.subspan(writer_->written() - start), time);
    });
  }

  void skip(std::uint64_t bytes) {
    run(kForever, [&](Milliseconds /*time*/) { return writer_->skip(bytes); });
  }

  void write_frame(std::uint16_t channel, std::uint64_t tag, Bytes data, Milliseconds timeout) {
    run(timeout, [&](Milliseconds time) { return writer_->write_frame(channel, tag, data, time); });
  }

  void drop_frames(std::uint32_t count) {
    run(kForever, [&](Milliseconds /*time*/) { return writer_->drop_frames(count); });
  }

  void finish(Milliseconds timeout) {
    run(timeout, [&](Milliseconds time) { return writer_->finish(time); });
  }

  /// The receiver is told that the stream was cut, unless it was finished.
  void cut() {
    expect_idle();
    written_ = written();
    writer_.reset();
  }

 private:
  void expect_idle() const {
    if (busy_) refuse("another call is using this writer");
  }

  void run(Milliseconds timeout, const std::function<Result<>(Milliseconds)>& call) {
    expect_idle();
    if (!writer_) refuse("the stream has been cut");
    use();
    const Flag busy{busy_};
    Result<> result;
    host_->wait(timeout, "the receiver", [&](Milliseconds time) {
      result = call(time);
      return !timed_out(result);
    });
    must(result);
  }

  std::shared_ptr<SharedHost> host_;
  std::optional<StreamWriter> writer_;
  SendOptions options_;
  Claim claim_;
  std::uint64_t written_ = 0;  ///< Once it is cut.
  bool busy_ = false;
};

}  // namespace fpgacm::python
