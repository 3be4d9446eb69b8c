// Ports, paths and connections, in words and as JSON.
#pragma once

#include <span>
#include <string>

#include <fpgacm/host.hpp>

#include "cli/output.hpp"
#include "text/json.hpp"

namespace fpgacm::cli {

/// An object whose first key, `event`, says what the line is.
text::Json event(std::string_view name);

text::Json json_of(const Path& path);
text::Json json_of(const QpAttributes& qp);

/// "LID 3 (fe80::2:c903:a1:b2c3)", or the GID alone if there is no LID.
std::string address_words(Lid lid, const Gid& gid);

void report_path(Output& output, const Peer& peer, const Path& path);
void report_listening(Output& output, const LocalPort& port, std::span<const ServiceId> services);
/// With what each side programs at INIT, RTR and RTS.
void report_established(Output& output, std::uint64_t number, const ConnectionInfo& info);
/// "on PORT through BACKEND", left out of JSON.
void report_port(Output& output, const LocalPort& port);
/// As `report_established`, for the side that connected.
void report_connected(Output& output, std::uint64_t number, const ConnectionInfo& info,
                      const ConnectOptions& asked);
void report_disconnected(Output& output, std::uint64_t number);
void report_dropped(Output& output, std::uint64_t number, const Dropped& dropped);
void report_failed(Output& output, std::uint64_t number, const Error& error);

}  // namespace fpgacm::cli
