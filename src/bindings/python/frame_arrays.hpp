// Python's Frames: all the frames of a chunk at once, as NumPy arrays.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "bindings/python/frame_cursor.hpp"
#include "mad/fragment_header.hpp"

namespace fpgacm::python {

/// Imported at its first use, since only arrays need it. Never freed, as `error_class`.
inline py::handle numpy() {
  static PyObject* module = nullptr;
  if (module == nullptr) module = py::module_::import("numpy").release().ptr();
  return module;
}

class FrameArrays {
 public:
  explicit FrameArrays(FramePiece piece) : piece_(std::move(piece)), layout_(choose_layout()) {}

  [[nodiscard]] const FramePiece& piece() const { return piece_; }

  [[nodiscard]] std::unique_ptr<OfferedFrame> at(py::ssize_t index) const {
    const py::ssize_t count = std::ssize(piece_.frames);
    if (index < -count || index >= count) throw py::index_error{"there is no such frame"};
    const Frame& frame = piece_.frames[static_cast<std::size_t>(index < 0 ? index + count : index)];
    return std::make_unique<OfferedFrame>(std::make_shared<SharedFrame>(piece_, frame));
  }

  /// A number of each frame. It is a copy, and so outlasts the chunk.
  template <class T, class Get>
  [[nodiscard]] py::object column(const char* dtype, Get get) const {
    const py::bytes numbers{nullptr, piece_.frames.size() * sizeof(T)};
    char* out = PyBytes_AsString(numbers.ptr());
    for (const Frame& frame : piece_.frames) {
      const auto number = static_cast<T>(std::invoke(get, frame));
      std::memcpy(out, &number, sizeof number);
      out += sizeof number;
    }
    return numpy().attr("frombuffer")(numbers, dtype);
  }

  [[nodiscard]] py::object offsets() const {
    std::size_t packed = 0;
    return column<std::int64_t>("i8", [&](const Frame& frame) {
      if (layout_ == Layout::kInPlace) return piece_.place_of(frame);
      return std::exchange(packed, packed + packed_size(frame));
    });
  }

  /// What `offsets` are into.
  Viewed viewed() {
    if (layout_ == Layout::kJoined) return {piece_.frames.front().data};
    if (!packed_.empty()) return {packed_};
    const Viewed all =
        piece_.lender ? viewed_in(*piece_.lender, piece_.bytes) : Viewed{piece_.bytes};
    if (layout_ == Layout::kInPlace || all.why_gone != nullptr) return all;
    pack();
    return {packed_};
  }

  /// `self` is this object in Python.
  [[nodiscard]] py::object rows(py::handle self, py::handle dtype) const {
    if (!has_one_length()) refuse("these frames differ in length", "Use offsets and lengths");
    const py::object type = numpy().attr("dtype")(dtype);
    const auto item = type.attr("itemsize").cast<std::size_t>();
    const std::size_t length = piece_.frames.empty() ? 0 : piece_.frames.front().data.size();
    if (item == 0 || length % item != 0 || type.attr("hasobject").cast<bool>()) {
      refuse(fmt::format("frames of {} bytes cannot be read as {}", length,
                         std::string{py::str{type}}));
    }
    const auto [start, stride] = first_row();
    // Only an array holds a view: ndarray's own `buffer` would end it at once.
    return numpy().attr("ndarray")(py::make_tuple(piece_.frames.size(), length / item), type,
                                   numpy().attr("frombuffer")(self, "u1"), start,
                                   py::make_tuple(stride, item));
  }

 private:
  enum class Layout : std::uint8_t {
    kInPlace,
    kJoined,  ///< One frame, which came in fragments.
    kPacked,  ///< A copy, since some came in fragments, or rows would not be evenly spaced.
  };

  static std::size_t packed_size(const Frame& frame) {
    return mad::padded(frame.data.size(), mad::kLeastAlignShift);
  }

  [[nodiscard]] bool has_one_length() const {
    const auto length = [](const Frame& frame) { return frame.data.size(); };
    return std::ranges::adjacent_find(piece_.frames, std::not_equal_to{}, length) ==
           piece_.frames.end();
  }

  [[nodiscard]] bool is_evenly_spaced() const {
    const auto place = [&](std::size_t i) { return piece_.place_of(piece_.frames[i]); };
    for (std::size_t i = 2; i < piece_.frames.size(); ++i) {
      if (place(i) - place(i - 1) != place(1) - place(0)) return false;
    }
    return true;
  }

  [[nodiscard]] Layout choose_layout() const {
    if (!std::ranges::all_of(piece_.frames, [&](const Frame& each) { return piece_.holds(each); }))
      return piece_.frames.size() == 1 ? Layout::kJoined : Layout::kPacked;
    return has_one_length() && !is_evenly_spaced() ? Layout::kPacked : Layout::kInPlace;
  }

  /// Its offset, and the distance to the next.
  [[nodiscard]] std::pair<std::size_t, std::size_t> first_row() const {
    const std::span<const Frame> frames = piece_.frames;
    if (frames.empty()) return {0, 0};
    if (layout_ != Layout::kInPlace) return {0, packed_size(frames[0])};
    const std::size_t start = piece_.place_of(frames[0]);
    return {start, frames.size() > 1 ? piece_.place_of(frames[1]) - start : frames[0].data.size()};
  }

  void pack() {
    std::size_t size = 0;
    for (const Frame& frame : piece_.frames) size += packed_size(frame);
    packed_.resize(size);
    std::uint8_t* out = packed_.data();
    for (const Frame& frame : piece_.frames) {
      std::memcpy(out, frame.data.data(), frame.data.size());
      out += packed_size(frame);
    }
  }

  FramePiece piece_;
  Layout layout_;
  std::vector<std::uint8_t> packed_;  ///< Made at its first use.
};

}  // namespace fpgacm::python
