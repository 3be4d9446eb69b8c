#include <fpgacm/replay.hpp>

#include "text/format.hpp"
#include "tools/replay/play.hpp"

namespace fpgacm {
namespace {

Result<Replay> load_and_play(const std::string& path, Side side, Implementation* implementation) {
  auto reader = trace::Reader::open(path, {.skips_copies = true});
  if (!reader) return reader.error();
  const auto script = replay::load(*reader);
  if (!script) return script.error();
  return replay::play(*script, side, implementation);
}

}  // namespace

Result<Replay> replay_file(const std::string& path, Side side) {
  return load_and_play(path, side, nullptr);
}

Result<Replay> replay_file(const std::string& path, Side side, Implementation& implementation) {
  return load_and_play(path, side, &implementation);
}

std::string to_string(Side side) {
  if (side == Side::kActive) return "active";
  return side == Side::kPassive ? "passive" : "device";
}

std::string to_string(const Difference& difference) {
  const auto& [frame, type, field, in_trace, replayed] = difference;
  if (field != "type") {
    return fmt::format("frame {}, {} {}: the trace has {}, the replay {}", frame, type, field,
                       in_trace, replayed);
  }
  if (in_trace == "nothing")
    return fmt::format("after frame {}: the replay sends {}, which the trace lacks", frame,
                       replayed);
  return fmt::format("frame {}: the trace has {}, the replay sends {}", frame, in_trace, replayed);
}

}  // namespace fpgacm
