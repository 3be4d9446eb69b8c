#include "tools/trace/sa_tables.hpp"

#include <algorithm>

#include "sa/catalog.hpp"
#include "sa/records.hpp"

namespace fpgacm::trace {

SaTables::Records SaTables::take(const Message& message) {
  const Bytes mad = message.packet.payload;
  const auto header = mad::decode_at<mad::Header>(mad);
  if (header.mgmt_class != mad::MadClass::kSa) return {};
  const auto rmpp = mad::decode_at<sa::RmppHeader>(mad, sa::kRmppOffset);
  const std::size_t stride =
      mad::decode_at<sa::SaHeader>(mad, sa::kSaHeaderOffset).attribute_offset * sa::kStrideUnit;
  Records records{sa::find_record_format(header.attribute_id)};
  if (!rmpp.active || rmpp.type != sa::RmppType::kData || records.format == nullptr ||
      stride < records.format->size || stride > sa::kDataSize) {
    return {};
  }
  const auto same = [&](const Transfer& transfer) { return transfer.tid == header.tid; };
  if (rmpp.segment == 1) {
    std::erase_if(transfers_, same);
    if (transfers_.size() == kMaxTransfers) transfers_.pop_front();
    transfers_.push_back({header.tid});
  }
  const auto transfer = std::find_if(transfers_.begin(), transfers_.end(), same);
  if (transfer == transfers_.end() || transfer->next_segment != rmpp.segment) return {};
  ++transfer->next_segment;

  Bytes data = mad.subspan(sa::kDataOffset);
  if (rmpp.last) {
    const std::size_t length = std::max<std::size_t>(rmpp.length_or_window, sa::SaHeader::kSize);
    data = data.first(std::min(data.size(), length - sa::SaHeader::kSize));
  }
  if (rmpp.segment == 1) data = data.subspan(std::min(stride, data.size()));
  for (const std::uint8_t byte : data) {
    transfer->partial.push_back(byte);
    if (transfer->partial.size() >= stride)
      records.bytes.push_back(std::exchange(transfer->partial, {}));
  }
  return records;
}

}  // namespace fpgacm::trace
