// Service ID resolution: asking for the QPN and Q_Key of a datagram service, and answering.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "mad/id_range.hpp"
#include "mad/sidr.hpp"
#include "mad/timing.hpp"

namespace fpgacm::cm {

struct LookupParams {
  Path path;
  ServiceId service;
  Bytes private_data;  ///< With any IP CM header. It must fit a SIDR_REQ.
  Duration interval = std::chrono::seconds{1};
  Time deadline = kNever;
  std::uint64_t seed = 0;  ///< Of the request's IDs. It must differ for each lookup.
  mad::IdRange ids{};      ///< The port's, or the answer may go to another process.
};

/// One lookup. It repeats its request until there is an answer or the deadline passes.
class SidrRequester {
 public:
  static constexpr int kMaxRedirects = 4;

  enum class State : std::uint8_t {
    kAsking,
    kNeedsPath,  ///< Redirected to `path().remote_gid`: resolve that, and call `reroute`.
    kAnswered,   ///< With any status; with a redirect only if it could not be followed.
    kTimedOut,
  };

  SidrRequester(Time now, const LookupParams& params);

  /// False unless it is the answer that we wait for.
  bool handle_datagram(Time now, const mad::Datagram& datagram);
  void reroute(Time now, const Path& path);
  /// Call it after either of those, and at `next_deadline`.
  std::optional<mad::Datagram> poll_transmit(Time now);
  [[nodiscard]] Time next_deadline() const;

  [[nodiscard]] State state() const { return state_; }
  [[nodiscard]] const mad::SidrRep& answer() const { return rep_; }
  [[nodiscard]] const Path& path() const { return request_.path; }

 private:
  void ask(Time now);
  void follow_redirect(Time now);

  mad::Random random_;
  mad::IdRange ids_;
  mad::SidrReq req_;
  mad::SidrRep rep_;
  mad::Datagram request_;
  Duration interval_;
  Time deadline_;
  Time next_send_{};
  int redirects_left_ = kMaxRedirects;
  State state_ = State::kAsking;
};

/// Keeps nothing. Empty unless `request` is a SIDR_REQ; another class version gets status 5.
std::optional<mad::Datagram> answer_sidr(std::span<const mad::SidrOffer> offers,
                                         const mad::Datagram& request);

}  // namespace fpgacm::cm
