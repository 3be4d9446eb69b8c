// Which fields a sender was free to choose, and which the protocol dictates.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "mad/describe.hpp"
#include "tools/replay/script.hpp"

namespace fpgacm::replay {

enum class Rule : std::uint8_t {
  kDictated,  ///< Derived by the side that is replayed, and compared.
  kAtLeast,   ///< The same, but the trace may have more.
  kDecided,   ///< The application's decision. It is told to the side, which must then act on it.
  kMapped,    ///< The side picks its own value, which stands for the trace's from then on.
  kFree,
};

/// A value that one side picks and later messages quote.
enum class Symbol : std::uint8_t { kNone, kId, kQpn, kGuid, kTid, kDreqTid, kLapTid };

struct Field {
  std::string name;
  mad::FieldInfo info;  ///< Its offset is from the start of the MAD.
  Rule rule = Rule::kDictated;
  Symbol symbol = Symbol::kNone;
  Role owner = Role::kActive;  ///< Of the symbol.

  /// These two are for a field of at most 64 bits.
  [[nodiscard]] std::uint64_t read(const mad::Mad& mad) const {
    return mad::read_bits(mad.data(), info.offset, info.width);
  }
  void write(mad::Mad& mad, std::uint64_t value) const {
    mad::write_bits(mad.data(), info.offset, info.width, value);
  }
};

/// Every bit of a step's MAD. `knows_path`: its sender is told the addresses and the SA's answer.
std::vector<Field> fields_of(const Script& script, const Step& step, bool knows_path);

}  // namespace fpgacm::replay
