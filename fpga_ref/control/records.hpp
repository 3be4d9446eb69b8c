// The private data of a connection to the registers, as a board reads and writes it.
#pragma once

#include <cstddef>
#include <cstdint>

#include "fpga_ref/control/register_qp.hpp"
#include "mad/buffer_record.hpp"
#include "mad/control.hpp"

namespace fpgacm::ref {

using WindowRecord = mad::Octets<mad::BufferRecord::kSize + mad::WindowLimits::kSize>;

/// `request` is a REQ's private data, less any IP CM header.
inline bool has_key(Bytes request, std::uint64_t key) {
  if (request.size() < mad::KeyRecord::kSize) return false;
  const auto record = mad::decode_at<mad::KeyRecord>(request);
  return record.zero == 0 && record.magic == mad::kKeyRecordMagic && record.key == key;
}

/// For the REJ.
inline constexpr auto kWrongKeyRecord = [] {
  mad::Octets<mad::KeyRecord::kSize> bytes{};
  static_cast<void>(mad::encode_at(mad::KeyRecord{}, bytes));
  return bytes;
}();

/// For the REP.
inline WindowRecord window_record(const RegisterWindow& window, std::uint32_t rkey) {
  WindowRecord bytes;
  // Each member is as wide as its field.
  static_cast<void>(mad::encode_at(mad::BufferRecord{.length = window.size, .rkey = rkey}, bytes));
  static_cast<void>(mad::encode_at(mad::WindowLimits{window.read_shift, window.word_shift}, bytes,
                                   mad::BufferRecord::kSize));
  return bytes;
}

}  // namespace fpgacm::ref
