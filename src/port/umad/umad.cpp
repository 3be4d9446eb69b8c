#include "port/umad/umad.hpp"

#include <endian.h>
#include <infiniband/umad.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <thread>
#include <utility>
#include <vector>

#include "port/real_time.hpp"
#include "port/table.hpp"
#include "port/umad/address.hpp"
#include "port/umad/choice.hpp"
#include "port/umad/ibsim.hpp"
#include "sa/records.hpp"
#include "text/format.hpp"

namespace fpgacm::port {
namespace {

using namespace std::chrono_literals;

constexpr int kNoAgent = -1;

// The kernel delivers an answer only while its query waits. The caller has its own retries, each
// with a new TID, so this need only outlast the slowest answer that is still of use.
constexpr int kSaWaitMs = 30'000;

// A CM message holds its TID until the adapter has sent it, which takes microseconds.
constexpr int kSameTidTries = 10;
constexpr Duration kSameTidPause = 500us;

// So that a flood of MADs to drop cannot keep `receive` from returning.
constexpr int kMaxReadsAtOnce = 256;
// How often a MAD with an unknown P_Key or GID index may make us read the port's tables again.
constexpr Duration kRefreshInterval = 1s;

constexpr Duration kIbsimSilence = 50ms;
constexpr Duration kIbsimLongestLinger = 1s;

// libibumad's header, and a MAD or a table after it.
class UmadBuffer {
 public:
  UmadBuffer() { reserve(mad::kMadSize); }

  void reserve(std::size_t size) { bytes_.resize(sizeof(ib_user_mad_t) + size); }
  void clear() { std::fill_n(bytes_.begin(), sizeof(ib_user_mad_t) + mad::kMadSize, 0); }
  void clear_from(std::size_t offset) { std::fill(payload().begin() + offset, payload().end(), 0); }
  void* get() { return bytes_.data(); }
  ib_mad_addr_t& address() { return *umad_get_mad_addr(get()); }
  MutableBytes payload() { return MutableBytes{bytes_}.subspan(sizeof(ib_user_mad_t)); }

 private:
  std::vector<std::uint8_t> bytes_;
};

Error cannot_open(const PortInfo& port, int error_number) {
  const Error error =
      text::system_error(fmt::format("cannot open the umad device of {}", port.name), error_number);
  return {error.code, error.cause,
          error.code == ErrorCode::kPermissionDenied
              ? "Run as root, or give your user read and write access to /dev/infiniband/umad*"
              : "Load its module with 'modprobe ib_umad', and check that /dev/infiniband has it"};
}

Error cm_class_taken(const PortInfo& port) {
  return text::error(
      ErrorCode::kCmClassTaken,
      fmt::format("the kernel's ib_cm module, or another program, already receives the CM "
                  "messages of {}",
                  port.name),
      text::advice(
          "{}To use umad, stop the other program, or unload ib_cm and the modules that use it "
          "(lsmod lists them)",
          text::advice("Connect or listen through ib_cm with {}. ", OptionId::kTransportKernel)
              .needing(OptionId::kTransportKernel)));
}

// One program has all of a port's CM messages, so it would take its own answer for the peer's.
Error peer_is_this_port(const PortInfo& port) {
  return text::invalid_argument(
      fmt::format("the peer is {} itself, where on umad only this program could answer", port.name),
      text::advice("Give the board's address{}",
                   text::advice(", or reach another program on this port with {}",
                                OptionId::kTransportKernel)
                       .needing(OptionId::kTransportKernel)));
}

// What a full queue or an unreachable neighbour gives: the packet is lost, and the port is sound.
bool is_loss(int error_number) {
  return error_number == ENOMEM || error_number == EAGAIN || error_number == EINTR ||
         error_number == ETIMEDOUT || error_number == EHOSTUNREACH;
}

class Umad final : public RealTimeTransport {
 public:
  Umad(int id, UmadPort port, const UmadOptions& options)
      : id_(id),
        port_(std::move(port)),
        options_(options),
        same_port_{.ca = port_.info.ca, .port = port_.info.number, .bind = options.bind} {}

  ~Umad() override {
    issm_.reset();
    if (simulated_) await_silence();
    umad_close_port(id_);
  }

  Result<> register_sa() {
    if (port_.info.link != mad::Link::kInfiniBand) return {};
    sa_agent_ = umad_register(id_, static_cast<int>(mad::MadClass::kSa), mad::kClassVersion,
                              sa::kRmppVersion, nullptr);
    if (sa_agent_ < 0) return text::system_error("cannot register with the SA class", errno);
    return {};
  }

  Result<> claim_cm() override {
    if (cm_agent_ >= 0) return {};
    if (options_.towards && is_own_address(port_, *options_.towards))
      return peer_is_this_port(port_.info);
    std::array<long, 16 / sizeof(long)> methods{1L << static_cast<unsigned>(mad::Method::kSend)};
    cm_agent_ = umad_register(id_, static_cast<int>(mad::MadClass::kCm), mad::kClassVersion, 0,
                              methods.data());
    if (cm_agent_ < 0) return cm_class_taken(port_.info);
    auto issm = receive_unsolicited_under_ibsim(id_, port_.info);
    if (!issm) return issm.error();
    issm_ = std::move(*issm);
    return {};
  }

  [[nodiscard]] const PortInfo& port() const override { return port_.info; }
  [[nodiscard]] int descriptor() const override { return health_ ? umad_get_fd(id_) : -1; }
  [[nodiscard]] Drops drops() const override { return drops_; }
  [[nodiscard]] Result<> health() const override { return health_; }

  bool wait(Time deadline, std::span<const int> others) override {
    if (simulated_ && health_) return wait_under_ibsim(id_, deadline, others, sleeper());
    return RealTimeTransport::wait(deadline, others);
  }

  Result<> refresh() override {
    next_refresh_ = now() + kRefreshInterval;
    auto port = find_umad_port(same_port_);
    if (!port) return port.error();
    port_ = std::move(*port);
    return {};
  }

  Result<> send(const mad::Packet& packet) override {
    if (!health_) return health_;
    const int agent = agent_for(packet);
    if (agent < 0) {
      return Error{ErrorCode::kUnsupported,
                   fmt::format("{} is not open for this kind of packet", port_.info.name),
                   "umad carries SA queries, and CM messages if it was opened for them"};
    }
    auto address = address_of(port_, packet);
    if (!address && refresh_if_due()) address = address_of(port_, packet);
    if (!address) return address.error();

    outgoing_.clear();
    outgoing_.address() = *address;
    std::copy(packet.payload.begin(), packet.payload.end(), outgoing_.payload().begin());
    const int error = write(agent);
    if (error == 0) return {};
    ++drops_.undeliverable;
    if (is_loss(error)) return {};
    if (auto active = refresh(); !active) return active;
    // The kernel says EINVAL for a TID still in use and for a neighbour that does not answer.
    if (error == EINVAL) return {};
    return text::system_error(fmt::format("cannot send on {}", port_.info.name), error,
                              "Check the port with ibstat, and the kernel's log");
  }

  std::optional<mad::Packet> receive() override {
    for (int i = 0; i < kMaxReadsAtOnce && health_; ++i) {
      const auto size = read();
      if (!size) break;
      if (simulated_) clear_what_ibsim_leaves_unset();
      if (auto packet = packet_of(*size)) return packet;
    }
    return std::nullopt;
  }

 private:
  Result<Path> find_route(const Gid& remote) override {
    if (port_.info.link == mad::Link::kInfiniBand) return RealTimeTransport::find_route(remote);
    return route_from(port_, options_, remote);
  }

  [[nodiscard]] int agent_for(const mad::Packet& packet) const {
    if (packet.bth.opcode != mad::opcode(mad::Service::kUd, mad::Operation::kSendOnly) ||
        packet.payload.size() != mad::kMadSize) {
      return kNoAgent;
    }
    const auto mgmt_class = mad::decode_at<mad::Header>(packet.payload).mgmt_class;
    if (mgmt_class == mad::MadClass::kSa) return sa_agent_;
    return mgmt_class == mad::MadClass::kCm ? cm_agent_ : kNoAgent;
  }

  // ibsim's library deadlocks at exit if a MAD arrives just then, such as the answer to our last.
  void await_silence() {
    const Time last = now() + kIbsimLongestLinger;
    do {
      wait_under_ibsim(id_, now() + kIbsimSilence, {}, os::wait_readable);
    } while (read() && now() < last);
  }

  // It carries no P_Key, and that index too comes from its heap.
  void clear_what_ibsim_leaves_unset() {
    incoming_.clear_from(kIbsimIntactBytes);
    incoming_.address().pkey_index = 0;
  }

  bool refresh_if_due() { return now() >= next_refresh_ && refresh(); }

  // Returns 0 or an errno.
  int write(int agent) {
    // No CM message counts as a response, so the kernel would wait for one in vain.
    const int wait_ms = agent == sa_agent_ ? kSaWaitMs : 0;
    for (int tries = 1;; ++tries) {
      errno = EIO;
      if (umad_send(id_, agent, outgoing_.get(), mad::kMadSize, wait_ms, 0) >= 0) return 0;
      if (errno != EINVAL || tries == kSameTidTries) return errno;
      std::this_thread::sleep_for(kSameTidPause);
    }
  }

  // The size of what is now in `incoming_`; empty if nothing has come.
  std::optional<std::size_t> read() {
    // With nothing to read, ibsim blocks or sets no errno, depending on its version.
    if (simulated_ && umad_poll(id_, 0) < 0) return std::nullopt;
    for (;;) {
      incoming_.clear();
      const std::size_t room = incoming_.payload().size();
      int length = static_cast<int>(room);
      errno = 0;
      if (umad_recv(id_, incoming_.get(), &length, 0) >= 0) return static_cast<std::size_t>(length);
      const int error = errno;
      const auto needed = static_cast<std::size_t>(length);
      if (error != ENOSPC || needed <= room || needed > kMaxTableSize) {
        note_read_failure(error);
        return std::nullopt;
      }
      incoming_.reserve(needed);
    }
  }

  void note_read_failure(int error) {
    if (error == EAGAIN || error == EINTR) return;
    if (error == ENOSPC) {
      // The kernel keeps it at the head of the queue, so nothing more can be read.
      health_ = Error{ErrorCode::kExhausted,
                      fmt::format("the SA sent a table of more than {} MiB", kMaxTableSize >> 20U),
                      "Open the port again, and ask for one peer at a time"};
      return;
    }
    health_ = text::system_error(fmt::format("cannot receive on {}", port_.info.name), error,
                                 "The adapter may have been reset or removed: check with ibstat");
  }

  std::optional<mad::Packet> packet_of(std::size_t size) {
    if (umad_status(incoming_.get()) != 0) {  // One of our own, given back.
      ++drops_.undeliverable;
      return std::nullopt;
    }
    const Bytes payload = incoming_.payload().first(size);
    if (size < mad::Header::kSize) {
      ++drops_.malformed;
      return std::nullopt;
    }
    const auto mgmt_class = mad::decode_at<mad::Header>(payload).mgmt_class;
    if (mgmt_class != mad::MadClass::kSa && mgmt_class != mad::MadClass::kCm) return std::nullopt;

    auto path = path_of(port_, incoming_.address());
    if (!path && refresh_if_due()) path = path_of(port_, incoming_.address());
    if (!path) {
      ++drops_.wrong_pkey;
      return std::nullopt;
    }
    mad::Packet packet = mad::packet_of({.path = *path});
    packet.deth.source_qp = Qpn{be32toh(incoming_.address().qpn) & Qpn::kMax};
    // Only a table's length means something. ibsim leaves out the zeros that end other answers.
    const bool padded = mgmt_class == mad::MadClass::kSa && !is_table(payload);
    packet.payload = padded ? incoming_.payload().first(mad::kMadSize) : payload;
    return packet;
  }

  int id_;
  bool simulated_ = under_ibsim();
  UmadPort port_;
  UmadOptions options_;
  UmadOptions same_port_;
  int sa_agent_ = kNoAgent;
  int cm_agent_ = kNoAgent;
  os::Descriptor issm_;
  UmadBuffer outgoing_;
  UmadBuffer incoming_;
  Time next_refresh_{};
  Drops drops_;
  Result<> health_;
};

}  // namespace

Result<std::unique_ptr<Transport>> open_umad(const UmadOptions& options) {
  const auto port = find_umad_port(options);
  return port ? open_umad(*port, options) : port.error();
}

Result<std::unique_ptr<Transport>> open_umad(const UmadPort& port, const UmadOptions& options) {
  // Whatever open(2) said, libibumad returns -EIO; errno still has the cause.
  errno = 0;
  const int id = umad_open_port(port.info.ca.c_str(), port.info.number);
  if (id < 0) return cannot_open(port.info, errno != 0 ? errno : -id);

  auto umad = std::make_unique<Umad>(id, port, options);
  if (auto registered = umad->register_sa(); !registered) return registered.error();
  if (options.cm) {
    if (auto registered = umad->claim_cm(); !registered) return registered.error();
  }
  return std::unique_ptr<Transport>{std::move(umad)};
}

}  // namespace fpgacm::port
