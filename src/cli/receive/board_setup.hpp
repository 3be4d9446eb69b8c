// What is done to a board around its stream: --setup, --on-connect, --teardown, and FERoCE's open
// and close.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <fpgacm/feroce.hpp>

#include "cli/receive/stream_report.hpp"
#include "cli/shell.hpp"

namespace fpgacm::cli {

/// For the recorder's own thread.
class BoardSetup {
 public:
  BoardSetup(const Acquisition& run, const Peer& peer);

  /// Gives the recorder its hooks, which refer to this.
  void attach(RecordOptions& options);
  /// Does nothing if the run failed before it had a queue pair: the board may be another's.
  Result<> tear_down();

 private:
  Result<> set_up(Inlet& inlet);
  Result<> run_setup(Inlet& inlet);
  Result<> take_qpn(std::string_view number, Inlet& inlet);
  Result<> open_feroce(Inlet& inlet);
  Result<> start(Guid guid);
  Result<> run_script(ShellCommand script);
  Result<> renew_will();
  [[nodiscard]] ShellCommand command(const std::string& option, const std::string& script) const;

  const Acquisition& run_;
  const Peer peer_;
  std::map<std::string, std::string> environment_;
  bool is_set_up_ = false;  ///< Or it was tried.
  std::optional<Qpn> peer_qpn_;
  pid_t running_script_ = 0;
  std::unique_ptr<LastWill> will_;
  std::optional<feroce::Control> feroce_;
};

/// Takes FERoCE's control port, and closes the queue pairs of --close-qpn.
Result<feroce::Control> reach_feroce(const Path& path, const feroce::ControlOptions& options,
                                     std::span<const Qpn> stale_qpns, Output& output);

}  // namespace fpgacm::cli
