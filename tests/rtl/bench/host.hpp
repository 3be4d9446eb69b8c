// A host's adapter and its reader, which keep time as real ones do.
#pragma once

#include <deque>

#include "mad/buffer_record.hpp"
#include "mad/chunk_header.hpp"
#include "mad/cm_codec.hpp"
#include "mad/packet.hpp"
#include "rtl/bench/link.hpp"
#include "rtl/bench/source.hpp"

namespace fpgacm::board::bench {

class Host {
 public:
  Host(Link& link, const Board& board, const Scenario& scenario, Outcome& outcome);

  void connect(Ps now);
  /// `elapsed` is the time since the stream began, or 0.
  void step(Ps now, Ps elapsed);

  Ledger ledger;

 private:
  struct Unread {
    Ps due;
    std::uint64_t span;
  };
  struct Credit {
    std::uint32_t psn, value;
  };

  void send(mad::Packet packet);
  template <class Message>
  void send_cm(const Message& message);
  void answer(std::uint8_t syndrome, std::uint32_t psn);
  void send_credit(Credit credit);
  void send_probe(mad::Service service);
  void arm();
  void confirm();
  void count(std::vector<std::uint64_t>& windows, std::size_t bytes) const;

  void take(const Buffer& frame);
  void take_cm(const mad::Mad& mad);
  void take_ack(const mad::Packet& packet);
  void take_reliable(const mad::Packet& packet);
  void take_unreliable(const mad::Packet& packet);
  void store(const mad::Packet& packet);
  void take_report(const mad::ChunkHeader& report);
  void take_chunk(std::uint32_t number);
  void read();
  void resend_credits();
  void notify();

  Link& link_;
  unsigned vlan_;
  Scenario scenario_;
  Outcome& outcome_;
  Ps now_{}, elapsed_{};
  mad::Req req_;
  mad::Rep rep_, control_;
  Ps rtu_due_ = kNever;
  mad::BufferRecord stream_;

  // The responder.
  std::uint32_t expected_ = 0, messages_ = 0, chunks_ = 0;
  unsigned acks_owed_ = 0;
  Ps ack_due_ = kNever;
  bool has_asked_ = false, is_in_message_ = false;
  mad::Reth reth_;
  Buffer chunk_;

  // The reader and the requester.
  std::deque<Unread> unread_;
  std::uint64_t used_ = 0, freed_ = 0, credited_ = 0;
  std::uint32_t next_psn_ = 0;
  std::deque<Credit> unacknowledged_;
  Ps resend_due_ = kNever, next_cnp_{}, next_probe_{};
};

}  // namespace fpgacm::board::bench
