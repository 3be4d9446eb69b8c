// SIDR on one back end: asking peers about their services, and answering for ours.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <fpgacm/host.hpp>

#include "mad/packet.hpp"
#include "mad/sidr.hpp"
#include "mad/timing.hpp"

namespace fpgacm::host {

struct Question {
  std::string peer;  ///< For messages.
  ServiceId service;
  Path path;
  const LookupOptions& options;  ///< Its private data is known to fit.
  Time deadline = kNever;
  std::optional<Gid> ipv4;  ///< If the peer was given by such an address.
};

class Lookups {
 public:
  Lookups() = default;
  Lookups(const Lookups&) = delete;
  Lookups& operator=(const Lookups&) = delete;
  virtual ~Lookups() = default;

  /// Serves the Host until there is an outcome.
  virtual Result<LookupResult> ask(const Question& question) = 0;

  /// A SIDR message from the transport. False if it is of no use.
  virtual bool handle(const mad::Datagram& /*datagram*/) { return false; }
  [[nodiscard]] virtual std::vector<int> descriptors() const { return {}; }
};

/// Whether a refusal may be Linux's for want of IPoIB. If so, `request` is now for a second try.
bool rewrite_refused_lookup(const Question& question, mad::SidrStatus status, MutableBytes request);

Error lookup_refused(const Question& question, mad::SidrStatus status);
Error lookup_unanswered(const Question& question);

}  // namespace fpgacm::host
