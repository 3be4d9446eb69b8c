// The reference FPGA, run on a transport and by that transport's clock.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <fpgacm/error.hpp>

#include "data/apps/app.hpp"
#include "data/qp/tick_clock.hpp"
#include "fpga_ref/data/ud_queue_pair.hpp"
#include "fpga_ref/device.hpp"
#include "mad/control.hpp"
#include "port/allow_list.hpp"
#include "port/transport.hpp"
#include "sim/device/datagram_service.hpp"
#include "sim/device/register_memory.hpp"
#include "sim/device/served_qp.hpp"

namespace fpgacm::device {

inline constexpr std::size_t kLongestName = sizeof(mad::Identity::name);

struct Options {
  /// Sets `app` and `sends`.
  void run(const App& stock) {
    app = data::AppRecipe::in(stock)->factory;
    sends = data::AppRecipe::in(stock)->sends;
  }

  std::vector<ServiceId> services{kDefaultService, kDefaultIpService, kDefaultIbPortService};
  std::size_t slots = 16;
  Mtu mtu = Mtu::k4096;  ///< Lowered to the port's.
  std::vector<QpType> qp_types{QpType::kRc, QpType::kUc, QpType::kXrc};
  std::vector<std::uint8_t> private_data;  ///< Of every REP.
  std::optional<std::uint64_t> seed;       ///< Random if absent, as at a real boot.
  /// Called from `service`, with private data that lasts for the call. It may call `disconnect`.
  std::function<void(const ref::Event&)> on_event;
  /// Without one, or where it gives none, a connection discards the messages that it receives.
  data::AppFactory app;
  /// Why the device refuses or ends a connection, ahead of its `kClosed`.
  std::function<void(std::size_t slot, const Error&)> on_error;
  /// Likewise, what a receiver has left of a pipe.
  std::function<void(std::size_t slot, const Dropped&)> on_dropped;
  /// Offer the UD queue pair on each service, with `private_data` if a SIDR_REP can hold it.
  bool datagrams = true;
  bool echo_datagrams = false;              ///< Otherwise they are counted and discarded.
  std::vector<mad::SidrOffer> sidr_offers;  ///< Further answers to lookups, which take precedence.
  std::vector<port::AllowedPeer> allowed_peers;  ///< If not empty, others cannot connect.

  std::size_t registers = 0;         ///< The size of a window of plain memory; 0 for none.
  std::optional<std::uint64_t> key;  ///< That the registers demand.
  /// A host has connected to the registers. `on_event` and the app never hear of it.
  std::function<void(const ref::Event&)> on_control;

  // Who it says that it is.
  std::optional<Guid> guid;  ///< In place of the port's node GUID, in each REP too.
  std::string name;
  std::uint32_t version = 0;
  data::AppRecipe::Sends sends = data::AppRecipe::Sends::kNoStream;
};

struct Counters {
  ref::Counters cm;
  std::uint64_t data_packets = 0;   ///< From a connection's peer to its QP.
  std::uint64_t stray_packets = 0;  ///< Neither that nor a MAD.
  std::uint64_t lookups = 0;
  ref::UdCounters ud;
};

class SoftDevice {
 public:
  /// The most packets that one call of `service` takes, so that a flood cannot starve its caller.
  static constexpr std::size_t kPacketsPerCall = 64;
  /// Likewise, the most data packets that it sends.
  static constexpr std::size_t kSendsPerCall = 256;

  /// The transport must outlive the device.
  static Result<std::unique_ptr<SoftDevice>> create(port::Transport& transport, Options options);

  /// Does what is due, and never blocks. A message that cannot be sent counts as lost, since any
  /// peer can name an address that leads nowhere: the only error is that of an unsound transport.
  /// A capture that has failed cuts no connection, so its error waits for their end.
  Result<> service();
  /// When to call `service` again if no packet comes first.
  [[nodiscard]] Time next_deadline() const;
  /// What its apps wait on. Call `service` too when one is readable.
  [[nodiscard]] std::vector<int> descriptors() const;

  /// Takes effect at the next `service`. In answer to `kOpened`, it refuses the connection.
  bool disconnect(std::size_t slot);
  /// For shutting down: also stops listening. Go on calling `service` until `idle`.
  void disconnect_all();

  [[nodiscard]] bool idle() const;
  [[nodiscard]] mad::Identity identity() const;
  [[nodiscard]] Counters counters() const;
  [[nodiscard]] const Options& options() const { return options_; }

 private:
  /// How many senders an allow-list remembers.
  static constexpr std::size_t kKnownSenders = 256;

  SoftDevice(port::Transport& transport, Options options,
             std::unique_ptr<RegisterMemory> registers);

  void advance_clock();
  void take(const mad::Packet& packet);
  bool take_control(const mad::Packet& packet);
  bool admits(Guid ca_guid, const Path& path);
  [[nodiscard]] bool may_tell(const Path& path) const;
  void take_datagram(const mad::Packet& packet);
  void send(const mad::Packet& packet);
  void send_data();
  void drain();
  void drain_registers();
  void dispatch(const ref::Event& event);
  void open(const ref::Event& event);
  void run_apps();
  void run_app(std::size_t slot);
  void report(std::size_t slot, const Error& error);

  port::Transport& transport_;
  Options options_;
  std::vector<ref::Slot> slots_;
  std::vector<ref::Channel> channels_;
  std::vector<mad::SidrOffer> offers_ = offers_of(options_);
  ref::Device core_;
  ref::UdQueuePair datagrams_;
  mad::Random random_;
  std::vector<std::unique_ptr<ServedQp>> qps_;  ///< By slot; null where no data can flow.
  std::vector<std::unique_ptr<ServedQp>>
      closed_;  ///< The core borrows their engines until drained.
  std::vector<std::vector<std::uint8_t>> replies_;  ///< By slot: what its REP or REJ borrows.
  std::unique_ptr<RegisterMemory> registers_;       ///< Null if it has none.
  std::vector<std::pair<Lid, Gid>> known_senders_;  ///< Of the REQs that the allow-list let in.
  mad::Identity past_;                              ///< The counts of connections that have closed.
  Time booted_;
  data::TickClock clock_;
  bool listening_ = true;
  bool backlog_ = false;  ///< The last `service` may have left packets waiting.
  bool dispatching_ = false;
  Counters counters_;
};

}  // namespace fpgacm::device
