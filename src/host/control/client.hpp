// What a Control is: one connection after another to a board's registers.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include <fpgacm/control.hpp>

#include "host/control/transfer.hpp"
#include "host/core.hpp"

namespace fpgacm::host {

/// Its public functions take the Host's lock.
class RegisterClient {
 public:
  static Result<std::unique_ptr<RegisterClient>> open(std::shared_ptr<Core> core, const Peer& peer,
                                                      ControlOptions options);

  [[nodiscard]] Window window() const;
  Result<> read(std::uint64_t address, MutableBytes out, std::size_t& done);
  Result<> write(std::uint64_t address, Bytes bytes);
  Result<BoardInfo> info();
  void disconnect();

 private:
  RegisterClient(std::shared_ptr<Core> core, const Peer& peer, const ControlOptions& options)
      : core_(std::move(core)), peer_(peer), options_(options) {}

  template <class Start>
  Result<> access(std::uint64_t address, std::size_t size, std::size_t& done, Start start);
  Result<> take_turn();
  Result<> connect();
  Result<> connect_to(ServiceId service, Time deadline);
  Result<> make_sure_of_connection();
  Result<> run(Transfer& transfer, Milliseconds timeout);
  Error give_up(const Progress& progress, const Error& why);
  void hang_up();

  [[nodiscard]] Time now() const { return core_->transport().now(); }
  [[nodiscard]] bool is_connected() const;
  [[nodiscard]] Transfer new_transfer() const;

  std::shared_ptr<Core> core_;
  Peer peer_;
  ControlOptions options_;
  std::optional<QueuePair> queue_pair_;
  std::optional<Connection> connection_;
  MutableBytes staging_;
  Window window_;
  Time last_answer_{};
  port::PortHealth::Baseline port_before_;
  std::optional<Guid> guid_;  ///< Of the first connection.
  bool is_busy_ = false;      ///< A thread is in an access, and has let go of the lock to wait.
};

}  // namespace fpgacm::host
