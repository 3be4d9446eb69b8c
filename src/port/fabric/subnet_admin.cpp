#include "port/fabric/subnet_admin.hpp"

#include <algorithm>

#include "port/fabric/sa_records.hpp"
#include "port/table.hpp"
#include "sa/rmpp.hpp"

namespace fpgacm::fabric {
namespace {

constexpr std::size_t kMaxTransfers = 256;
constexpr Duration kAckWait = std::chrono::milliseconds{50};
constexpr int kMaxTimeouts = 8;

mad::Method response_to(mad::Method method) {
  if (method == mad::Method::kSet) return mad::Method::kGetResp;
  return static_cast<mad::Method>(static_cast<std::uint8_t>(method) | mad::kResponseBit);
}

Matches only_one(Matches matches) {
  if (matches.status != 0) return matches;
  if (matches.bytes.empty()) return {.status = sa::kStatusNoRecords};
  if (matches.bytes.size() > matches.stride) return {.status = sa::kStatusTooManyRecords};
  return matches;
}

}  // namespace

std::uint32_t SubnetAdmin::Transfer::segments() const {
  return static_cast<std::uint32_t>(port::segment_count(table));
}

void SubnetAdmin::service() {
  while (const std::optional<mad::Packet> packet = port_.receive()) {
    const std::optional<mad::Datagram> datagram = mad::datagram_of(*packet);
    if (!datagram) continue;
    const sa::Headers headers = sa::headers_of(datagram->mad);
    if (headers.common.mgmt_class != mad::MadClass::kSa) continue;
    if (headers.rmpp.active) {
      handle_rmpp(datagram->path.remote_lid, headers);
    } else if (!mad::is_response(headers.common.method)) {
      answer(*datagram);
    }
  }
  for (auto entry = transfers_.begin(); entry != transfers_.end();) {
    entry = handle_timeout(entry->second) ? std::next(entry) : transfers_.erase(entry);
  }
}

Time SubnetAdmin::next_deadline() const {
  Time next = kNever;
  for (const auto& [key, transfer] : transfers_) next = std::min(next, transfer.deadline);
  return next;
}

void SubnetAdmin::answer(const mad::Datagram& query) {
  const std::vector<PortConfig> ports = list_ports_();
  const auto asker = std::find_if(ports.begin(), ports.end(), [&](const PortConfig& port) {
    return port.lid == query.path.remote_lid;
  });
  if (asker == ports.end()) return;
  sa::Headers headers = sa::headers_of(query.mad);
  const bool table = headers.common.method == mad::Method::kGetTable;
  const bool of_services =
      static_cast<sa::Attribute>(headers.common.attribute_id) == sa::Attribute::kServiceRecord;
  Matches matches = of_services ? services_.serve(port_.now(), query.mad)
                                : find_records(ports, *asker, query.mad);
  if (!table) matches = only_one(std::move(matches));
  if (table && transfers_.size() == kMaxTransfers) matches = {.status = sa::kStatusNoResources};
  if (state_ == SaState::kBusy) matches = {.status = mad::kStatusBusy};

  headers.common.method = response_to(headers.common.method);
  headers.common.status = matches.status;
  headers.rmpp = {};
  headers.sa.attribute_offset = static_cast<std::uint16_t>(matches.stride / sa::kStrideUnit);
  if (!table || matches.status != 0) {
    send(query.path, headers, matches.bytes);
    return;
  }
  const auto [entry, is_new] = transfers_.try_emplace(
      {asker->lid, headers.common.tid}, Transfer{query.path, headers, std::move(matches.bytes)});
  if (is_new) send_window(entry->second);
}

void SubnetAdmin::handle_rmpp(Lid sender, const sa::Headers& headers) {
  const auto entry = transfers_.find({sender, headers.common.tid});
  if (entry == transfers_.end()) return;
  Transfer& transfer = entry->second;
  const sa::RmppHeader& ack = headers.rmpp;
  if (ack.type != sa::RmppType::kAck || ack.segment >= transfer.segments()) {
    transfers_.erase(entry);
  } else if (ack.segment > transfer.acknowledged) {
    transfer.acknowledged = ack.segment;
    transfer.sent = std::max(transfer.sent, ack.segment);
    transfer.window_end = std::max(transfer.window_end, ack.length_or_window);
    transfer.timeouts = 0;
    send_window(transfer);
  }
}

bool SubnetAdmin::handle_timeout(Transfer& transfer) {
  if (port_.now() < transfer.deadline) return true;
  if (++transfer.timeouts > kMaxTimeouts) {
    transfer.headers.rmpp = sa::rmpp_control(sa::RmppType::kAbort, sa::RmppStatus::kTooManyRetries);
    send(transfer.path, transfer.headers, {});
    return false;
  }
  transfer.sent = transfer.acknowledged;
  send_window(transfer);
  return true;
}

void SubnetAdmin::send_window(Transfer& transfer) {
  while (transfer.sent < std::min(transfer.window_end, transfer.segments())) {
    send({.path = transfer.path,
          .mad = port::segment_of(transfer.headers, transfer.table, transfer.sent++)});
  }
  transfer.deadline = after(port_.now(), kAckWait);
}

void SubnetAdmin::send(const Path& path, const sa::Headers& headers, Bytes data) {
  mad::Datagram datagram{.path = path};
  std::copy(data.begin(), data.end(), datagram.mad.begin() + sa::kDataOffset);
  if (sa::encode_headers(headers, datagram.mad)) send(datagram);
}

void SubnetAdmin::send(const mad::Datagram& datagram) {
  if (state_ == SaState::kSilent || state_ == SaState::kAbsent) return;
  // It cannot fail: the path is that of a MAD that has arrived.
  static_cast<void>(port_.send(mad::packet_of(datagram)));
}

}  // namespace fpgacm::fabric
