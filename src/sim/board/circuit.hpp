// A design that `verilate` has built, and its ports by name. A mistake in a name throws.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "mad/field.hpp"

namespace fpgacm::board {

/// Its lowest byte comes first, as its lanes do.
struct Pin {
  /// Of the low 64 bits. A value must fit the port.
  [[nodiscard]] std::uint64_t get() const;
  void set(std::uint64_t value) const;
  explicit operator bool() const { return bytes[0] != 0; }

  MutableBytes bytes;
};

/// A cycle is: set the inputs, `settle`, read the outputs, `clock`.
class Circuit {
 public:
  /// `seed` chooses what its registers hold before a reset.
  explicit Circuit(const std::string& library, int seed = 1);

  [[nodiscard]] bool has(const std::string& name) const { return !find(name).empty(); }
  [[nodiscard]] Pin operator[](const std::string& name) const;

  void settle() const { evaluate_with(0); }
  void clock() const { evaluate_with(1); }
  /// For one cycle.
  void reset() const;

 private:
  [[nodiscard]] MutableBytes find(const std::string& name) const;
  void evaluate_with(std::uint8_t level) const;

  void* library_;  ///< Never closed, since Verilator's runtime leaves destructors behind.
  void (*evaluate_)(void*);
  std::unique_ptr<void, void (*)(void*)> top_;
  Pin clk_;
};

}  // namespace fpgacm::board
