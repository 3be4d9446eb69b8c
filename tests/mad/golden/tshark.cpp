#include "mad/golden/tshark.hpp"

#include <gtest/gtest.h>
#include <pcap/pcap.h>

#include <memory>
#include <optional>
#include <stdexcept>

#include "mad/golden/tshark_names.hpp"
#include "support/process.hpp"
#include "text/parse.hpp"

namespace fpgacm::test {
namespace {

std::string xml_attribute(const std::string& line, const std::string& name) {
  const std::string opening = " " + name + "=\"";
  const std::size_t found = line.find(opening);
  if (found == std::string::npos) return {};
  const std::size_t start = found + opening.size();
  return line.substr(start, line.find('"', start) - start);
}

// In the form of `Value::text`.
std::string as_value(const std::string& shown, bool is_number) {
  if (shown == "True" || shown == "False") return shown == "True" ? "1" : "0";
  if (is_number) return std::to_string(std::stoull(shown, nullptr, 0));
  if (const auto gid = parse_gid(shown)) return text::hex(gid->bytes);
  const auto bytes = text::parse_hex_bytes(shown);
  return bytes ? text::hex(*bytes) : shown;
}

// tshark shows some fields under another name, or in parts, depending on what they hold.
std::optional<std::string> find_value(const Dissection& fields, const std::string& name,
                                      bool is_number) {
  if (fields.contains(name)) return as_value(fields.at(name), is_number);
  if (fields.contains(name + "_ipv4")) return as_value(fields.at(name + "_ipv4"), false);
  if (const std::string ipv4 = name.substr(0, name.size() - 1) + "4"; fields.contains(ipv4)) {
    return std::string(24, '0') + as_value(fields.at(ipv4), false).substr(24);
  }
  if (name == "infiniband.cm.req.private")
    return find_value(fields, "infiniband.cm.req.ip_cm", false);
  return std::nullopt;
}

std::vector<std::uint8_t> record_of(const CapturedFrame& frame) {
  const bool erf = frame.link == mad::Link::kInfiniBand;
  std::vector<std::uint8_t> record(erf ? 16 : 14);
  if (erf) {
    record[8] = 21;
    mad::write_bits(record.data(), mad::at(10), 16, record.size() + frame.bytes.size());
    mad::write_bits(record.data(), mad::at(14), 16, frame.bytes.size());
  } else {
    const unsigned ip = frame.bytes.at(0) >> 4U == 4 ? 0x0800 : 0x86dd;
    mad::write_bits(record.data(), mad::at(12), 16, frame.link == mad::Link::kRoceV1 ? 0x8915 : ip);
  }
  record.insert(record.end(), frame.bytes.begin(), frame.bytes.end());
  return record;
}

}  // namespace

bool have_tshark() { return !find_program("tshark").empty(); }

std::vector<Dissection> dissect(const std::filesystem::path& file) {
  const Outcome tshark =
      run({{"tshark", "-n", "-o", "ip.check_checksum:TRUE", "-T", "pdml", "-r", file.string()}});
  if (tshark.status != 0) throw std::runtime_error("tshark failed: " + tshark.err);
  std::vector<Dissection> packets;
  for (const std::string& line : lines_of(tshark.out)) {
    if (line == "<packet>") packets.emplace_back();
    if (packets.empty()) continue;
    packets.back().emplace(xml_attribute(line, "name"), xml_attribute(line, "show"));
  }
  return packets;
}

int compare_fields(const Values& ours, const Dissection& theirs) {
  int compared = 0;
  for (const TsharkName& name : kTsharkNames) {
    const auto value = ours.find(name.ours);
    if (value == ours.end()) continue;
    const auto& [is_number, width, text] = value->second;
    const auto shown = find_value(theirs, std::string{"infiniband."} + name.theirs, is_number);
    EXPECT_EQ(text, shown.value_or("nothing")) << name.ours;
    ++compared;
  }
  return compared;
}

void write_capture(const std::filesystem::path& file, const std::vector<CapturedFrame>& frames) {
  const bool erf = frames.at(0).link == mad::Link::kInfiniBand;
  const std::unique_ptr<pcap_t, void (*)(pcap_t*)> capture{
      pcap_open_dead(erf ? DLT_ERF : DLT_EN10MB, 65535), pcap_close};
  const std::unique_ptr<pcap_dumper_t, void (*)(pcap_dumper_t*)> out{
      pcap_dump_open(capture.get(), file.c_str()), pcap_dump_close};
  if (!out) throw std::runtime_error(pcap_geterr(capture.get()));
  for (const CapturedFrame& frame : frames) {
    const std::vector<std::uint8_t> record = record_of(frame);
    const auto size = static_cast<std::uint32_t>(record.size());
    const pcap_pkthdr header{.ts = {}, .caplen = size, .len = size};
    pcap_dump(reinterpret_cast<u_char*>(out.get()), &header, record.data());
  }
}

}  // namespace fpgacm::test
