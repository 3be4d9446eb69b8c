// A value or the reason that there is none: the part of C++23's std::expected that we need.
#pragma once

#include <optional>
#include <utility>
#include <variant>

namespace fpgacm {

namespace detail {

/// `error` is null if it was the error that was absent. Firmware has nowhere to print.
template <class E>
[[noreturn]] void misread(const E* error) {
  if constexpr (requires { abort_for_misread(error); }) abort_for_misread(error);
  __builtin_trap();
}

}  // namespace detail

/// Test it before you use the value or the error. Using the one that is absent ends the program.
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
    if (content == nullptr) detail::misread(std::get_if<1>(&state));
    return *content;
  }

  std::variant<T, E> state_;
};

template <class E>
class [[nodiscard]] Expected<void, E> {
 public:
  // With `= default`, each `return {}` would first clear the room for an error.
  Expected() {}                                    // NOLINT(modernize-use-equals-default)
  Expected(E error) : error_(std::move(error)) {}  // NOLINT(*-explicit-*)

  explicit operator bool() const { return !error_.has_value(); }
  [[nodiscard]] const E& error() const {
    if (!error_) detail::misread<E>(nullptr);
    return *error_;
  }

 private:
  std::optional<E> error_;
};

}  // namespace fpgacm
