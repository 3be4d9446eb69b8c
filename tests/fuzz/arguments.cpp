// What people type: peers, ServiceIDs, numbers and hex.
#include <fpgacm/host.hpp>
#include "read_all.hpp"
#include "text/format.hpp"
#include "text/parse.hpp"

using namespace fpgacm;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view typed{reinterpret_cast<const char*>(data),
                               std::min<std::size_t>(size, 64)};
  const auto peer = parse_peer(typed);
  fuzz::require_plain(peer ? to_string(*peer) : to_string(peer.error()));
  const auto service = parse_service_id(typed);
  if (service) fuzz::require(*parse_service_id(to_string(*service)) == *service);
  const auto bytes = text::parse_hex_bytes(typed);
  if (bytes) fuzz::require(*text::parse_hex_bytes(text::hex(*bytes)) == *bytes);
  return 0;
}
