// A stand-in for FERoCE at its commit a7716926, with its traps. Only its ACK timer is kinder.
#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <map>
#include <set>
#include <thread>
#include <vector>

#include "cli/boards/wire.hpp"

namespace fpgacm::test {

/// The generator's data.
std::string counters(std::size_t size);

struct FeroceRun {
  std::uint32_t board = 0;
  std::uint32_t host = 0;
  std::uint32_t qpn = 0;  ///< The host's.
  std::uint32_t psn = 0;
  std::uint32_t rkey = 0;
  std::uint64_t address = 0;
  bool writes = false;
  bool with_immediate = false;
  std::size_t size = 3000;
  std::size_t messages = 30;
  std::size_t mtu = 1024;

  /// With no ICRC.
  [[nodiscard]] std::vector<Udp> packets() const;
};

/// The control port, with no socket.
class FeroceControl {
 public:
  FeroceControl(std::uint32_t address, std::uint32_t queue_pairs);

  std::optional<Udp> answer(const std::string& request);

  std::optional<FeroceRun> started;
  std::map<std::uint32_t, FeroceRun> open;  ///< By the board's QPN.
  bool is_wedged = false;

 private:
  void fill_reply(const std::string& request, std::uint32_t qpn);
  Udp reply_with(unsigned result);

  std::uint32_t queue_pairs_;
  std::deque<std::uint32_t> free_;
  Udp reply_;
};

/// RC's requester: it goes back to the PSN that a NAK names.
class FeroceSender {
 public:
  explicit FeroceSender(std::uint32_t address);

  /// Until all is acknowledged, a NAK is fatal, or `is_over`. It returns whether all was.
  bool send(const FeroceRun& run, const std::function<bool()>& is_over = {});
  /// It has no responder, so whatever else than an ACK or a NAK came is a fault.
  [[nodiscard]] std::size_t other_packets();

  std::set<std::size_t> to_lose;       ///< Packets of the run, once each.
  std::set<std::uint32_t> acked_qpns;  ///< Where ACKs were sent to.
  std::set<std::uint32_t> naks;        ///< Their syndromes.

 private:
  UdpSocket out_;
  UdpSocket in_;
  std::uint16_t identification_ = 0;
  std::size_t other_packets_ = 0;
};

struct FeroceQuirks {
  std::uint32_t queue_pairs = 4;
  std::size_t mtu = 1024;
  std::set<std::size_t> lost_packets{};
  std::set<int> lost_replies{};  ///< From 0.
  int late_reply = -1;           ///< It is held until the next goes.
  bool ignores_start = false;
};

/// Both, on a thread. Look at them after `stop`.
class FeroceBoard {
 public:
  explicit FeroceBoard(const std::string& address, FeroceQuirks quirks = {});
  FeroceBoard(const FeroceBoard&) = delete;
  FeroceBoard& operator=(const FeroceBoard&) = delete;
  ~FeroceBoard() { stop(); }

  void stop();

  FeroceControl control;
  FeroceSender sender;

 private:
  void serve();

  FeroceQuirks quirks_;
  UdpSocket requests_;
  UdpSocket replies_;
  std::atomic<bool> is_stopping_ = false;
  std::thread thread_;
};

}  // namespace fpgacm::test
