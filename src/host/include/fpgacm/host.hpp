// The host's side: find a peer, connect to it or accept it, and learn what to program.
//
//   auto host = Host::open();
//   auto link = host->connect(Guid{0x0002c90300a1b2c3});
//   if (!link) std::puts(to_string(link.error()).c_str());
//
// A Host answers its peers while one of its functions runs, so call `poll` or `wait` now and then,
// or set `HostOptions::own_thread`. Any thread may call a Host and what it has made, at any time.
// The calls take turns, and one that waits lets the others run. Only do not move or destroy an
// object while another thread uses it.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <fpgacm/app.hpp>
#include <fpgacm/datagram.hpp>
#include <fpgacm/error.hpp>
#include <fpgacm/exchange.hpp>
#include <fpgacm/ids.hpp>
#include <fpgacm/path.hpp>
#include <fpgacm/qp_attributes.hpp>
#include <fpgacm/queue_pair.hpp>
#include <fpgacm/text.hpp>

namespace fpgacm {

/// A port or node GUID, or a GID. An IP address is a GID.
using Peer = std::variant<Guid, Gid>;

Result<Peer> parse_peer(std::string_view text);
/// What `parse_peer` takes, or a host name, for which it may wait for a name server. Of a name's
/// addresses, one of IPv4 is preferred.
Result<Peer> find_peer(std::string_view text);
std::string to_string(const Peer& peer);

/// For `connect`, `start_connect` and `lookup`, in place of a ServiceID: the well-known one that
/// suits the peer's address and the QP type, or a second if the peer answers that it lacks the
/// first. See docs/host-api.md.
inline constexpr ServiceId kAutoService{0x0200'4650'4741'0000};

/// What carries the CM's messages.
enum class Backend : std::uint8_t { kAuto, kUmad, kKernel, kUdp, kEmbedded, kLink };

std::string to_string(Backend backend);

/// For `Backend::kLink`: a port of our own on a cable, as a board has.
struct LinkOptions {
  std::string cable{};  ///< "unix:PATH" carries InfiniBand frames, and "tap:NAME" Ethernet frames.
  /// Of the port and its node. Ethernet makes its MAC from it, and by default it from `bind`.
  std::optional<Guid> guid{};
  std::uint16_t vlan = 0;  ///< On Ethernet; 0 for none.
  /// How long `Host::open` waits for a subnet manager to make an InfiniBand port Active.
  Milliseconds timeout = kDefaultTimeout;
  std::function<void()> on_waiting{};  ///< Called as that wait begins.
};

inline constexpr std::size_t kMostWorkers = 64;

struct HostOptions {
  /// Any of these options is a link's.
  [[nodiscard]] bool wants_link() const {
    return backend == Backend::kLink || !link.cable.empty() || link.guid || link.vlan != 0;
  }

  Backend backend = Backend::kAuto;
  std::string ca{};           ///< The adapter; empty to choose by `towards`.
  int port = 0;               ///< From 1; 0 to choose by `towards`.
  std::optional<Gid> bind{};  ///< The local GID or IP address.
  std::string record{};       ///< A capture file to write, for Wireshark.
  /// Open connections and those in TimeWait. All their memory is allocated at the start.
  std::size_t max_connections = 1024;
  /// Told of each step, in words: the back end chosen, the path found, a retry and its cause.
  std::function<void(std::string_view)> log{};
  ExchangeOptions exchange{};  ///< For peers that have no CM.
  /// If not empty, a request to connect from any other peer is rejected unseen. It guards against
  /// mistakes and not attacks, since nothing proves that a peer is who it says.
  std::vector<Peer> allowed_peers{};
  LinkOptions link{};  ///< With a cable here, `Backend::kAuto` means `kLink`.
  /// Takes the port that leads to this peer, or udp if its route leaves by no adapter. Any GUID
  /// chooses InfiniBand: give one if you will use `PathOptions::ipoib_port`.
  std::optional<Peer> towards{};
  /// Starts a thread that answers peers whenever no call has done so for 2 ms. It calls `log`.
  bool own_thread = false;
  /// The threads that take in streams, up to `kMostWorkers`. The boards are shared out among them.
  std::size_t data_workers = 1;
  std::vector<int> worker_cpus{};  ///< If not empty, the workers are pinned to these in turn.
  Spelling log_spelling = Spelling::kCpp;  ///< How a line for `log` names an option.
  bool overwrite_record = false;           ///< Without it, a `record` that holds data is refused.
  /// On `udp` the workers never sleep. Each takes a whole CPU, and acknowledges sooner.
  bool workers_spin = false;
};

struct PathOptions {
  std::optional<Lid> dlid{};   ///< Makes a static path to this LID, with no SA.
  std::optional<PKey> pkey{};  ///< The partition; by default, the SA chooses.
  std::optional<Mtu> mtu{};    ///< An upper limit; of a static path, its MTU.
  std::uint8_t sl = 0;         ///< Of a static path.
  /// For a peer given by its IPoIB address: the port that has it, where this host has no IPoIB of
  /// its own to find that by.
  std::optional<Peer> ipoib_port{};
  /// The IP header's whole ToS byte, so four times the DSCP; on InfiniBand, the GRH's class. The
  /// REQ asks the peer to send with it too. By default it is 0, or what the SA or the kernel
  /// chooses.
  std::optional<std::uint8_t> traffic_class{};
};

/// This side's queue pair. Set at most one of the first three; with none, a queue pair is made, and
/// `Connection::queue_pair` gives it. It is in RTS once the connection is established, and in the
/// error state once that has closed.
struct QpOptions {
  /// From `Host::create_qp`, so that it can have buffers and receives before the handshake.
  std::optional<QueuePair> queue_pair{};
  /// Your own, in RESET or INIT on the Host's adapter. It must outlive the Connection.
  ibv_qp* verbs_qp = nullptr;
  /// Run the handshake only, and leave `Connection::info().qp` for the caller to program.
  bool handshake_only = false;
  std::optional<Qpn> qpn{};  ///< With `handshake_only`; by default, one that is made up.
  std::optional<Psn> psn{};  ///< The first PSN to receive; by default, a random one.
  std::uint8_t responder_resources = 4;  ///< RDMA READs that the peer may have outstanding.
  std::uint8_t initiator_depth = 4;      ///< RDMA READs that we may have outstanding.
  std::uint8_t retry_count = 7;
  std::uint8_t rnr_retry_count = 7;  ///< 7 is without end.
  std::uint8_t min_rnr_timer = 12;   ///< As in verbs: 12 is 0.64 ms.
  /// Closes the connection within this time of its peer's death, even if it is idle, by sending an
  /// empty RDMA WRITE now and then. For an RC queue pair that is not your own `verbs_qp`.
  std::optional<Milliseconds> liveness{};
  /// The Host runs it on the queue pair, which must be one that fpgacm made, and on which you then
  /// post and poll nothing. If it cannot serve a request, that is rejected with a reason.
  std::optional<App> app{};
  /// How long to wait for an ACK before sending again, rounded up to 4.096 us x 2^n. By default it
  /// follows from the path, but on an adapter it is at most an eighth of the liveness limit.
  std::optional<std::chrono::microseconds> ack_timeout{};
};

struct ConnectOptions {
  QpType qp_type = QpType::kRc;
  QpOptions qp{};
  PathOptions path{};
  /// At most 92 bytes; 56 to a service in an IP range, where the IP CM header goes first.
  std::vector<std::uint8_t> private_data{};
  Milliseconds timeout = kDefaultTimeout;  ///< For all of it: path, handshake and recoveries.
  /// How long each side waits before it sends a message again. By default that is from 0.1 to 1 s,
  /// and the REQ is repeated for all of `timeout`.
  std::optional<Milliseconds> response_timeout{};
  std::uint8_t max_retries = 15;  ///< Of each message; at most 15.
  /// From `Host::resolve`, for the adapter to fail over to. If the peer declines it, the connection
  /// is made without, and `info().qp.alt_path` is empty.
  std::optional<Path> alternate_path{};
  std::optional<ManualPeer> manual{};  ///< For `Exchange::kManual`.
};

struct AcceptOptions {
  QpOptions qp{};
  std::vector<std::uint8_t> private_data{};  ///< At most 196 bytes; 192 after an SRQ number.
};

struct LookupOptions {
  PathOptions path{};
  /// At most 216 bytes; 180 to a service in an IP range.
  std::vector<std::uint8_t> private_data{};
  Milliseconds timeout = kDefaultTimeout;
};

/// Names a connection in events. A Host never reuses one.
enum class ConnectionId : std::uint64_t {};

struct ConnectionInfo {
  ServiceId service;  ///< With `kAutoService`, the one that was used.
  Guid remote_ca_guid;
  /// This side's. While connecting, it has at most `type`, `role`, `path` and `dest_qp_num`.
  QpAttributes qp;
  /// The peer's, where the back end can see the whole handshake.
  std::optional<QpAttributes> remote_qp;
  /// From the peer's REQ or REP, less any IP CM header. Zero-padded: the wire gives no length.
  std::vector<std::uint8_t> private_data;
};

struct Event {
  /// Later releases may add kinds: ignore those that you do not know.
  enum class Kind : std::uint8_t {
    kRequest,       ///< A peer wants to connect: `accept` or `reject` it.
    kEstablished,   ///< Follows `start_connect` or `start_accept`; or else `kFailed` does.
    kFailed,        ///< The connection never came up, and `error` says why.
    kDisconnected,  ///< Once for each connection that was established.
  };

  Kind kind = Kind::kFailed;
  ConnectionId connection{};
  ConnectionInfo info;
  std::optional<Error> error;
};

/// A count that is worth showing when something goes wrong, such as "cm.dropped.malformed".
struct Counter {
  std::string name;
  std::uint64_t value = 0;
};

/// Owns a connection: destroying it cancels or disconnects, without waiting for the peer.
/// It may outlive its Host.
class Connection {
 public:
  enum class State : std::uint8_t { kConnecting, kEstablished, kDisconnecting, kClosed };

  Connection(Connection&& other) noexcept;
  Connection& operator=(Connection&& other) noexcept;
  ~Connection();

  [[nodiscard]] ConnectionId id() const { return id_; }
  [[nodiscard]] State state() const;
  /// While another thread serves the Host, read it only once the handshake is over.
  [[nodiscard]] const ConnectionInfo& info() const;
  /// Empty with `handshake_only`.
  [[nodiscard]] std::optional<QueuePair> queue_pair() const;
  /// Empty until it has closed. An orderly end is kDisconnected if the peer began it, and
  /// kCancelled if we did. A queue pair that fails closes its connection, for that cause.
  [[nodiscard]] std::optional<Error> why_closed() const;
  /// Of its queue pair, by the stable names in docs/streams.md.
  [[nodiscard]] std::vector<Counter> counters() const;
  /// Of `QpOptions::app`. If that fails, its error is `why_closed`.
  [[nodiscard]] AppStatus app_status() const;

  /// Waits for the end of the handshake that `start_connect` or `start_accept` began. After
  /// kTimedOut or kCancelled while the state is still `kConnecting`, you may call it again.
  Result<> wait_established(Milliseconds timeout = kForever);
  /// For the side that connected: offers a new alternate path, and loads it if the peer does.
  Result<> set_alternate_path(const Path& path, Milliseconds timeout = kDefaultTimeout);

  /// Cancels or disconnects, and returns at once. `kFailed` or `kDisconnected` follows by
  /// `timeout`.
  void start_disconnect(Milliseconds timeout = kDefaultTimeout);
  /// Waits for the peer's answer. Even if none comes, this side closes: by `timeout`, or by that
  /// of an earlier `start_disconnect`.
  Result<> disconnect(Milliseconds timeout = kDefaultTimeout);

 private:
  friend class Host;
  Connection(std::shared_ptr<host::Core> core, ConnectionId id);

  std::shared_ptr<host::Core> core_;
  ConnectionId id_;
};

struct LocalPort {
  Backend backend = Backend::kAuto;
  std::string name;
  Guid node_guid;
  Guid port_guid;
  Gid gid;
  Lid lid;
};

/// One port of a node that the SA knows.
struct Node {
  enum class Type : std::uint8_t { kUnknown = 0, kAdapter = 1, kSwitch = 2, kRouter = 3 };

  Type type = Type::kUnknown;
  Guid node_guid;
  Guid port_guid;
  Lid lid;
  int port = 0;
  std::string description;  ///< The node's own bytes: escape them before you print them.
};

std::string to_string(ConnectionId id);
std::string to_string(Event::Kind kind);
std::string to_string(Connection::State state);
std::string to_string(Node::Type type);

/// A ServiceRecord.
struct NamedService {
  std::string name;  ///< Its owner's bytes: escape them before you print them.
  Gid gid;
  ServiceId service;
};

struct ServiceListing {
  std::vector<NamedService> services;
  bool complete = true;  ///< False if the SA's answer was cut short, or has over 16,384.
};

inline constexpr std::chrono::seconds kDefaultLease{60};

// These are in <fpgacm/stream.hpp>.
struct ReceiveOptions;
struct SendOptions;
class Stream;
class StreamWriter;
// These are in <fpgacm/inlet.hpp>.
struct InletOptions;
class Inlet;
// These are in <fpgacm/control.hpp>.
struct BoardInfo;
struct ControlOptions;
struct SweepOptions;
class Control;

class Host {
 public:
  static Result<Host> open(const HostOptions& options = {});

  Host(Host&&) noexcept = default;
  Host& operator=(Host&&) noexcept = default;
  ~Host() = default;

  [[nodiscard]] LocalPort port() const;
  [[nodiscard]] std::vector<Counter> counters() const;
  /// An error once the port has gone or the recording could not be written.
  [[nodiscard]] Result<> health() const;
  /// Only this ends connections: they outlast a recording that has failed.
  [[nodiscard]] bool port_is_gone() const;

  /// What `kAutoService` stands for, in the order in which `connect` tries them.
  [[nodiscard]] std::vector<ServiceId> auto_services(const Peer& peer,
                                                     const ConnectOptions& options = {}) const;

  /// Does now what the first connection would have to: claims the CM, and opens the adapter.
  Result<> prepare(bool with_queue_pairs = true);
  Result<QueuePair> create_qp(const QueuePairOptions& options = {});

  // Blocking. Other connections are served meanwhile, and their events kept for `poll`.
  // `wake` ends the wait with kCancelled. A signal does not.

  /// The SA may choose the SL and the partition by the `service`.
  Result<Path> resolve(const Peer& peer, const PathOptions& options = {},
                       Milliseconds timeout = kDefaultTimeout,
                       std::optional<ServiceId> service = {});
  Result<std::vector<Node>> discover(Milliseconds timeout = kDefaultTimeout);
  Result<ServiceListing> discover_services(Milliseconds timeout = kDefaultTimeout);
  /// An error unless exactly one service has the name.
  Result<NamedService> find_service(std::string_view name, Milliseconds timeout = kDefaultTimeout);
  /// Gives the SA a name, of at most 64 bytes, for one of our services. The Host renews the lease
  /// until `remove_name`; once the Host is gone, the name lasts until the lease runs out.
  Result<> register_name(std::string_view name, ServiceId service,
                         std::chrono::seconds lease = kDefaultLease,
                         Milliseconds timeout = kDefaultTimeout);
  Result<> remove_name(ServiceId service, Milliseconds timeout = kDefaultTimeout);
  Result<Connection> connect(const Peer& peer, ServiceId service = kAutoService,
                             const ConnectOptions& options = {});
  /// Takes the next request to a service that we listen on, and waits until it is established.
  Result<Connection> accept(const AcceptOptions& options = {}, Milliseconds timeout = kForever);

  // Streams. Include <fpgacm/stream.hpp>.

  /// The ring to give each of that many streams, so that all fit in the memory that may be locked:
  /// `kDefaultRingSize`, or less.
  [[nodiscard]] std::size_t default_ring_size(std::size_t streams) const;
  /// Connects, and offers the peer a ring to write its stream into.
  Result<Stream> receive(const Peer& peer);
  Result<Stream> receive(const Peer& peer, const ReceiveOptions& options);
  /// Returns at once. If the connection cannot be made, `Stream::next` says why.
  Result<Stream> start_receive(const Peer& peer, const ReceiveOptions& options);
  /// Waits until one that has not ended is `ready`, or all have ended.
  Result<> wait_any(std::span<Stream* const> streams, Milliseconds timeout = kForever);
  /// Takes the next request to a service that we listen on, in order to stream to its sender.
  Result<StreamWriter> send(const SendOptions& options, Milliseconds timeout = kForever);

  /// For a board with no CM: makes a queue pair for you to tell it of. Include <fpgacm/inlet.hpp>.
  Result<Inlet> inlet(const Peer& peer, const InletOptions& layout);
  Result<Inlet> inlet(const Peer& peer, const InletOptions& layout, const ReceiveOptions& options);

  // Registers, and who a board is. Include <fpgacm/control.hpp>.

  /// Connects to the board's registers.
  Result<Control> control(const Peer& peer);
  Result<Control> control(const Peer& peer, const ControlOptions& options);
  /// It needs no key, and takes none of the board's connections.
  Result<BoardInfo> identify(const Peer& peer, const LookupOptions& options = {});
  /// On Ethernet: asks each address of a network such as "192.0.2.0/24", of at most 65,536, and
  /// gives the boards in the order of their addresses.
  Result<std::vector<BoardInfo>> find_boards(std::string_view network);
  Result<std::vector<BoardInfo>> find_boards(std::string_view network, const SweepOptions& options);

  // Datagrams. All of a Host's services and sends share one UD queue pair.

  /// Asks the peer, by SIDR, for the QPN and Q_Key of a service.
  Result<LookupResult> lookup(const Peer& peer, ServiceId service = kAutoService,
                              const LookupOptions& options = {});
  /// Answers lookups of the service from now on. Calling it again changes the answer.
  Result<> serve_datagrams(ServiceId service, const ServeOptions& options = {});
  /// An adapter's queue pair is in one partition: `pkey`'s, if this is its first use.
  Result<Qpn> datagram_qpn(std::optional<PKey> pkey = {});
  /// Looks the service up first, unless it has done so in the last 10 s.
  Result<> send_to(const Peer& peer, ServiceId service, Bytes bytes,
                   std::optional<std::uint32_t> immediate = {});
  Result<> send_to(const DatagramAddress& address, Bytes bytes,
                   std::optional<std::uint32_t> immediate = {});
  /// kTimedOut if none comes. In your own loop, call it with a timeout of zero after `poll`.
  Result<ReceivedDatagram> receive_from(Milliseconds timeout = kForever);

  // Pollable: these return at once, and the outcome is an event.

  Result<> listen(ServiceId service);
  Result<Connection> start_connect(const Peer& peer, ServiceId service = kAutoService,
                                   const ConnectOptions& options = {});
  Result<Connection> start_accept(ConnectionId request, const AcceptOptions& options = {});
  /// With REJ 28 and at most 148 bytes.
  Result<> reject(ConnectionId request, Bytes private_data = {});

  /// Does what is due, and returns the next event if there is one.
  std::optional<Event> poll();
  /// As `poll`, but sleeps until there is an event. Empty after `timeout`, `wake` or a signal,
  /// and as `ServeOptions::ends_wait` says.
  std::optional<Event> wait(Milliseconds timeout = kForever);

  /// Ends every call that is waiting, or if there is none, the next that has to. Safe from any
  /// thread, and from a signal handler.
  void wake() noexcept;

  /// For your own loop, in place of other threads: call `poll` until it is empty, then sleep in
  /// poll(2) until one of these is readable or `poll_timeout` has passed.
  [[nodiscard]] std::vector<int> descriptors() const;
  [[nodiscard]] Milliseconds poll_timeout() const;

 private:
  friend struct host::Access;
  explicit Host(std::shared_ptr<host::Core> core);

  std::shared_ptr<host::Core> core_;
};

}  // namespace fpgacm
