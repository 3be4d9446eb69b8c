// The scenarios and ICRC vectors as files. docs/hardware-guide.md specifies them.
#pragma once

#include <cstddef>
#include <string>

namespace fpgacm::exports {

/// Of the JSON's keys and the codes in the $readmemh files.
inline constexpr unsigned kVectorsVersion = 1;

/// How bytes are packed for $readmemh.
struct Words {
  std::size_t bytes = 4;  ///< It divides a MAD's size.
  bool little = false;    ///< The first byte is a word's least significant.
};

std::string stimulus_memory(const Words& words);
std::string expected_memory(const Words& words);
std::string mask_memory(const Words& words);
std::string icrc_memory(const Words& words);

// These two hold 32-bit numbers, whatever the words are.
std::string steps_memory();
std::string icrc_index_memory();

/// One object a line.
std::string vectors_json();

}  // namespace fpgacm::exports
