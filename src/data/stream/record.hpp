// The buffer record in and out of private data.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <fpgacm/error.hpp>

#include "mad/buffer_record.hpp"

namespace fpgacm::data {

std::vector<std::uint8_t> write_record(const mad::BufferRecord& record);

/// Of any kind, unless one is named.
Result<mad::BufferRecord> read_record(Bytes private_data, std::optional<mad::BufferKind> kind = {});

}  // namespace fpgacm::data
