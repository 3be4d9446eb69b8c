#include <algorithm>
#include <array>

#include <fpgacm/embedded.hpp>

#include "cli/command.hpp"
#include "cli/options/shared.hpp"
#include "cli/receive/stream_report.hpp"
#include "cli/reports/report.hpp"
#include "mad/random.hpp"
#include "os/sleep.hpp"
#include "sim/embedded/subnet.hpp"
#include "text/format.hpp"
#include "tools/trace/fields.hpp"

namespace fpgacm::cli {
namespace {

constexpr Guid kHostGuid{0x0002'c903'0000'0001};
constexpr Guid kFpgaGuid{0x0002'c903'00a1'b2c3};

// The fields worth showing of each message, by their names in its table.
struct Narration {
  std::string_view type;
  std::string_view meaning;
  std::array<std::string_view, 4> fields;
};

constexpr std::array kSteps{
    Narration{"SA_GET", "PathRecord query: how do I reach this GUID?", {"dgid"}},
    Narration{"SA_GET_RESP", "PathRecord answer", {"dlid", "sl", "pkey", "mtu"}},
    Narration{"REQ", "connect me to this service", {"service_id", "local_qpn", "starting_psn"}},
    Narration{"REP", "accepted, and here is my queue pair", {"local_qpn", "starting_psn"}},
    Narration{"RTU", "ready to use", {"local_comm_id", "remote_comm_id"}},
    Narration{"DREQ", "disconnect", {"remote_qpn"}},
    Narration{"DREP", "disconnected", {"local_comm_id", "remote_comm_id"}}};

std::string_view name_of(Lid lid, Lid host_lid) {
  if (lid == fabric::kSmLid) return "SA";
  return lid == host_lid ? "host" : "FPGA";
}

void show(Output& output, Time time, const mad::Datagram& sent, Lid host_lid) {
  const auto part = trace::body_of(sent.mad);
  if (!part) return;
  const std::string_view type = trace::type_of(sent.mad);
  const auto* known = std::find_if(kSteps.begin(), kSteps.end(),
                                   [&](const Narration& step) { return step.type == type; });
  const Narration step = known != kSteps.end() ? *known : Narration{type};

  const Bytes body = part->in(sent.mad);
  text::Json fields;
  std::string words;
  for (const mad::FieldInfo& field : part->format->fields) {
    if (std::count(step.fields.begin(), step.fields.end(), field.name) == 0) continue;
    std::string value = trace::value_of(field, body);
    if (trace::name_of(field) == "mtu")
      value = std::to_string(mtu_bytes(static_cast<Mtu>(std::stoi(value))));
    if (field.format == mad::Format::kDecimal) {
      fields.add(field.name, std::stoull(value));
    } else {
      fields.add(field.name, value);
    }
    words += fmt::format("  {} {}", field.name, value);
  }
  const std::string_view from = name_of(sent.path.local_lid, host_lid);
  const std::string_view to = name_of(sent.path.remote_lid, host_lid);
  output.result(event("message")
                    .add("time_ns", time.count())
                    .add("src", from)
                    .add("dst", to)
                    .add("type", type)
                    .add("fields", fields),
                fmt::format("{:>7}  {:>4} -> {:<4}  {:<11}  {}\n{:34}{}", text::duration(time),
                            from, to, type, step.meaning, "", words));
}

std::vector<std::uint8_t> make_samples() {
  std::vector<std::uint8_t> samples(std::size_t{1} << 20U);
  mad::Random random{1};
  for (std::uint8_t& sample : samples) sample = static_cast<std::uint8_t>(random.next());
  return samples;
}

class Demo final : public Command {
 public:
  void declare(Options& options) override { declare_record(options, host_); }

  [[nodiscard]] bool is_live() const override { return false; }

  Result<> run(Output& output) override {
    EmbeddedFabric subnet;
    auto host = subnet.add_host(kHostGuid, host_);
    if (!host) return host.error();
    if (auto added = subnet.add_device(kFpgaGuid, {.stream = samples_}); !added) return added;

    fabric::Fabric& wire = embedded::subnet_of(subnet);
    wire.set_hook([&output, &wire, host_lid = host->port().lid](const fabric::Transit& transit) {
      if (const auto sent = mad::datagram_of(transit.packet))
        show(output, wire.now(), *sent, host_lid);
    });
    return connect_and_disconnect(*host, output);
  }

 private:
  Result<> connect_and_disconnect(Host& host, Output& output) const {
    output.words(fmt::format(
        "A host connects to the reference FPGA, knowing only its GUID, {}.\n"
        "The InfiniBand subnet is simulated in this process, and the times are virtual.\n",
        kFpgaGuid));
    auto stream = host.receive(kFpgaGuid);
    if (!stream) return stream.error();
    constexpr std::uint64_t kConnection = 1;
    output.words("");
    report_established(output, kConnection, *stream->info());
    output.words("");
    if (auto verified = receive(*stream, kConnection, output); !verified) return verified;
    output.words("");
    if (auto closed = stream->close(); !closed) return closed;
    output.words("");
    report_disconnected(output, kConnection);
    if (auto sound = host.health(); !sound) return sound;
    if (!host_.record.empty())
      output.words("Open " + text::quote(host_.record) + " in Wireshark to see the packets.");
    return {};
  }

  Result<> receive(Stream& stream, std::uint64_t number, Output& output) const {
    const Time start = os::steady_now();
    std::vector<std::uint8_t> received;
    while (!stream.ended()) {
      const auto chunk = stream.next(kDefaultTimeout);
      if (!chunk) return chunk.error();
      received.insert(received.end(), chunk->bytes().begin(), chunk->bytes().end());
    }
    if (received != samples_)
      return Error{ErrorCode::kProtocol, "the data differs from the FPGA's"};
    const RecorderStatus status{
        .stream = stream.status(), .bytes = received.size(), .elapsed = os::steady_now() - start};
    report_received(output, {number, kFpgaGuid, status, stream.counters()});
    output.words("verified: every byte is as the FPGA had it");
    return {};
  }

  std::vector<std::uint8_t> samples_ = make_samples();
  HostOptions host_;
};

const Registration<Demo> kDemo{"demo",
                               "Connect to the reference FPGA on a simulated subnet, step by step",
                               "fpgacm demo --record demo.pcap"};

}  // namespace
}  // namespace fpgacm::cli
