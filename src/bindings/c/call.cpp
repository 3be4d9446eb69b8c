#include "bindings/c/call.hpp"

#include <algorithm>

#include <fpgacm/text.hpp>

#include "text/utf8.hpp"

namespace fpgacm::c_api {
namespace {

// Both lists only grow at their ends.
constexpr fpgacm_code code_of(ErrorCode code) { return -1 - static_cast<fpgacm_code>(code); }
static_assert(code_of(ErrorCode::kInvalidArgument) == FPGACM_ERROR_INVALID_ARGUMENT);
static_assert(code_of(ErrorCode::kTimedOut) == FPGACM_ERROR_TIMED_OUT);
static_assert(code_of(ErrorCode::kIncomplete) == FPGACM_ERROR_INCOMPLETE);
static_assert(code_of(ErrorCode::kBadAddress) == FPGACM_ERROR_BAD_ADDRESS);

}  // namespace

fpgacm_code tell(fpgacm_error* out, fpgacm_code code, std::string_view cause,
                 std::string_view next_step) noexcept {
  if (out == nullptr) return code;
  *out = {.code = code};
  std::ranges::copy(text::cut(cause, sizeof out->cause - 1), out->cause);
  std::ranges::copy(text::cut(next_step, sizeof out->next_step - 1), out->next_step);
  return code;
}

fpgacm_code tell(fpgacm_error* out, const Error& error) {
  const fpgacm_code code =
      tell(out, code_of(error.code), error.cause, next_step_of(error, Spelling::kC));
  if (out == nullptr || !error.rejection) return code;
  const auto& data = error.rejection->private_data;
  out->reject_reason = static_cast<std::uint32_t>(error.rejection->reason);
  std::copy_n(data.begin(), std::min(data.size(), sizeof out->reject_data), out->reject_data);
  return code;
}

fpgacm_code tell(fpgacm_error* out, const Result<>& result) {
  return result ? fpgacm_code{FPGACM_OK} : tell(out, result.error());
}

fpgacm_code tell_of_wait(fpgacm_error* out, const Error& error) {
  if (error.code == ErrorCode::kTimedOut) return tell(out, FPGACM_AGAIN, error.cause);
  return tell(out, error);
}

}  // namespace fpgacm::c_api
