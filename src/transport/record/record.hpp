// Records both directions of a transport in a file that Wireshark opens.
#pragma once

#include <memory>
#include <string>

#include "transport/transport.hpp"

namespace fpgacm::transport {

/// Frames are rebuilt from what the transport shows, so their CRCs are computed, not captured, and
/// a table that arrived whole is written as the RMPP segments that carried it, without their ACKs.
/// What the transport drops is written as it came, in so far as the transport can see that.
/// If a write fails, recording stops, traffic goes on, and `health` says why.
Result<std::unique_ptr<Transport>> record(std::unique_ptr<Transport> inner,
                                          const std::string& path);

}  // namespace fpgacm::transport
