#include "host/control/window.hpp"

#include <algorithm>
#include <bit>

#include "data/stream/record.hpp"
#include "mad/control.hpp"
#include "text/format.hpp"
#include "text/register_number.hpp"

namespace fpgacm::host {
namespace {

constexpr std::uint8_t kMostShift = std::countr_zero(Window::kLongestRequest);

Error unusable(std::string_view peer, std::string_view why) {
  return {ErrorCode::kProtocol, fmt::format("the REP of {} gives no usable window: {}", peer, why),
          "Compare its private data with docs/wire-formats.md"};
}

}  // namespace

Result<Window> Window::in(Bytes private_data, std::string_view peer) {
  const auto record = data::read_record(private_data, mad::BufferKind::kMemory);
  if (!record) return unusable(peer, record.error().cause);
  if (private_data.size() < mad::BufferRecord::kSize + mad::WindowLimits::kSize)
    return unusable(peer, "it has no limits");
  const auto limits = mad::decode_at<mad::WindowLimits>(private_data, mad::BufferRecord::kSize);
  const std::uint8_t read_shift = std::min(limits.read_shift, kMostShift);
  if (limits.word_shift > read_shift)
    return unusable(peer, fmt::format("no READ holds a word of 2^{} bytes", limits.word_shift));
  return Window{{record->address, record->rkey, record->length},
                std::size_t{1} << read_shift,
                std::size_t{1} << limits.word_shift};
}

Result<> Window::check(std::uint64_t address, std::uint64_t size) const {
  const std::uint64_t length = buffer.length;
  if (address > length || size > length - address) {
    const std::string window = fmt::format("the board's window of {} bytes", length);
    return Error{ErrorCode::kBadAddress,
                 address >= length
                     ? fmt::format("address {} is outside {}", text::address(address), window)
                     : fmt::format("{} bytes at {} run past {}, where {} ends", size,
                                   text::address(address), text::address(length), window),
                 "Check the address and the length against the design's register map"};
  }
  if (address % word_size != 0) {
    return Error{ErrorCode::kBadAddress,
                 fmt::format("address {} is not a multiple of the board's {}-byte words",
                             text::address(address), word_size),
                 "Addresses count bytes. Hex needs its 0x"};
  }
  if (size % word_size == 0) return {};
  return Error{ErrorCode::kBadAddress,
               fmt::format("{} bytes at {} are not a whole number of the board's {}-byte words",
                           size, text::address(address), word_size),
               "Pad them to a whole word"};
}

}  // namespace fpgacm::host
