// What every adapter's XRC queue pairs have in common, and the SRQ number in private data.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "data/qp/endpoint.hpp"

namespace fpgacm::data {

inline constexpr std::uint32_t kMaxSrqs = 256;

/// How many SRQs such a queue pair gets: none, unless it is an XRC target.
Result<std::uint32_t> srqs_for(QpType type, Role role, Depths depths);
/// An XRC queue pair is made for one role.
Result<> check_xrc_role(Role made_for, const QpAttributes& connection);
Error target_cannot_send();
Error target_cannot_reset();
Error initiator_cannot_receive();

/// Four bytes, big-endian, and then `rest`.
std::vector<std::uint8_t> write_srq(Srqn srq, Bytes rest = {});
/// Zero is padding, and no SRQ's number.
std::optional<Srqn> read_srq(Bytes private_data);
/// For a REP: an XRC target's first SRQ goes ahead of `data`. An error if the two do not fit.
Result<std::vector<std::uint8_t>> reply_data(const Endpoint& endpoint, Bytes data);

}  // namespace fpgacm::data
