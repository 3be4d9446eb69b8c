#include "cli/report.hpp"

#include <vector>

#include "mad/timing.hpp"
#include "text/format.hpp"

namespace fpgacm::cli {
namespace {

using text::Json;

struct QpRow {
  std::string_view step;
  std::string_view name;
  std::string value;
};

std::vector<QpRow> rows_of(const QpAttributes& qp) {
  const Path& path = qp.path;
  const auto decimal = [](unsigned value) { return std::to_string(value); };
  return {{"", "qp_num", to_string(qp.qp_num)},
          {"INIT", "pkey", to_string(path.pkey)},
          {"", "remote access", qp.remote_read ? "write, read, atomic" : "write"},
          {"RTR", "dest_qp_num", to_string(qp.dest_qp_num)},
          {"", "rq_psn", to_string(qp.rq_psn)},
          {"", "path_mtu", decimal(mtu_bytes(path.mtu))},
          {"", "dlid", to_string(path.remote_lid)},
          {"", "sl", decimal(path.sl)},
          {"", "dgid", path.is_global() ? to_string(path.remote_gid) : "no GRH"},
          {"", "max_dest_rd_atomic", decimal(qp.max_dest_rd_atomic)},
          {"", "min_rnr_timer", decimal(qp.min_rnr_timer)},
          {"RTS", "sq_psn", to_string(qp.sq_psn)},
          {"", "max_rd_atomic", decimal(qp.max_rd_atomic)},
          {"", "retry_cnt", decimal(qp.retry_cnt)},
          {"", "rnr_retry", decimal(qp.rnr_retry)},
          {"", "timeout", decimal(qp.timeout)}};
}

std::string qp_table(const QpAttributes& ours, const std::optional<QpAttributes>& theirs) {
  const auto line = [&](const QpRow& row, std::string_view peer_value) {
    std::string words =
        fmt::format("\n  {:<6}{:<20}{:<25} {}", row.step, row.name, row.value, peer_value);
    return words.erase(words.find_last_not_of(' ') + 1);
  };
  const std::vector<QpRow> left = rows_of(ours);
  const std::vector<QpRow> right = theirs ? rows_of(*theirs) : std::vector<QpRow>(left.size());
  std::string table = line({"", "", "this side"}, theirs ? "the peer" : "");
  for (std::size_t i = 0; i < left.size(); ++i) table += line(left[i], right[i].value);
  if (const auto& path = ours.alt_path) {
    table += fmt::format("\n  alternate path to {}, timeout {}",
                         address_words(path->remote_lid, path->remote_gid), ours.alt_timeout);
  }
  return table;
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
  return lid == Lid{} ? to_string(gid) : fmt::format("LID {} ({})", lid, gid);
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
  Json json = event("established");
  json.add("connection", number)
      .add("service_id", info.service)
      .add("qp_type", info.qp.type)
      .add("remote_ca_guid", info.remote_ca_guid)
      .add("private_data", text::hex(info.private_data))
      .add("local", json_of(info.qp));
  if (info.remote_qp) json.add("remote", json_of(*info.remote_qp));

  const Path& path = info.qp.path;
  std::string words = fmt::format("connection {} established: {} with {}, service {}", number,
                                  info.qp.type, address_words(path.remote_lid, path.remote_gid),
                                  text::service_name(info.service));
  if (const Bytes data = text::without_trailing_zeros(info.private_data); !data.empty()) {
    words += "\n  the peer's private data: " + text::hex(data);
  }
  if (info.qp.type == QpType::kXrc && info.qp.role == Role::kActive) {
    const auto srq = srq_in(info.private_data);
    if (srq) json.add("remote_srq", *srq);
    words += "\n  the peer's SRQ: " + (srq ? to_string(*srq) : "not in its private data");
  }
  output.result(json, words + qp_table(info.qp, info.remote_qp));
}

void report_disconnected(Output& output, std::uint64_t number) {
  output.result(event("disconnected").add("connection", number),
                fmt::format("connection {} disconnected", number));
}

void report_failed(Output& output, std::uint64_t number, const Error& error) {
  output.result(event("failed").add("connection", number).add("error", json_of(error)),
                fmt::format("connection {} failed: {}", number, error));
}

}  // namespace fpgacm::cli
