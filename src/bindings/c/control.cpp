// Who a board is, and its registers.
#include <fmt/ranges.h>

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <fpgacm/control.hpp>

#include "bindings/c/call.hpp"
#include "bindings/c/handles.hpp"
#include "bindings/c/options.hpp"

using namespace fpgacm;
using namespace fpgacm::c_api;

struct fpgacm_registers {
  Control control;
};

namespace {

/// The caller's view of a board, with what that points into.
class ShownBoard : public fpgacm_board_info {
 public:
  explicit ShownBoard(BoardInfo info)
      : fpgacm_board_info{.guid = info.guid.value,
                          .window_size = info.window_size,
                          .uptime_s = static_cast<uint64_t>(info.uptime.count()),
                          .version = info.version,
                          .streams = info.streams,
                          .controls = info.controls},
        info_(std::move(info)),
        address_(to_string(info_.peer)),
        capabilities_(fmt::to_string(fmt::join(info_.capabilities, " "))),
        streams_to_(info_.streams_to ? to_string(*info_.streams_to) : ""),
        counters_(info_.counters.size()) {
    address = address_.c_str();
    name = info_.name.c_str();
    capabilities = capabilities_.c_str();
    streams_to = streams_to_.c_str();
    last_close = info_.last_close.c_str();
    for (std::size_t i = counters_.size(); i-- > 0;) {
      counters_[i] = {counters, info_.counters[i].name.c_str(), info_.counters[i].value};
      counters = &counters_[i];
    }
  }

 private:
  BoardInfo info_;
  std::string address_;
  std::string capabilities_;
  std::string streams_to_;
  std::vector<fpgacm_counter> counters_;
};

fpgacm_code show_boards(std::vector<BoardInfo> boards, const fpgacm_board_info** list) {
  std::vector<std::unique_ptr<ShownBoard>> shown;
  shown.reserve(boards.size());
  for (BoardInfo& each : boards) shown.push_back(std::make_unique<ShownBoard>(std::move(each)));
  for (std::size_t i = shown.size(); i-- > 0;) {
    shown[i]->next = *list;
    *list = shown[i].release();
  }
  return FPGACM_OK;
}

fpgacm_code show_board(Result<BoardInfo> board, const fpgacm_board_info** list,
                       fpgacm_error* error) {
  return board ? show_boards({std::move(*board)}, list) : tell(error, board.error());
}

}  // namespace

fpgacm_code fpgacm_host_identify(fpgacm_host* host, const char* peer,
                                 const fpgacm_connect_options* connect,
                                 const fpgacm_board_info** board, fpgacm_error* error) {
  return call(error, {{"host", host}, {"peer", peer}, {"board", cleared(board)}}, [&] {
    const auto address = find_peer(peer);
    if (!address) return tell(error, address.error());
    const auto settled = lookup_options(connect);
    if (!settled) return tell(error, settled.error());
    return show_board(host->host.identify(*address, *settled), board, error);
  });
}

fpgacm_code fpgacm_host_find_boards(fpgacm_host* host, const char* network,
                                    const fpgacm_connect_options* connect,
                                    const fpgacm_board_info** boards, fpgacm_error* error) {
  return call(error, {{"host", host}, {"network", network}, {"boards", cleared(boards)}}, [&] {
    const auto settled = lookup_options(connect, SweepOptions{}.timeout);
    if (!settled) return tell(error, settled.error());
    auto found =
        host->host.find_boards(network, {.path = settled->path, .timeout = settled->timeout});
    return found ? show_boards(std::move(*found), boards) : tell(error, found.error());
  });
}

void fpgacm_boards_free(const fpgacm_board_info* boards) {
  while (boards != nullptr)
    delete static_cast<const ShownBoard*>(std::exchange(boards, boards->next));
}

fpgacm_code fpgacm_host_control(fpgacm_host* host, const char* peer,
                                const fpgacm_connect_options* connect,
                                const fpgacm_control_options* options, fpgacm_registers** registers,
                                fpgacm_error* error) {
  return call(error, {{"host", host}, {"peer", peer}, {"registers", cleared(registers)}}, [&] {
    const auto address = find_peer(peer);
    if (!address) return tell(error, address.error());
    const auto settled = control_options(connect, options);
    if (!settled) return tell(error, settled.error());
    return hand_over(host->host.control(*address, *settled), registers, error);
  });
}

fpgacm_code fpgacm_registers_get_size(const fpgacm_registers* registers, uint64_t* size,
                                      fpgacm_error* error) {
  return call(error, {{"registers", registers}, {"size", size}}, [&]() -> fpgacm_code {
    *size = registers->control.size();
    return FPGACM_OK;
  });
}

fpgacm_code fpgacm_registers_read(fpgacm_registers* registers, uint64_t address, void* data,
                                  uint64_t size, fpgacm_error* error) {
  return call(error, {{"registers", registers}}, [&] {
    const auto bytes = bytes_of(data, size, "data");
    if (!bytes) return tell(error, bytes.error());
    return tell(error, registers->control.read(
                           address, MutableBytes{static_cast<uint8_t*>(data), bytes->size()}));
  });
}

fpgacm_code fpgacm_registers_write(fpgacm_registers* registers, uint64_t address, const void* data,
                                   uint64_t size, fpgacm_error* error) {
  return call(error, {{"registers", registers}}, [&] {
    const auto bytes = bytes_of(data, size, "data");
    return bytes ? tell(error, registers->control.write(address, *bytes))
                 : tell(error, bytes.error());
  });
}

fpgacm_code fpgacm_registers_read_word(fpgacm_registers* registers, uint64_t address,
                                       uint32_t* value, fpgacm_error* error) {
  return call(error, {{"registers", registers}, {"value", value}}, [&]() -> fpgacm_code {
    const auto word = registers->control.read_word(address);
    if (!word) return tell(error, word.error());
    *value = *word;
    return FPGACM_OK;
  });
}

fpgacm_code fpgacm_registers_write_word(fpgacm_registers* registers, uint64_t address,
                                        uint32_t value, fpgacm_error* error) {
  return call(error, {{"registers", registers}},
              [&] { return tell(error, registers->control.write_word(address, value)); });
}

fpgacm_code fpgacm_registers_identify(fpgacm_registers* registers, const fpgacm_board_info** board,
                                      fpgacm_error* error) {
  return call(error, {{"registers", registers}, {"board", cleared(board)}},
              [&] { return show_board(registers->control.info(), board, error); });
}

void fpgacm_registers_close(fpgacm_registers* registers) { delete registers; }
