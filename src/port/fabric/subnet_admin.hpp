// The embedded SA on the wire: single answers, and tables over RMPP.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "port/fabric/fabric.hpp"
#include "port/fabric/sa_services.hpp"
#include "sa/records.hpp"

namespace fpgacm::fabric {

class SubnetAdmin final : public Party {
 public:
  using ListPorts = std::function<std::vector<PortConfig>()>;

  SubnetAdmin(port::Transport& port, const SaState& state, ListPorts list_ports)
      : port_(port), state_(state), list_ports_(std::move(list_ports)) {}

  void service() override;
  [[nodiscard]] Time next_deadline() const override;

 private:
  struct Transfer {
    Path path;
    sa::Headers headers;
    std::vector<std::uint8_t> table;
    std::uint32_t acknowledged = 0;
    std::uint32_t sent = 0;
    std::uint32_t window_end = 1;
    int timeouts = 0;
    Time deadline = kNever;

    [[nodiscard]] std::uint32_t segments() const;
  };

  void answer(const mad::Datagram& query);
  void handle_rmpp(Lid sender, const sa::Headers& headers);
  /// False once it has given up.
  bool handle_timeout(Transfer& transfer);
  void send_window(Transfer& transfer);
  void send(const Path& path, const sa::Headers& headers, Bytes data);
  void send(const mad::Datagram& datagram);

  port::Transport& port_;
  const SaState& state_;
  ListPorts list_ports_;
  ServiceTable services_;
  std::map<std::pair<Lid, std::uint64_t>, Transfer> transfers_;  // By asker and TID.
};

}  // namespace fpgacm::fabric
