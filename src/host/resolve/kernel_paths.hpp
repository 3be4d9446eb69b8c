// Paths on InfiniBand from the kernel, which asks the SA for any user and finds IPoIB addresses.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include <fpgacm/host.hpp>

#include "port/transport.hpp"

namespace fpgacm::host {

class KernelPaths {
 public:
  struct Query {
    Peer peer;  ///< A port's GUID, a GID, or an IPv4 address.
    std::optional<PKey> pkey;
    std::optional<ServiceId> service;
  };
  using Answer = std::pair<std::uint64_t, Result<Path>>;

  /// It borrows the transport, whose port the paths start from.
  static Result<std::unique_ptr<KernelPaths>> open(const port::Transport& transport);

  KernelPaths() = default;
  KernelPaths(const KernelPaths&) = delete;
  KernelPaths& operator=(const KernelPaths&) = delete;
  virtual ~KernelPaths() = default;

  /// It asks again and again until there is an answer, or `give_up`.
  virtual Result<> ask(std::uint64_t key, const Query& query) = 0;
  /// Says what the query was still waiting for; nothing if there is no such query.
  virtual std::optional<Error> give_up(std::uint64_t key) = 0;
  virtual std::optional<Answer> poll() = 0;
  [[nodiscard]] virtual int descriptor() const = 0;
};

}  // namespace fpgacm::host
