// A subnet manager's sweeps: a story for each port that it tries to bring up.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "judge/smp.hpp"
#include "tools/explain/story.hpp"

namespace fpgacm::trace {

class Sweeps {
 public:
  static constexpr std::size_t kMaxPorts = 4096;
  /// Beyond this, the oldest request is judged as it stands.
  static constexpr std::size_t kMaxRequests = 4096;

  /// Takes a message that `judge::is_smp`. Returns the story of its port, or else `other`.
  Story& follow(const Message& message, Story& other);
  /// Reports each adapter's port whose state was seen, and any other that has a finding.
  void finish(const std::function<void(Story&)>& report);

 private:
  struct Port {
    Story story;
    std::string place;  ///< "route 0,1,5" or "LID 4".
    std::optional<mad::NodeInfo> node;
    std::optional<mad::PortInfo> info;
    std::uint64_t info_frame = 0;
    bool was_active = false;
    bool was_set = false;
    std::deque<std::uint64_t> recent_tids;
    /// The last frame with a sound answer, for each kind of request.
    std::map<std::uint32_t, std::uint64_t> answered;
    /// Of answers that were not asked for again, and so may have been taken.
    judge::Findings doubts;
  };

  /// A request, its repeats and its answers.
  struct Exchange {
    Port* port = nullptr;
    judge::Smp request;  ///< As seen nearest to the port, with the frame of its first sight.
    unsigned first_hop = 0;
    std::optional<Time> first_sent;
    std::optional<Time> last_sent;
    std::uint64_t sends = 1;
    std::uint64_t sends_when_answered = 0;  ///< Zero until a sound answer comes.
    std::uint64_t answer_frame = 0;
    bool is_awaited = true;  ///< Or else an answer is one that was seen before, on another link.
    bool may_be_anothers = false;  ///< Its answer may be to a request that the capture missed.
    judge::Findings flaws;
  };

  Port* find_port(const judge::Smp& smp, Lid lid);
  Port* add_port(const std::string& place);
  Exchange* exchange_answered_by(const judge::Smp& answer);
  [[nodiscard]] bool is_answer(const judge::Smp& smp) const;
  Port* on_request(const Message& message, const judge::Smp& request);
  Port* on_answer(const Message& message, const judge::Smp& answer);
  static void on_repeat(Exchange& exchange, const Message& message, const judge::Smp& request);
  void learn(Exchange& exchange, const judge::Smp& answer);
  void check_guid(const Exchange& exchange, std::uint64_t frame);
  void settle(std::uint64_t tid);
  static void settle_silence(const Exchange& exchange);
  static void conclude(Port& port);

  /// Who last answered with a GUID.
  struct Claim {
    const Port* port = nullptr;
    Time time{};
    std::uint64_t asker = 0;  ///< The high half of the TID.
  };

  std::deque<Port> ports_;
  std::map<Guid, Claim> claims_;
  std::map<std::string, Port*> by_place_;
  std::map<Lid, Port*> by_lid_;
  std::map<std::uint64_t, Exchange> exchanges_;  ///< By TID.
  std::deque<std::uint64_t> tids_;               ///< Of those, oldest first.
};

}  // namespace fpgacm::trace
