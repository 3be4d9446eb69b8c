#include <algorithm>

#include "cli/command.hpp"
#include "cli/options/shared.hpp"
#include "cli/options/traces.hpp"
#include "cli/options/value_parsers.hpp"
#include "cli/signals.hpp"
#include "tools/bare/port.hpp"
#include "tools/replay/live.hpp"
#include "tools/replay/play.hpp"

namespace fpgacm::cli {
namespace {

const char* severity_of(const BrokenRule& rule) { return rule.is_fault ? "fault" : "note"; }

const char* conclusion_of(const Replay& replay) {
  if (replay.difference) return "then a difference";
  if (std::ranges::count(replay.findings, "bad_icrc", &BrokenRule::code) > 0)
    return "but the trace has bad ICRCs";
  return std::ranges::any_of(replay.findings, &BrokenRule::is_fault) ? "but with a fault"
                                                                     : "no difference";
}

text::Json json_of_rule(const BrokenRule& rule) {
  return text::Json{}
      .add("code", rule.code)
      .add("severity", severity_of(rule))
      .add("frame", rule.frame)
      .add("field", rule.field)
      .add("cause", rule.cause)
      .add("fix", rule.fix);
}

class ReplayCommand final : public Command {
 public:
  void declare(Options& options) override {
    trace_.declare(options);
    options.value({"--as", "SIDE", "The side to play: active, passive or device"}, side_,
                  one_of({Side::kActive, Side::kPassive, Side::kDevice}));
    options.value({"--to", "PEER", "Send the active side to this device, and compare its answers"},
                  peer_, find_peer);
    declare_path(options, live_.path);
    declare_timeout(options, live_.timeout, "the device, in all");
    port_.declare(options);
  }

  [[nodiscard]] bool is_live() const override { return false; }

  Result<> run(Output& output) override {
    if (auto sensible = check_options(); !sensible) return sensible;
    trace_.read.skips_copies = true;
    auto reader = trace_.open();
    if (!reader) return reader.error();
    const auto script = replay::load(*reader);
    if (!script) return script.error();
    const auto replay = peer_ ? play_live(*script) : replay::play(*script, *side_);
    if (!replay) return replay.error();
    report(output, *replay);
    if (const auto cuts = describe_cuts(reader->tally())) Output::note(*cuts);
    if (replay->difference) return Error{ErrorCode::kProtocol, to_string(*replay->difference)};
    const auto fault = std::ranges::find_if(replay->findings, &BrokenRule::is_fault);
    if (fault == replay->findings.end()) return {};
    return Error{ErrorCode::kProtocol, fmt::format("frame {}: {}", fault->frame, fault->cause),
                 fault->fix};
  }

 private:
  [[nodiscard]] Result<> check_options() const {
    if (peer_ && side_.value_or(Side::kActive) != Side::kActive)
      return text::invalid_argument("--to plays the active side only", "Leave out --as");
    if (peer_) return check_path(live_.path);
    if (!side_) {
      return text::invalid_argument("no side to play",
                                    "Give --as active, passive or device, or --to PEER");
    }
    const HostOptions port = port_.host_options();
    const PathOptions& path = live_.path;
    if (port.backend != Backend::kAuto || port.wants_link() || !port.ca.empty() || port.port != 0 ||
        port.bind || !port.record.empty() || path.dlid || path.pkey || path.mtu || path.sl != 0) {
      return text::invalid_argument("without --to, a replay uses no port or path",
                                    "Give --to PEER, or leave those options out");
    }
    return {};
  }

  Result<Replay> play_live(const replay::Script& script) {
    port_.aim_at(peer_, live_.path);
    auto port = bare::Port::open(port_.host_options(live_.timeout));
    if (!port) return port.error();
    interrupt_on_stop(port->transport());
    live_.peer = *peer_;
    live_.before_closing = release_ports;
    return replay::play_at(port->transport(), script, live_);
  }

  void report(Output& output, const Replay& replay) const {
    const std::string side = to_string(side_.value_or(Side::kActive));
    text::Json json;
    json.add("side", side).add("matched", replay.matched).add("skipped", replay.skipped);
    if (const auto& difference = replay.difference) {
      json.add("difference", text::Json{}
                                 .add("frame", difference->frame)
                                 .add("type", difference->type)
                                 .add("field", difference->field)
                                 .add("in_trace", difference->in_trace)
                                 .add("replayed", difference->replayed));
    }
    std::string words = fmt::format(
        "{}: {} {} as in the trace, {}", peer_ ? to_string(*peer_) : side, replay.matched,
        replay.matched == 1 ? "message" : "messages", conclusion_of(replay));
    std::vector<text::Json> findings;
    for (const BrokenRule& rule : replay.findings) {
      findings.push_back(json_of_rule(rule));
      words +=
          fmt::format("\n  {} {}: frame {}, {}\n    cause  {}\n    fix    {}", severity_of(rule),
                      rule.code, rule.frame, rule.field, rule.cause, rule.fix);
    }
    if (!findings.empty()) json.add("findings", findings);
    output.result(json, words);
    if (replay.skipped == 0) return;
    Output::note(
        fmt::format("skipped {} of connections whose REQ the trace lacks", replay.skipped));
  }

  TraceOptions trace_;
  std::optional<Side> side_;
  std::optional<Peer> peer_;
  replay::LiveOptions live_;
  PortOptions port_;
};

const Registration<ReplayCommand> kReplay{"replay",
                                          "Play one side of a trace again, and compare each field",
                                          "fpgacm replay capture.pcap --as device"};

}  // namespace
}  // namespace fpgacm::cli
