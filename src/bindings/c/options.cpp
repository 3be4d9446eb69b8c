#include "bindings/c/options.hpp"

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <limits>
#include <optional>
#include <span>
#include <string>

#include "bindings/c/sized.hpp"
#include "text/format.hpp"

namespace fpgacm::c_api {
namespace {

static_assert(FPGACM_TRANSPORT_UMAD == static_cast<int>(Backend::kUmad) &&
              FPGACM_TRANSPORT_KERNEL == static_cast<int>(Backend::kKernel) &&
              FPGACM_TRANSPORT_UDP == static_cast<int>(Backend::kUdp) &&
              FPGACM_TRANSPORT_EMBEDDED == static_cast<int>(Backend::kEmbedded) &&
              FPGACM_TRANSPORT_LINK == static_cast<int>(Backend::kLink));
static_assert(FPGACM_QP_UC == static_cast<int>(QpType::kUc) &&
              FPGACM_QP_XRC == static_cast<int>(QpType::kXrc));
static_assert(FPGACM_LAYOUT_SLOTS == static_cast<int>(Layout::kSlots) &&
              FPGACM_LAYOUT_WRITES == static_cast<int>(Layout::kWrites));

constexpr std::uint64_t kLargestObject = std::numeric_limits<std::ptrdiff_t>::max();
constexpr std::uint64_t kLastVlan = 4094;
constexpr std::uint64_t kLastSl = 15;
constexpr std::uint64_t kMostCpus = 1024;

struct Bounded {
  const char* name;
  std::uint64_t value;
  std::uint64_t most;
};

/// C's members are wider than the C++ ones, and none may be cut short in silence.
Result<> check_bounds(std::initializer_list<Bounded> members) {
  for (const auto& [name, value, most] : members) {
    if (value <= most) continue;
    return text::invalid_argument(
        fmt::format("{} is {}, and can be at most {}", name, value, most));
  }
  return {};
}

template <class Number>
std::optional<Number> unless_zero(std::uint64_t value) {
  if (value == 0) return std::nullopt;
  return Number{static_cast<decltype(Number::value)>(value)};
}

std::optional<Milliseconds> time_unless_zero(std::uint32_t milliseconds) {
  if (milliseconds == 0) return std::nullopt;
  return Milliseconds{milliseconds};
}

/// Empty stands for null, which not every language can pass.
std::string text_of(const char* text) { return text == nullptr ? "" : text; }

template <class T, class Out>
Result<> parse_if_given(const char* name, const char* given, Result<T> parse(std::string_view),
                        Out& out) {
  if (text_of(given).empty()) return {};
  const Result<T> parsed = parse(given);
  if (!parsed) {
    return text::invalid_argument(fmt::format("{}: {}", name, parsed.error().cause),
                                  parsed.error().next_step);
  }
  out = *parsed;
  return {};
}

/// Reads the members that connecting and accepting share.
template <class Given, class Options>
Result<> read_our_side(const Given& given, Options& options) {
  const auto bounded = check_bounds({{"handshake_only", given.handshake_only, 1},
                                     {"qpn", given.qpn, Qpn::kMax},
                                     {"psn", given.psn, Psn::kMax},
                                     {"ack_timeout_us", given.ack_timeout_us, UINT32_MAX},
                                     {"private_data_size", given.private_data_size, UINT8_MAX}});
  if (!bounded) return bounded.error();
  const auto data = bytes_of(given.private_data, given.private_data_size, "private_data");
  if (!data) return data.error();
  options.private_data.assign(data->begin(), data->end());
  options.qp = {.verbs_qp = given.verbs_qp,
                .handshake_only = given.handshake_only != 0,
                .qpn = unless_zero<Qpn>(given.qpn),
                .psn = unless_zero<Psn>(given.psn),
                .liveness = time_unless_zero(given.liveness_ms)};
  if (given.ack_timeout_us != 0)
    options.qp.ack_timeout = std::chrono::microseconds{given.ack_timeout_us};
  return {};
}

Result<> read_path(const fpgacm_connect_options& given, PathOptions& path) {
  const auto bounded = check_bounds({{"dlid", given.dlid, Lid::kMax},
                                     {"sl", given.sl, kLastSl},
                                     {"pkey", given.pkey, PKey::kMax},
                                     {"traffic_class", given.traffic_class, UINT8_MAX}});
  if (!bounded) return bounded.error();
  path = {.dlid = unless_zero<Lid>(given.dlid),
          .pkey = unless_zero<PKey>(given.pkey),
          .sl = static_cast<std::uint8_t>(given.sl)};
  if (given.traffic_class != 0) path.traffic_class = static_cast<std::uint8_t>(given.traffic_class);
  for (const Mtu mtu : {Mtu::k256, Mtu::k512, Mtu::k1024, Mtu::k2048, Mtu::k4096}) {
    if (mtu_bytes(mtu) == given.mtu) path.mtu = mtu;
  }
  if (given.mtu != 0 && !path.mtu) {
    return text::invalid_argument(fmt::format("mtu is {}", given.mtu),
                                  "Give it in bytes: 256, 512, 1024, 2048 or 4096");
  }
  return parse_if_given("ipoib_port", given.ipoib_port, parse_peer, path.ipoib_port);
}

Result<> read_workers(const fpgacm_host_options& given, HostOptions& options) {
  Result<> read = check_bounds({{"worker_cpu_count", given.worker_cpu_count, kMostCpus}});
  if (!read) return read;
  const auto there = bytes_of(given.worker_cpus, given.worker_cpu_count, "worker_cpus");
  if (!there) return there.error();
  for (const std::uint32_t cpu : std::span{given.worker_cpus, given.worker_cpu_count}) {
    if (read) read = check_bounds({{"a CPU in worker_cpus", cpu, INT32_MAX}});
    options.worker_cpus.push_back(static_cast<int>(cpu));
  }
  options.data_workers =
      given.data_workers != 0 ? given.data_workers : std::max(given.worker_cpu_count, 1U);
  return read;
}

}  // namespace

Result<Bytes> bytes_of(const void* data, std::uint64_t size, const char* name) {
  if (data == nullptr && size != 0) {
    return text::invalid_argument(fmt::format("{} is null, and its size is {}", name, size));
  }
  if (auto bounded = check_bounds({{"size", size, kLargestObject}}); !bounded) {
    return bounded.error();
  }
  return Bytes{static_cast<const std::uint8_t*>(data), static_cast<std::size_t>(size)};
}

Result<HostOptions> host_options(const fpgacm_host_options* given) {
  const auto in = read_sized(given, "fpgacm_host_options");
  if (!in) return in.error();
  const auto bounded = check_bounds({{"transport", in->transport, FPGACM_TRANSPORT_LINK},
                                     {"port", in->port, UINT8_MAX},
                                     {"vlan", in->vlan, kLastVlan},
                                     {"overwrite_record", in->overwrite_record, 1},
                                     {"spin", in->spin, 1}});
  if (!bounded) return bounded.error();
  HostOptions options{.backend = static_cast<Backend>(in->transport),
                      .ca = text_of(in->ca),
                      .port = static_cast<int>(in->port),
                      .record = text_of(in->record),
                      .link = {.cable = text_of(in->cable),
                               .guid = unless_zero<Guid>(in->guid),
                               .vlan = static_cast<std::uint16_t>(in->vlan)},
                      .own_thread = in->transport != FPGACM_TRANSPORT_EMBEDDED,
                      .overwrite_record = in->overwrite_record != 0,
                      .workers_spin = in->spin != 0};
  if (in->max_connections != 0) options.max_connections = in->max_connections;
  Result<> read = read_workers(*in, options);
  if (read) read = parse_if_given("bind", in->bind, parse_gid, options.bind);
  if (read) read = parse_if_given("towards", in->towards, find_peer, options.towards);
  if (!read) return read.error();
  return options;
}

Result<ReceiveOptions> connect_options(const fpgacm_connect_options* given) {
  const auto in = read_sized(given, "fpgacm_connect_options");
  if (!in) return in.error();
  ReceiveOptions options;
  Result<> read = check_bounds({{"qp_type", in->qp_type, FPGACM_QP_XRC}});
  if (read) read = read_our_side(*in, options.connect);
  if (read) read = read_path(*in, options.connect.path);
  if (read) read = parse_if_given("service", in->service, parse_service_id, options.service);
  if (!read) return read.error();
  options.connect.qp_type = static_cast<QpType>(in->qp_type);
  options.connect.timeout = time_unless_zero(in->timeout_ms).value_or(kDefaultTimeout);
  return options;
}

Result<Acceptance> accept_options(const fpgacm_accept_options* given) {
  const auto in = read_sized(given, "fpgacm_accept_options");
  if (!in) return in.error();
  Acceptance acceptance{.timeout = time_unless_zero(in->timeout_ms).value_or(kDefaultTimeout)};
  if (auto read = read_our_side(*in, acceptance.options); !read) return read.error();
  return acceptance;
}

Result<ReceiveOptions> receive_options(const fpgacm_connect_options* connect,
                                       const fpgacm_receive_options* given) {
  const auto in = read_sized(given, "fpgacm_receive_options");
  if (!in) return in.error();
  const auto bounded = check_bounds({{"free_running", in->free_running, 1},
                                     {"reconnect", in->reconnect, 1},
                                     {"allow_gaps", in->allow_gaps, 1},
                                     {"duration_ms", in->duration_ms, INT64_MAX},
                                     {"ring_size", in->ring_size, kLargestObject},
                                     {"slot_size", in->slot_size, kLargestObject}});
  if (!bounded) return bounded.error();
  if (in->memory != nullptr && in->ring_size == 0) {
    return text::invalid_argument("memory is given, and ring_size is 0",
                                  "Set ring_size to the size of that memory");
  }
  if (in->dma_buf < 0) {
    return text::invalid_argument(fmt::format("dma_buf is {}", in->dma_buf),
                                  "Give a descriptor, or 0 for none");
  }
  auto options = connect_options(connect);
  if (!options) return options;
  options->ring_size = static_cast<std::size_t>(in->ring_size);
  if (in->memory != nullptr) {
    options->memory = {static_cast<std::uint8_t*>(in->memory), options->ring_size};
  }
  if (in->dma_buf != 0) options->dma_buf = in->dma_buf;
  options->dma_buf_offset = in->dma_buf_offset;
  options->slot_size = static_cast<std::size_t>(in->slot_size);
  options->free_running = in->free_running != 0;
  options->reconnect = in->reconnect != 0;
  options->allow_gaps = in->allow_gaps != 0;
  if (in->max_bytes != 0) options->max_bytes = in->max_bytes;
  if (in->duration_ms != 0) options->duration = Milliseconds{in->duration_ms};
  return options;
}

Result<InletOptions> inlet_options(const fpgacm_inlet_options* given) {
  const auto in = read_sized(given, "fpgacm_inlet_options");
  if (!in) return in.error();
  const auto bounded = check_bounds({{"layout", in->layout, FPGACM_LAYOUT_WRITES},
                                     {"page_size", in->page_size, kLargestObject},
                                     {"has_address", in->has_address, 1},
                                     {"peer_qpn", in->peer_qpn, Qpn::kMax}});
  if (!bounded) return bounded.error();
  InletOptions options{.layout = static_cast<Layout>(in->layout),
                       .slots = in->slots,
                       .slot_bits = in->slot_bits,
                       .peer_qpn = unless_zero<Qpn>(in->peer_qpn),
                       .silence = time_unless_zero(in->silence_ms)};
  if (in->page_size != 0) options.page_size = static_cast<std::size_t>(in->page_size);
  if (in->has_address != 0 || in->address != 0) options.address = in->address;
  if (in->rkey != 0) options.rkey = in->rkey;
  return options;
}

Result<SendOptions> send_options(const fpgacm_send_options* given) {
  const auto in = read_sized(given, "fpgacm_send_options");
  if (!in) return in.error();
  const auto bounded = check_bounds(
      {{"frames", in->frames, 1},
       {"private_data_size", in->private_data_size, sizeof(fpgacm_stream_info::private_data)}});
  if (!bounded) return bounded.error();
  const auto data = bytes_of(in->private_data, in->private_data_size, "private_data");
  if (!data) return data.error();
  SendOptions options{.qp = {.liveness = time_unless_zero(in->liveness_ms)},
                      .frames = in->frames != 0,
                      .private_data = {data->begin(), data->end()}};
  if (in->size != 0) options.size = in->size;
  return options;
}

Result<LookupOptions> lookup_options(const fpgacm_connect_options* given, Milliseconds otherwise) {
  const auto in = read_sized(given, "fpgacm_connect_options");
  if (!in) return in.error();
  if ((in->liveness_ms | in->handshake_only | in->qpn | in->psn | in->qp_type |
       in->private_data_size | in->ack_timeout_us) != 0 ||
      in->verbs_qp != nullptr || !text_of(in->service).empty()) {
    return text::invalid_argument(
        "this call takes only a timeout and a path from fpgacm_connect_options",
        "Leave its other members zero");
  }
  LookupOptions options{.timeout = time_unless_zero(in->timeout_ms).value_or(otherwise)};
  if (auto read = read_path(*in, options.path); !read) return read.error();
  return options;
}

Result<ControlOptions> control_options(const fpgacm_connect_options* connect,
                                       const fpgacm_control_options* given) {
  const auto in = read_sized(given, "fpgacm_control_options");
  if (!in) return in.error();
  if (auto bounded = check_bounds({{"has_key", in->has_key, 1}}); !bounded) return bounded.error();
  const auto way = lookup_options(connect);
  if (!way) return way.error();
  ControlOptions options{.path = way->path, .timeout = way->timeout};
  if (in->has_key != 0 || in->key != 0) options.key = in->key;
  return options;
}

Result<EmbeddedDeviceOptions> device_options(const fpgacm_device_options* given) {
  const auto in = read_sized(given, "fpgacm_device_options");
  if (!in) return in.error();
  const auto bounded = check_bounds({{"frames", in->frames, 1},
                                     {"registers", in->registers, kLargestObject},
                                     {"version", in->version, UINT32_MAX}});
  if (!bounded) return bounded.error();
  EmbeddedDeviceOptions options{.pattern = in->frames == 0,
                                .frames = in->frames != 0,
                                .registers = static_cast<std::size_t>(in->registers),
                                .name = text_of(in->name),
                                .version = static_cast<std::uint32_t>(in->version)};
  if (in->key != 0) options.key = in->key;
  return options;
}

}  // namespace fpgacm::c_api
