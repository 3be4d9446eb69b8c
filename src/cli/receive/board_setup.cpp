#include "cli/receive/board_setup.hpp"

#include <tuple>
#include <utility>

#include "cli/reports/report.hpp"
#include "cli/signals.hpp"
#include "text/format.hpp"
#include "text/parse.hpp"

namespace fpgacm::cli {
namespace {

/// What a line holds, if that is only a number.
std::optional<std::string_view> lone_number_in(std::string_view line) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
  line = text::trim(line);
  const bool is_hex = line.starts_with("0x") || line.starts_with("0X");
  const std::string_view digits = line.substr(is_hex ? 2 : 0);
  const std::size_t other =
      digits.find_first_not_of(is_hex ? "0123456789abcdefABCDEF" : "0123456789");
  if (digits.empty() || other != std::string_view::npos) return std::nullopt;
  return line;
}

void report_inlet(Output& output, const Peer& peer, const Inlet& inlet, Layout layout) {
  const Path& path = inlet.path();
  std::string words =
      fmt::format("ready: {} must send to QPN {} at {}, starting from PSN {}", to_string(peer),
                  inlet.qpn(), address_words(path.local_lid, path.local_gid), inlet.psn());
  if (layout != Layout::kSends) {
    words += fmt::format(", and write within {} bytes at {:#x} with R_Key {:#x}", inlet.size(),
                         inlet.address(), inlet.rkey());
  }
  output.result(event("listening")
                    .add("peer", peer)
                    .add("qpn", inlet.qpn())
                    .add("receive_psn", inlet.psn())
                    .add("address", fmt::format("{:#x}", inlet.address()))
                    .add("rkey", fmt::format("{:#x}", inlet.rkey()))
                    .add("size", inlet.size())
                    .add("gid", path.local_gid)
                    .add("lid", path.local_lid)
                    .add("mtu", mtu_bytes(path.mtu)),
                words, Priority::kFinal);
}

Error with_close_option(Error failure) {
  if (failure.code != ErrorCode::kExhausted) return failure;
  return {failure.code, failure.cause,
          "Give --close-qpn for one that a crashed host has left; they count from 0x100"};
}

}  // namespace

BoardSetup::BoardSetup(const Acquisition& run, const Peer& peer)
    : run_(run), peer_(peer), environment_{{"FPGACM_PEER", to_string(peer)}} {}

void BoardSetup::attach(RecordOptions& options) {
  if (options.inlet) options.setup = [this](Inlet& inlet) { return set_up(inlet); };
  if (options.inlet || !run_.flags.on_connect.empty())
    options.on_connect = [this](const Peer&, Guid guid) { return start(guid); };
}

Result<> BoardSetup::set_up(Inlet& inlet) {
  if (stop_requested()) return Error{ErrorCode::kCancelled, "interrupted"};
  is_set_up_ = true;
  peer_qpn_ = run_.options.inlet->peer_qpn;
  const auto slot_size = run_.flags.slot_size ? run_.flags.slot_size : run_.inlet.page_size;
  // In decimal, which a shell and any language's parser take.
  environment_.insert({{"FPGACM_QPN", std::to_string(inlet.qpn().value)},
                       {"FPGACM_PSN", std::to_string(inlet.psn().value)},
                       {"FPGACM_ADDRESS", std::to_string(inlet.address())},
                       {"FPGACM_RKEY", std::to_string(inlet.rkey())},
                       {"FPGACM_SIZE", std::to_string(inlet.size())},
                       {"FPGACM_SLOT_SIZE", slot_size ? std::to_string(*slot_size) : ""},
                       {"FPGACM_HOST", to_string(inlet.path().local_gid)},
                       {"FPGACM_LID", std::to_string(inlet.path().local_lid.value)}});
  if (auto left = renew_will(); !left) return left;
  if (run_.feroce) return open_feroce(inlet);
  if (!run_.inlet.setup.empty()) return run_setup(inlet);
  report_inlet(run_.output, peer_, inlet, run_.options.inlet->layout);
  return {};
}

Result<> BoardSetup::run_setup(Inlet& inlet) {
  ShellCommand setup = command("--setup", run_.inlet.setup);
  Result<> taken;
  // At once, since the script may go on to start the board.
  setup.on_output = [&](std::string_view line) {
    const std::optional<std::string_view> number = lone_number_in(line);
    if (!number) return setup.on_error_output(line);
    if (taken) taken = take_qpn(*number, inlet);
  };
  if (auto ran = run_script(setup); !ran) return ran;
  if (!taken) {
    return Error{ErrorCode::kProtocol,
                 "--setup printed a number that cannot be used: " + taken.error().cause,
                 "Print only the board's QPN on a line of its own"};
  }
  if (peer_qpn_ || run_.options.receive.connect.qp_type == QpType::kUc) return {};
  return Error{ErrorCode::kProtocol,
               "--setup printed no QPN, and RC needs the board's for its ACKs",
               "Print it on a line of its own, or give --peer-qpn"};
}

Result<> BoardSetup::take_qpn(std::string_view number, Inlet& inlet) {
  const auto value = text::parse_number(number, "QPN", 0, Qpn::kMax);
  if (!value) return value.error();
  const Qpn qpn{static_cast<std::uint32_t>(*value)};
  if (peer_qpn_.value_or(qpn) != qpn) {
    return text::invalid_argument(
        fmt::format("the board's QPN was given as {}, and now as {}", *peer_qpn_, qpn));
  }
  peer_qpn_ = qpn;
  const Result<> active = inlet.set_peer_qpn(qpn);
  return active ? renew_will() : active;
}

Result<> BoardSetup::open_feroce(Inlet& inlet) {
  auto control = reach_feroce(inlet.path(), *run_.feroce, run_.inlet.stale_qpns, run_.output);
  if (!control) return control.error();
  feroce_ = std::move(*control);
  const Result<Qpn> opened = feroce_->open(inlet);
  if (!opened) return with_close_option(opened.error());
  peer_qpn_ = *opened;
  if (auto left = renew_will(); !left) return left;
  if (feroce_->may_have_leaked()) {
    Output::note(
        fmt::format("{} had to be asked twice, so a queue pair besides its QPN {} may stay taken; "
                    "--close-qpn frees one",
                    to_string(peer_), *opened));
  }
  return inlet.set_peer_qpn(*opened);
}

// A script that outlived us could start the board after its teardown.
Result<> BoardSetup::run_script(ShellCommand script) {
  script.on_start = [this](pid_t group) {
    running_script_ = group;
    std::ignore = renew_will();  // It is tried again at the script's end.
  };
  const Result<> ran = run_in_shell(script);
  running_script_ = 0;
  const Result<> left = renew_will();
  return ran ? left : ran;
}

Result<> BoardSetup::renew_will() {
  if (run_.inlet.teardown.empty()) return {};
  auto will = LastWill::leave(command("--teardown", run_.inlet.teardown), running_script_);
  will_ = will ? std::move(*will) : nullptr;
  return will ? Result<>{} : will.error();
}

Result<> BoardSetup::start(Guid guid) {
  if (!run_.flags.on_connect.empty()) {
    ShellCommand on_connect = command("--on-connect", run_.flags.on_connect);
    on_connect.environment["FPGACM_GUID"] = to_string(guid);
    if (auto ran = run_script(on_connect); !ran) return ran;
  }
  const std::optional<feroce::Generator> generator = run_.inlet.generator();
  return feroce_ && generator && !stop_requested() ? feroce_->start(*generator) : Result<>{};
}

Result<> BoardSetup::tear_down() {
  if (!std::exchange(is_set_up_, false)) return {};
  ShellCommand teardown = command("--teardown", run_.inlet.teardown);
  teardown.outlasts_stop = true;
  const Result<> ran = teardown.text.empty() ? Result<>{} : run_script(teardown);
  will_.reset();
  const Result<> closed = feroce_ ? feroce_->close() : Result<>{};
  if (!ran && !closed) Output::note(words_of(closed.error()));
  return ran ? closed : ran;
}

ShellCommand BoardSetup::command(const std::string& option, const std::string& script) const {
  const auto pass_on = [option, this](std::string_view line) {
    Output::note(fmt::format("{} for {}: {}", option, to_string(peer_), text::escape(line)));
  };
  ShellCommand shell{option, script, environment_, kLongestOnConnect, pass_on, pass_on};
  if (run_.options.inlet)
    shell.environment["FPGACM_PEER_QPN"] = peer_qpn_ ? std::to_string(peer_qpn_->value) : "";
  return shell;
}

Result<feroce::Control> reach_feroce(const Path& path, const feroce::ControlOptions& options,
                                     std::span<const Qpn> stale_qpns, Output& output) {
  auto control = feroce::Control::create(path, options);
  if (!control) return control;
  for (const Qpn qpn : stale_qpns) {
    if (auto closed = control->close(qpn); !closed) return closed.error();
    output.result(event("closed").add("peer", path.remote_gid).add("qpn", qpn),
                  fmt::format("QPN {} of {} is closed", qpn, path.remote_gid));
  }
  return control;
}

}  // namespace fpgacm::cli
