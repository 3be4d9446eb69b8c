// A broken rule in words: what is wrong, where, and how to mend it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace fpgacm::judge {

enum class Severity : std::uint8_t { kNote, kFault };

/// A set of the findings of one `Findings`, a bit for each.
using Marks = std::uint32_t;

/// A check states all of this where it makes its test. There is no other list of findings.
struct Finding {
  std::string_view code;  ///< Stable: scripts match on it.
  std::uint64_t frame = 0;
  std::string_view field;  ///< As `decode` names it.
  std::string cause;
  std::string fix;
  Severity severity = Severity::kFault;
  std::uint64_t count = 1;  ///< Repeats are counted, and the first is described.
  bool is_limit = false;    ///< A note of something that could not be checked.
  Marks mark = 0;           ///< Given by `Findings`, to the first 32.
};

struct Findings {
  std::vector<Finding> findings;  ///< One for each code and field, which bounds them.
  Marks marked = 0;               ///< Those that have been stated or repeated since it was cleared.
  Marks next_mark = 1;

  void fault(Finding finding);
  void note(Finding finding);
  void limit(Finding finding);
  /// Counts one more of a finding, if it is there. Saves working out its words again.
  bool repeat(std::string_view code, std::string_view field);
  /// Turns a fault into a note, as what followed has shown it to be harmless.
  void excuse(std::string_view code, std::string_view because);
  [[nodiscard]] std::size_t faults() const;
  [[nodiscard]] const Finding* first_fault() const;
  [[nodiscard]] bool has_limits() const;
};

/// "once", "3 times".
std::string times(std::uint64_t count);
/// "1 packet", "3 packets".
std::string counted(std::uint64_t count, std::string_view noun);

std::string_view name_of(Severity severity);

}  // namespace fpgacm::judge
