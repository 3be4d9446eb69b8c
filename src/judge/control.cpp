#include "judge/control.hpp"

#include <algorithm>
#include <utility>

#include "judge/byte_order.hpp"
#include "judge/crc32.hpp"
#include "mad/buffer_record.hpp"
#include "mad/ip_cm.hpp"
#include "mad/syndrome.hpp"
#include "text/format.hpp"

namespace fpgacm::judge {
namespace {

/// A RETH's length has 32 bits, and no message is longer than this.
constexpr unsigned kMostReadShift = 31;

struct Flaw {
  std::string_view field;
  std::string words;
  bool is_absent = false;  ///< Nothing there looks like the record.
};

Flaw wrong_magic(std::uint16_t seen, std::uint16_t right) {
  const bool is_swapped = reverse_bytes(seen, 2) == right;
  return {"magic",
          fmt::format("has magic {:#06x} in place of {:#06x}{}", seen, right,
                      is_swapped ? ", byte-swapped" : ""),
          !is_swapped};
}

// Any program may listen on an IP port, so there a missing record need be no board's.
Finding malformed(Finding finding, const Flaw& flaw, ServiceId service) {
  if (!flaw.is_absent || service == kControlService) return finding;
  finding.severity = Severity::kNote;
  finding.fix += ". Nothing, if another program has that port";
  return finding;
}

std::optional<Flaw> flaw_of_window(Bytes data) {
  const auto record = mad::decode_at<mad::BufferRecord>(data);
  const auto limits = mad::decode_at<mad::WindowLimits>(data, mad::BufferRecord::kSize);
  const auto not_this = [](std::string_view field, std::uint64_t seen, unsigned right) {
    return Flaw{field, fmt::format("has {} {:#x} in place of {}", field, seen, right)};
  };
  if (record.magic != mad::kBufferRecordMagic)
    return wrong_magic(record.magic, mad::kBufferRecordMagic);
  if (record.zero != 0) return not_this("zero", record.zero, 0);
  if (record.version != mad::kBufferRecordVersion)
    return not_this("version", record.version, mad::kBufferRecordVersion);
  if (record.kind != mad::BufferKind::kMemory)
    return not_this("kind", static_cast<unsigned>(record.kind), 0);
  if (record.address != 0) return not_this("address", record.address, 0);
  if (record.length == 0) return Flaw{"length", "has length 0"};
  if (limits.read_shift <= kMostReadShift && limits.word_shift <= limits.read_shift) return {};
  return Flaw{"read_shift", fmt::format("has read_shift {}, which must be from its word_shift, {}, "
                                        "to {}",
                                        limits.read_shift, limits.word_shift, kMostReadShift)};
}

std::optional<Flaw> flaw_of_start(const mad::Identity& identity) {
  if (identity.magic != mad::kIdentityMagic)
    return wrong_magic(identity.magic, mad::kIdentityMagic);
  if (identity.version == 0) return Flaw{"version", "has version 0"};
  return std::nullopt;
}

std::optional<Flaw> contradiction_in(const mad::Identity& identity) {
  namespace can = mad::capability;
  const auto has = [&](std::uint32_t bit) { return (identity.capabilities & bit) != 0; };
  if (identity.guid == Guid{}) return Flaw{"guid", "has GUID 0"};
  if (has(can::kRegisters) != (identity.window_size != 0)) {
    return Flaw{"window_size", fmt::format("has a window of {}, and {} the capability 'registers'",
                                           counted(identity.window_size, "byte"),
                                           has(can::kRegisters) ? "yet" : "not")};
  }
  if (has(can::kFrames) && !has(can::kStream))
    return Flaw{"capabilities", "has the capability 'frames', and not 'stream'"};
  return std::nullopt;
}

// These words never have a key's bytes, nor what may be those.
std::string_view key_in_words(const mad::Req& req) {
  if (has_key(req)) return "the REQ has another";
  const Bytes data = mad::consumer_data(req.service_id, req.private_data);
  return text::without_trailing_zeros(data).empty()
             ? "the REQ has none"
             : "the REQ's private data does not start with a key record";
}

Finding outside_window(const RegisterWindow& window, const RegisterAccess& access) {
  const bool starts_inside = access.address < window.size;
  const bool is_swapped = !starts_inside && reverse_bytes(access.address, 8) < window.size;
  return {"outside_window", access.frame, "reth.virtual_address",
          fmt::format("the {} {} the registers, which are {}{}", to_string(access),
                      starts_inside ? "runs past the end of" : "lies outside",
                      counted(window.size, "byte"), is_swapped ? ": it is byte-swapped" : ""),
          fmt::format("End at or before {:#x}", window.size)};
}

}  // namespace

std::optional<RegisterWindow> window_in(Bytes rep_data) {
  const auto record = mad::find_buffer_record(rep_data);
  if (!record || record->address != 0 || record->kind != mad::BufferKind::kMemory ||
      flaw_of_window(rep_data)) {
    return std::nullopt;  // `decode` asks of every REP, so the usual ones cost no words.
  }
  const auto limits = mad::decode_at<mad::WindowLimits>(rep_data, mad::BufferRecord::kSize);
  return RegisterWindow{record->length, record->rkey, 1U << limits.read_shift,
                        1U << limits.word_shift};
}

std::optional<mad::Identity> identity_in(Bytes sidr_rep_data) {
  const auto identity = mad::decode_at<mad::Identity>(sidr_rep_data);
  if (flaw_of_start(identity) || identity.version > mad::kIdentityVersion) return std::nullopt;
  return identity;
}

std::vector<std::string> capability_names(std::uint32_t capabilities) {
  namespace can = mad::capability;
  std::vector<std::string> names;
  for (const auto& [bit, name] : {std::pair{can::kRegisters, "registers"},
                                  {can::kNeedsKey, "key"},
                                  {can::kStream, "stream"},
                                  {can::kFrames, "frames"},
                                  {can::kRc, "rc"},
                                  {can::kUc, "uc"}}) {
    if ((capabilities & bit) != 0) names.emplace_back(name);
  }
  return names;
}

std::string board_name(const mad::Identity& identity) {
  return {identity.name.begin(), std::ranges::find(identity.name, 0)};
}

std::optional<mad::KeyRecord> key_record_in(Bytes data) {
  if (data.size() < mad::KeyRecord::kSize) return std::nullopt;
  const auto record = mad::decode_at<mad::KeyRecord>(data);
  if (record.zero != 0 || record.magic != mad::kKeyRecordMagic) return std::nullopt;
  return record;
}

bool has_key(const mad::Req& req) {
  return key_record_in(mad::consumer_data(req.service_id, req.private_data)).has_value();
}

void check_window(const mad::Req& req, const mad::Rep& rep, std::uint64_t frame, Findings& found) {
  if (auto flaw = flaw_of_window(rep.private_data)) {
    flaw->is_absent = flaw->is_absent && !has_key(req);
    found.fault(malformed(
        {"bad_window", frame, flaw->field, "the REP's record of the registers " + flaw->words,
         "Start the private data with a buffer record of memory at address 0, "
         "and then the window's limits"},
        *flaw, req.service_id));
  } else if (rep.responder_resources == 0 && req.initiator_depth > 0) {
    found.fault({"bad_window", frame, "responder_resources",
                 "the REP offers registers, and no resources for a READ",
                 "Give responder_resources 1"});
  }
}

void check_who_it_is(ServiceId service, const mad::SidrRep& rep, std::uint64_t frame,
                     Findings& found) {
  const auto identity = mad::decode_at<mad::Identity>(rep.private_data);
  auto flaw = flaw_of_start(identity);
  if (!flaw && identity.version > mad::kIdentityVersion) {
    return found.limit({"not_followed", frame, "version",
                        fmt::format("the identity has version {}, and only {} is known",
                                    identity.version, mad::kIdentityVersion),
                        "Update fpgacm"});
  }
  if (!flaw) flaw = contradiction_in(identity);
  if (!flaw) return;
  found.fault(malformed({"bad_identity", frame, flaw->field, "the board's identity " + flaw->words,
                         "Fill the SIDR_REP's private data as the manual's wire formats say"},
                        *flaw, service));
}

void check_key_record(const mad::Rej& rej, std::uint64_t frame, Findings& found) {
  const auto record = key_record_in(rej.private_data);
  if (!record || record->key == 0) return;
  found.fault({"key_disclosed", frame, "private_data",
               "the REJ's key record has a key, which anyone who asks can so learn",
               "Send the record with a key of 0"});
}

std::optional<Finding> why_no_control(const mad::Req& req, const mad::Rej& rej,
                                      std::uint64_t frame) {
  if (rej.reason == RejectReason::kInvalidServiceId) {
    return Finding{"no_registers", frame, "reason", "the board offers no registers: REJ 8",
                   "Turn them on in its design. 'fpgacm info' tells what a board can do"};
  }
  if (rej.reason != RejectReason::kConsumer || !key_record_in(rej.private_data))
    return std::nullopt;
  return Finding{"wrong_key", frame, "private_data",
                 fmt::format("the board's registers demand a key, and {}", key_in_words(req)),
                 "Give the board's key: the program takes it from FPGACM_KEY"};
}

std::string to_string(const RegisterAccess& access) {
  return fmt::format("{} of {} at {:#x}", access.is_read ? "READ" : "WRITE",
                     counted(access.length, "byte"), access.address);
}

std::optional<Finding> why_refused(const RegisterWindow& window, const RegisterAccess& access,
                                   std::uint8_t syndrome) {
  const bool is_inside =
      access.address < window.size && access.length <= window.size - access.address;
  if (access.length == 0) return std::nullopt;
  if (syndrome == mad::syndrome::kAccess && !is_inside) return outside_window(window, access);
  if (syndrome != mad::syndrome::kInvalid) return std::nullopt;
  const bool starts_on_word = access.address % window.word_size == 0;
  if (!starts_on_word || access.length % window.word_size != 0) {
    return Finding{
        "misaligned_access", access.frame,
        starts_on_word ? "reth.dma_length" : "reth.virtual_address",
        fmt::format("the {} is not of whole words", to_string(access)),
        fmt::format("Make the address and the length multiples of {}", window.word_size)};
  }
  if (!access.is_read || access.length <= window.longest_read) return std::nullopt;
  return Finding{"read_too_long", access.frame, "reth.dma_length",
                 fmt::format("the {} is longer than the REP allows", to_string(access)),
                 fmt::format("Read at most {} at once", counted(window.longest_read, "byte"))};
}

Finding bus_error(const RegisterAccess& access, std::uint64_t offset) {
  return {
      "bus_error", access.frame, "reth.virtual_address",
      fmt::format(
          "the board's bus fails the {}{}", to_string(access),
          offset == 0 ? "" : fmt::format(", in the packet for {:#x}", access.address + offset)),
      "See what the design has at that address. 'fpgacm info' gives the word, as fault_address"};
}

void RepeatedReads::take(const mad::Packet& packet, std::size_t mtu, std::uint64_t frame,
                         Findings& found) {
  using enum mad::Operation;
  const mad::Operation operation = mad::operation_of(packet.bth.opcode);
  const Psn psn = packet.bth.psn;
  if (operation == kReadRequest) {
    ++reads_;
    read_psn_ = psn;
    read_ = packet.reth;
  }
  if (operation < kReadResponseFirst || operation > kReadResponseOnly) return;
  const std::uint32_t crc = fast_crc32(0, packet.payload.data(), packet.payload.size());
  Answer& first = answers_.at(psn.value % answers_.size());
  // After so many READs the PSNs may have gone round.
  constexpr std::uint64_t kRecentReads = 64;
  if (first.frame == 0 || first.psn != psn || reads_ - first.reads > kRecentReads) {
    first = {frame, reads_, psn, crc};
    return;
  }
  if (first.crc == crc) return;
  const std::uint64_t offset = std::uint64_t{(psn.value - read_psn_.value) & Psn::kMax} * mtu;
  found.fault({"read_twice", frame, "payload",
               fmt::format("the repeated READ{} is answered with other bytes than in frame {}, so "
                           "the board has carried it out twice",
                           offset < read_.dma_length
                               ? fmt::format(" at {:#x}", read_.virtual_address + offset)
                               : "",
                           first.frame),
               "Keep the last READ's bytes, and answer a repeat from those: a second read of a "
               "FIFO, or of a flag that clears, loses data"});
}

}  // namespace fpgacm::judge
