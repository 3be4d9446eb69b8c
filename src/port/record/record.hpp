// Records both directions of a transport in a file that Wireshark opens.
#pragma once

#include <memory>
#include <string>

#include "port/transport.hpp"

namespace fpgacm::port {

/// Frames are rebuilt from what the transport shows, so their CRCs are computed, not captured, and
/// a table that arrived whole is written as the RMPP segments that carried it, without their ACKs.
/// What the transport drops is written as it came, in so far as the transport can see that.
/// On real time a thread writes them. A slow file holds back only traffic that can wait.
/// If the file fails, stalls or falls behind other traffic, recording stops, traffic goes on, and
/// `health` says why. A file that is only late is no error before `finish_captures`.
/// A file that holds data is refused, unless `overwrite`.
Result<std::unique_ptr<Transport>> record(std::unique_ptr<Transport> inner, const std::string& path,
                                          bool overwrite = false);

}  // namespace fpgacm::port
