// The engines' typed failures in words: the cause, and the next step.
#pragma once

#include <cstdint>
#include <string_view>

#include <fpgacm/host.hpp>

#include "cm/types.hpp"
#include "mad/cm_messages.hpp"
#include "port/drop_log.hpp"
#include "port/transport.hpp"
#include "sa/query.hpp"

namespace fpgacm::host {

/// Whose CM sent a message.
enum class Sender : std::uint8_t { kOurs, kKernel };

/// `subject` is what was asked about: a peer, or "the subnet's nodes".
Error sa_error(const sa::Failure& failure, std::string_view subject, const port::PortInfo& port);
Error no_path_by_kernel(std::string_view peer);
Error no_sa(const port::PortInfo& port);
/// On RoCE. `why` is what went wrong with the link-local address that the GUID stands for.
Error unreachable_guid(Guid guid, const Error& why);
/// Two ways were tried.
Error neither(const Error& first, const Error& second);
Error no_recording();
/// Less the advice that needs the kernel back end, for where that cannot do the job.
Error without_kernel_advice(Error error);

Error refusal_error(const cm::Refusal& refusal);
Error no_neighbour(std::string_view peer);
Error no_answer(std::string_view peer, const Path& path, Duration waited,
                Sender sender = Sender::kOurs);
/// Of an answer that names no request of ours.
judge::Finding unknown_id(std::string_view field, CommId id);
Error interrupted_wait();
Error inherited_host();
Error no_rtu(std::string_view peer);
Error no_drep(std::string_view peer);
Error peer_rebooted(std::string_view peer);
Error no_alternate_paths();
Error path_declined(std::string_view peer, mad::AprStatus status);
Error cancelled();

}  // namespace fpgacm::host
