// The rules about the fields of one CM message, or of a request and its reply. `Handshake` applies
// them; only a caller that has no whole exchange needs them singly.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include <fpgacm/qp_attributes.hpp>

#include "judge/finding.hpp"
#include "mad/cm_messages.hpp"
#include "mad/header.hpp"

namespace fpgacm::judge {

void check_req(const mad::Req& req, std::uint64_t frame, Findings& found);
void check_rep(const mad::Req& req, const mad::Rep& rep, std::uint64_t frame, Findings& found);
/// Of a REQ or SIDR_REQ.
void check_service(ServiceId service, Bytes private_data, std::uint64_t frame, Findings& found);
void check_sidr_rep(ServiceId service, const mad::SidrRep& rep, std::uint64_t frame,
                    Findings& found);
void check_dreq(const mad::Dreq& dreq, Qpn senders, Qpn receivers, std::uint64_t frame,
                Findings& found);
/// Reserved bits, and what the MAD's header has for other classes.
void check_unused(const mad::Mad& mad, std::uint64_t frame, Findings& found);
void check_tid(const mad::Mad& answer, std::uint64_t asked, std::uint64_t frame, Findings& found);
/// `in_handshake`: the active side may yet act on either.
void check_repeated_rep(const mad::Mad& first, const mad::Mad& again, bool in_handshake,
                        std::uint64_t frame, Findings& found);

/// The communication IDs of a message's sender and receiver, as far as they are known.
struct KnownIds {
  std::optional<CommId> sender;
  std::optional<CommId> receiver;
};
/// A REJ may leave out an ID, and a REP brings its sender's.
bool local_id_fits(mad::CmAttribute attribute, CommId local, const KnownIds& known);
bool remote_id_fits(mad::CmAttribute attribute, Role from, CommId remote, const KnownIds& known);
/// For a message of which one ID does not fit.
Finding wrong_ids(const mad::Mad& mad, Role from, const KnownIds& known, std::uint64_t frame);
Finding wrong_request_id(CommId seen, CommId right, std::uint64_t frame);
Finding byte_swapped_service(std::uint64_t frame, ServiceId seen, ServiceId meant);

}  // namespace fpgacm::judge
