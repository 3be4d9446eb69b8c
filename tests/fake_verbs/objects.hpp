// The objects of libibverbs that hold no work: contexts, channels, regions and completion queues.
#pragma once

#include <infiniband/verbs.h>

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "fpga_ref/data/receive_queue.hpp"
#include "fpga_ref/data/regions.hpp"
#include "os/waker.hpp"

namespace fpgacm::fake {

class Adapter;

/// Memory that counts against `limit` for as long as this lasts, in whole pages.
class Pin {
 public:
  static inline std::optional<std::size_t> limit;
  static inline std::size_t total = 0;

  /// Null, with ENOMEM, past the limit.
  static std::unique_ptr<Pin> of(std::size_t size);
  /// For a queue, which is rounded up to a power of two, and its doorbell.
  static std::unique_ptr<Pin> of_queue(std::size_t entries, std::size_t entry_size);
  Pin(const Pin&) = delete;
  Pin& operator=(const Pin&) = delete;
  ~Pin() { total -= size_; }

 private:
  explicit Pin(std::size_t size) : size_(size) { total += size; }

  std::size_t size_;
};

/// Its descriptor is readable while it holds any.
template <class Event>
class EventQueue {
 public:
  [[nodiscard]] int descriptor() const { return waker_.descriptor(); }
  [[nodiscard]] bool empty() const { return events_.empty(); }
  void push(Event event) {
    if (events_.empty()) waker_.wake();
    events_.push_back(std::move(event));
  }
  std::optional<Event> pop() {
    if (events_.empty()) return std::nullopt;
    std::optional<Event> event = std::move(events_.front());
    erase_if([first = true](const Event&) mutable { return std::exchange(first, false); });
    return event;
  }
  void erase_if(auto is_unwanted) {
    if (std::erase_if(events_, std::ref(is_unwanted)) > 0 && events_.empty()) waker_.clear();
  }

 private:
  std::deque<Event> events_;
  os::Waker waker_;
};

/// It has one protection domain, so it holds the regions itself.
struct Context : verbs_context {
  static Context& of(ibv_context* context) {
    return *static_cast<Context*>(verbs_get_ctx(context));
  }
  /// The bytes of a work request, which must lie in the region of its key.
  [[nodiscard]] MutableBytes bytes_of(const ibv_sge* entries, int count) const;

  Adapter* adapter = nullptr;
  EventQueue<ibv_async_event> events;
  std::vector<ref::Region> regions;
};

struct Channel : ibv_comp_channel {
  EventQueue<ibv_cq*> events;
};

struct Mr : ibv_mr {
  std::unique_ptr<Pin> pin;
  std::shared_ptr<void> mapping;  ///< Of a dma-buf, which the adapter reaches by its own way.
};

struct Cq : ibv_cq {
  void complete(const ibv_wc& done);

  std::deque<ibv_wc> entries;
  bool is_armed = false;
  std::unique_ptr<Pin> pin;
};

struct Xrcd : ibv_xrcd {
  std::vector<ref::ReceiveQueue> queues;  ///< Of its SRQs, by their `handle`.
  Cq* cq = nullptr;                       ///< Which they all complete on.
};

struct Srq : ibv_srq {
  Xrcd* domain = nullptr;
  std::vector<ref::Receive> storage;
  std::unique_ptr<Pin> pin;
};

struct Ah : ibv_ah {
  ibv_ah_attr vector{};
};

}  // namespace fpgacm::fake
