// The edge of every C call: null arguments, and errors and exceptions as codes.
#pragma once

#include <cstdint>
#include <exception>
#include <initializer_list>
#include <new>
#include <string>
#include <string_view>
#include <utility>

#include <fpgacm/host.h>
#include <fpgacm/host.hpp>

namespace fpgacm::c_api {

/// Fills `out` in, if there is one, and returns `code`. It allocates nothing.
fpgacm_code tell(fpgacm_error* out, fpgacm_code code, std::string_view cause,
                 std::string_view next_step = {}) noexcept;
/// The same, with options named as C names them.
fpgacm_code tell(fpgacm_error* out, const Error& error);
fpgacm_code tell(fpgacm_error* out, const Result<>& result);
/// For a call that only waited for something to come, where a timeout is FPGACM_AGAIN.
fpgacm_code tell_of_wait(fpgacm_error* out, const Error& error);

struct Required {
  const char* name;
  const void* pointer;
};

/// Runs `body` unless a required pointer is null, and lets no exception out.
template <class Body>
fpgacm_code call(fpgacm_error* out, std::initializer_list<Required> required, Body body) noexcept {
  try {
    for (const auto& [name, pointer] : required) {
      if (pointer != nullptr) continue;
      return tell(out, FPGACM_ERROR_INVALID_ARGUMENT, std::string{name} + " is null");
    }
    return body();
  } catch (const std::bad_alloc&) {
    return tell(out, FPGACM_ERROR_EXHAUSTED, "there is not enough memory");
  } catch (const std::exception& exception) {
    return tell(out, FPGACM_ERROR_SYSTEM, exception.what());
  } catch (...) {
    return tell(out, FPGACM_ERROR_SYSTEM, "an unknown exception was thrown");
  }
}

/// For where a call puts its handle, which is null unless it succeeds.
template <class Handle>
const void* cleared(Handle** place) {
  if (place != nullptr) *place = nullptr;
  return static_cast<const void*>(place);
}

template <class Handle, class T>
fpgacm_code hand_over(Result<T> made, Handle** place, fpgacm_error* out) {
  if (!made) return tell(out, made.error());
  *place = new Handle{std::move(*made)};
  return FPGACM_OK;
}

inline Milliseconds timeout_of(std::int32_t timeout_ms) {
  return timeout_ms < 0 ? kForever : Milliseconds{timeout_ms};
}

}  // namespace fpgacm::c_api
