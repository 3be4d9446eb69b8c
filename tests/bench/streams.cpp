// `fpgacm device` streams over the udp back end, to a reader with default options.
#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <sstream>
#include <vector>

#include <fpgacm/pattern.hpp>

#include "bench/sockets.hpp"
#include "bench/stream_ends.hpp"
#include "support/temp_folder.hpp"

namespace fpgacm::bench {
namespace {

constexpr std::size_t kFileSize = std::size_t{1} << 30U;
constexpr std::size_t kRecordedSize = std::size_t{512} << 20U;

void by_tcp(benchmark::State& state, const Wire& wire) { report_rate(state, tcp_flow(wire)); }

void read_pattern(benchmark::State& state, const Wire& wire) {
  const auto boards = start_boards(wire, {"--send-pattern"});
  report_rate_and_cpu(state, read_first_board());
}

// It is synced, so that writing it back slows no run.
std::string make_file(const test::TempFolder& folder) {
  std::string path = folder.file("sent");
  const os::Descriptor file{::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600)};
  std::vector<std::uint8_t> block(std::size_t{1} << 20U);
  for (std::size_t offset = 0; offset < kFileSize; offset += block.size()) {
    fill_pattern(offset, block);
    require(::write(file.get(), block.data(), block.size()) == std::ssize(block),
            "the temporary folder has room for a file of 1 GiB");
  }
  require(::fsync(file.get()) == 0, "the file is synced");
  return path;
}

// It is timed as the pattern is, but a fast stream warms up on a quarter, and ends early.
void read_file(benchmark::State& state, const Wire& wire) {
  static const test::TempFolder folder;
  static const std::string path = make_file(folder);
  const auto boards = start_boards(wire, {"--send", path});
  Host host = open_host();
  Stream stream = must(host.receive(Wire::board(0)));
  const auto take = [&] { return must(stream.next(kLongestSilence)).bytes().size(); };
  const auto take_at_most = [&](std::size_t size, std::chrono::duration<double> time) {
    const auto end = Clock::now() + time;
    return take_until(take, [&](std::size_t bytes) {
      return bytes >= size || stream.ended() || Clock::now() >= end;
    });
  };
  take_at_most(kFileSize / 4, kWarmUp);
  const Flow flow = take_at_most(kFileSize, kMeasured);
  const StreamStatus status = stream.status();
  require(status.size == kFileSize, "the file's length was announced");
  require(!stream.ended() || status.crc32, "the file's CRC was checked at its end");
  report_rate_and_cpu(state, flow);
}

void many_boards(benchmark::State& state, const Wire& wire) {
  const auto boards = start_boards(wire, {"--send-pattern"}, Wire::kMostBoards);
  Host host = open_host();
  std::deque<Stream> streams;
  std::vector<Stream*> all;
  all.reserve(Wire::kMostBoards);
  for (int i = 0; i < Wire::kMostBoards; ++i) {
    all.push_back(&streams.emplace_back(must(host.start_receive(Wire::board(i), {}))));
  }
  for (Stream& stream : streams) must(stream.wait_connected(kLongestSilence));
  const Flow flow = measure([&] {
    must(host.wait_any(all, kLongestSilence));
    std::size_t bytes = 0;
    for (Stream& stream : streams) bytes += stream.ready() ? take_chunk(stream) : 0;
    return bytes;
  });
  for (const Stream& stream : streams) require(stream.status().bytes > 0, "each board is heard");
  report_rate_and_cpu(state, flow);
}

const test::Arguments kSmallFrames{"--send-frames", "--frame-size", "256"};

// Only the frames' data counts, and not their headers.
void read_frames(benchmark::State& state, const Wire& wire) {
  const auto boards = start_boards(wire, kSmallFrames);
  Host host = open_host();
  Stream stream = must(host.receive(Wire::board(0)));
  const Flow flow = measure([&] {
    const Chunk chunk = must(stream.next(kLongestSilence));
    std::size_t bytes = 0;
    for (const Frame& frame : chunk.frames()) bytes += frame.data.size();
    require(bytes > 0 && chunk.gaps().empty(), "frames come, with no gap");
    return bytes;
  });
  report_rate_and_cpu(state, flow);
}

void read_in_python(benchmark::State& state, const Wire& wire, const test::Arguments& source) {
  require(!std::string_view{FPGACM_PYTHON_PATH}.empty(), "the Python module is built");
  const auto boards = start_boards(wire, source);
  const auto outcome = must(test::run(
      {{FPGACM_PYTHON, FPGACM_STREAM_READER, to_string(Wire::kHost), to_string(Wire::board(0)),
        std::to_string(kWarmUp.count()), std::to_string(kMeasured.count())},
       {"PYTHONPATH=" FPGACM_PYTHON_PATH}}));
  Flow flow;
  std::istringstream{outcome.out} >> flow.bytes >> flow.seconds >> flow.cpu_seconds;
  report_rate_and_cpu(state, flow);
}

void from_python(benchmark::State& state, const Wire& wire) {
  read_in_python(state, wire, {"--send-pattern"});
}

void frames_by_numpy(benchmark::State& state, const Wire& wire) {
  read_in_python(state, wire, kSmallFrames);
}

// The whole program is timed, so that all of the capture has been written.
void time_program(benchmark::State& state, const Wire& wire, const test::Arguments& options) {
  const auto boards =
      start_boards(wire, {"--send-pattern", "--bytes", std::to_string(kRecordedSize)});
  test::Arguments arguments{FPGACM_PROGRAM,         "connect",   to_string(Wire::board(0)),
                            "--transport",          "udp",       "--bind",
                            to_string(Wire::kHost), "--receive", "/dev/null"};
  arguments.insert(arguments.end(), options.begin(), options.end());
  const auto start = Clock::now();
  must(test::run({arguments}));
  report_rate(state, {.bytes = kRecordedSize, .seconds = seconds_since(start)});
}

void unrecorded(benchmark::State& state, const Wire& wire) { time_program(state, wire, {}); }

void recorded(benchmark::State& state, const Wire& wire) {
  const test::TempFolder folder;
  const std::string capture = folder.file("stream.pcap");
  time_program(state, wire, {"--record", capture});
  require(std::filesystem::file_size(capture) > kRecordedSize, "the capture holds the stream");
  state.SetLabel("the capture is written in " + folder.path().parent_path().string());
}

// What a capture cannot go below, since it must reach the page cache.
void bare_write(benchmark::State& state, const Wire& /*wire*/) {
  const test::TempFolder folder;
  const os::Descriptor file{
      ::open(folder.file("bare").c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600)};
  const std::vector<std::uint8_t> block(std::size_t{256} << 10U, 1);
  const auto start = Clock::now();
  for (std::size_t done = 0; done < kRecordedSize; done += block.size()) {
    require(::write(file.get(), block.data(), block.size()) == std::ssize(block),
            "the temporary folder has room for a capture");
  }
  report_rate(state, {.bytes = kRecordedSize, .seconds = seconds_since(start)});
}

[[maybe_unused]] const bool kStreamRows = [] {
  add_on_wire("streams/pattern", read_pattern)->ArgsProduct({{9000, 1500}, {0, 1, 10}});
  add_on_wire("streams/file", read_file)->ArgsProduct({{9000, 1500}, {0, 1}});
  add_on_wire("streams/tcp", by_tcp)->ArgsProduct({{9000, 1500}, {0, 1, 10}});
  add_on_wire("sixteen/boards", many_boards)->Args({9000, 0});
  add_on_wire("sixteen/one", read_pattern)->Args({9000, 0});
  add_on_wire("python/python", from_python)->Args({9000, 0});
  add_on_wire("python/cpp", read_pattern)->Args({9000, 0});
  add_on_wire("frames/cpp", read_frames)->Args({9000, 0});
  add_on_wire("frames/cpp_bytes", read_pattern)->Args({9000, 0});
  add_on_wire("frames/numpy", frames_by_numpy)->Args({9000, 0});
  add_on_wire("frames/python_bytes", from_python)->Args({9000, 0});
  add_on_wire("record/with", recorded)->ArgsProduct({{9000, 1500}, {0}});
  add_on_wire("record/write", bare_write)->Args({9000, 0});
  add_on_wire("record/without", unrecorded)->ArgsProduct({{9000, 1500}, {0}});
  return true;
}();

}  // namespace
}  // namespace fpgacm::bench
