#include "port/udp/socket_table.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <thread>

#include "os/sleep.hpp"
#include "text/format.hpp"

namespace fpgacm::port {
namespace {

// The file has the key, whose lock is the whole table's, and then a claim for each socket.
constexpr off_t kKeyOffset = 0;

off_t offset_of_claim(std::size_t index) {
  return static_cast<off_t>(sizeof(RelayKey) + index * sizeof(Claim));
}

struct flock byte_lock(short type, off_t offset) {
  return {.l_type = type, .l_whence = SEEK_SET, .l_start = offset, .l_len = 1};
}

bool set_lock(int file, short type, off_t offset) {
  struct flock wanted = byte_lock(type, offset);
  return ::fcntl(file, F_OFD_SETLK, &wanted) == 0;
}

}  // namespace

SocketTable::SocketTable(std::vector<os::UninheritedDescriptor> descriptors)
    : queue_in_(std::move(descriptors[0])),
      queue_out_(std::move(descriptors[1])),
      file_(std::move(descriptors[2])) {}

std::unique_ptr<SocketTable> SocketTable::create() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) return nullptr;
  std::vector<os::UninheritedDescriptor> descriptors;
  descriptors.emplace_back(os::Descriptor{ends[0]});
  descriptors.emplace_back(os::Descriptor{ends[1]});
  const int file =
      descriptors.emplace_back(os::Descriptor{::memfd_create("fpgacm-port", MFD_CLOEXEC)}).get();
  RelayKey key{};
  const bool has_key = ::getrandom(key.data(), key.size(), 0) == std::ssize(key) &&
                       ::pwrite(file, key.data(), key.size(), kKeyOffset) == std::ssize(key);
  return has_key ? adopt(std::move(descriptors)) : nullptr;
}

std::unique_ptr<SocketTable> SocketTable::adopt(
    std::vector<os::UninheritedDescriptor> descriptors) {
  errno = EPROTO;
  if (descriptors.size() != 3) return nullptr;
  std::unique_ptr<SocketTable> table{new SocketTable{std::move(descriptors)}};
  RelayKey& key = table->key_;
  if (::pread(table->file_.get(), key.data(), key.size(), kKeyOffset) != std::ssize(key)) {
    return nullptr;
  }
  return table;
}

// A lock belongs to an open file, so the newcomer's is opened anew.
void SocketTable::send_to(int connection, int also) const {
  const std::string path = fmt::format("/proc/thread-self/fd/{}", file_.get());
  const os::UninheritedDescriptor file{os::Descriptor{::open(path.c_str(), O_RDWR | O_CLOEXEC)}};
  if (!file) return;
  os::send_descriptors(connection, std::array{queue_in_.get(), queue_out_.get(), file.get(), also});
}

bool SocketTable::lock(Duration timeout) const {
  const Time deadline = os::steady_now() + timeout;
  while (!set_lock(file_.get(), F_WRLCK, kKeyOffset)) {
    if (os::steady_now() >= deadline) return false;
    std::this_thread::sleep_for(std::chrono::microseconds{200});
  }
  return true;
}

void SocketTable::unlock() const { set_lock(file_.get(), F_UNLCK, kKeyOffset); }

bool SocketTable::store(std::span<const int, kBatch> sockets) const {
  return os::send_descriptors(queue_in_.get(), sockets);
}

std::vector<os::UninheritedDescriptor> SocketTable::fetch(std::size_t index) const {
  const auto skip = static_cast<int>(index / kBatch);
  if (::setsockopt(queue_out_.get(), SOL_SOCKET, SO_PEEK_OFF, &skip, sizeof skip) != 0) return {};
  return os::receive_descriptors(queue_out_.get(), MSG_PEEK);
}

SocketUse SocketTable::use_of(std::size_t index) const {
  SocketUse use;
  if (::pread(file_.get(), &use.claim, sizeof use.claim, offset_of_claim(index)) <= 0) return {};
  struct flock holder = byte_lock(F_WRLCK, offset_of_claim(index));
  use.is_held = ::fcntl(file_.get(), F_OFD_GETLK, &holder) != 0 || holder.l_type != F_UNLCK;
  return use;
}

bool SocketTable::claim(std::size_t index, const Claim& claim) const {
  return ::pwrite(file_.get(), &claim, sizeof claim, offset_of_claim(index)) > 0 &&
         set_lock(file_.get(), F_WRLCK, offset_of_claim(index));
}

void SocketTable::release(std::size_t index) const {
  set_lock(file_.get(), F_UNLCK, offset_of_claim(index));
}

}  // namespace fpgacm::port
