// C's arguments as those of the C++ API.
#pragma once

#include <cstdint>

#include <fpgacm/host.h>
#include <fpgacm/control.hpp>
#include <fpgacm/embedded.hpp>
#include <fpgacm/inlet.hpp>

namespace fpgacm::c_api {

struct Acceptance {
  AcceptOptions options;
  Milliseconds timeout;
};

Result<Bytes> bytes_of(const void* data, std::uint64_t size, const char* name);

Result<HostOptions> host_options(const fpgacm_host_options* given);
/// Only `service` and `connect` are set.
Result<ReceiveOptions> connect_options(const fpgacm_connect_options* given);
Result<Acceptance> accept_options(const fpgacm_accept_options* given);
Result<ReceiveOptions> receive_options(const fpgacm_connect_options* connect,
                                       const fpgacm_receive_options* given);
Result<InletOptions> inlet_options(const fpgacm_inlet_options* given);
Result<SendOptions> send_options(const fpgacm_send_options* given);
/// For a call that takes only a path and a timeout, which is `otherwise` by default.
Result<LookupOptions> lookup_options(const fpgacm_connect_options* given,
                                     Milliseconds otherwise = kDefaultTimeout);
Result<ControlOptions> control_options(const fpgacm_connect_options* connect,
                                       const fpgacm_control_options* given);
Result<EmbeddedDeviceOptions> device_options(const fpgacm_device_options* given);

}  // namespace fpgacm::c_api
