#include "text/network.hpp"

#include "text/format.hpp"
#include "text/parse.hpp"

namespace fpgacm::text {
namespace {

constexpr unsigned kMostHostBits = 16;

bool is_unicast(const Gid& gid) {
  if (gid.is_ipv4()) return gid.bytes[12] != 0 && gid.bytes[12] < 224;
  return !gid.is_zero() && gid.bytes[0] != 0xff;
}

Result<unsigned> host_bits(std::string_view length, unsigned width, std::string_view whole) {
  const auto prefix = parse_number(length, "prefix length", 0, width);
  if (!prefix) return prefix.error();
  if (width - *prefix <= kMostHostBits) return static_cast<unsigned>(width - *prefix);
  return invalid_argument(fmt::format("{} has more than 65,536 addresses", quote(whole)),
                          fmt::format("Give at most a /{} at a time", width - kMostHostBits));
}

}  // namespace

Result<std::vector<Gid>> parse_network(std::string_view text) {
  const std::size_t slash = text.find('/');
  const std::string_view address = text.substr(0, slash);
  const auto base = parse_gid(address);
  if (!base) {
    return invalid_argument(quote(text) + " is not an IP network",
                            "Write it as 192.0.2.0/24 or 2001:db8::/120, or give one address");
  }
  const unsigned width = address.find(':') == std::string_view::npos ? 32 : 128;
  const auto bits =
      slash == std::string_view::npos ? 0U : host_bits(text.substr(slash + 1), width, text);
  if (!bits) return bits.error();

  const unsigned last = (1U << *bits) - 1;
  const unsigned first = (base->bytes[14] * 256U + base->bytes[15]) & ~last;
  std::vector<Gid> hosts;
  for (unsigned i = 0; i <= last; ++i) {
    Gid gid = *base;
    gid.bytes[14] = static_cast<std::uint8_t>((first + i) >> 8U);
    gid.bytes[15] = static_cast<std::uint8_t>(first + i);
    // An IPv6 subnet's first address is its routers'.
    const bool is_reserved = !gid.is_ipv4() && gid.guid() == Guid{};
    if (is_unicast(gid) && (*bits < 2 || !is_reserved)) hosts.push_back(gid);
  }
  if (!hosts.empty()) return hosts;
  return invalid_argument(quote(text) + " has no address that one host can have",
                          "Give the network that the boards are on, such as 192.0.2.0/24");
}

}  // namespace fpgacm::text
