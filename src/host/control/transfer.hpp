// One access to a window, as a pipeline of READs or WRITEs. It never waits.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "data/qp/endpoint.hpp"
#include "host/control/window.hpp"

namespace fpgacm::host {

/// How far an access has come.
struct Progress {
  bool is_read = false;
  std::uint64_t address = 0;
  std::size_t size = 0;
  std::size_t done = 0;    ///< Bytes that the board has answered for.
  std::size_t posted = 0;  ///< Those, and the ones that may have reached it.
  std::size_t per_request = 0;
  std::optional<Completion::Status> failure{};  ///< Of the request that starts at `done`.
};

class Transfer {
 public:
  static constexpr std::uint32_t kDepth = 8;
  static constexpr std::size_t kStagingSize = kDepth * Window::kLongestRequest;

  /// The bytes pass through `staging`, which is the endpoint's memory.
  Transfer(data::Endpoint& endpoint, MutableBytes staging, const Window& window)
      : endpoint_(endpoint), staging_(staging), window_(window) {}

  // One of these starts it. An empty WRITE is sent all the same.
  Result<> read(std::uint64_t address, MutableBytes out);
  Result<> write(std::uint64_t address, Bytes bytes);

  /// Takes what has completed. False if nothing had.
  bool poll();
  /// Fills the pipeline.
  Result<> post();

  [[nodiscard]] bool is_done() const {
    return outstanding_ == 0 && progress_.done == progress_.size;
  }
  [[nodiscard]] const Progress& progress() const { return progress_; }

 private:
  Result<> post_next();
  [[nodiscard]] MutableBytes slot_at(std::size_t offset) const;

  data::Endpoint& endpoint_;
  MutableBytes staging_;
  const Window& window_;
  MutableBytes out_;
  Bytes bytes_;
  Progress progress_;
  std::uint32_t outstanding_ = 0;
};

}  // namespace fpgacm::host
