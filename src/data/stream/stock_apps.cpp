// The public App. It is here since a stream's sender is the highest of them.
#include <fpgacm/app.hpp>

#include "data/apps/pingpong.hpp"
#include "data/apps/test_apps.hpp"
#include "data/stream/frame_source.hpp"
#include "data/stream/sender.hpp"

namespace fpgacm {

using data::AppRecipe;

App App::echo() { return AppRecipe::app_of(data::open_echo); }

App App::rping() { return AppRecipe::app_of(data::open_rping); }

App App::discard() { return AppRecipe::app_of(data::open_discard); }

App App::pingpong(Role role, const PingpongOptions& options) {
  return AppRecipe::app_of(data::pingpong(role, options));
}

Result<App> App::send_file(const std::string& path, std::uint64_t rate) {
  const auto sources = data::file_source(path);
  if (!sources) return sources.error();
  return AppRecipe::app_of(data::stream_sender(*sources, {.rate = rate}), AppRecipe::Sends::kBytes);
}

App App::send_pattern(std::optional<std::uint64_t> size, std::uint64_t rate) {
  return AppRecipe::app_of(data::stream_sender(data::pattern_source(size), {.rate = rate}),
                           AppRecipe::Sends::kBytes);
}

App App::send_frames(std::optional<std::uint64_t> size, std::uint64_t rate,
                     std::uint32_t frame_size) {
  return AppRecipe::app_of(
      data::stream_sender(data::frame_pattern_source(size, frame_size), {.rate = rate}),
      AppRecipe::Sends::kFrames);
}

}  // namespace fpgacm
