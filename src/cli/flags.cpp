#include "cli/flags.hpp"

#include <algorithm>
#include <array>
#include <cctype>

namespace fpgacm::cli {
namespace {

struct Spelling {
  std::string_view in_api;
  std::string_view in_program;
};

// The first that matches is taken, so a phrase stands before the name that it starts with.
constexpr auto kSpellings = std::to_array<Spelling>({
    {"HostOptions::ca =", "-C"},
    {"and HostOptions::port =", "-P"},
    {"HostOptions::ca", "--ca"},
    {"HostOptions::port", "--port"},
    {"HostOptions::bind", "--bind"},
    {"HostOptions::record", "--record"},
    {"HostOptions::max_connections", "--slots"},
    {"LinkOptions::cable", "--link"},
    {"LinkOptions::guid", "--guid"},
    {"LinkOptions::vlan", "--vlan"},
    {"ExchangeOptions::port", "--exchange-port"},
    {"PathOptions::dlid", "--dlid"},
    {"PathOptions::pkey", "--pkey"},
    {"PathOptions::mtu", "--mtu"},
    {"PathOptions::sl", "--sl"},
    {"PathOptions::ipoib_port", "--ipoib-port"},
    {"QpOptions::handshake_only", "--no-qp"},
    {"ConnectOptions::qp_type", "--qp-type"},
    {"ConnectOptions::timeout", "--timeout"},
    {"LookupOptions::timeout", "--timeout"},
    {"`timeout`", "--timeout"},
    {"`service`", "--service-id"},
    {"an ip_service in PortSpace::kTcp", "--service-id tcp:PORT"},
    {"an ip_service in PortSpace::kUdp", "--service-id udp:PORT"},
    {"an ip_service in PortSpace::kIb", "--service-id ib:PORT"},
    {"or kIb", "or ib:PORT"},
    {"Backend::kUmad", "--transport umad"},
    {"Backend::kKernel", "--transport kernel"},
    {"Backend::kUdp", "--transport udp"},
    {"kUdp", "udp"},
    {"kLink", "link"},
    {"they need word order", "give --word-order"},
});

bool is_word_at(std::string_view words, std::size_t at) {
  return at < words.size() &&
         (std::isalnum(static_cast<unsigned char>(words[at])) != 0 || words[at] == '_');
}

// A quote mark before a letter is an apostrophe, and ends nothing. Zero if nothing does.
std::size_t quotation_length(std::string_view rest) {
  if (!rest.starts_with('\'')) return 0;
  std::size_t end = rest.find('\'', 1);
  while (end != std::string_view::npos &&
         (is_word_at(rest, end + 1) || rest.substr(end).starts_with("''")))
    end = rest.find('\'', end + 1);
  return end == std::string_view::npos ? 0 : end + 1;
}

const Spelling* spelling_at(std::string_view rest) {
  const auto* found = std::ranges::find_if(kSpellings, [&](const Spelling& spelling) {
    return rest.starts_with(spelling.in_api) && !is_word_at(rest, spelling.in_api.size());
  });
  return found == kSpellings.end() ? nullptr : found;
}

// A word with the character that follows it, so that "peer's" opens no quotation.
std::size_t word_length(std::string_view rest) {
  std::size_t length = 0;
  while (is_word_at(rest, length)) ++length;
  return std::min(length + 1, rest.size());
}

}  // namespace

std::string with_flags(std::string_view words) {
  std::string out;
  while (!words.empty()) {
    if (const Spelling* spelling = spelling_at(words)) {
      out += spelling->in_program;
      words.remove_prefix(spelling->in_api.size());
    } else {
      const std::size_t kept = std::max(quotation_length(words), word_length(words));
      out += words.substr(0, kept);
      words.remove_prefix(kept);
    }
  }
  return out;
}

Error with_flags(Error error) {
  error.cause = with_flags(error.cause);
  error.next_step = with_flags(error.next_step);
  return error;
}

}  // namespace fpgacm::cli
