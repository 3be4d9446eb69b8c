// A queue pair, whether an adapter's or our own data engine's, and what makes them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include <fpgacm/error.hpp>
#include <fpgacm/qp_attributes.hpp>
#include <fpgacm/work.hpp>

#include "judge/finding.hpp"
#include "mad/packet.hpp"
#include "mad/timing.hpp"

struct ibv_qp;

namespace fpgacm::data {

struct Memory {
  MutableBytes bytes;
  RemoteBuffer remote;
  /// If not null: while it is held, peers reach the memory through any queue pair of the adapter.
  std::shared_ptr<const void> registration{};
};

/// How much may be posted and not yet polled.
struct Depths {
  std::uint32_t send = 64;
  std::uint32_t receive = 64;  ///< Of an XRC target, in each SRQ.
  std::uint32_t srqs = 1;      ///< Of an XRC target.
};

/// The dma-buf that some memory is a mapping of.
struct DmaBuf {
  int descriptor = -1;  ///< Negative for plain memory.
  std::uint64_t offset = 0;
};

/// Where exposed memory lies, and what a peer knows it by. What is not given is chosen.
struct Exposure {
  DmaBuf dma_buf{};
  std::optional<std::uint64_t> address{};
  std::optional<std::uint32_t> rkey{};  ///< Only our own data engine can be given one.
};

class RequestTap;

/// Each by the name that users are promised.
using Counts = std::vector<std::pair<const char*, std::uint64_t>>;

/// Why a completion failed, in words.
Error completion_error(Completion::Status status);
/// For a second `activate` with no `reset`.
Error already_used();
Error queue_full(const char* queue, std::uint32_t depth);
Error message_too_long();
Error peer_is_silent(Duration limit);

class Endpoint {
 public:
  Endpoint() = default;
  Endpoint(const Endpoint&) = delete;
  Endpoint& operator=(const Endpoint&) = delete;
  virtual ~Endpoint() = default;

  [[nodiscard]] virtual Qpn qpn() const = 0;
  [[nodiscard]] virtual QpType type() const = 0;
  [[nodiscard]] virtual ibv_qp* verbs() const { return nullptr; }

  /// Takes it to RTS. Receives may be posted before this, and work only after.
  virtual Result<> activate(const QpAttributes& attributes) = 0;
  /// Whether it can have an alternate path, in `activate` or later.
  [[nodiscard]] virtual bool migrates() const { return false; }
  /// Loads the attributes' alternate path into an active queue pair.
  virtual Result<> load_alternate(const QpAttributes& /*attributes*/) {
    return Error{ErrorCode::kUnsupported, "this queue pair cannot fail over to another path"};
  }
  /// Takes in the packets or completions that wait, where they come by another way than the CM's.
  virtual void catch_up() {}
  /// Takes it to the error state: what is posted completes as flushed.
  virtual void stop() = 0;
  /// Makes it as new, but for its QPN and memory. What is posted or not yet polled is dropped.
  virtual Result<> reset() = 0;

  /// Zeroed, registered memory that lasts as long as the endpoint.
  virtual Result<Memory> allocate(std::size_t size, Access access) = 0;
  /// Registers memory that must outlive the endpoint.
  virtual Result<Memory> expose(MutableBytes bytes, Access access, const Exposure& as) = 0;
  // The bytes of these two must be empty, or lie in memory from `allocate`.
  virtual Result<> post_receive(std::uint64_t id, MutableBytes buffer) = 0;
  virtual Result<> post(const Work& work) = 0;
  /// Never blocks. Each receive and each `Work` has one completion.
  virtual std::optional<Completion> poll() = 0;
  /// Cuts `buffers` into receives of `size` bytes each, and posts them with ID 0.
  virtual Result<> post_receives(MutableBytes buffers, std::size_t size);
  /// Fills the start of `batch` as `poll` would, and says how much. Less than all means that no
  /// more had completed.
  virtual std::size_t poll_batch(std::span<Completion> batch);
  /// Why it stopped by itself, whether or not a completion tells of that.
  [[nodiscard]] virtual std::optional<Error> fault() const { return std::nullopt; }

  /// For our own data engine, ahead of `activate`. With a tap it takes packets of any size.
  virtual void set_tap(RequestTap* /*tap*/) {}

  /// Its own port has no link, so whatever the peer sends is lost.
  [[nodiscard]] virtual bool is_port_down() const { return false; }

  [[nodiscard]] virtual bool can_probe() const { return false; }
  /// Sends an empty WRITE, which a live peer acknowledges, unless work is on its way already. It
  /// has no completion, and takes no room in the queue.
  virtual void probe() {}
  /// A count that goes on changing for as long as the peer answers.
  virtual std::uint64_t signs_of_life() { return 0; }
  [[nodiscard]] virtual Counts counts() const { return {}; }
  /// Why the peer's messages, of at most this length, are not being taken, where its packets show.
  [[nodiscard]] virtual std::optional<judge::Finding> why_stalled(std::size_t /*longest*/) const {
    return std::nullopt;
  }

  /// An XRC target's. `post_receive` posts to the first.
  [[nodiscard]] virtual std::vector<Srqn> srqs() const { return {}; }
  Result<> post_receive_to(Srqn srq, std::uint64_t id, MutableBytes buffer);

 private:
  /// By its place in `srqs`.
  virtual Result<> post_receive_at(std::size_t /*srq*/, std::uint64_t id, MutableBytes buffer) {
    return post_receive(id, buffer);
  }
};

struct AdapterLimits {
  std::uint8_t responder_resources = 0;
  std::uint8_t initiator_depth = 0;
  std::uint8_t ack_delay = 15;
  std::uint32_t queue_depth = UINT32_MAX;
};

/// What an adapter has seen happen, that stops no queue pair.
struct AdapterEvent {
  enum class Kind : std::uint8_t { kPortDown, kPortActive, kMigrated, kMigrationFailed };

  Kind kind = Kind::kPortDown;
  std::optional<Qpn> qpn{};  ///< Of a migration.
};

/// Its endpoints keep alive what they need of it.
class Adapter {
 public:
  Adapter() = default;
  Adapter(const Adapter&) = delete;
  Adapter& operator=(const Adapter&) = delete;
  virtual ~Adapter() = default;

  [[nodiscard]] virtual AdapterLimits limits() const = 0;
  virtual Result<std::shared_ptr<Endpoint>> create(QpType type, Role role, Depths depths) = 0;
  /// The user's own queue pair, in RESET or INIT. Only `activate` and `stop` act on it.
  virtual Result<std::shared_ptr<Endpoint>> adopt(ibv_qp* qp) = 0;

  /// A packet from the transport that is not a MAD.
  virtual void handle(const mad::Packet& /*packet*/) {}
  /// Sends what is due. Until the next call, any new completion makes a descriptor readable, or
  /// comes of `handle`.
  virtual void service() = 0;
  [[nodiscard]] virtual Time next_deadline() const { return kNever; }
  [[nodiscard]] virtual std::vector<int> descriptors() const { return {}; }
  /// A queue pair that has had its first packet, which stands for the RTU. Each is named once.
  virtual std::optional<Qpn> poll_first_data() = 0;
  /// A queue pair that may have a `fault`.
  virtual std::optional<Qpn> poll_failed() = 0;
  virtual std::optional<AdapterEvent> poll_event() { return std::nullopt; }

 protected:
  static std::optional<Qpn> take_one(std::set<Qpn>& qpns) {
    if (qpns.empty()) return std::nullopt;
    return qpns.extract(qpns.begin()).value();
  }
};

}  // namespace fpgacm::data
