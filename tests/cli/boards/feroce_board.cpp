#include "cli/boards/feroce_board.hpp"

#include <algorithm>
#include <utility>

#include "support/process.hpp"

namespace fpgacm::test {
namespace {

constexpr std::uint32_t kFirstQpn = 256;
constexpr std::uint16_t kRequestPort = 17185;
constexpr std::uint16_t kReplyPort = 34661;
constexpr std::uint16_t kDataPort = 34391;
constexpr std::chrono::milliseconds kAckTimer{20};

unsigned opcode_of(const FeroceRun& run, bool is_first, bool is_last) {
  const unsigned place = is_last ? (is_first ? 4 : 2) : (is_first ? 0 : 1);
  return (run.writes ? 6 : 0) + place + (is_last && run.with_immediate ? 1 : 0);
}

}  // namespace

std::string counters(std::size_t size) {
  std::string bytes(size, '\0');
  for (std::size_t i = 0; i < size; ++i) bytes[i] = static_cast<char>((i / 4) >> (8 * (i % 4)));
  return bytes;
}

std::vector<Udp> FeroceRun::packets() const {
  const std::string data = counters(size * messages);
  std::vector<Udp> all;
  for (std::size_t start = 0; start < data.size(); start += size) {
    for (std::size_t at = 0; at < size; at += mtu) {
      const bool is_last = at + mtu >= size;
      const bool solicits = is_last && (!writes || with_immediate);
      std::string bytes =
          bth(opcode_of(*this, at == 0, is_last), qpn, psn + static_cast<std::uint32_t>(all.size()),
              true, solicits ? 0xc0 : 0x40);
      if (writes && at == 0)
        bytes += reth(address + start % 65536, with_immediate ? rkey : 0, size);
      if (is_last && with_immediate) bytes += big_endian(0x00bc614e, 4);
      bytes += data.substr(start + at, std::min(mtu, size - at));
      all.push_back({board, kDataPort, host, kRoceUdpPort, bytes});
    }
  }
  return all;
}

FeroceControl::FeroceControl(std::uint32_t address, std::uint32_t queue_pairs)
    : queue_pairs_(queue_pairs), reply_{address, kReplyPort, 0, 17186, std::string(64, '\0')} {
  for (std::uint32_t i = 0; i < queue_pairs; ++i) free_.push_back(kFirstQpn + i);
  reply_.payload.replace(49, 2, big_endian(kRequestPort, 2));
}

std::optional<Udp> FeroceControl::answer(const std::string& request) {
  const unsigned code = number_at(request, 0, 1);
  // The real one survives "to RTS", in a state that no test should accept.
  is_wedged |= request.size() != 64 || code == 0x07;
  if (is_wedged) return std::nullopt;
  const std::uint32_t named = number_at(request, 26, 3);
  if (code == 0x03) {
    if (free_.empty()) return reply_with(2);
    open[free_.front()] = {
        reply_.from,
        number_at(request, 21, 4),
        number_at(request, 2, 3),
        number_at(request, 6, 3),
        number_at(request, 9, 4),
        std::uint64_t{number_at(request, 13, 4)} << 32U | number_at(request, 17, 4)};
    fill_reply(request, free_.front());
    free_.pop_front();
    return reply_with(1);
  }
  if (code == 0x09) {
    if (named - kFirstQpn >= queue_pairs_) return reply_with(3);
    fill_reply(request, named);
    if (open.erase(named) == 0) return reply_with(7);
    free_.push_back(named);
    return reply_with(1);
  }
  const unsigned flags = number_at(request, 51, 1);
  if (code == 0 && (flags & 3U) == 3 && open.contains(named)) {
    started = open[named];
    started->with_immediate = (flags & 4U) != 0;
    started->writes = (flags & 8U) != 0;
    started->size = number_at(request, 52, 4) & ~3U;
    started->messages = number_at(request, 56, 4);
  }
  return std::nullopt;
}

void FeroceControl::fill_reply(const std::string& request, std::uint32_t qpn) {
  reply_.to = number_at(request, 21, 4);
  reply_.to_port = static_cast<std::uint16_t>(number_at(request, 49, 2));
  reply_.payload.replace(0, 49,
                         request.substr(0, 1) + big_endian(qpn, 4) + std::string(16, '\0') +
                             big_endian(reply_.from, 4) + request.substr(1, 24));
}

// All else, and where it goes, is left from the last reply.
Udp FeroceControl::reply_with(unsigned result) {
  const unsigned request = number_at(reply_.payload, 0, 1) & 0x0eU;
  reply_.payload[0] = static_cast<char>(result << 5U | 0x11U | request);
  return reply_;
}

FeroceSender::FeroceSender(std::uint32_t address)
    : out_(address, kDataPort), in_(address, kRoceUdpPort) {}

bool FeroceSender::send(const FeroceRun& run, const std::function<bool()>& is_over) {
  constexpr std::size_t kWindow = 16;
  const std::vector<Udp> packets = run.packets();
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  std::size_t acked = 0;
  for (std::size_t next = 0; acked < packets.size();) {
    for (next = std::max(next, acked); next < std::min(acked + kWindow, packets.size()); ++next) {
      const Udp packet = with_icrc(packets[next], ++identification_);
      if (to_lose.erase(next) == 0) out_.send(packet);
    }
    const std::optional<Udp> answer = in_.receive(kAckTimer);
    if (!answer) {
      if ((is_over && is_over()) || std::chrono::steady_clock::now() > deadline) return false;
      next = acked;
    } else if (number_at(answer->payload, 0, 1) != 0x11) {
      ++other_packets_;
    } else {
      acked_qpns.insert(number_at(answer->payload, 5, 3));
      const std::size_t named = (number_at(answer->payload, 9, 3) - run.psn) & 0xffffffU;
      const std::uint32_t syndrome = number_at(answer->payload, 12, 1);
      if (syndrome >= 0x20) naks.insert(syndrome);
      if (syndrome > 0x60) return false;
      if (named >= packets.size()) continue;
      acked = std::max(acked, syndrome < 0x20 ? named + 1 : named);
      if (syndrome >= 0x20) next = named;
    }
  }
  return true;
}

std::size_t FeroceSender::other_packets() {
  while (const auto packet = in_.receive())
    other_packets_ += number_at(packet->payload, 0, 1) != 0x11 ? 1 : 0;
  return other_packets_;
}

FeroceBoard::FeroceBoard(const std::string& address, FeroceQuirks quirks)
    : control(ipv4(address), quirks.queue_pairs),
      sender(ipv4(address)),
      quirks_(std::move(quirks)),
      requests_(ipv4(address), kRequestPort),
      replies_(ipv4(address), kReplyPort),
      thread_([this] { serve(); }) {}

void FeroceBoard::stop() {
  is_stopping_ = true;
  if (thread_.joinable()) thread_.join();
}

void FeroceBoard::serve() {
  sender.to_lose = quirks_.lost_packets;
  std::optional<Udp> held;
  for (int count = 0; !is_stopping_ || requests_.has_input();) {
    const std::optional<Udp> request = requests_.receive(kAckTimer);
    if (const auto reply = request ? control.answer(request->payload) : std::nullopt) {
      if (held) replies_.send(*held);
      held = count == quirks_.late_reply ? reply : std::nullopt;
      if (!held && !quirks_.lost_replies.contains(count)) replies_.send(*reply);
      ++count;
    }
    std::optional<FeroceRun> run = std::exchange(control.started, std::nullopt);
    if (!run || quirks_.ignores_start) continue;
    run->mtu = quirks_.mtu;
    sender.send(*run, [&] { return is_stopping_ || requests_.has_input(); });
  }
}

}  // namespace fpgacm::test
