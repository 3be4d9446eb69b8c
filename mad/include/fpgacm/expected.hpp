// A value or the reason that there is none: the part of C++23's std::expected that we need.
#pragma once

#include <optional>
#include <utility>
#include <variant>

namespace fpgacm {

/// Test it before you use the value or the error; using the one that is absent is undefined.
template <class T, class E>
class [[nodiscard]] Expected {
 public:
  Expected(T value) : state_(std::in_place_index<0>, std::move(value)) {}  // NOLINT(*-explicit-*)
  Expected(E error) : state_(std::in_place_index<1>, std::move(error)) {}  // NOLINT(*-explicit-*)

  explicit operator bool() const { return state_.index() == 0; }

  T& operator*() & { return held<0>(state_); }
  const T& operator*() const& { return held<0>(state_); }
  T&& operator*() && { return std::move(held<0>(state_)); }
  T* operator->() { return &held<0>(state_); }
  const T* operator->() const { return &held<0>(state_); }
  [[nodiscard]] const E& error() const { return held<1>(state_); }

 private:
  template <std::size_t Index, class State>
  static auto& held(State& state) {
    auto* content = std::get_if<Index>(&state);
    if (content == nullptr) __builtin_trap();
    return *content;
  }

  std::variant<T, E> state_;
};

template <class E>
class [[nodiscard]] Expected<void, E> {
 public:
  Expected() = default;
  Expected(E error) : error_(std::move(error)) {}  // NOLINT(*-explicit-*)

  explicit operator bool() const { return !error_.has_value(); }
  [[nodiscard]] const E& error() const { return *error_; }

 private:
  std::optional<E> error_;
};

}  // namespace fpgacm
