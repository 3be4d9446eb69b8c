// A line for each of 1,000,000 MADs: 200,000 connections from REQ to DREP, in a RoCEv2 capture.
#include <fmt/format.h>

#include "bench/conversation.hpp"
#include "support/temp_folder.hpp"
#include "transport/record/capture_writer.hpp"

namespace fpgacm::bench {
namespace {

constexpr std::uint32_t kMads = 1'000'000;

void write_capture(const std::string& file) {
  auto writer = must(transport::CaptureWriter::create(file, mad::Link::kRoceV2));
  const Path there{.local_gid = Gid::from_ipv4(0xc000'0201),
                   .remote_gid = Gid::from_ipv4(0xc000'0202),
                   .hop_limit = 64};
  Time time{};
  for (std::uint32_t number = 0; number < kMads / 5; ++number) {
    const auto write = [&](const auto& message, const Path& path) {
      time += std::chrono::microseconds{17};
      must(writer.write(time, mad::packet_of(datagram_with(message, path, number))));
    };
    const mad::Req req = numbered_req(number, there);
    const CommId host = req.local_comm_id;
    const CommId board{~host.value};
    write(req, there);
    write(mad::Rep{.local_comm_id = board,
                   .remote_comm_id = host,
                   .local_qpn = req.local_qpn,
                   .starting_psn = req.starting_psn},
          there.reversed());
    write(mad::Rtu{host, board}, there);
    write(mad::Dreq{host, board, req.local_qpn}, there);
    write(mad::Drep{board, host}, there.reversed());
  }
}

const std::string& capture() {
  static const test::TempFolder folder;
  static const std::string file = folder.file("million.pcap");
  if (!std::filesystem::exists(file)) write_capture(file);
  return file;
}

// Both write into the same pipe, which counts the lines that show the work was done.
void print_capture(benchmark::State& state, const char* command, const char* in_each_line) {
  const std::string script =
      fmt::format("/usr/bin/time -f %M {} '{}' | grep -cF '{}'", command, capture(), in_each_line);
  while (state.KeepRunning()) {
    const auto start = Clock::now();
    const auto outcome =
        must(test::Process{{{"sh", "-c", script}, {"LC_ALL=C"}}}.finish(std::chrono::minutes{30}));
    state.SetIterationTime(seconds_since(start));
    require(std::stoul(outcome.out) == kMads, "each MAD has its line");
    state.counters["MiB"] = std::stod(test::lines_of(outcome.err).back()) / 1024;
  }
}

BENCHMARK_CAPTURE(print_capture, ours, "'" FPGACM_PROGRAM "' decode", "icrc=ok")
    ->Name("decode/ours")
    ->Apply(timed_by_itself)
    ->Repetitions(kRuns);
BENCHMARK_CAPTURE(print_capture, tshark, "tshark -n -r", "CM: ")
    ->Name("decode/tshark")
    ->Apply(timed_by_itself)
    ->Repetitions(kRuns);

}  // namespace
}  // namespace fpgacm::bench
