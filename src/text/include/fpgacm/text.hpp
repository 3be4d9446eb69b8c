// Identifiers and errors to and from text.
#pragma once

#include <string>
#include <string_view>

#include <fpgacm/error.hpp>
#include <fpgacm/ids.hpp>
#include <fpgacm/qp_attributes.hpp>
#include <fpgacm/work.hpp>

namespace fpgacm {

/// LIDs are decimal. The other numbers are `0x` and as many digits as their fields have.
std::string to_string(Guid guid);
std::string to_string(Lid lid);
std::string to_string(Qpn qpn);
std::string to_string(Srqn srq);
std::string to_string(Psn psn);
std::string to_string(ServiceId service);
std::string to_string(PKey pkey);
std::string to_string(QKey qkey);
std::string to_string(CommId id);
/// In IPv6 notation, or as a dotted IPv4 address if it maps one.
std::string to_string(const Gid& gid);
std::string to_string(QpType type);
std::string to_string(ErrorCode code);
/// In bytes.
std::string to_string(Mtu mtu);
/// Its number and its meaning.
std::string to_string(RejectReason reason);
std::string to_string(Role role);
std::string to_string(PortSpace space);
std::string to_string(Access access);
std::string to_string(Work::Op op);
std::string to_string(Completion::Kind kind);
std::string to_string(Completion::Status status);
/// The cause, then the next step.
std::string to_string(const Error& error);
/// With the options named as another front end names them.
std::string to_string(const Error& error, Spelling spelling);
std::string next_step_of(const Error& error, Spelling spelling);

/// `0x0002c90300a1b2c3`, `0002:c903:00a1:b2c3`, bare hex or eight bytes with colons, in any case.
Result<Guid> parse_guid(std::string_view text);
/// A GID in IPv6 notation, or an IPv4 or IPv6 address.
Result<Gid> parse_gid(std::string_view text);
/// A 64-bit number, or `tcp:PORT`, `udp:PORT` or `ib:PORT`.
Result<ServiceId> parse_service_id(std::string_view text);

}  // namespace fpgacm
