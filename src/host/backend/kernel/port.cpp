#include "host/backend/kernel/port.hpp"

#include <utility>

#include "port/real_time.hpp"
#include "port/umad/choice.hpp"

namespace fpgacm::host {
namespace {

class SilentPort final : public port::RealTimeTransport {
 public:
  SilentPort(port::UmadPort port, port::UmadOptions options, Error why_not)
      : port_(std::move(port)), options_(std::move(options)), why_not_(std::move(why_not)) {
    port_.info.paths_by_kernel = true;
  }

  [[nodiscard]] const port::PortInfo& port() const override { return port_.info; }

  Result<> refresh() override {
    auto port = port::find_umad_port({port_.info.ca, port_.info.number, options_.bind});
    if (!port) return port.error();
    port_ = std::move(*port);
    port_.info.paths_by_kernel = true;
    return {};
  }

  Result<> claim_cm() override { return why_not_; }
  Result<> send(const mad::Packet& /*packet*/) override { return why_not_; }
  std::optional<mad::Packet> receive() override { return std::nullopt; }
  [[nodiscard]] int descriptor() const override { return -1; }
  [[nodiscard]] port::Drops drops() const override { return {}; }

 private:
  Result<Path> find_route(const Gid& remote) override {
    if (port_.info.link == mad::Link::kInfiniBand) return RealTimeTransport::find_route(remote);
    return port::route_from(port_, options_, remote);
  }

  port::UmadPort port_;
  port::UmadOptions options_;
  Error why_not_;
};

}  // namespace

std::unique_ptr<port::Transport> make_silent_port(port::UmadPort port,
                                                  const port::UmadOptions& options, Error why_not) {
  return std::make_unique<SilentPort>(std::move(port), options, std::move(why_not));
}

}  // namespace fpgacm::host
