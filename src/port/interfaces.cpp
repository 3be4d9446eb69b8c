#include "port/interfaces.hpp"

#include <linux/neighbour.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <sys/ioctl.h>

#include <fstream>

#include <fpgacm/text.hpp>

#include "os/descriptor.hpp"

namespace fpgacm::port {
namespace {

std::optional<LocalAddress> ipoib_interface(const Gid& remote) {
  const auto route = ip_route(std::nullopt, remote);
  auto local = route ? find_local_address(route->local_gid) : std::nullopt;
  if (!local) return std::nullopt;
  const os::Descriptor any_socket{::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
  ifreq request{};
  local->interface.copy(request.ifr_name, IFNAMSIZ - 1);
  if (::ioctl(any_socket.get(), SIOCGIFHWADDR, &request) != 0) return std::nullopt;
  if (request.ifr_hwaddr.sa_family != ARPHRD_INFINIBAND) return std::nullopt;
  return local;
}

}  // namespace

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

std::optional<LocalAddress> link_with_neighbour(const Gid& remote) {
  for (LocalAddress& local : local_addresses()) {
    if (local.gid.is_link_local() && has_neighbour(local.index, remote)) return local;
  }
  return std::nullopt;
}

std::optional<Gid> ipoib_source(const Gid& remote) {
  const auto local = ipoib_interface(remote);
  return local ? std::optional{local->gid} : std::nullopt;
}

// An IPoIB link address is 20 bytes, which end in the GUID. The ioctl gives only the first 14.
std::optional<Guid> ipoib_port_guid(const Gid& remote) {
  constexpr std::size_t kGuidText = std::string_view{"00:02:c9:03:00:a1:b2:c3"}.size();
  const auto local = ipoib_interface(remote);
  if (!local) return std::nullopt;
  // An alias, such as ib0:1, has no folder of its own.
  const std::string name = local->interface.substr(0, local->interface.find(':'));
  std::string address;
  std::ifstream{"/sys/class/net/" + name + "/address"} >> address;
  address.erase(0, address.size() - std::min(address.size(), kGuidText));
  std::erase(address, ':');
  const auto guid = parse_guid("0x" + address);
  return guid ? std::optional{*guid} : std::nullopt;
}

}  // namespace fpgacm::port
