#include "port/interfaces.hpp"

#include <linux/neighbour.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <sys/ioctl.h>

#include "os/descriptor.hpp"
#include "port/routes.hpp"

namespace fpgacm::port {

bool has_neighbour(unsigned interface, const Gid& address) {
  struct Message {
    nlmsghdr header;
    ndmsg neighbour;
    rtattr attribute;
    Gid address;
  };
  const Message question{
      {.nlmsg_len = sizeof(Message), .nlmsg_type = RTM_GETNEIGH, .nlmsg_flags = NLM_F_REQUEST},
      {.ndm_family = AF_INET6, .ndm_ifindex = static_cast<int>(interface)},
      {.rta_len = RTA_LENGTH(sizeof address), .rta_type = NDA_DST},
      address};
  // The kernel has answered by the time that `send` returns. What does not fit is cut off.
  const os::Descriptor kernel{::socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE)};
  Message answer{};
  if (!kernel || ::send(kernel.get(), &question, sizeof question, 0) < 0 ||
      ::recv(kernel.get(), &answer, sizeof answer, MSG_DONTWAIT) < 0) {
    return false;
  }
  return answer.header.nlmsg_type == RTM_NEWNEIGH &&
         (answer.neighbour.ndm_state & ~(NUD_INCOMPLETE | NUD_FAILED)) != 0;
}

std::optional<Gid> ipoib_source(const Gid& remote) {
  const auto route = ip_route(std::nullopt, remote);
  const auto local = route ? find_local_address(route->local_gid) : std::nullopt;
  if (!local) return std::nullopt;
  const os::Descriptor any_socket{::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
  ifreq request{};
  local->interface.copy(request.ifr_name, IFNAMSIZ - 1);
  if (::ioctl(any_socket.get(), SIOCGIFHWADDR, &request) != 0) return std::nullopt;
  if (request.ifr_hwaddr.sa_family != ARPHRD_INFINIBAND) return std::nullopt;
  return local->gid;
}

}  // namespace fpgacm::port
