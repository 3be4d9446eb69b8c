// The iterators over the frames of a stream and of a file.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "bindings/python/awaitable.hpp"
#include "bindings/python/frame_arrays.hpp"

namespace fpgacm::python {

/// The iterator of one `for`, which learns if an exception ends that.
class FrameLoop {
 public:
  FrameLoop(std::shared_ptr<FrameCursor> cursor, py::object on_gap)
      : cursor_(std::move(cursor)), on_gap_(std::move(on_gap)) {
    if (!on_gap_.is_none() && PyCallable_Check(on_gap_.ptr()) == 0)
      throw py::type_error{"on_gap must be a function of one Gap"};
  }
  FrameLoop(const FrameLoop&) = delete;
  FrameLoop& operator=(const FrameLoop&) = delete;
  virtual ~FrameLoop() {
    if (!Handover::is_unwinding || !latest_) return;
    // The loop's body may not have begun, unless the frame is now in more than its variable.
    const py::object frame = latest_();
    if (!frame.is_none() && frame.ref_count() <= 2) frame.cast<OfferedFrame&>().give_again();
  }

  /// Null at the end.
  py::object next() {
    for (;;) {
      Found found = look_in_piece();
      if (found.kind == Found::Kind::kResult) return std::move(found.value);
      if (found.kind == Found::Kind::kAwaitable)
        throw py::type_error{"an async on_gap needs `async for`"};
      if (found.kind == Found::Kind::kNothing && !refill()) return {};
    }
  }

 protected:
  void end_body() { latest_ = {}; }

  Found look_in_piece() {
    end_body();
    run_signal_handlers();  // Or one would end `on_gap` at its first line.
    if (std::optional<PythonGap> gap = cursor_->take_gap()) {
      py::object told = tell(std::move(*gap));
      if (!py::hasattr(told, "__await__")) return {Found::Kind::kProgress};
      return {Found::Kind::kAwaitable, std::move(told)};
    }
    auto shared = cursor_->take_frame();
    if (!shared) return {Found::Kind::kNothing};
    py::object frame = py::cast(std::make_unique<OfferedFrame>(std::move(shared), cursor_));
    latest_ = py::weakref{frame, py::handle{}};
    return {Found::Kind::kResult, unless_interrupted(std::move(frame))};
  }

  py::object tell(PythonGap gap) { return on_gap_.is_none() ? on_gap_ : on_gap_(std::move(gap)); }
  FrameCursor& cursor() { return *cursor_; }

 private:
  /// False at the end.
  virtual bool refill() = 0;

  std::shared_ptr<FrameCursor> cursor_;
  py::object on_gap_;
  py::weakref latest_;
};

class StreamFrames final : public FrameLoop {
 public:
  StreamFrames(py::object stream, py::object on_gap, Milliseconds timeout)
      : FrameLoop(stream.cast<Receiver&>().cursor(), std::move(on_gap)),
        stream_(std::move(stream)),
        receiver_(stream_.cast<Receiver&>()),
        timeout_(timeout) {
    receiver_.expect_frames();
  }

  /// `self` is this object in Python.
  Awaitable step(py::object self) {
    if (timeout_ != kForever) refuse("`async for` takes no timeout", "Use asyncio.wait_for");
    end_body();
    return {receiver_, [this, self = std::move(self)](Milliseconds time) { return look(time); }};
  }

 private:
  Found look(Milliseconds time) {
    Found found = look_in_piece();
    if (found.kind != Found::Kind::kNothing ||
        !receiver_.await_chunk(Receiver::Call::kFrames, time))
      return found;
    return {receiver_.refill() ? Found::Kind::kProgress : Found::Kind::kEnd};
  }

  bool refill() override {
    if (!receiver_.await_chunk(Receiver::Call::kFrames, timeout_))
      fail(waited_in_vain(timeout_, "a frame"));
    return receiver_.refill();
  }

  py::object stream_;
  Receiver& receiver_;
  Milliseconds timeout_;
};

class FileFrames final : public FrameLoop {
 public:
  /// Empty at the end. After kCancelled, which is a signal, it is asked again.
  using Next = Result<std::optional<FramePiece>>;

  /// `source` is called without the GIL.
  FileFrames(std::function<Next()> source, py::object on_gap)
      : FrameLoop(std::make_shared<FrameCursor>(), std::move(on_gap)), source_(std::move(source)) {}

  /// None at the end.
  py::object next_arrays() {
    if (cursor().has_more()) refuse("a loop over its frames is part of the way through the file");
    std::optional<FramePiece> piece = read();
    if (!piece) return py::none{};
    for (const PythonGap& gap : piece->gaps) tell(gap);
    return py::cast(FrameArrays{std::move(*piece)});
  }

 private:
  bool refill() override {
    std::optional<FramePiece> piece = read();
    if (piece) cursor().load(std::move(*piece));
    return piece.has_value();
  }

  std::optional<FramePiece> read() {
    for (run_signal_handlers(); !taken_; run_signal_handlers()) {
      if (is_reading_) refuse("another thread is reading this file");
      const Flag reading{is_reading_};
      std::optional<Next> next;
      without_gil([&] { next = source_(); });
      if (*next || next->error().code != ErrorCode::kCancelled) taken_ = std::move(next);
    }
    return must(*std::exchange(taken_, std::nullopt));
  }

  std::function<Next()> source_;
  std::optional<Next> taken_;  ///< From the source, where no exception can drop it.
  bool is_reading_ = false;
};

}  // namespace fpgacm::python
