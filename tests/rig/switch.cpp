#include "rig/switch.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <stdexcept>

namespace fpgacm::test {
namespace {

os::Descriptor connect_to(const std::string& path) {
  os::Descriptor link{socket(AF_UNIX, SOCK_SEQPACKET, 0)};
  sockaddr_un address{AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  if (connect(link.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    throw std::system_error(errno, std::generic_category(), path);
  }
  return link;
}

}  // namespace

long order_switch(const std::string& socket, const std::string& order) {
  const os::Descriptor link = connect_to(socket + ".control");
  send(link.get(), order.data(), order.size(), MSG_NOSIGNAL);
  std::array<char, 1024> buffer{};
  recv(link.get(), buffer.data(), buffer.size() - 1, 0);
  const std::string reply = buffer.data();
  if (reply.empty() || reply.starts_with("error")) {
    throw std::runtime_error("the switch did not take \"" + order + "\": " + reply);
  }
  return std::stol(reply);
}

Switch::Switch() : process_({{"python3", FPGACM_RIG_SOURCES "/switch.py", socket()}}) {
  if (!process_.wait_for_line("listening")) {
    throw std::runtime_error("the switch did not start: " + process_.stop().err);
  }
}

os::Descriptor Switch::plug_in() const { return connect_to(socket()); }

void Switch::lose(int percent) const { order_switch(socket(), "lose " + std::to_string(percent)); }

void Switch::lose_reqs(int count) const {
  order_switch(socket(), "lose-reqs " + std::to_string(count));
}

long Switch::dropped() const { return order_switch(socket(), "dropped"); }

void Switch::record(const std::string& file) const { order_switch(socket(), "record " + file); }

}  // namespace fpgacm::test
