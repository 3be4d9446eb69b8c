// --metrics: a file for Prometheus's textfile collector.
#pragma once

#include <span>
#include <string>
#include <thread>
#include <utility>

#include <fpgacm/recorder.hpp>

#include "os/waker.hpp"

namespace fpgacm::cli {

/// It may replace an earlier file of metrics, and nothing else.
Result<> check_metrics_file(const std::string& path);

/// Replaced each second by a thread of its own, and once more when this is destroyed.
class MetricsFile {
 public:
  /// With no path it does nothing.
  MetricsFile(std::string path, std::span<const Recorder* const> recorders)
      : path_(std::move(path)), recorders_(recorders) {}
  MetricsFile(const MetricsFile&) = delete;
  MetricsFile& operator=(const MetricsFile&) = delete;
  ~MetricsFile();

  /// Only this first write can fail the run. A later failure is told of, and the data goes on.
  Result<> start();

 private:
  [[nodiscard]] Result<> write() const;
  void keep_current() const;

  std::string path_;
  std::span<const Recorder* const> recorders_;
  os::Waker ending_;
  std::thread thread_;
};

}  // namespace fpgacm::cli
