// SIDR on one back end: asking peers about their services, and answering for ours.
#pragma once

#include <memory>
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
  LookupOptions options;  ///< Its private data is known to fit.
  Time deadline = kNever;
  std::optional<Gid> ipv4;  ///< If the peer was given by such an address.
  /// How soon to ask again, of a peer that answers at once. By default the back end chooses.
  std::optional<Duration> interval{};
  bool follows_redirects = true;
};

/// One that is under way. Destroying it gives up.
class Lookup {
 public:
  Lookup() = default;
  Lookup(const Lookup&) = delete;
  Lookup& operator=(const Lookup&) = delete;
  virtual ~Lookup() = default;

  /// Does what is due, and never blocks. Not to be called again once it has given the outcome.
  virtual std::optional<Result<LookupResult>> poll() = 0;
  /// Of the next `poll`. Serving the Host may bring it forward.
  [[nodiscard]] virtual Time next_deadline() const = 0;
};

class Lookups {
 public:
  Lookups() = default;
  Lookups(const Lookups&) = delete;
  Lookups& operator=(const Lookups&) = delete;
  virtual ~Lookups() = default;

  /// Any number may be under way. None may outlive this.
  virtual std::unique_ptr<Lookup> start(Question question) = 0;
  virtual void service() {}

  /// A SIDR message from the transport. False if it is of no use.
  virtual bool handle(const mad::Datagram& /*datagram*/) { return false; }
  [[nodiscard]] virtual std::vector<int> descriptors() const { return {}; }
};

/// Whether a refusal may be Linux's for want of IPoIB. If so, `request` is now for a second try.
bool rewrite_refused_lookup(const Question& question, mad::SidrStatus status, MutableBytes request);

Error lookup_refused(const Question& question, mad::SidrStatus status);
Error lookup_unanswered(const Question& question);

}  // namespace fpgacm::host
