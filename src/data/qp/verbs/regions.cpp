#include "data/qp/verbs/regions.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "data/qp/verbs/codes.hpp"
#include "fpga_ref/data/rules.hpp"
#include "text/format.hpp"

namespace fpgacm::data {
namespace {

std::uint64_t address_of(Bytes bytes) { return reinterpret_cast<std::uintptr_t>(bytes.data()); }

Error cannot_register(std::size_t size, int error) {
  const std::string action = fmt::format("cannot register {} bytes", size);
  if (error != EFAULT) return pinning_error(action, error);
  return text::system_error(
      action, error,
      "Give writable memory that is anonymous, or maps a file on tmpfs or hugetlbfs or a memfd: "
      "from 6.5, Linux lets no adapter write into a shared mapping of a file on a disk");
}

Error cannot_register_dma_buf(const VerbsDevice& device, int error) {
  return text::system_error(fmt::format("{} cannot register the dma-buf", device.name), error,
                            "Not every adapter can: give a mapping of it as plain memory");
}

}  // namespace

Result<Memory> Regions::allocate(std::size_t size, Access access) {
  os::Mapping pages{std::max<std::size_t>(size, 1)};
  if (pages.bytes().empty())
    return text::system_error(fmt::format("cannot register {} bytes", size), errno, "Ask for less");
  const auto memory = expose(pages.bytes(), access, {});
  if (!memory) return memory.error();
  regions_.back().pages = std::move(pages);
  return Memory{memory->bytes.first(size), {memory->remote.address, memory->remote.rkey, size}};
}

Result<Memory> Regions::expose(MutableBytes bytes, Access access, const Exposure& as) {
  const DmaBuf& dma_buf = as.dma_buf;
  const std::uint64_t address = as.address.value_or(address_of(bytes));
  if ((address - address_of(bytes)) % sysconf(_SC_PAGESIZE) != 0) {
    return text::invalid_argument(fmt::format(
        "an adapter cannot give the ring the address {:#x}, which starts no page", address));
  }
  ibv_pd* const domain = device_->domain.get();
  const bool is_plain = dma_buf.descriptor < 0;
  ibv_mr* const made =
      is_plain ? ibv_reg_mr_iova(domain, bytes.data(), bytes.size(), address, flags_of(access))
               : ibv_reg_dmabuf_mr(domain, dma_buf.offset, bytes.size(), address,
                                   dma_buf.descriptor, flags_of(access));
  if (made == nullptr) {
    return is_plain ? cannot_register(bytes.size(), errno)
                    : cannot_register_dma_buf(*device_, errno);
  }
  // It may outlive us, and must not outlive its protection domain.
  const std::shared_ptr<ibv_mr> registration{made,
                                             [device = device_](ibv_mr* mr) { ibv_dereg_mr(mr); }};
  regions_.push_back({.bytes = bytes, .registration = registration});
  return Memory{bytes, {address, made->rkey, bytes.size()}, registration};
}

Result<ibv_sge> Regions::entry_for(Bytes bytes) const {
  if (bytes.empty()) return ibv_sge{};
  if (bytes.size() > ref::kMaxMessage) return message_too_long();
  for (const Region& region : regions_) {
    const std::uint64_t offset = address_of(bytes) - address_of(region.bytes);
    if (offset < region.bytes.size() && bytes.size() <= region.bytes.size() - offset) {
      return ibv_sge{address_of(bytes), static_cast<std::uint32_t>(bytes.size()),
                     region.registration->lkey};
    }
  }
  return text::invalid_argument("the bytes do not lie in memory that this queue pair allocated");
}

}  // namespace fpgacm::data
