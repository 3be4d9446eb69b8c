// Stories as one SVG picture, each below the last.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "tools/explain/story.hpp"

namespace fpgacm::trace {

class Drawing {
 public:
  /// It draws this many stories with a fault, and as many without, and counts the rest.
  static constexpr std::size_t kMaxOfEach = 24;
  /// How each drawing's root element begins.
  static constexpr std::string_view kMark =
      R"(<svg xmlns="http://www.w3.org/2000/svg" xml:space="preserve" width=")";

  void add(const Story& story);
  [[nodiscard]] std::string svg() const;

 private:
  void draw_ladder(const Story& story);
  void draw_rung(const Story& story, std::size_t index);
  void draw_qp(const QpAttributes& qp);
  void draw_finding(const Finding& finding);
  void write(int x, std::string_view style, std::string_view words);

  std::string body_;
  int y_ = 16;
  std::size_t faulty_ = 0;
  std::size_t sound_ = 0;
  std::uint64_t left_out_ = 0;
};

}  // namespace fpgacm::trace
