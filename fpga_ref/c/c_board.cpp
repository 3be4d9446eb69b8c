#include "fpga_ref/c/board_storage.hpp"
#include "fpga_ref/c/engine_storage.hpp"

using namespace fpgacm;

static_assert(sizeof(fpgacm_link_drops) == sizeof(ref::PortDrops));
static_assert(offsetof(fpgacm_link_drops, unsendable) == offsetof(ref::PortDrops, unsendable));

namespace {

struct WholeBoard {
  WholeBoard(ref::Port& port, const ref::Config& config, std::span<ref::Slot> slots,
             fpgacm_engine* slots_engines)
      : board(port, config, slots, {channels.data(), slots.size()}),
        engines(slots_engines),
        tick_ns(config.tick_ns) {}

  std::array<ref::Channel, FPGACM_BOARD_SLOTS> channels;
  std::array<mad::SidrOffer, FPGACM_BOARD_OFFERS> offers;
  ref::Board board;
  fpgacm_engine* engines;
  std::uint32_t tick_ns;
};

ref::Board& board_in(fpgacm_board* board) { return c::held<WholeBoard>(board).board; }

}  // namespace

c::BoardParts c::parts_of(fpgacm_board* board) {
  return {board_in(board), c::held<WholeBoard>(board).engines};
}

const char* fpgacm_board_init(fpgacm_board* board, fpgacm_link* link,
                              const fpgacm_device_config* config, fpgacm_slot* slots,
                              fpgacm_engine* engines, size_t slot_count) {
  const ref::Config ours = c::config_of(*config);
  if (link == nullptr) return "the link was not set up";
  if (slot_count > FPGACM_BOARD_SLOTS) return "more slots than FPGACM_BOARD_SLOTS";
  if (const char* fault = ref::find_fault(ours, slot_count)) return fault;
  if (engines != nullptr && (ours.qp_types & ref::mask_of(QpType::kXrc)) != 0) {
    return "the data engines serve RC and UC only";
  }
  new (board) WholeBoard{
      c::port_of(link), ours, {reinterpret_cast<ref::Slot*>(slots), slot_count}, engines};
  return nullptr;
}

bool fpgacm_board_offer(fpgacm_board* board, const fpgacm_offer* offers, size_t count) {
  WholeBoard& ours = c::held<WholeBoard>(board);
  if (count > ours.offers.size()) return false;
  for (std::size_t i = 0; i < count; ++i) {
    ours.offers[i] = {ServiceId{offers[i].service_id}, Qpn{offers[i].qpn}, QKey{offers[i].qkey}};
  }
  ours.board.device().offer({ours.offers.data(), count});
  return true;
}

bool fpgacm_board_handle(fpgacm_board* board, const uint8_t* frame, size_t size) {
  const std::optional<ref::Arrival> arrival = board_in(board).handle({frame, size});
  return arrival && arrival->kind == ref::Arrival::Kind::kOther;
}

void fpgacm_board_tick(fpgacm_board* board, uint32_t elapsed) { board_in(board).tick(elapsed); }

bool fpgacm_board_poll_event(fpgacm_board* board, fpgacm_event* event) {
  WholeBoard& ours = c::held<WholeBoard>(board);
  ref::Device& device = ours.board.device();
  if (!c::deliver(device.poll_event(), event)) return false;
  if (event->kind == FPGACM_OPENED && ours.engines != nullptr) {
    fpgacm_engine* engine = &ours.engines[event->slot];
    // It starts: the type and the tick were checked at boot, and the MTU by the responder.
    fpgacm_engine_start(engine, &event->qp, ours.tick_ns);
    device.attach(event->slot, c::queue_pair(engine));
  }
  return true;
}

size_t fpgacm_board_poll_frame(fpgacm_board* board, uint8_t* frame, size_t capacity) {
  return board_in(board).poll_frame({frame, capacity}).size();
}

uint32_t fpgacm_board_ticks_until_due(const fpgacm_board* board) {
  return c::held<WholeBoard>(board).board.ticks_until_due();
}

bool fpgacm_board_disconnect(fpgacm_board* board, uint32_t slot) {
  return board_in(board).device().disconnect(slot);
}

fpgacm_device* fpgacm_board_responder(fpgacm_board* board) {
  return reinterpret_cast<fpgacm_device*>(&board_in(board).device().responder());
}

void fpgacm_board_drops(const fpgacm_board* board, fpgacm_link_drops* drops) {
  std::memcpy(drops, &c::held<WholeBoard>(board).board.port().drops(), sizeof(*drops));
}
