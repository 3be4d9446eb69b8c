// A scripted host: what a conformance scenario sends and expects with.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "mad/cm_codec.hpp"
#include "mad/random.hpp"
#include "transport/transport.hpp"

namespace fpgacm::check {

enum class Grade : std::uint8_t { kPass, kWarning, kFail, kNotApplicable };

/// Thrown to end a scenario with any grade but a pass.
struct Verdict {
  Grade grade = Grade::kPass;
  std::string sent;
  std::string got;
  std::string expected;
};

/// Thrown to end the whole run: the port has failed, or the user has asked us to stop.
struct Abort {
  Error error;
};

struct Target {
  Path path;
  ServiceId service;
  Duration patience;  ///< For an answer that must come.
};

/// One connection, from before its REQ.
struct Call {
  mad::Req req;
  std::uint64_t tid = 0;
  std::optional<mad::Rep> rep;  ///< The first that came.
  bool open = false;            ///< The device may be holding it.
  bool confirmed = false;       ///< As any host would, it answers a repeated REP with its RTU.
  bool answers_dreq = true;
  std::deque<mad::Mad> inbox;

  [[nodiscard]] CommId theirs() const { return rep ? rep->local_comm_id : CommId{}; }
  [[nodiscard]] Qpn their_qpn() const;
  [[nodiscard]] mad::Rtu rtu() const { return {req.local_comm_id, theirs()}; }
  [[nodiscard]] mad::Dreq dreq() const { return {req.local_comm_id, theirs(), their_qpn()}; }
  [[nodiscard]] mad::Drep drep() const { return {req.local_comm_id, theirs()}; }
  [[nodiscard]] mad::Rej rej(mad::Rejected what) const {
    return {req.local_comm_id, theirs(), what, 0, RejectReason::kConsumer};
  }
};

struct Logged {
  Time time;
  mad::Packet packet;  ///< As its sender sees it, and without its payload.
  std::vector<std::uint8_t> payload;
};

class Prober {
 public:
  /// The most that is kept of a device that floods us.
  static constexpr std::size_t kMaxLogged = 4096;
  static constexpr std::size_t kMaxInbox = 64;

  Prober(transport::Transport& port, const Target& target, mad::Random& random)
      : port_(port), target_(target), random_(random) {}

  /// With a sound REQ, not yet sent. It lasts as long as the Prober.
  Call& call();

  template <class Message>
  static mad::Mad mad_of(const Call& call, const Message& message) {
    mad::Mad mad;
    static_cast<void>(mad::encode_cm(message, call.tid, mad));  // Scenarios set no wide values.
    return mad;
  }
  template <class Message>
  void send(Call& call, const Message& message) {
    send_mad(call, mad_of(call, message));
  }
  void send_mad(Call& call, const mad::Mad& mad);

  /// The call's next message but for an MRA, if one comes in time.
  std::optional<mad::Mad> next(Call& call, Duration wait);
  std::optional<mad::Mad> next(Call& call) { return next(call, target_.patience); }
  /// Skips other messages.
  template <class Message>
  std::optional<Message> await(Call& call, std::optional<Duration> wait = {}) {
    const auto mad = await(call, Message::kAttribute, wait.value_or(target_.patience));
    return mad ? std::optional{mad::decode_cm<Message>(*mad)} : std::nullopt;
  }
  template <class Message>
  Message expect(Call& call, Grade otherwise = Grade::kFail) {
    const auto message = await<Message>(call);
    if (!message) judge(otherwise, last_heard(), Message::kName);
    return *message;
  }
  template <class Message>
  void expect_no(Call& call, Duration wait, Grade otherwise = Grade::kFail) {
    if (await<Message>(call, wait))
      judge(otherwise, last_heard(), std::string{"no "} + Message::kName);
  }
  /// Lets what is under way arrive, and forgets it.
  void settle(Call& call, Duration wait);

  // The steps of a normal life.
  /// Sends the REQ, and gives the REJ if that is the answer rather than a REP.
  std::optional<mad::Rej> knock(Call& call);
  mad::Rep request(Call& call);
  Call& establish(Call& call);
  Call& establish() { return establish(call()); }
  void disconnect(Call& call);

  /// An empty RDMA WRITE to the device's QP, which needs no R_Key. Gives its acknowledgement.
  std::optional<mad::Packet> write_nothing(const Call& call, Psn psn);

  [[noreturn]] void judge(Grade grade, std::string got, std::string expected) const;
  void require(bool holds, std::string got, std::string expected,
               Grade otherwise = Grade::kFail) const;
  [[noreturn]] static void not_applicable(std::string why);
  /// The last message since we last sent one, in words.
  [[nodiscard]] std::string last_heard() const;

  /// Ends all that the device may still hold.
  void close_all();

  [[nodiscard]] Time now() const { return port_.now(); }
  [[nodiscard]] const Target& target() const { return target_; }
  [[nodiscard]] const std::vector<Logged>& log() const { return log_; }
  std::uint32_t random() { return random_.next(); }

 private:
  std::optional<mad::Mad> await(Call& call, mad::CmAttribute attribute, Duration wait);
  template <class Done>
  void listen(Time deadline, Done done);
  void take(const mad::Packet& packet);
  void file(Call& call, const mad::Mad& mad);
  void transmit(const mad::Packet& packet);
  void remember(mad::Packet packet);

  transport::Transport& port_;
  Target target_;
  mad::Random& random_;
  std::deque<Call> calls_;
  std::optional<mad::Packet> acknowledgement_;
  std::vector<Logged> log_;
  std::string last_sent_;
  std::string last_heard_;
};

}  // namespace fpgacm::check
