#include "os/pass_descriptors.hpp"

#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstring>

namespace fpgacm::os {
namespace {

struct RightsMessage {
  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(kMostPassedDescriptors * sizeof(int))> control{};
  msghdr header{.msg_iov = &data,
                .msg_iovlen = 1,
                .msg_control = control.data(),
                .msg_controllen = control.size()};
};

}  // namespace

bool send_descriptors(int socket, std::span<const int> descriptors) {
  if (descriptors.size() > kMostPassedDescriptors) {
    errno = EINVAL;
    return false;
  }
  RightsMessage message;
  const cmsghdr rights{.cmsg_len = CMSG_LEN(descriptors.size_bytes()),
                       .cmsg_level = SOL_SOCKET,
                       .cmsg_type = SCM_RIGHTS};
  std::memcpy(message.control.data(), &rights, sizeof rights);
  std::memcpy(&message.control[CMSG_LEN(0)], descriptors.data(), descriptors.size_bytes());
  message.header.msg_controllen = CMSG_SPACE(descriptors.size_bytes());
  return ::sendmsg(socket, &message.header, MSG_DONTWAIT | MSG_NOSIGNAL) == 1;
}

std::vector<UninheritedDescriptor> receive_descriptors(int socket, int flags) {
  RightsMessage message;
  std::vector<UninheritedDescriptor> received;
  if (::recvmsg(socket, &message.header, flags | MSG_DONTWAIT | MSG_CMSG_CLOEXEC) < 0) return {};
  const cmsghdr* rights = CMSG_FIRSTHDR(&message.header);
  const bool has_rights = rights != nullptr && rights->cmsg_type == SCM_RIGHTS;
  for (std::size_t at = CMSG_LEN(0); has_rights && at < rights->cmsg_len; at += sizeof(int)) {
    int number = -1;
    std::memcpy(&number, &message.control[at], sizeof number);
    received.emplace_back(Descriptor{number});
  }
  const bool was_cut = (message.header.msg_flags & MSG_CTRUNC) != 0;
  if (was_cut) received.clear();
  if (received.empty()) errno = was_cut ? EMFILE : ECONNRESET;
  return received;
}

}  // namespace fpgacm::os
