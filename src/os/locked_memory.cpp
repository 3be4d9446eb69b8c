#include "os/locked_memory.hpp"

#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

namespace fpgacm::os {
namespace {

// Root in a container has every capability, but Linux asks for this one in the first namespace.
bool is_in_first_user_namespace() {
  constexpr ino_t kFirstUserNamespace = 0xefff'fffd;
  struct stat own {};
  return stat("/proc/self/ns/user", &own) != 0 || own.st_ino == kFirstUserNamespace;
}

bool may_lock_any_amount() {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  return syscall(SYS_capget, &header, sets.data()) == 0 &&
         (sets[0].effective >> unsigned{CAP_IPC_LOCK} & 1U) != 0 && is_in_first_user_namespace();
}

}  // namespace

std::optional<std::uint64_t> locked_memory_limit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_MEMLOCK, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return {};
  return may_lock_any_amount() ? std::nullopt : std::optional{limit.rlim_cur};
}

}  // namespace fpgacm::os
