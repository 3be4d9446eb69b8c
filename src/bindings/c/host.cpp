// Opening a host, real or embedded.
#include <utility>

#include "bindings/c/call.hpp"
#include "bindings/c/handles.hpp"
#include "bindings/c/options.hpp"

using namespace fpgacm;
using namespace fpgacm::c_api;

namespace {

constexpr Guid kEmbeddedHost{0x0200'4650'4741'ffff};

Result<> add_device(fpgacm_host& host, const char* guid, const EmbeddedDeviceOptions& options) {
  if (!host.fabric) {
    return Error{ErrorCode::kUnsupported, "only an embedded host has simulated boards",
                 "Open it with FPGACM_TRANSPORT_EMBEDDED"};
  }
  const auto board = parse_guid(guid);
  if (!board) return board.error();
  return host.fabric->add_device(*board, options);
}

}  // namespace

fpgacm_code fpgacm_host_open(const fpgacm_host_options* options, fpgacm_host** host,
                             fpgacm_error* error) {
  return call(error, {{"host", cleared(host)}}, [&] {
    const auto settled = host_options(options);
    if (!settled) return tell(error, settled.error());
    if (settled->backend != Backend::kEmbedded) return hand_over(Host::open(*settled), host, error);
    EmbeddedFabric fabric;
    const fpgacm_code code = hand_over(fabric.add_host(kEmbeddedHost, *settled), host, error);
    if (code == FPGACM_OK) (*host)->fabric = std::move(fabric);
    return code;
  });
}

void fpgacm_host_close(fpgacm_host* host) { delete host; }

fpgacm_code fpgacm_host_wake(fpgacm_host* host) {
  if (host == nullptr) return FPGACM_ERROR_INVALID_ARGUMENT;
  host->host.wake();
  return FPGACM_OK;
}

fpgacm_code fpgacm_host_add_board(fpgacm_host* host, const char* guid, const void* data,
                                  uint64_t size, fpgacm_error* error) {
  return call(error, {{"host", host}, {"guid", guid}}, [&] {
    const auto bytes = bytes_of(data, size, "data");
    if (!bytes) return tell(error, bytes.error());
    EmbeddedDeviceOptions options{.pattern = bytes->empty()};
    if (!bytes->empty()) options.stream.emplace(bytes->begin(), bytes->end());
    return tell(error, add_device(*host, guid, options));
  });
}

fpgacm_code fpgacm_host_add_device(fpgacm_host* host, const char* guid,
                                   const fpgacm_device_options* options, fpgacm_error* error) {
  return call(error, {{"host", host}, {"guid", guid}}, [&] {
    const auto settled = device_options(options);
    return settled ? tell(error, add_device(*host, guid, *settled)) : tell(error, settled.error());
  });
}
