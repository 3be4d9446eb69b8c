#include "transport/fabric/subnet_admin.hpp"

#include <algorithm>

#include "sa/rmpp.hpp"
#include "transport/fabric/sa_records.hpp"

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
  return table.empty() ? 1 : static_cast<std::uint32_t>((table.size() - 1) / sa::kDataSize + 1);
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
    send_segment(transfer, ++transfer.sent);
  }
  transfer.deadline = after(port_.now(), kAckWait);
}

void SubnetAdmin::send_segment(const Transfer& transfer, std::uint32_t number) {
  const Bytes rest = Bytes{transfer.table}.subspan((number - 1) * sa::kDataSize);
  const Bytes data = rest.first(std::min(rest.size(), sa::kDataSize));
  const bool first = number == 1;
  const bool last = number == transfer.segments();
  std::size_t length = 0;
  if (first) length = transfer.segments() * sa::SaHeader::kSize + transfer.table.size();
  if (last) length = sa::SaHeader::kSize + data.size();
  sa::Headers headers = transfer.headers;
  headers.rmpp = {.version = sa::kRmppVersion,
                  .type = sa::RmppType::kData,
                  .response_time = sa::kNoResponseTime,
                  .last = last,
                  .first = first,
                  .active = true,
                  .segment = number,
                  .length_or_window = static_cast<std::uint32_t>(length)};
  send(transfer.path, headers, data);
}

void SubnetAdmin::send(const Path& path, const sa::Headers& headers, Bytes data) {
  if (state_ == SaState::kSilent || state_ == SaState::kAbsent) return;
  mad::Datagram datagram{.path = path};
  std::copy(data.begin(), data.end(), datagram.mad.begin() + sa::kDataOffset);
  // Neither can fail: the headers and the path are those of a MAD that has arrived.
  if (sa::encode_headers(headers, datagram.mad))
    static_cast<void>(port_.send(mad::packet_of(datagram)));
}

}  // namespace fpgacm::fabric
