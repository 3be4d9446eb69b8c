#include "tools/replay/live.hpp"

#include <random>

#include "host/api/open.hpp"
#include "tools/replay/opened.hpp"
#include "tools/replay/play.hpp"
#include "tools/replay/referee.hpp"
#include "tools/replay/retarget.hpp"

namespace fpgacm::replay {
namespace {

/// After the last step, for messages that the trace lacks.
constexpr Duration kLinger = std::chrono::milliseconds{100};
constexpr Duration kFarewellWait = std::chrono::milliseconds{250};
constexpr int kFarewells = 4;
/// Packets read before the time is looked at again.
constexpr int kBatch = 256;

Error interrupted() { return {ErrorCode::kCancelled, "interrupted"}; }

class Session {
 public:
  Session(port::Transport& port, const Script& script, const Path& path)
      : port_(port),
        script_(script),
        path_(path),
        referee_(script, Role::kPassive, /*knows_path=*/false),
        last_(&script.steps.front()) {}

  Result<Replay> run(Time deadline) {
    Replay replay{.skipped = script_.skipped};
    for (const Step& step : script_.steps) {
      if (step.is_data) continue;
      if (step.sender == Role::kActive) {
        last_ = &step;
        if (auto sent = send(referee_.deliver(step).mad); !sent) return sent.error();
        continue;
      }
      const auto answered = [&] {
        return referee_.has_message_for(step) || referee_.has_rival_for(step);
      };
      if (auto heard = listen(deadline, answered); !heard) return heard.error();
      replay.difference = referee_.judge(step);
      if (replay.difference) return replay;
      ++replay.matched;
    }
    const Time end = std::min(port_.now() + kLinger, deadline);
    if (auto heard = listen(end, [] { return false; }); !heard) return heard.error();
    replay.difference = referee_.left_over();
    return unless_empty(replay, Role::kPassive);
  }

  [[nodiscard]] std::vector<BrokenRule> findings() const { return referee_.findings(); }

  void close() {
    for (int round = 0; round < kFarewells && !opened_.empty(); ++round) {
      for (const mad::Mad& mad : opened_.farewells()) {
        if (!send(mad)) return;
      }
      if (!listen(port_.now() + kFarewellWait, [&] { return opened_.empty(); })) return;
    }
  }

 private:
  Result<> send(const mad::Mad& mad) {
    opened_.note_sent(mad);
    const mad::Datagram datagram{.path = path_, .mad = mad};
    return port_.send(mad::packet_of(datagram));
  }

  Result<> listen(Time deadline, const std::function<bool()>& done) {
    while (true) {
      for (int count = 0; count < kBatch && !done(); ++count) {
        const auto packet = port_.receive();
        if (!packet) break;
        if (const auto datagram = mad::datagram_of(*packet)) take(*datagram);
      }
      if (done() || port_.now() >= deadline) return port_.health();
      if (!port_.wait(deadline, {})) return interrupted();
    }
  }

  [[nodiscard]] bool is_from_peer(const Path& from) const {
    return path_.remote_lid != Lid{} ? from.remote_lid == path_.remote_lid
                                     : from.remote_gid == path_.remote_gid;
  }

  void take(mad::Datagram datagram) {
    mad::Header header = mad::header_of(datagram.mad);
    if (header.mgmt_class != mad::MadClass::kCm || !is_from_peer(datagram.path)) return;
    opened_.note_received(datagram.mad);
    // On umad the kernel puts its own number in the high half of each TID that we send.
    if (!port_.port().ca.empty() && type_of(datagram.mad) != Type::kDreq) {
      header.tid = static_cast<std::uint32_t>(header.tid);
      static_cast<void>(mad::encode_at(header, datagram.mad));
    }
    if (referee_.waiting() >= kMaxMessages) return;
    Sent sent{datagram, last_->frame, referee_.connection_of(datagram.mad, *last_)};
    // Real time decides how often the peer repeats itself, so a copy counts only if it is awaited.
    if (referee_.is_retransmission(datagram.mad)) {
      sent.due = kNever;
      sent.excused = true;
    }
    referee_.add(sent);
  }

  port::Transport& port_;
  const Script& script_;
  Path path_;
  Referee referee_;
  Opened opened_;
  const Step* last_;
};

}  // namespace

Result<Replay> play_at(port::Transport& port, const Script& script, const LiveOptions& options) {
  const Time deadline = after(port.now(), options.timeout);
  const auto path = host::resolve_on(port, options.peer, options.path, deadline);
  if (!path) return path.error();
  const Script live = retarget(script, *path, port.port().node_guid, std::random_device{}());
  Session session{port, live, *path};
  auto replay = session.run(deadline);
  if (replay) replay->findings = session.findings();
  if (options.before_closing) options.before_closing();
  session.close();
  return replay;
}

}  // namespace fpgacm::replay
