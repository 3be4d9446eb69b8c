#include "fake_verbs/objects.hpp"

#include <gtest/gtest.h>

#include <bit>
#include <cerrno>

namespace fpgacm::fake {
namespace {

constexpr std::size_t kPage = 4096;

}  // namespace

std::unique_ptr<Pin> Pin::of(std::size_t size) {
  size = (size + kPage - 1) / kPage * kPage;
  errno = ENOMEM;
  return std::unique_ptr<Pin>{limit && total + size > limit ? nullptr : new Pin{size}};
}

std::unique_ptr<Pin> Pin::of_queue(std::size_t entries, std::size_t entry_size) {
  return of(std::bit_ceil(entries + 1) * entry_size + kPage);
}

MutableBytes Context::bytes_of(const ibv_sge* entries, int count) const {
  if (count == 0) return {};
  for (const ref::Region& region : regions) {
    const std::uint64_t offset = entries->addr - region.address;
    if (region.rkey == entries->lkey && offset + entries->length <= region.bytes.size())
      return region.bytes.subspan(offset, entries->length);
  }
  ADD_FAILURE() << "a work request names memory that its key does not cover";
  return {};
}

void Cq::complete(const ibv_wc& done) {
  if (std::ssize(entries) == cqe) ADD_FAILURE() << "a completion queue has overflowed";
  entries.push_back(done);
  if (std::exchange(is_armed, false)) static_cast<Channel*>(channel)->events.push(this);
}

}  // namespace fpgacm::fake
