// Asks each address of a network who it is, many at a time.
#include <algorithm>
#include <chrono>
#include <deque>
#include <list>
#include <map>
#include <utility>

#include <fpgacm/control.hpp>

#include "host/common/default_service.hpp"
#include "host/control/identity.hpp"
#include "host/control/neighbour_probe.hpp"
#include "host/resolve/path_options.hpp"
#include "text/format.hpp"
#include "text/network.hpp"

namespace fpgacm {
namespace host {
namespace {

using namespace std::chrono_literals;

// Linux's neighbour table has 1,024 entries, and an address that is silent holds one for 3 s. So
// at most this many are begun in a period, or open at once, which leaves half of them to others.
constexpr std::size_t kMostAddresses = 256;
constexpr Duration kPeriod = 1600ms;
constexpr Duration kSpacing = 1ms;
constexpr Duration kProbeInterval = 20ms;
constexpr Duration kPrimerLead = 5ms;
constexpr int kTries = 5;

struct Inquiry {
  Path path;
  Time deadline{};
  std::optional<NeighbourProbe> probe{};
  Time next_look{};  ///< At the probe.
  std::unique_ptr<Lookup> lookup{};
  /// A link's port drops the packet that makes it ask for a MAC, and keeps few MACs. So there a
  /// second lookup sends just ahead of each try.
  std::unique_ptr<Lookup> primer{};
  bool is_fallback = false;
};

class Sweep {
 public:
  Sweep(Core& core, std::vector<Gid> addresses, const SweepOptions& options)
      : core_(core), addresses_(std::move(addresses)), options_(options) {}

  Result<std::vector<BoardInfo>> run() {
    const std::uint32_t wakes = core_.loop().wakes_answered();
    for (;;) {
      if (options_.should_stop && options_.should_stop())
        return Error{ErrorCode::kCancelled, "the search was stopped"};
      if (auto stepped = step(); !stepped) return stepped.error();
      if (next_ == addresses_.size() && inquiries_.empty()) break;
      const Time due = next_deadline();
      const bool has_news = core_.run_until([&] { return next_deadline() < due; }, due);
      if ((!has_news && now() < due) || core_.loop().answer_wake(wakes) || core_.port_is_gone())
        return core_.interruption();
    }
    if (!has_asked_ && why_skipped_) return *why_skipped_;
    std::vector<BoardInfo> boards;
    boards.reserve(found_.size());
    for (auto& [address, board] : found_) boards.push_back(std::move(board));
    return boards;
  }

 private:
  [[nodiscard]] Time now() const { return core_.transport().now(); }

  [[nodiscard]] Time next_start() const {
    if (next_ == addresses_.size() || inquiries_.size() == kMostAddresses) return kNever;
    if (starts_.empty()) return {};
    const Time spaced = starts_.back() + kSpacing;
    return starts_.size() < kMostAddresses ? spaced : std::max(spaced, starts_.front() + kPeriod);
  }

  [[nodiscard]] Time next_deadline() const {
    Time next = next_start();
    for (const Inquiry& inquiry : inquiries_) {
      next = std::min({next, inquiry.lookup ? inquiry.lookup->next_deadline() : inquiry.next_look,
                       inquiry.primer ? inquiry.primer->next_deadline() : kNever});
    }
    return next;
  }

  Result<> step() {
    if (now() >= next_start()) {
      if (auto begun = begin(addresses_[next_++]); !begun) return begun;
    }
    for (auto inquiry = inquiries_.begin(); inquiry != inquiries_.end();) {
      if (inquiry->primer && inquiry->primer->poll()) inquiry->primer.reset();
      const Result<bool> is_over = inquiry->lookup ? hear(*inquiry) : look(*inquiry);
      if (!is_over) return is_over.error();
      inquiry = *is_over ? inquiries_.erase(inquiry) : std::next(inquiry);
    }
    return {};
  }

  // An address with no route, such as our own or a broadcast, is passed over.
  Result<> skip(Error why) {
    if (!why_skipped_) why_skipped_ = std::move(why);
    return {};
  }

  Result<> begin(const Gid& address) {
    auto path = core_.transport().route_to(address);
    if (!path) return skip(path.error());
    if (path->local_gid == address)
      return skip(text::invalid_argument(fmt::format("{} is this host's own address", address)));
    path->traffic_class = options_.path.traffic_class.value_or(path->traffic_class);
    Inquiry inquiry{.path = *path, .deadline = core_.deadline_after(options_.timeout)};
    if (core_.backend() == Backend::kLink) {
      auto primer = start_lookup(*path, kIdentityIpService);
      if (!primer) return primer.error();
      inquiry.primer = std::move(*primer);
      inquiry.next_look = now() + kPrimerLead;
    } else {
      auto probe = NeighbourProbe::send(*path);
      if (!probe)
        return probe.error().code == ErrorCode::kNoPath ? skip(probe.error()) : probe.error();
      inquiry.probe = std::move(*probe);
    }
    has_asked_ = true;
    if (starts_.size() == kMostAddresses) starts_.pop_front();
    starts_.push_back(now());
    inquiries_.push_back(std::move(inquiry));
    return {};
  }

  // These two give true when the inquiry is over.
  Result<bool> look(Inquiry& inquiry) {
    using State = NeighbourProbe::State;
    if (now() < inquiry.next_look) return false;
    const State state = inquiry.probe ? inquiry.probe->state() : State::kKnown;
    if (state == State::kKnown) return ask(inquiry, kIdentityIpService);
    inquiry.next_look = now() + kProbeInterval;
    return state == State::kAbsent || now() >= inquiry.deadline;
  }

  Result<bool> hear(Inquiry& inquiry) {
    if (now() < inquiry.lookup->next_deadline()) return false;
    const auto outcome = inquiry.lookup->poll();
    if (!outcome) return false;
    const Gid& address = inquiry.path.remote_gid;
    if (*outcome) {
      if (const auto identity = read_identity(address, (*outcome)->private_data)) {
        const BoardInfo& board = found_[address] = board_info(address, *identity);
        if (options_.on_found) options_.on_found(board);
        return true;
      }
    } else if (!inquiry.is_fallback) {
      const Error& error = outcome->error();
      if (error.code == ErrorCode::kTimedOut || error.code == ErrorCode::kNoPath) return true;
      if (!lacks_service(error)) return error;
      inquiry.is_fallback = true;
      return ask(inquiry, kControlService);
    }
    if (options_.on_other) options_.on_other(address);
    return true;
  }

  Result<bool> ask(Inquiry& inquiry, ServiceId service) {
    inquiry.probe.reset();
    auto lookup = start_lookup(inquiry.path, service);
    if (!lookup) return lookup.error();
    inquiry.lookup = std::move(*lookup);
    return false;
  }

  Result<std::unique_ptr<Lookup>> start_lookup(const Path& path, ServiceId service) {
    const Gid& address = path.remote_gid;
    return core_.datagrams().start_lookup(
        {.peer = to_string(address),
         .service = service,
         .path = path,
         .options = {.path = options_.path, .timeout = options_.timeout},
         .deadline = core_.deadline_after(options_.timeout),
         .ipv4 = ipv4_address(address),
         .interval = std::clamp<Milliseconds>(options_.timeout / kTries, 50ms, 500ms),
         .follows_redirects = false});
  }

  Core& core_;
  std::vector<Gid> addresses_;
  const SweepOptions& options_;
  std::size_t next_ = 0;
  std::deque<Time> starts_;
  std::list<Inquiry> inquiries_;
  std::map<Gid, BoardInfo> found_;
  std::optional<Error> why_skipped_;
  bool has_asked_ = false;
};

}  // namespace
}  // namespace host

Result<std::vector<BoardInfo>> Host::find_boards(std::string_view network) {
  return find_boards(network, {});
}

Result<std::vector<BoardInfo>> Host::find_boards(std::string_view network,
                                                 const SweepOptions& options) {
  auto addresses = text::parse_network(network);
  if (!addresses) return addresses.error();
  const host::Lock lock = core_->lock();
  const port::PortInfo& port = core_->transport().port();
  if (port.link == mad::Link::kInfiniBand) {
    return Error{ErrorCode::kUnsupported,
                 fmt::format("{} is InfiniBand, whose boards have no IP network", port.name),
                 "List the subnet's nodes, as 'fpgacm discover' does, and ask each who it is"};
  }
  if (auto usable = host::check_path_options(addresses->front(), options.path, port); !usable)
    return usable.error();
  if (auto ready = prepare(false); !ready) return ready.error();
  return host::Sweep{*core_, std::move(*addresses), options}.run();
}

}  // namespace fpgacm
