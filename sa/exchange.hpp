// One request to the SA and its answer: retries, busy, redirects and RMPP.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "mad/header.hpp"
#include "mad/random.hpp"
#include "sa/port.hpp"
#include "sa/query.hpp"
#include "sa/records.hpp"
#include "sa/rmpp.hpp"

namespace fpgacm::sa {

struct Request {
  mad::Method method{};
  Attribute attribute{};
  std::uint64_t component_mask = 0;
  std::size_t record_size = 0;
  mad::Octets<kDataSize> record{};
};

/// Each field of `record` must fit, as those of our own queries do by their types.
template <class Record>
Request request_for(mad::Method method, std::uint64_t component_mask, const Record& record) {
  Request request{method, Record::kAttribute, component_mask, Record::kSize};
  static_cast<void>(mad::encode_at(record, request.record));
  return request;
}

/// What all the exchanges of one client share.
struct Context {
  LocalPort port;
  Settings settings;
  mad::Random random;
  std::uint32_t last_tid = 0;
};

/// The next bytes of an answer. "No such record" is an answer with no bytes.
struct Piece {
  Bytes data;
  std::size_t stride = 0;
  bool first = true;  ///< Also when a table starts over.
  bool last = true;
};

/// The ACK, STOP or ABORT for a segment with these headers.
mad::Datagram rmpp_reply(mad::Datagram to, Headers segment, const RmppHeader& reply);

class Exchange {
 public:
  void start(Context& context, Time now, const Request& request);

  [[nodiscard]] bool expects(Lid sender, const mad::Header& header) const;
  /// For a response that it expects. The piece borrows `data`.
  std::optional<Piece> handle(Context& context, Time now, const Headers& headers, Bytes data);
  void handle_timeout(Context& context, Time now);
  /// Sends nothing more, but for a reply that RMPP is still owed.
  void stop();

  std::optional<mad::Datagram> poll_reply();
  std::optional<mad::Datagram> poll_request();

  [[nodiscard]] Time deadline() const { return deadline_; }
  [[nodiscard]] std::size_t record_size() const { return request_.record_size; }
  [[nodiscard]] bool has_failed() const { return failed_; }
  /// What went wrong last, if anything has.
  [[nodiscard]] std::optional<Failure> trouble() const { return trouble_; }

 private:
  void send(Context& context, Time now);
  void wait(Context& context, Time now);
  void set_back(Failure failure);
  std::nullopt_t fail(Failure failure);
  void redirect(Context& context, Time now, Bytes data);
  std::optional<Piece> handle_segment(Context& context, Time now, const Headers& headers,
                                      Bytes data);
  std::optional<Piece> handle_status(Context& context, Time now, std::uint16_t status, Bytes data);
  std::optional<Piece> piece_of(const Headers& headers, Piece piece);

  Request request_;
  mad::Datagram to_;
  std::optional<mad::Datagram> reply_;
  RmppReceiver receiver_;
  std::optional<Headers> transfer_;  // Of the first segment of the table that is coming in.
  std::optional<Failure> trouble_;
  Time deadline_ = kNever;
  // Each attempt has a TID of its own, since the kernel refuses one that is still in use. The
  // answer to an earlier one still counts, so that a slow SA is not asked for ever.
  std::uint32_t first_tid_ = 0;
  std::uint32_t sent_ = 0;
  std::uint32_t given_up_ = 0;  // Answers to this many attempts no longer count.
  std::uint8_t redirects_ = 0;
  bool due_ = false;
  bool failed_ = false;
};

}  // namespace fpgacm::sa
