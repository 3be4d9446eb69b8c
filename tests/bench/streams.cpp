// `fpgacm device --send-pattern` streams over the udp back end, to a reader with default options.
// The arguments of each benchmark are the wire's MTU and its round trip in milliseconds.
#include <deque>

#include <fpgacm/stream.hpp>

#include "bench/rate.hpp"
#include "bench/socket_flows.hpp"

namespace fpgacm::bench {
namespace {

constexpr Milliseconds kLongestSilence{5000};

std::deque<test::Process> start_boards(const Wire& wire, int count) {
  const Inside inside{wire.boards_side()};
  std::deque<test::Process> boards;
  for (int i = 0; i < count; ++i) {
    boards.emplace_back(test::Launch{{FPGACM_PROGRAM, "device", "--transport", "udp", "--bind",
                                      to_string(Wire::board(i)), "--send-pattern", "--json"}});
    require(boards.back().wait_for_line("listening").has_value(), "the board starts");
  }
  return boards;
}

Host open_host() { return must(Host::open({.backend = Backend::kUdp, .bind = Wire::kHost})); }

std::size_t take_chunk(Stream& stream) { return must(stream.next(kLongestSilence)).bytes().size(); }

double one_board(const Wire& wire, int /*mtu*/) {
  const auto boards = start_boards(wire, 1);
  Host host = open_host();
  Stream stream = must(host.receive(Wire::board(0)));
  return rate_of([&] { return take_chunk(stream); });
}

double many_boards(const Wire& wire, int /*mtu*/) {
  const auto boards = start_boards(wire, Wire::kMostBoards);
  Host host = open_host();
  std::deque<Stream> streams;
  std::vector<Stream*> all;
  all.reserve(Wire::kMostBoards);
  for (int i = 0; i < Wire::kMostBoards; ++i) {
    all.push_back(&streams.emplace_back(must(host.start_receive(Wire::board(i), {}))));
  }
  const double rate = rate_of([&] {
    must(host.wait_any(all, kLongestSilence));
    std::size_t bytes = 0;
    for (Stream& stream : streams) bytes += stream.ready() ? take_chunk(stream) : 0;
    return bytes;
  });
  for (const Stream& stream : streams) require(stream.status().bytes > 0, "each board is heard");
  return rate;
}

double from_python(const Wire& wire, int /*mtu*/) {
  const auto boards = start_boards(wire, 1);
  return std::stod(must(test::run({{FPGACM_PYTHON, FPGACM_STREAM_READER, to_string(Wire::kHost),
                                    to_string(Wire::board(0)), std::to_string(kWarmUp.count()),
                                    std::to_string(kMeasured.count())},
                                   {"PYTHONPATH=" FPGACM_PYTHON_PATH}}))
                       .out);
}

std::size_t payload_at(int mtu) { return mtu == 1500 ? 1024 : 4096; }

double by_tcp(const Wire& wire, int /*mtu*/) { return tcp_rate(wire); }
double by_bare_udp(const Wire& wire, int mtu) { return bare_udp_rate(wire, payload_at(mtu), true); }
double by_plain_udp(const Wire& wire, int mtu) {
  return bare_udp_rate(wire, payload_at(mtu), false);
}

template <double (*kFlow)(const Wire&, int mtu)>
void flow(benchmark::State& state) {
  if (::geteuid() != 0) return state.SkipWithError("network namespaces need root");
  if (kFlow == from_python && std::string_view{FPGACM_PYTHON_PATH}.empty()) {
    return state.SkipWithError("the Python module is not built");
  }
  const auto mtu = static_cast<int>(state.range(0));
  while (state.KeepRunning()) {
    const Wire wire{mtu, std::chrono::milliseconds{state.range(1)}};
    const Inside inside{wire.hosts_side()};
    report_rate(state, kFlow(wire, mtu));
  }
}

void jumbo(benchmark::internal::Benchmark* benchmark) {
  benchmark->Apply(timed_by_itself)->Repetitions(kRuns)->Args({9000, 0});
}

void both_mtus(benchmark::internal::Benchmark* benchmark) {
  benchmark->Apply(jumbo)->Args({1500, 0});
}

void with_delays(benchmark::internal::Benchmark* benchmark) {
  benchmark->Apply(both_mtus)->ArgsProduct({{9000, 1500}, {1, 10}});
}

BENCHMARK(flow<one_board>)->Name("streams/ours")->Apply(with_delays);
BENCHMARK(flow<by_tcp>)->Name("streams/tcp")->Apply(with_delays);
BENCHMARK(flow<by_bare_udp>)->Name("streams/bare")->Apply(both_mtus);
BENCHMARK(flow<by_plain_udp>)->Name("streams/plain")->Apply(both_mtus);
BENCHMARK(flow<many_boards>)->Name("streams/sixteen")->Apply(jumbo);
BENCHMARK(flow<from_python>)->Name("streams/python")->Apply(jumbo);

}  // namespace
}  // namespace fpgacm::bench
