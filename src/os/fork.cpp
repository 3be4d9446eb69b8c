#include "os/fork.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <mutex>
#include <set>

#include "os/descriptor.hpp"

namespace fpgacm::os {
namespace {

struct Withheld {
  std::mutex mutex;
  std::set<int> descriptors;
};

Withheld& withheld();

// Each number stays taken, so that whoever closes it later closes nothing else.
void withhold_from_child() {
  const Descriptor nothing{open("/dev/null", O_RDONLY | O_CLOEXEC)};
  for (const int each : withheld().descriptors) dup3(nothing.get(), each, O_CLOEXEC);
  withheld().mutex.unlock();
}

// It is never destroyed, since a Host may be a global too.
Withheld& withheld() {
  static Withheld* const kOnly = new Withheld;
  return *kOnly;
}

}  // namespace

NotForChildren::NotForChildren(int descriptor) : descriptor_(descriptor) {
  [[maybe_unused]] static const int kRegistered = pthread_atfork(
      [] { withheld().mutex.lock(); }, [] { withheld().mutex.unlock(); }, withhold_from_child);
  const std::lock_guard held{withheld().mutex};
  withheld().descriptors.insert(descriptor);
}

NotForChildren::~NotForChildren() {
  const std::lock_guard held{withheld().mutex};
  withheld().descriptors.erase(descriptor_);
}

std::uint32_t Origin::forks_so_far() {
  static std::atomic<std::uint32_t> forks = 0;
  [[maybe_unused]] static const int kRegistered = pthread_atfork(nullptr, nullptr, [] { ++forks; });
  return forks.load(std::memory_order_relaxed);
}

}  // namespace fpgacm::os
