#include "tools/evidence/capture.hpp"

#include <algorithm>
#include <fstream>
#include <functional>
#include <iterator>
#include <set>
#include <span>

#include "judge/crc32.hpp"
#include "text/format.hpp"
#include "tools/trace/read/reader.hpp"

namespace fpgacm::test {
namespace {

using Octets = std::vector<std::uint8_t>;
using std::chrono::microseconds;

constexpr std::size_t kMacs = 12;

unsigned get16(const Octets& bytes, std::size_t at) {
  return bytes.at(at) * 256U + bytes.at(at + 1);
}

void put16(Octets& bytes, std::size_t at, std::size_t value) {
  bytes.at(at) = static_cast<std::uint8_t>(value >> 8U);
  bytes.at(at + 1) = static_cast<std::uint8_t>(value);
}

// Brings a checksum up to date as RFC 1624 does, so that a wrong one stays wrong.
void change16(Octets& bytes, std::size_t at, unsigned value, std::size_t checksum) {
  unsigned sum = (get16(bytes, checksum) ^ 0xffffU) + (get16(bytes, at) ^ 0xffffU) + value;
  while (sum > 0xffff) sum = (sum & 0xffffU) + (sum >> 16U);
  put16(bytes, checksum, sum ^ 0xffffU);
  put16(bytes, at, value);
}

struct Udp {
  std::size_t ip = 0;
  std::size_t udp = 0;
  [[nodiscard]] bool is_ipv4() const { return udp - ip == 20; }
};

void for_each_udp(Capture& capture, const std::function<void(Octets&, Udp)>& change) {
  if (!capture.is_ethernet) return;
  for (Record& record : capture.records) {
    Octets& bytes = record.bytes;
    const std::size_t ip = get16(bytes, kMacs) == 0x8100 ? kMacs + 6 : kMacs + 2;
    if (get16(bytes, ip - 2) == 0x0800 && bytes.at(ip + 9) == 17) change(bytes, {ip, ip + 20});
    if (get16(bytes, ip - 2) == 0x86dd && bytes.at(ip + 6) == 17) change(bytes, {ip, ip + 40});
  }
}

Octets pcap_of(const Capture& capture) {
  Octets file;
  const auto put = [&](std::initializer_list<std::uint64_t> words) {
    for (const std::uint64_t word : words) {
      for (unsigned shift = 0; shift < 32; shift += 8)
        file.push_back(static_cast<std::uint8_t>(word >> shift));
    }
  };
  put({0xa1b2c3d4, 0x40002, 0, 0, 0x40000, capture.is_ethernet ? 1U : 247U});
  for (const Record& each : capture.records) {
    const auto time = static_cast<std::uint64_t>(each.time / microseconds{1});
    put({time / 1'000'000, time % 1'000'000, each.bytes.size(), each.bytes.size() + each.snapped});
    file.insert(file.end(), each.bytes.begin(), each.bytes.end());
  }
  return file;
}

enum class Kind : std::uint8_t { kOther, kRequest, kAnswer };

std::vector<Kind> kinds_in(const Capture& capture) {
  std::vector<Kind> kinds(capture.records.size());
  const Octets file = pcap_of(capture);
  auto reader = trace::Reader::open(Bytes{file});
  while (const trace::Message* message = reader->next()) {
    const std::uint8_t opcode = message->packet.bth.opcode;
    if (mad::service_of(opcode) > mad::Service::kUc) continue;
    kinds.at(message->frame - 1) =
        mad::is_response(mad::operation_of(opcode)) ? Kind::kAnswer : Kind::kRequest;
  }
  return kinds;
}

void sort_by_time(std::vector<Record>& records) {
  std::ranges::stable_sort(records, {}, &Record::time);
}

}  // namespace

std::vector<std::string> Verdict::faults() const {
  std::set<std::string> codes;
  for (const judge::Finding& each : findings) {
    if (each.severity == judge::Severity::kFault) codes.emplace(each.code);
  }
  return {codes.begin(), codes.end()};
}

std::vector<std::string> Verdict::lines() const {
  std::vector<std::string> all;
  all.reserve(findings.size());
  for (const judge::Finding& each : findings) {
    all.push_back(fmt::format("{} {}: frame {}, {}: {}. {}", name_of(each.severity), each.code,
                              each.frame, each.field, each.cause, each.fix));
  }
  return all;
}

bool Verdict::admits_limits() const {
  return !is_whole || std::ranges::any_of(findings, &judge::Finding::is_limit);
}

Capture::Capture(const std::filesystem::path& file) {
  std::ifstream in{file, std::ios::binary};
  const Octets all{std::istreambuf_iterator<char>{in}, {}};
  const auto word = [&](std::size_t at) {
    std::uint32_t value = 0;
    for (std::size_t i = 4; i-- > 0;) value = value << 8U | all.at(at + i);
    return value;
  };
  for (std::size_t at = 24; at < all.size(); at += 16 + word(at + 8)) {
    const Bytes bytes = Bytes{all}.subspan(at + 16, word(at + 8));
    records.push_back({std::chrono::seconds{word(at)} + microseconds{word(at + 4)},
                       {bytes.begin(), bytes.end()},
                       word(at + 12) - bytes.size()});
  }
}

Capture::Capture(const EditedTrace& trace) : is_ethernet(trace.link != mad::Link::kInfiniBand) {
  for (const EditedPacket& each : trace.packets) {
    mad::Packet packet = each.packet;
    packet.payload = each.payload;
    packet.path = packet.path.reversed();
    const std::uint8_t from = packet.path.local_gid.bytes.back();
    Octets frame(mad::kMaxFrameSize);
    const auto port = static_cast<std::uint16_t>(0xc100 + from);
    frame.resize(mad::encode_frame({*trace.link, port, judge::fast_crc32}, packet, frame)->size());
    if (is_ethernet) {
      Octets header{2, 0, 0, 0, 0, packet.path.remote_gid.bytes.back(), 2, 0, 0, 0, 0, from, 0, 0};
      put16(header, kMacs, frame[0] >> 4U == 4 ? 0x0800 : 0x86dd);
      frame.insert(frame.begin(), header.begin(), header.end());
    }
    records.push_back({each.time, std::move(frame)});
  }
}

Verdict Capture::explained() const {
  Verdict verdict;
  trace::Explainer explainer{[&](const trace::Story& story) {
    verdict.findings.insert(verdict.findings.end(), story.findings.begin(), story.findings.end());
  }};
  trace::ReadOptions options{.skips_copies = true, .salvages = true};
  options.on_other_traffic = [&](const auto& seen) { explainer.glimpse(seen); };
  const Octets file = pcap_of(*this);
  auto reader = trace::Reader::open(Bytes{file}, options);
  while (const trace::Message* message = reader->next()) explainer.feed(*message);
  explainer.finish();
  verdict.is_whole = reader->outcome() && reader->tally().malformed == 0;
  verdict.copies = reader->tally().copies;
  return verdict;
}

void Capture::save(const std::filesystem::path& file) const {
  const Octets bytes = pcap_of(*this);
  std::ofstream{file, std::ios::binary}.write(reinterpret_cast<const char*>(bytes.data()),
                                              std::ssize(bytes));
}

void Capture::rewrite_source_ports(bool mends_checksum) {
  for_each_udp(*this, [&](Octets& bytes, Udp at) {
    if (mends_checksum && get16(bytes, at.udp + 6) != 0) change16(bytes, at.udp, 4791, at.udp + 6);
    put16(bytes, at.udp, 4791);
  });
}

void Capture::rewrite_identifications(unsigned to) {
  for_each_udp(*this, [&](Octets& bytes, Udp at) {
    if (at.is_ipv4()) change16(bytes, at.ip + 4, to, at.ip + 10);
  });
}

void Capture::remark_and_count_a_hop() {
  for_each_udp(*this, [](Octets& bytes, Udp at) {
    const std::size_t ttl = at.ip + (at.is_ipv4() ? 8 : 7);
    if (bytes.at(ttl) < 2) return;
    if (!at.is_ipv4()) {
      --bytes[ttl];
      return;
    }
    change16(bytes, ttl, get16(bytes, ttl) - 0x100, at.ip + 10);
    change16(bytes, at.ip, (get16(bytes, at.ip) & 0xff00U) | 0x6aU, at.ip + 10);
  });
}

void Capture::put_clock_in_source_macs() {
  for (Record& each : records) {
    if (is_ethernet) put16(each.bytes, kMacs - 2, each.time / microseconds{1} % 0x10000);
  }
}

void Capture::add_vlan_tags(bool one_way) {
  const auto is_tagged = [](const Record& each) { return get16(each.bytes, kMacs) == 0x8100; };
  if (!is_ethernet || std::ranges::any_of(records, is_tagged)) return;
  const Octets first = records.at(0).bytes;
  for (Record& each : records) {
    if (!one_way || std::equal(first.begin(), first.begin() + kMacs / 2, each.bytes.begin()))
      each.bytes.insert(each.bytes.begin() + kMacs, {0x81, 0, 0, 77});
  }
}

void Capture::add_frame_check_sequences() {
  for (Record& each : records) {
    if (!is_ethernet || each.snapped > 0) continue;
    const std::uint32_t sum = judge::fast_crc32(0, each.bytes.data(), each.bytes.size());
    for (unsigned shift = 0; shift < 32; shift += 8)
      each.bytes.push_back(static_cast<std::uint8_t>(sum >> shift));
  }
}

void Capture::cut(std::size_t size, bool in_silence) {
  for (Record& each : records) {
    if (each.bytes.size() <= size) continue;
    if (!in_silence) each.snapped += each.bytes.size() - size;
    each.bytes.resize(size);
  }
}

void Capture::wrap_in_erspan() {
  if (!is_ethernet) return;
  for (Record& each : records) {
    // Ethernet, IPv4 and the GRE header of ERSPAN I.
    Octets outer{2, 0, 0, 0,  0,  8, 2, 0,   0,  0,   0, 9,   8,  0,   0x45, 0, 0, 0,    0,
                 0, 0, 0, 64, 47, 0, 0, 198, 51, 100, 1, 198, 51, 100, 2,    0, 0, 0x88, 0xbe};
    put16(outer, 16, 24 + each.bytes.size() + each.snapped);
    each.bytes.insert(each.bytes.begin(), outer.begin(), outer.end());
  }
}

void Capture::double_frames(Duration delay) {
  std::vector<Record> doubled;
  for (const Record& each : records) {
    doubled.insert(doubled.end(), 2, each);
    doubled.back().time += delay;
  }
  records = std::move(doubled);
  if (delay != Duration{}) sort_by_time(records);
}

// Singly and in bursts. The ends of a run of data stay: without them, a healthy run may look just
// as a faulty one does.
void Capture::miss_packets(mad::Random& random) {
  constexpr std::size_t kEnd = 2;
  const std::vector<Kind> kinds = kinds_in(*this);
  const auto is_inside_run = [&](std::size_t at) {
    return at >= kEnd && at + kEnd < kinds.size() &&
           std::ranges::count(std::span{kinds}.subspan(at - kEnd, 2 * kEnd + 1), Kind::kOther) == 0;
  };
  std::vector<Record> kept;
  bool misses = false;
  for (std::size_t i = 0; i < records.size(); ++i) {
    misses = is_inside_run(i) && random.next() % (misses ? 2 : 10) == 0;
    if (!misses) kept.push_back(records[i]);
  }
  records = std::move(kept);
}

// As the queues of a network card do, with frames that come close together.
void Capture::swap_neighbours(mad::Random& random) {
  const std::vector<Kind> kinds = kinds_in(*this);
  for (std::size_t i = 1; i < records.size(); i += 2) {
    const bool are_close = records[i].time - records[i - 1].time <= microseconds{200};
    if (are_close && kinds[i - 1] != Kind::kOther && kinds[i] != Kind::kOther &&
        random.next() % 4 == 0)
      std::swap(records[i - 1], records[i]);
  }
}

void Capture::delay_answers(Duration delay) {
  const std::vector<Kind> kinds = kinds_in(*this);
  for (std::size_t i = 0; i < records.size(); ++i) {
    if (kinds[i] == Kind::kAnswer) records[i].time += delay;
  }
  sort_by_time(records);
}

std::string Capture::alter(mad::Random& random, Harm worst) {
  const bool may_spoil = worst >= Harm::kCutsAndReorders;
  std::string names;
  const auto happens = [&](const std::string& name, unsigned one_in) {
    if (random.next() % one_in != 0) return false;
    names += name + "; ";
    return true;
  };
  if (worst == Harm::kMisses && happens("misses", 2)) miss_packets(random);
  if (may_spoil && happens("late answers", 4)) delay_answers(microseconds{200});
  if (may_spoil && happens("swaps", 4)) swap_neighbours(random);
  if (happens("hop", 3)) remark_and_count_a_hop();
  if (happens("ports", 2)) rewrite_source_ports(happens("checksums", 2));
  if (happens("clock", 3)) put_clock_in_source_macs();
  if (happens("vlan", 3)) add_vlan_tags(/*one_way=*/false);
  if (happens("fcs", 3)) add_frame_check_sequences();
  const std::size_t size = std::array{96, 128, 243, 343, 512}.at(random.next() % 5);
  if (may_spoil && happens(fmt::format("cut to {}", size), 2)) cut(size, /*in_silence=*/true);
  if (happens("erspan", 4)) wrap_in_erspan();
  if (happens("doubles", 3)) double_frames();
  const std::size_t snap = std::array{64, 80, 128, 400}.at(random.next() % 4);
  if (may_spoil && happens(fmt::format("snap {}", snap), 4)) cut(snap, /*in_silence=*/false);
  return names;
}

}  // namespace fpgacm::test
