// Small operations on the text of pages and scripts.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace fpgacm::cli::manual {

inline std::vector<std::string> split(std::string_view text, std::string_view separator) {
  std::vector<std::string> parts;
  for (std::size_t end = 0; (end = text.find(separator)) != std::string_view::npos;) {
    parts.emplace_back(text.substr(0, end));
    text.remove_prefix(end + separator.size());
  }
  parts.emplace_back(text);
  return parts;
}

inline std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string text;
  for (std::size_t i = 0; i < parts.size(); ++i) text.append(i == 0 ? "" : separator) += parts[i];
  return text;
}

inline std::string replace(std::string_view text, std::string_view old, std::string_view with) {
  return join(split(text, old), with);
}

/// Puts a backslash before each of the `special` characters.
inline std::string backslashed(std::string_view text, std::string_view special) {
  std::string escaped;
  for (const char each : text) {
    if (special.find(each) != std::string_view::npos) escaped += '\\';
    escaped += each;
  }
  return escaped;
}

}  // namespace fpgacm::cli::manual
