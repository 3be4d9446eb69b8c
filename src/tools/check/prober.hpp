// A scripted host: what a conformance scenario sends and expects with.
#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "judge/handshake.hpp"
#include "mad/cm_codec.hpp"
#include "mad/control.hpp"
#include "mad/random.hpp"
#include "port/transport.hpp"

namespace fpgacm::check {

enum class Grade : std::uint8_t { kPass, kWarning, kFail, kNotApplicable };

/// Thrown to end a scenario with any grade but a pass.
struct Verdict {
  Grade grade = Grade::kPass;
  std::string sent;
  std::string got;
  std::string expected;
  std::string cause{};  ///< A code, if other scenarios can fail for the same reason.
};

/// The cause of a verdict on a connection that the device has ended by itself.
inline constexpr std::string_view kUnaskedDreq = "unasked_dreq";

/// Thrown to end the whole run: the port has failed, or the user has asked us to stop.
struct Abort {
  Error error;
};

/// The exponent of the shortest timer that we ask a device to run: 134 ms.
inline constexpr std::uint8_t kQuickestBeat = 15;
/// That of the CM timeout in our usual REQ: 1.07 s. Some devices take it for their TimeWait too.
inline constexpr std::uint8_t kResponseTimeout = 18;

/// docs/hardware-guide.md says what a device of each must do.
enum class Profile : std::uint8_t { kMinimal, kFull };

struct Target {
  Path path;
  ServiceId service;
  Duration patience;  ///< For an answer that must come.
  /// An exponent, of at least two round trips. Timers and silences are measured in it.
  std::uint8_t beat = kQuickestBeat;
  bool wants_af_ib =
      false;  ///< As Linux with no IPoIB, it refuses an IP CM header that holds GIDs.
  Profile profile = Profile::kFull;
  std::optional<std::uint64_t> key{};      ///< Of the registers.
  std::optional<std::uint64_t> scratch{};  ///< The address of the one register that we may touch.
};

/// What a run has learnt of the device, so that no later set-up or clean-up depends on a fault.
struct Known {
  bool has_sent_drep = false;
  bool has_ignored_dreq = false;
  bool ends_unasked = false;  ///< It sends a DREQ soon after some RTUs.
  bool holds_on = false;      ///< It frees some connections only once they are shown to be stale.
  // What it has failed to send once is not waited for as long again.
  bool ignores_sidr = false;
  bool sends_no_data = false;
  Duration deafness{};             ///< How long it may ignore REQs after a connection.
  std::deque<mad::Req> leftovers;  ///< The latest connections whose end it has not confirmed.
  std::optional<mad::Identity> identity;
  std::string why_no_identity;

  [[nodiscard]] bool lacks_drep() const { return has_ignored_dreq && !has_sent_drep; }
};

struct Logged {
  Time time;
  mad::Packet packet;  ///< As its sender sees it, and without its payload.
  std::vector<std::uint8_t> payload;
};

/// One connection, from before its REQ.
struct Call {
  mad::Req req;
  std::uint64_t tid = 0;
  std::function<void(mad::Mad&)> tamper;  ///< Changes the REQ once it is encoded.
  int copies = 1;                         ///< Of the REQ, sent back to back.
  bool is_for_data = false;               ///< So any handshake will do in place of this one.

  std::optional<mad::Rep> rep;  ///< The first that came.
  bool open = false;            ///< The device may be holding it.
  bool confirmed = false;       ///< As any host would, it answers a repeated REP with its RTU.
  bool answers_dreq = true;
  bool was_told_to_go = false;  ///< The device has sent a DREQ.
  bool was_provoked = false;    ///< We have sent something that could be a reason for one.
  std::deque<mad::Mad> inbox;
  judge::Handshake handshake;

  Time asked_at{};
  std::optional<Duration> lag;  ///< From the REQ to the first answer of any kind.
  Duration time_wanted{};       ///< By the device's MRA.
  Duration rep_interval{};      ///< Between its REPs, if a scenario has measured that.

  [[nodiscard]] CommId theirs() const { return rep ? rep->local_comm_id : CommId{}; }
  [[nodiscard]] Qpn their_qpn() const;
  [[nodiscard]] mad::Rtu rtu() const { return {req.local_comm_id, theirs()}; }
  [[nodiscard]] mad::Dreq dreq() const { return {req.local_comm_id, theirs(), their_qpn()}; }
  [[nodiscard]] mad::Drep drep() const { return {req.local_comm_id, theirs()}; }
  [[nodiscard]] mad::Rej rej(mad::Rejected what) const {
    return {req.local_comm_id, theirs(), what, 0, RejectReason::kConsumer};
  }
  /// The REJ of a host that has had no REP.
  [[nodiscard]] mad::Rej cancel() const;
};

inline mad::CmAttribute attribute_of(const mad::Mad& mad) {
  return mad::cm_attribute(mad::header_of(mad));
}

class Prober {
 public:
  /// The most that is kept of a device that floods us.
  static constexpr std::size_t kMaxLogged = 4096;
  static constexpr std::size_t kMaxInbox = 64;
  static constexpr std::size_t kMaxRequests = 1024;

  Prober(port::Transport& port, const Target& target, mad::Random& random, Known& known)
      : port_(port), target_(target), random_(random), known_(known) {
    port_.forget_dropped(target_.path.remote_gid);
  }

  /// With a sound REQ, not yet sent. It lasts as long as the Prober.
  Call& call() { return call(target_.service); }
  Call& call(ServiceId service) { return call(service, target_.key); }
  /// Only a REQ for registers has the key.
  Call& call(ServiceId service, std::optional<std::uint64_t> key);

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
  /// Skips other messages.
  template <class Message>
  std::optional<Message> await(Call& call, std::optional<Duration> wait = {}) {
    const auto mad = await(call, Message::kAttribute, wait.value_or(patience()));
    return mad ? std::optional{mad::decode_cm<Message>(*mad)} : std::nullopt;
  }
  template <class Message>
  Message expect(Call& call) {
    const auto message = await<Message>(call);
    if (!message) judge(Grade::kFail, last_heard(), Message::kName);
    return *message;
  }
  template <class Message>
  void expect_no(Call& call, Duration wait, Grade otherwise = Grade::kFail) {
    if (await<Message>(call, wait))
      judge(otherwise, last_heard(), std::string{"no "} + Message::kName);
  }
  /// Lets what is under way arrive, and forgets it.
  void settle(Call& call, Duration wait);

  // The steps of a normal life, in steps.cpp.
  /// Sends the REQ, again if need be, and gives the answer. It heeds an MRA, and lets a full device
  /// finish TimeWait.
  std::optional<mad::Mad> ask(Call& call, Duration wait);
  /// Sends the REQ, and gives the REJ if that is the answer rather than a REP.
  std::optional<mad::Rej> knock(Call& call);
  /// Makes a rejected REQ a new one, after a pause.
  void renew(Call& call);
  mad::Rep request(Call& call);
  /// If the device is known to end connections unasked, it makes sure of one that lasts.
  Call& establish(Call& call);
  Call& establish() { return establish(call()); }
  /// For a scenario that is about the DREP.
  void disconnect(Call& call);
  /// For any other: it ends the connection, and gives no verdict.
  void hang_up(Call& call);
  /// Sends a REQ from the QP of each leftover. True if the device turns out to have held one.
  bool evict_leftovers();
  /// Ends all that the device may still hold.
  void close_all();

  // Data. The path and the destination QP are filled in.
  /// Ends the scenario unless the transport carries data.
  void need_packets() const;
  /// And unless the target's service may be sent any: a WRITE to registers can do anything.
  void need_data() const;
  void send_data(const Call& call, mad::Packet packet);
  /// Gives its acknowledgement or response, if one comes in time. That lasts until the next.
  std::optional<mad::Packet> ask_data(const Call& call, const mad::Packet& packet,
                                      std::optional<Duration> wait = {});
  /// The next request of the device's, whatever QP it is for.
  std::optional<Logged> next_request(const Call& call, Duration wait);
  /// An empty RDMA WRITE to the device's QP, which needs no R_Key. Gives its acknowledgement.
  std::optional<mad::Packet> write_nothing(const Call& call, Psn psn);

  [[noreturn]] void judge(Grade grade, std::string got, std::string expected) const;
  [[noreturn]] void blame(std::string_view cause, Grade grade, std::string got,
                          std::string expected) const;
  /// Ends the scenario if a message of the device's has broken one of these rules of src/judge.
  /// A fault fails, and a note warns. Each rule has its own scenarios, so that it spoils no other.
  void hold_to(std::initializer_list<std::string_view> codes) const;
  /// Ends the scenario at the first of these that is a fault.
  void fail_on(const judge::Findings& found) const;
  void require(bool holds, std::string got, std::string expected,
               Grade otherwise = Grade::kFail) const;
  [[noreturn]] static void not_applicable(std::string why);
  /// The last message since we last sent one, in words.
  [[nodiscard]] std::string last_heard() const;
  /// What the port has dropped in this scenario; and that in words, which are empty if it is
  /// nothing.
  [[nodiscard]] judge::Findings drops() const {
    return port_.dropped_from(target_.path.remote_gid);
  }
  [[nodiscard]] std::string dropped() const;
  [[nodiscard]] const std::string& last_sent() const { return last_sent_; }

  [[nodiscard]] Time now() const { return port_.now(); }
  [[nodiscard]] Duration beat() const { return mad::timeout_of(target_.beat); }
  /// Long enough for a timer of one beat to have run three times.
  [[nodiscard]] Duration quiet_time() const { return 3 * beat() + std::chrono::milliseconds{50}; }
  [[nodiscard]] Duration patience() const { return std::max(target_.patience, quiet_time()); }
  /// Otherwise the kernel sits between us and the wire, and only MADs get through.
  [[nodiscard]] bool writes_whole_packets() const { return port_.port().carries_data; }
  [[nodiscard]] const Target& target() const { return target_; }
  port::Variety vary(port::Variety wanted) { return port_.vary(wanted); }
  bool tag_with(std::uint8_t priority) { return port_.tag_with(priority); }
  void aim_at(const Target& target) { target_ = target; }
  [[nodiscard]] const std::vector<Logged>& log() const { return log_; }
  Known& known() { return known_; }
  [[nodiscard]] bool has_had_rep() const;
  [[nodiscard]] bool has_had_dreq() const;
  /// The device has ended our newest connection, and we had given it no reason.
  [[nodiscard]] bool has_had_unasked_dreq() const { return has_had_unasked_dreq_; }
  std::uint32_t random() { return random_.next(); }

 private:
  std::optional<mad::Mad> await(Call& call, mad::CmAttribute attribute, Duration wait);
  template <class Done>
  void listen(Time deadline, Done done);
  void take(const mad::Packet& packet);
  void take_stray(const mad::Mad& mad);
  void note_fault(const judge::Findings& found, std::string_view words);
  void file(Call& call, const mad::Mad& mad);
  void answer_dreq(const mad::Drep& drep, const mad::Mad& dreq);
  void take_data(const mad::Packet& packet);
  void on_rep(Call& call, const mad::Rep& rep);
  void send_req(Call& call);
  std::optional<mad::Mad> ask_once(Call& call, Duration wait);
  bool stays(const Call& call);
  void rename(Call& call);
  void say_farewell(Call& call, Duration wait);
  void note_sent(std::string words);
  /// Linux waits seconds before it repeats a message. We need wait only for the device.
  [[nodiscard]] Duration resend_time() const { return 2 * beat(); }
  void send_aside(const mad::Mad& mad);
  void transmit(const mad::Packet& packet);
  void remember(mad::Packet packet);

  port::Transport& port_;
  Target target_;
  mad::Random& random_;
  Known& known_;
  std::deque<Call> calls_;
  judge::Findings found_;  ///< In the device's CM messages.
  std::optional<mad::Packet> acknowledgement_;
  std::vector<std::uint8_t> response_bytes_;  ///< Its payload.
  std::deque<Logged> requests_;
  std::vector<Logged> log_;
  std::string last_sent_;
  std::string last_heard_;
  std::string_view heard_fault_;  ///< Its code, if a host would not take it.
  bool has_had_unasked_dreq_ = false;
  std::uint64_t signs_of_staleness_ = 0;  ///< Any DREQ or REJ 10.
  std::uint64_t bad_crcs_at_send_ = 0;
};

}  // namespace fpgacm::check
