// How a newcomer gets the table of a port: from a Unix socket on which all of its holders accept.
//
// The socket's name is abstract, so it belongs to the network namespace and leaves no file. It ends
// at random, so nobody can take it first. Each side checks the other's user before a byte passes.
#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include <fpgacm/error.hpp>

#include "os/waker.hpp"
#include "port/udp/socket_table.hpp"

namespace fpgacm::port {

/// For a process that shares the port to answer, or to let go of the table.
inline constexpr std::chrono::seconds kSharerTimeout{3};
Error sharer_is_stuck();

class Rendezvous {
 public:
  struct Name {
    Gid address;  ///< Zero for all of them.
    std::string text;

    friend auto operator<=>(const Name&, const Name&) = default;
  };
  struct Joined {
    std::unique_ptr<Rendezvous> rendezvous;
    std::unique_ptr<SocketTable> table;
  };

  /// Null if there can be none.
  static std::unique_ptr<Rendezvous> open(const Gid& address);
  /// Those that look like this user's, in order of address. Anybody can make such a name.
  static std::vector<Name> list();
  /// Both are null if it has gone, or is another user's, or had a full backlog at each of `tries`.
  static Result<Joined> join(const Name& name, int tries);

  explicit Rendezvous(os::UninheritedDescriptor listener) : listener_(std::move(listener)) {}
  Rendezvous(const Rendezvous&) = delete;
  Rendezvous& operator=(const Rendezvous&) = delete;
  ~Rendezvous() { stop(); }

  /// On a thread of its own, since the program may be busy. `table` must last until `stop`.
  void serve(const SocketTable& table);
  void stop();

 private:
  void accept_until_stopped(const SocketTable& table, uid_t user) const;

  os::UninheritedDescriptor listener_;
  os::Waker stop_;
  os::Origin origin_;
  std::thread thread_;
};

}  // namespace fpgacm::port
