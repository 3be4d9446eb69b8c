// Compressed traces.
#pragma once

#include "tools/trace/read/input.hpp"

namespace fpgacm::trace {

/// Undoes gzip, bzip2, xz, zstd and lz4. Anything else passes as it is.
///
/// A checksum comes behind the bytes that it covers, so the input is checked whole before any of it
/// is given. Only a pipe that `is_live` is not: its damage shows at its end.
Result<Input> unpack(Input input, bool is_live);

}  // namespace fpgacm::trace
