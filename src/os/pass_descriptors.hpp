// Descriptors in a message of one byte on a Unix socket. Neither call blocks.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "os/descriptor.hpp"
#include "os/fork.hpp"

namespace fpgacm::os {

/// One that a forked child does not get.
class UninheritedDescriptor {
 public:
  explicit UninheritedDescriptor(Descriptor descriptor)
      : descriptor_(std::move(descriptor)),
        withheld_(descriptor_ ? std::make_unique<NotForChildren>(get()) : nullptr) {}
  UninheritedDescriptor(UninheritedDescriptor&&) noexcept = default;
  UninheritedDescriptor& operator=(UninheritedDescriptor&&) = delete;
  ~UninheritedDescriptor() = default;

  explicit operator bool() const { return static_cast<bool>(descriptor_); }
  [[nodiscard]] int get() const { return descriptor_.get(); }

 private:
  Descriptor descriptor_;
  std::unique_ptr<NotForChildren> withheld_;
};

inline constexpr std::size_t kMostPassedDescriptors = 4;

/// False, with errno, if they were not sent.
bool send_descriptors(int socket, std::span<const int> descriptors);
/// Empty, with errno, if none came: ECONNRESET if none ever will. `flags` are for recvmsg(2).
std::vector<UninheritedDescriptor> receive_descriptors(int socket, int flags = 0);

}  // namespace fpgacm::os
