#include "bindings/c/call.hpp"

#include <algorithm>
#include <array>

#include "text/respell.hpp"

namespace fpgacm::c_api {
namespace {

constexpr auto kSpellings = std::to_array<text::Spelling>({
    {"HostOptions::ca", "fpgacm_host_options.ca"},
    {"HostOptions::port", "fpgacm_host_options.port"},
    {"HostOptions::bind", "fpgacm_host_options.bind"},
    {"HostOptions::record", "fpgacm_host_options.record"},
    {"HostOptions::max_connections", "fpgacm_host_options.max_connections"},
    {"LinkOptions::cable", "fpgacm_host_options.cable"},
    {"LinkOptions::guid", "fpgacm_host_options.guid"},
    {"LinkOptions::vlan", "fpgacm_host_options.vlan"},
    {"PathOptions::dlid", "fpgacm_connect_options.dlid"},
    {"PathOptions::pkey", "fpgacm_connect_options.pkey"},
    {"PathOptions::mtu", "fpgacm_connect_options.mtu"},
    {"PathOptions::sl", "fpgacm_connect_options.sl"},
    {"PathOptions::ipoib_port", "fpgacm_connect_options.ipoib_port"},
    {"QpOptions::handshake_only", "handshake_only"},
    {"ConnectOptions::qp_type", "fpgacm_connect_options.qp_type"},
    {"ConnectOptions::timeout", "fpgacm_connect_options.timeout_ms"},
    {"`timeout`", "`timeout_ms`"},
    {"an ip_service in PortSpace::kTcp", "the service tcp:PORT"},
    {"an ip_service in PortSpace::kIb", "the service ib:PORT"},
    {"or kIb", "or ib:PORT"},
    {"Backend::kUmad", "FPGACM_TRANSPORT_UMAD"},
    {"Backend::kKernel", "FPGACM_TRANSPORT_KERNEL"},
    {"Backend::kUdp", "FPGACM_TRANSPORT_UDP"},
    {"kUdp", "FPGACM_TRANSPORT_UDP"},
    {"kLink", "FPGACM_TRANSPORT_LINK"},
});

// Both lists only grow at their ends.
constexpr fpgacm_code code_of(ErrorCode code) { return -1 - static_cast<fpgacm_code>(code); }
static_assert(code_of(ErrorCode::kInvalidArgument) == FPGACM_ERROR_INVALID_ARGUMENT);
static_assert(code_of(ErrorCode::kTimedOut) == FPGACM_ERROR_TIMED_OUT);
static_assert(code_of(ErrorCode::kSystem) == FPGACM_ERROR_SYSTEM);

}  // namespace

fpgacm_code tell(fpgacm_error* out, fpgacm_code code, std::string_view cause,
                 std::string_view next_step) noexcept {
  if (out == nullptr) return code;
  *out = {.code = code};
  std::copy_n(cause.begin(), std::min(cause.size(), sizeof out->cause - 1), out->cause);
  std::copy_n(next_step.begin(), std::min(next_step.size(), sizeof out->next_step - 1),
              out->next_step);
  return code;
}

fpgacm_code tell(fpgacm_error* out, const Error& error) {
  const fpgacm_code code = tell(out, code_of(error.code), text::respell(error.cause, kSpellings),
                                text::respell(error.next_step, kSpellings));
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
