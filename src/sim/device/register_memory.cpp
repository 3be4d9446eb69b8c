#include "sim/device/register_memory.hpp"

#include "text/format.hpp"

namespace fpgacm::device {

Result<std::unique_ptr<RegisterMemory>> RegisterMemory::create(const ref::Config& cm,
                                                               std::size_t size,
                                                               std::optional<std::uint64_t> key) {
  auto made = std::make_unique<RegisterMemory>();
  made->window_.reset(std::calloc(size, 1));  // Its pages cost nothing until they are written.
  if (!made->window_) {
    return text::invalid_argument(fmt::format("there is no memory for {} bytes of registers", size),
                                  "Make the window smaller");
  }
  const ref::RegisterConfig config{.window = {.size = size, .read_shift = kReadShift},
                                   .key = key,
                                   .memory = static_cast<std::uint8_t*>(made->window_.get())};
  if (const char* fault = ref::Registers::find_fault(cm, config, kHosts))
    return text::invalid_argument(fmt::format("the registers cannot start: {}", fault));
  made->core_.emplace(cm, config,
                      ref::Registers::Storage{made->slots_, made->channels_, made->kept_.data()});
  return made;
}

}  // namespace fpgacm::device
