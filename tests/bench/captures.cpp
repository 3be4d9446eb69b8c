// The tools that read captures, on RoCEv2 captures of connections from REQ to DREP, and of data.
#include <fmt/format.h>

#include "bench/conversation.hpp"
#include "port/record/capture_writer.hpp"
#include "support/temp_folder.hpp"

namespace fpgacm::bench {
namespace {

constexpr std::uint32_t kMillion = 1'000'000;

const Path kThere{.local_gid = Gid::from_ipv4(0xc000'0201),
                  .remote_gid = Gid::from_ipv4(0xc000'0202),
                  .hop_limit = 64};

void write_connections(port::CaptureWriter& writer, std::uint32_t mads) {
  Time time{};
  for (std::uint32_t number = 0; number < mads / 5; ++number) {
    const auto write = [&](const auto& message, const Path& path) {
      time += std::chrono::microseconds{17};
      must(writer.write(time, mad::packet_of(datagram_with(message, path, number))));
    };
    const mad::Req req = numbered_req(number, kThere);
    const CommId host = req.local_comm_id;
    const CommId board{~host.value};
    write(req, kThere);
    write(mad::Rep{.local_comm_id = board,
                   .remote_comm_id = host,
                   .local_qpn = req.local_qpn,
                   .starting_psn = req.starting_psn},
          kThere.reversed());
    write(mad::Rtu{host, board}, kThere);
    write(mad::Dreq{host, board, req.local_qpn}, kThere);
    write(mad::Drep{board, host}, kThere.reversed());
  }
}

// WRITEs of four packets on eight queue pairs, each with its ACK.
void write_data(port::CaptureWriter& writer, std::uint32_t packets) {
  using enum mad::Operation;
  constexpr std::array kOperations{kWriteFirst, kWriteMiddle, kWriteMiddle, kWriteLast,
                                   kAcknowledge};
  const mad::Octets<256> payload{};
  for (std::uint32_t number = 0; number < packets; ++number) {
    const std::uint32_t step = number % 5;
    const std::uint32_t round = number / 40;
    const bool is_ack = step == 4;
    must(writer.write(Time{} + std::chrono::microseconds{number},
                      {.path = is_ack ? kThere.reversed() : kThere,
                       .bth = {.opcode = mad::opcode(mad::Service::kRc, kOperations.at(step)),
                               .destination_qp = Qpn{(is_ack ? 0x20 : 0x10) + number / 5 % 8},
                               .acknowledge_request = step == 3,
                               .psn = Psn{round * 4 + std::min(step, 3U)}},
                       .reth = {0x10000, 0x1234, 1024},
                       .aeth = {0x1f, round + 1},
                       .payload = is_ack ? Bytes{} : Bytes{payload}}));
  }
}

struct Capture {
  void (*write)(port::CaptureWriter&, std::uint32_t);
  std::uint32_t packets;
};

std::string file_of(const Capture& capture) {
  static const test::TempFolder folder;
  std::string file =
      folder.file(fmt::format("{}-{}.pcap", capture.write == write_data, capture.packets));
  if (std::filesystem::exists(file)) return file;
  auto writer = must(port::CaptureWriter::create(file, mad::Link::kRoceV2));
  capture.write(writer, capture.packets);
  return file;
}

// All write into the same pipe, which counts the lines that show the work was done.
void read_capture(benchmark::State& state, const Capture& capture, const std::string& command,
                  const char* in_each_line, std::uint32_t lines) {
  const std::string script = fmt::format("/usr/bin/time -f %M {} '{}' | grep -c '{}'", command,
                                         file_of(capture), in_each_line);
  while (state.KeepRunning()) {
    const auto start = Clock::now();
    const auto outcome =
        must(test::Process{{{"sh", "-c", script}, {"LC_ALL=C"}}}.finish(std::chrono::minutes{30}));
    state.SetIterationTime(seconds_since(start));
    require(std::stoul(outcome.out) == lines, "each has its line");
    state.counters["MiB"] = std::stod(test::lines_of(outcome.err).back()) / 1024;
  }
}

[[maybe_unused]] const bool kRegistered = [] {
  const auto add = [](const char* name, const auto&... arguments) {
    add_benchmark(name, [=](benchmark::State& state) { read_capture(state, arguments...); })
        ->Apply(timed_by_itself)
        ->Repetitions(kRuns);
  };
  const std::string ours = "'" FPGACM_PROGRAM "' ";
  add("decode/ours", Capture{write_connections, kMillion}, ours + "decode", "icrc=ok", kMillion);
  add("decode/tshark", Capture{write_connections, kMillion}, "tshark -n -r", "CM: ", kMillion);
  add("explain/ours", Capture{write_data, kMillion}, ours + "explain", "no fault$", 8);
  add("explain/tenth", Capture{write_data, kMillion / 10}, ours + "explain", "no fault$", 8);
  add("explain/tshark", Capture{write_data, kMillion}, "tshark -n -r", " RC ", kMillion);
  add("replay/long", Capture{write_connections, 10'000}, ours + "replay --as passive",
      "no difference", 1);
  add("replay/tenth", Capture{write_connections, 1'000}, ours + "replay --as passive",
      "no difference", 1);
  return true;
}();

}  // namespace
}  // namespace fpgacm::bench
