#include "cli/reports/report.hpp"

#include <fmt/compile.h>

#include <algorithm>
#include <type_traits>

#include "mad/timing.hpp"
#include "text/format.hpp"

namespace fpgacm::cli {
namespace {

using text::Json;

// A column for this side, and one for the peer's if that is known.
class QpTable {
 public:
  QpTable(const ConnectionInfo& info, std::string& out) : info_(info), out_(out) {}

  void write() {
    using Qp = const QpAttributes&;
    row("", "",
        [&](Qp qp) { return std::string_view{&qp == &info_.qp ? "this side" : "the peer"}; });
    row("", "qp_num", [](Qp qp) { return qp.qp_num; });
    row("INIT", "pkey", [](Qp qp) { return qp.path.pkey; });
    row("", "remote access",
        [](Qp qp) { return std::string_view{qp.remote_read ? "write, read, atomic" : "write"}; });
    row("RTR", "dest_qp_num", [](Qp qp) { return qp.dest_qp_num; });
    row("", "rq_psn", [](Qp qp) { return qp.rq_psn; });
    row("", "path_mtu", [](Qp qp) { return mtu_bytes(qp.path.mtu); });
    row("", "dlid", [](Qp qp) { return qp.path.remote_lid; });
    row("", "sl", [](Qp qp) { return qp.path.sl; });
    row("", "dgid",
        [](Qp qp) { return qp.path.is_global() ? to_string(qp.path.remote_gid) : "no GRH"; });
    row("", "max_dest_rd_atomic", [](Qp qp) { return qp.max_dest_rd_atomic; });
    row("", "min_rnr_timer", [](Qp qp) { return qp.min_rnr_timer; });
    row("RTS", "sq_psn", [](Qp qp) { return qp.sq_psn; });
    row("", "max_rd_atomic", [](Qp qp) { return qp.max_rd_atomic; });
    row("", "retry_cnt", [](Qp qp) { return qp.retry_cnt; });
    row("", "rnr_retry", [](Qp qp) { return qp.rnr_retry; });
    row("", "timeout", [](Qp qp) { return qp.timeout; });
  }

 private:
  // Padded by hand: a device prints this for each handshake, and fmt's padding would cost more
  // than the handshake does.
  void row(std::string_view step, std::string_view name, const auto& value_of) {
    constexpr std::string_view kBlank = "\n                            ";
    constexpr std::size_t kValueWidth = 26;
    const std::size_t start = out_.size();
    out_ += kBlank;
    step.copy(&out_[start + 3], step.size());
    name.copy(&out_[start + 9], name.size());
    append(value_of(info_.qp));
    if (!info_.remote_qp) return;
    out_.resize(std::max(out_.size() + 1, start + kBlank.size() + kValueWidth), ' ');
    append(value_of(*info_.remote_qp));
  }

  template <class T>
  void append(const T& value) {
    if constexpr (std::is_integral_v<T>) {
      const fmt::format_int digits{unsigned{value}};
      out_.append(digits.data(), digits.size());
    } else if constexpr (std::is_convertible_v<T, std::string_view>) {
      out_ += value;
    } else {
      out_ += to_string(value);
    }
  }

  const ConnectionInfo& info_;
  std::string& out_;
};

bool is_xrc_initiator(const QpAttributes& qp) {
  return qp.type == QpType::kXrc && qp.role == Role::kActive;
}

Json established_json(std::uint64_t number, const ConnectionInfo& info) {
  Json json = event("established");
  json.add("connection", number)
      .add("service_id", info.service)
      .add("qp_type", info.qp.type)
      .add("remote_ca_guid", info.remote_ca_guid)
      .add("private_data", text::hex(info.private_data))
      .add("local", json_of(info.qp));
  if (info.remote_qp) json.add("remote", json_of(*info.remote_qp));
  if (!is_xrc_initiator(info.qp)) return json;
  if (const auto srq = srq_in(info.private_data)) json.add("remote_srq", *srq);
  return json;
}

// A device keeps no GID for a peer inside its subnet, but the REQ named the peer's adapter.
std::string peer_words(const ConnectionInfo& info) {
  const Path& path = info.qp.path;
  if (!path.remote_gid.is_zero()) return address_words(path.remote_lid, path.remote_gid);
  return fmt::format("LID {} (GUID {})", path.remote_lid, info.remote_ca_guid);
}

std::string established_words(std::uint64_t number, const ConnectionInfo& info) {
  std::string words;
  words.reserve(1024);
  words += fmt::format(FMT_COMPILE("connection {} established: {} with {}, service {}"), number,
                       to_string(info.qp.type), peer_words(info), text::service_name(info.service));
  if (const Bytes data = text::without_trailing_zeros(info.private_data); !data.empty()) {
    words += "\n  the peer's private data: " + text::hex(data);
  }
  if (is_xrc_initiator(info.qp)) {
    const auto srq = srq_in(info.private_data);
    words += "\n  the peer's SRQ: " + (srq ? to_string(*srq) : "not in its private data");
  }
  QpTable{info, words}.write();
  if (const auto& path = info.qp.alt_path) {
    words += fmt::format("\n  alternate path to {}, timeout {}",
                         address_words(path->remote_lid, path->remote_gid), info.qp.alt_timeout);
  }
  return words;
}

}  // namespace

Json event(std::string_view name) { return Json{}.add("event", name); }

Json json_of(const Path& path) {
  return Json{}
      .add("sgid", path.local_gid)
      .add("dgid", path.remote_gid)
      .add("slid", path.local_lid)
      .add("dlid", path.remote_lid)
      .add("pkey", path.pkey)
      .add("sl", path.sl)
      .add("mtu", mtu_bytes(path.mtu))
      .add("rate", path.rate)
      .add("packet_lifetime", path.packet_lifetime)
      .add("hop_limit", path.hop_limit)
      .add("traffic_class", path.traffic_class)
      .add("flow_label", path.flow_label);
}

Json json_of(const QpAttributes& qp) {
  Json json = Json{}
                  .add("qp_num", qp.qp_num)
                  .add("remote_read", qp.remote_read)
                  .add("path", json_of(qp.path))
                  .add("dest_qp_num", qp.dest_qp_num)
                  .add("rq_psn", qp.rq_psn)
                  .add("max_dest_rd_atomic", qp.max_dest_rd_atomic)
                  .add("min_rnr_timer", qp.min_rnr_timer)
                  .add("sq_psn", qp.sq_psn)
                  .add("max_rd_atomic", qp.max_rd_atomic)
                  .add("retry_cnt", qp.retry_cnt)
                  .add("rnr_retry", qp.rnr_retry)
                  .add("timeout", qp.timeout);
  if (qp.alt_path) json.add("alt_path", json_of(*qp.alt_path)).add("alt_timeout", qp.alt_timeout);
  return json;
}

std::string address_words(Lid lid, const Gid& gid) {
  if (lid == Lid{}) return to_string(gid);
  // A packet with no GRH shows only its LIDs.
  return gid.is_zero() ? fmt::format("LID {}", lid) : fmt::format("LID {} ({})", lid, gid);
}

void report_path(Output& output, const Peer& peer, const Path& path) {
  std::string words = fmt::format("path to {}", to_string(peer));
  const auto row = [&](std::string_view name, const auto& value) {
    words += fmt::format("\n  {:<17}{}", name, value);
  };
  row("from", address_words(path.local_lid, path.local_gid));
  row("to", address_words(path.remote_lid, path.remote_gid));
  row("P_Key", path.pkey);
  row("SL", path.sl);
  row("MTU", mtu_bytes(path.mtu));
  row("rate", text::rate_name(path.rate));
  row("packet lifetime", fmt::format("{} ({})", path.packet_lifetime,
                                     text::duration(mad::timeout_of(path.packet_lifetime))));
  if (path.is_global()) {
    row("hop limit", path.hop_limit);
    row("traffic class", path.traffic_class);
    row("flow label", path.flow_label);
  }
  output.result(event("path").add("peer", to_string(peer)).add("path", json_of(path)), words);
}

void report_listening(Output& output, const LocalPort& port, std::span<const ServiceId> services) {
  std::string names;
  for (const ServiceId id : services) names += (names.empty() ? "" : ", ") + text::service_name(id);
  output.result(event("listening")
                    .add("transport", port.backend)
                    .add("port", port.name)
                    .add("node_guid", port.node_guid)
                    .add("port_guid", port.port_guid)
                    .add("gid", port.gid)
                    .add("lid", port.lid)
                    .add("service_ids", services),
                fmt::format("listening on {} through {}: port GUID {}, {}, for {}", port.name,
                            to_string(port.backend), port.port_guid,
                            address_words(port.lid, port.gid), names));
}

void report_established(Output& output, std::uint64_t number, const ConnectionInfo& info) {
  if (output.is_json()) return output.print(established_json(number, info));
  output.line(established_words(number, info));
}

void report_port(Output& output, const LocalPort& port) {
  output.words(fmt::format("on {} through {}", port.name, to_string(port.backend)));
}

void report_connected(Output& output, std::uint64_t number, const ConnectionInfo& info,
                      const ConnectOptions& asked) {
  report_established(output, number, info);
  if (asked.alternate_path && !info.qp.alt_path)
    output.words("the peer declined the alternate path");
}

void report_disconnected(Output& output, std::uint64_t number) {
  if (output.is_json()) return output.print(event("disconnected").add("connection", number));
  output.line(fmt::format(FMT_COMPILE("connection {} disconnected"), number));
}

void report_dropped(Output& output, std::uint64_t number, const Dropped& dropped) {
  output.result(
      event("dropped")
          .add("connection", number)
          .add("sent", dropped.sent)
          .add("unconfirmed", dropped.unconfirmed)
          .add("kept", dropped.kept),
      fmt::format(
          "connection {} dropped data: its receiver left after {} bytes were sent, and "
          "did not confirm up to the last {} of them, which may be lost; {} that were never "
          "sent are kept for the next receiver",
          number, dropped.sent, dropped.unconfirmed, dropped.kept));
}

void report_failed(Output& output, std::uint64_t number, const Error& error) {
  output.result(event("failed").add("connection", number).add("error", json_of(error)),
                fmt::format("connection {} failed: {}", number, words_of(error)));
}

}  // namespace fpgacm::cli
