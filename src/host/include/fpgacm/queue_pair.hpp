// A queue pair that works alike on every back end: an adapter's where there is one, and otherwise
// fpgacm's own data engine. For all that verbs can do, connect an `ibv_qp` of your own instead.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include <fpgacm/error.hpp>
#include <fpgacm/ids.hpp>
#include <fpgacm/qp_attributes.hpp>
#include <fpgacm/work.hpp>

struct ibv_qp;

namespace fpgacm {

namespace data {
class Endpoint;
}
namespace host {
class Core;
struct Access;
}  // namespace host

using Milliseconds = std::chrono::milliseconds;
inline constexpr Milliseconds kDefaultTimeout{5000};
inline constexpr Milliseconds kForever = Milliseconds::max();

/// Registered memory, as we and the peer address it.
struct Buffer {
  MutableBytes bytes;
  RemoteBuffer remote;
};

struct QueuePairOptions {
  QpType type = QpType::kRc;
  Role role = Role::kActive;  ///< With XRC: an initiator, or with `kPassive` a target.
  // How much may be posted and not yet polled. With both at 0 it is the cheapest to make, and can
  // still be the target of WRITEs and READs.
  std::uint32_t send_depth = 64;
  std::uint32_t receive_depth = 64;
  std::uint32_t srqs = 1;  ///< Of an XRC target: 1 to 256, each of `receive_depth`.
  /// A number of your choice. kUnsupported on an adapter, which chooses its own.
  std::optional<Qpn> qpn{};
};

/// Copies share one queue pair, which lasts, with its buffers, as long as any of them or its
/// Connection. It stops when its connection closes, and serves another only after `reset`.
class QueuePair {
 public:
  QueuePair(const QueuePair&) = default;
  QueuePair(QueuePair&&) noexcept = default;
  QueuePair& operator=(QueuePair other) noexcept;
  ~QueuePair();

  [[nodiscard]] Qpn qpn() const;
  /// Null on the `udp` and embedded back ends.
  [[nodiscard]] ibv_qp* verbs() const;

  /// Zeroed. All bytes that you post must lie in such a buffer.
  Result<Buffer> allocate(std::size_t size, Access access = Access::kLocal);
  /// May be called before connecting. A WRITE with immediate data needs no buffer.
  Result<> post_receive(std::uint64_t id, MutableBytes buffer = {});
  Result<> post(const Work& work);

  /// An XRC target's shared receive queues. The first is the one that the REP names, and that the
  /// plain `post_receive` fills.
  [[nodiscard]] std::vector<Srqn> srqs() const;
  Result<> post_receive(Srqn srq, std::uint64_t id, MutableBytes buffer = {});

  /// Never blocks. In your own loop, call it until it is empty after each `Host::poll`.
  std::optional<Completion> poll();
  /// Serves the Host until something completes. A completion that failed is an error. So is a
  /// queue pair that its adapter has stopped, as for a WRITE with a wrong R_Key.
  Result<Completion> wait(Milliseconds timeout = kDefaultTimeout);

  /// Readies it for another connection, once the last has closed. It keeps its QPN and buffers, and
  /// drops what is posted or not yet polled. An XRC target cannot be reset.
  Result<> reset();

 private:
  friend struct host::Access;
  QueuePair(std::shared_ptr<host::Core> core, std::shared_ptr<data::Endpoint> endpoint);

  std::shared_ptr<host::Core> core_;
  std::shared_ptr<data::Endpoint> endpoint_;
};

/// A buffer record (docs/wire-formats.md), to send as private data.
std::vector<std::uint8_t> to_private_data(const RemoteBuffer& buffer);
/// The buffer record that a peer's private data starts with.
Result<RemoteBuffer> buffer_in(Bytes private_data);

/// Four bytes, big-endian. Accepting with an XRC QueuePair puts them first by itself.
std::vector<std::uint8_t> to_private_data(Srqn srq);
/// The SRQ number that an XRC target's private data starts with.
Result<Srqn> srq_in(Bytes private_data);

}  // namespace fpgacm
