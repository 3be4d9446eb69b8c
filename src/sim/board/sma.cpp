#include "sim/board/sma.hpp"

#include <stdexcept>
#include <utility>

namespace fpgacm::board {

Sma::Sma(std::uint64_t guid) {
  // Only QP 0 comes here, so the library's own CM stays idle.
  static constexpr std::uint64_t kUnusedService = 1;
  const fpgacm_infiniband_config port{.node_guid = guid,
                                      .port_guid = guid,
                                      .description = "fpgacm_endpoint",
                                      .tick_ns = kTickNs,
                                      .mtu = FPGACM_MTU_4096};
  const fpgacm_device_config device{.node_guid = guid,
                                    .services = &kUnusedService,
                                    .service_count = 1,
                                    .tick_ns = kTickNs,
                                    .first_qpn = 2,
                                    .mtu = FPGACM_MTU_4096};
  if (const char* fault = fpgacm_board_init(&board_, fpgacm_infiniband_init(&port_, &port), &device,
                                            &unused_slot_, nullptr, 1)) {
    throw std::runtime_error(fault);
  }
}

void Sma::serve(std::deque<Frame>& requests, std::deque<Frame>& answers, std::uint32_t now) {
  constexpr std::size_t kVcrcSize = 2;
  fpgacm_board_tick(&board_, now - std::exchange(last_tick_, now));
  for (const Frame& request : std::exchange(requests, {})) {
    fpgacm_board_handle(&board_, request.bytes.data(), request.bytes.size());
    Buffer out(256 + FPGACM_FRAME_OVERHEAD);
    while (const std::size_t size = fpgacm_board_poll_frame(&board_, out.data(), out.size()))
      answers.push_back({{out.data(), out.data() + size - kVcrcSize}});
  }
}

}  // namespace fpgacm::board
