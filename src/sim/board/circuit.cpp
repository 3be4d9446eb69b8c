#include "sim/board/circuit.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cstring>
#include <stdexcept>

namespace fpgacm::board {
namespace {

void* found_or_thrown(void* found) {
  if (found == nullptr) throw std::runtime_error(dlerror());
  return found;
}

template <class Function>
Function* function_in(void* library, const char* name) {
  return reinterpret_cast<Function*>(found_or_thrown(dlsym(library, name)));
}

}  // namespace

std::uint64_t Pin::get() const {
  std::uint64_t value = 0;
  std::memcpy(&value, bytes.data(), std::min(bytes.size(), sizeof value));
  return value;
}

void Pin::set(std::uint64_t value) const {
  std::memcpy(bytes.data(), &value, std::min(bytes.size(), sizeof value));
}

Circuit::Circuit(const std::string& library, int seed)
    : library_(found_or_thrown(dlopen(library.c_str(), RTLD_NOW))),
      evaluate_(function_in<void(void*)>(library_, "circuit_evaluate")),
      top_(function_in<void*(int)>(library_, "circuit_make")(seed),
           function_in<void(void*)>(library_, "circuit_destroy")),
      clk_((*this)["clk"]) {}

MutableBytes Circuit::find(const std::string& name) const {
  std::size_t size = 0;
  const auto look_up =
      function_in<void*(void*, const char*, std::size_t*)>(library_, "circuit_find");
  auto* const bytes = static_cast<std::uint8_t*>(look_up(top_.get(), name.c_str(), &size));
  return {bytes, size};
}

Pin Circuit::operator[](const std::string& name) const {
  if (!has(name)) throw std::runtime_error("the design has no port " + name);
  return {find(name)};
}

void Circuit::evaluate_with(std::uint8_t level) const {
  clk_.bytes[0] = level;
  evaluate_(top_.get());
}

void Circuit::reset() const {
  const Pin rst = (*this)["rst"];
  rst.set(1);
  settle();
  clock();
  rst.set(0);
}

}  // namespace fpgacm::board
