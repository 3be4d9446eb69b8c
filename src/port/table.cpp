#include "port/table.hpp"

#include <algorithm>
#include <tuple>

namespace fpgacm::port {

bool is_table(Bytes payload) {
  if (payload.size() < sa::kDataOffset) return false;
  const auto header = mad::decode_at<mad::Header>(payload);
  return header.mgmt_class == mad::MadClass::kSa && header.status == 0 &&
         (header.method == mad::Method::kGetTableResp ||
          header.method == mad::Method::kGetMultiResp);
}

std::size_t segment_count(Bytes records) {
  return std::max<std::size_t>(1, (records.size() + sa::kDataSize - 1) / sa::kDataSize);
}

mad::Mad segment_of(sa::Headers headers, Bytes records, std::size_t index) {
  const Bytes rest = records.subspan(index * sa::kDataSize);
  const Bytes data = rest.first(std::min(rest.size(), sa::kDataSize));
  const bool last = data.size() == rest.size();
  // A length also counts the SA header: the first segment's covers them all, the last its own.
  std::size_t length = last ? data.size() + sa::SaHeader::kSize : 0;
  if (index == 0) length = records.size() + segment_count(records) * sa::SaHeader::kSize;

  headers.rmpp = {.version = sa::kRmppVersion,
                  .type = sa::RmppType::kData,
                  .response_time = sa::kNoResponseTime,
                  .last = last,
                  .first = index == 0,
                  .active = true,
                  .segment = static_cast<std::uint32_t>(index + 1),
                  .length_or_window = static_cast<std::uint32_t>(length)};
  mad::Mad segment{};
  std::ignore = sa::encode_headers(headers, segment);  // Each value fits.
  std::copy(data.begin(), data.end(), segment.begin() + sa::kDataOffset);
  return segment;
}

}  // namespace fpgacm::port
