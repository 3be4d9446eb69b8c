// What the processes that share a port have in common. None of them is in charge, so any may go.
//
// Closing a socket would renumber the others under the steering program. So all of them wait in the
// queue of a socket pair, which is only ever peeked at, and which lasts while anybody holds it.
// Claims are in a file with no name. A lock on the file holds each, so it ends with its process.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include <fpgacm/error.hpp>

#include "mad/timing.hpp"
#include "os/pass_descriptors.hpp"
#include "port/udp/relay.hpp"
#include "port/udp/steering.hpp"

namespace fpgacm::port {

class SocketTable {
 public:
  /// Sockets are stored this many to a message, since the queue has room for only 200 or so.
  static constexpr std::size_t kBatch = os::kMostPassedDescriptors;

  /// Both give null, with errno, if they fail.
  static std::unique_ptr<SocketTable> create();
  /// From the descriptors that `send_to` sent.
  static std::unique_ptr<SocketTable> adopt(std::vector<os::UninheritedDescriptor> descriptors);
  /// Sends the table, and then `also`. Any thread may call it at any time.
  void send_to(int connection, int also) const;

  [[nodiscard]] const RelayKey& relay_key() const { return key_; }

  /// Keeps other tables of the port out, but not other threads. The rest needs it, but `release`.
  [[nodiscard]] bool lock(Duration timeout) const;
  void unlock() const;

  [[nodiscard]] bool store(std::span<const int, kBatch> sockets) const;
  /// The batch that begins at `index`. Empty, with errno: EAGAIN if there is none.
  [[nodiscard]] std::vector<os::UninheritedDescriptor> fetch(std::size_t index) const;

  /// It is held only if another table of the port holds it.
  [[nodiscard]] SocketUse use_of(std::size_t index) const;
  [[nodiscard]] bool claim(std::size_t index, const Claim& claim) const;
  void release(std::size_t index) const;

 private:
  explicit SocketTable(std::vector<os::UninheritedDescriptor> descriptors);

  os::UninheritedDescriptor queue_in_;
  os::UninheritedDescriptor queue_out_;
  os::UninheritedDescriptor file_;
  RelayKey key_{};
};

}  // namespace fpgacm::port
