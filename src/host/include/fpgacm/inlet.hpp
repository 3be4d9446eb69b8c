// A stream from a board that has no CM, and has never heard of ours: see docs/other-boards.md.
//
//   auto inlet = host->inlet(board, {.layout = Layout::kSends});
//   const Qpn its_qpn = program_my_board(inlet->qpn(), inlet->psn());  // By your own means.
//   auto stream = inlet->start(its_qpn);
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include <fpgacm/layout.hpp>
#include <fpgacm/stream.hpp>

namespace fpgacm {

namespace host {
class InletStream;
}

/// Of the ReceiveOptions beside these, an inlet takes the ring, whose `slot_size` may be any, the
/// ends, and of `connect` the QP type, the path, `qp.qpn`, `qp.liveness` and `qp.psn`, which is 0
/// by default. An adapter needs the board's MTU in the path; by default it is 1024.
struct InletOptions {
  Layout layout = Layout::kSends;
  std::size_t slots = 0;  ///< In place of `ring_size`.
  /// With kSlots: each chunk is so many bytes from the start of its slot. Without it, it is all
  /// that was written since the last; on an adapter, which shows only the closing WRITE, that one.
  std::optional<std::size_t> page_size{};
  /// With kSlots on an adapter: so many low bits of the immediate data number the slot. With 0,
  /// slots are taken in turn.
  unsigned slot_bits = 0;
  /// Of the ring, as the board knows it. On `udp` both are 0 by default. An adapter chooses the
  /// key.
  std::optional<std::uint64_t> address{};
  std::optional<std::uint32_t> rkey{};
  std::optional<Qpn> peer_qpn{};  ///< If it is known ahead. UC needs none.
  /// The stream ends well once data has come, and then none for this long.
  std::optional<Milliseconds> silence{};
};

/// Our queue pair, before its stream starts. The board is sent nothing but ACKs and NAKs.
class Inlet {
 public:
  // What the board must be told.
  [[nodiscard]] Qpn qpn() const { return qp_.qp_num; }
  [[nodiscard]] Psn psn() const { return qp_.rq_psn; }  ///< The first that it is to send.
  [[nodiscard]] std::uint64_t address() const { return ring_.address; }
  [[nodiscard]] std::uint32_t rkey() const { return ring_.rkey; }
  [[nodiscard]] std::uint64_t size() const { return ring_.length; }  ///< Of the ring.
  [[nodiscard]] const Path& path() const { return qp_.path; }  ///< `local_gid` is our address.

  /// RC takes packets from this call on, and UC from the start. They wait for `start`.
  Result<> set_peer_qpn(Qpn peer_qpn);
  /// Call it once. RC must have been given the board's QPN by now.
  Result<Stream> start(std::optional<Qpn> peer_qpn = {});
  /// The ring as it is at this moment, for as long as the Inlet exists. The board may be writing.
  [[nodiscard]] Bytes memory() const;

 private:
  friend class Host;
  explicit Inlet(std::shared_ptr<host::InletStream> incoming);

  std::shared_ptr<host::InletStream> incoming_;
  std::optional<Stream> stream_;  ///< Until `start`.
  QpAttributes qp_;
  RemoteBuffer ring_;
};

}  // namespace fpgacm
