#include "cli/command.hpp"
#include "cli/options/board.hpp"
#include "cli/reports/board.hpp"

namespace fpgacm::cli {
namespace {

class Info final : public Command {
 public:
  void declare(Options& options) override {
    board_.declare_peer(options);
    board_.declare(options);
  }

  Result<> run(Output& output) override {
    const auto info = board_.identify();
    if (!info) return info.error();
    output.result(board_event(*info), board_in_full(*info));
    return {};
  }

 private:
  BoardOptions board_;
};

const Registration<Info> kInfo{"info", "Ask a board who it is, and for its counters",
                               "fpgacm info 192.0.2.7"};

}  // namespace
}  // namespace fpgacm::cli
