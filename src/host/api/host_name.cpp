// A peer as a person names it. `parse_peer` itself never waits for a name server.
#include <netdb.h>

#include <memory>
#include <string>

#include <fpgacm/host.hpp>

#include "port/routes.hpp"
#include "text/format.hpp"
#include "text/parse.hpp"

namespace fpgacm {
namespace {

// The resolver would take "10.1" or "0x7f000001" for an address. Those are slips, and no names.
bool could_be_name(const std::string& name) {
  constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyz";
  const std::size_t last_label = name.find_last_of('.', name.size() - 2) + 1;
  return !name.empty() &&
         name.find_first_not_of(std::string{kLetters} + "0123456789-_.") == std::string::npos &&
         kLetters.find(name[last_label]) != std::string_view::npos;
}

}  // namespace

Result<Peer> find_peer(std::string_view text) {
  Result<Peer> parsed = parse_peer(text);
  const std::string name = text::lower_case(text::trim(text));
  if (parsed || !could_be_name(name)) return parsed;
  const addrinfo wanted{.ai_socktype = SOCK_DGRAM};
  addrinfo* first = nullptr;
  if (const int failure = getaddrinfo(name.c_str(), nullptr, &wanted, &first); failure != 0) {
    return text::invalid_argument(
        fmt::format("{}, and as a host name: {}", parsed.error().cause, gai_strerror(failure)),
        parsed.error().next_step);
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> all{first, freeaddrinfo};
  const addrinfo* chosen = first;
  while (chosen->ai_family != AF_INET && chosen->ai_next != nullptr) chosen = chosen->ai_next;
  return parse_peer(
      to_string(port::gid_of(*(chosen->ai_family == AF_INET ? chosen : first)->ai_addr)));
}

}  // namespace fpgacm
