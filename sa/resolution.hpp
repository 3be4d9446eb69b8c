// The job of finding a path. A GUID is taken for a port's, then for a node's.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "sa/exchange.hpp"

namespace fpgacm::sa {

class Resolution {
 public:
  /// Of one node, that are tried.
  static constexpr std::size_t kMaxPorts = 16;

  Resolution() = default;
  explicit Resolution(const Target& target) : target_(target) {}

  [[nodiscard]] Request request(const Context& context) const;
  void begin_answer();
  void take(Bytes record);
  std::optional<Outcome> end_answer(const Context& context, bool cut);

  [[nodiscard]] const Target& target() const { return target_; }

 private:
  enum class Stage : std::uint8_t {
    kPathToPeer,
    kPortsOfNode,
    kPortByNumber,  // Only after a table that was cut short.
    kPathToPort,
    kIsPortKnown,  // Only to tell an unknown peer from one that is out of reach.
  };

  [[nodiscard]] Gid peer_gid(const LocalPort& port) const;
  [[nodiscard]] Request path_request(const LocalPort& port, const Gid& destination) const;
  [[nodiscard]] Outcome found(const LocalPort& port, const PathRecord& record) const;
  std::optional<Outcome> try_ports();

  Target target_;
  Stage stage_ = Stage::kPathToPeer;
  std::optional<PathRecord> path_;
  std::array<Guid, kMaxPorts> ports_{};
  std::size_t port_count_ = 0;
  std::size_t next_port_ = 0;
  std::uint8_t port_number_ = 0;
  std::uint8_t highest_number_ = 0;
};

}  // namespace fpgacm::sa
