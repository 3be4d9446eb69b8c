// A queue pair's states, as its driver walks them, and its work, which the reference data engine
// carries out.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "data/qp/tick_clock.hpp"
#include "fake_verbs/drivers.hpp"
#include "fake_verbs/objects.hpp"
#include "fpga_ref/data/queue_pair.hpp"
#include "fpga_ref/data/ud_queue_pair.hpp"

namespace fpgacm::fake {

class Qp : public ibv_qp {
 public:
  /// Null, with errno set, if the driver refuses.
  static Qp* create(Context& owner, const ibv_qp_init_attr_ex& wanted);
  Qp(const Qp&) = delete;
  Qp& operator=(const Qp&) = delete;
  ~Qp();

  // These return an errno.
  int modify(const ibv_qp_attr& values, int mask);
  int post(const ibv_send_wr& work);
  int post(const ibv_recv_wr& work);
  ibv_qp_state query() { return state = true_state_; }
  /// The provider has given the user a completion that failed.
  void saw_error() { knows_of_error_ = true; }

  void handle(const mad::Packet& packet);
  /// Sends what is due, and completes what is done.
  void run();
  [[nodiscard]] Time next_deadline() const;
  /// Takes it to the error state, as the adapter does by itself, and tells of that.
  void fail(ibv_event_type why);

  /// All that it has been given.
  [[nodiscard]] const ibv_qp_attr& attributes() const { return attributes_; }
  [[nodiscard]] const ref::DataCounters& counters() const { return engine_->counters(); }

 private:
  Qp(Context& owner, const ibv_qp_init_attr_ex& wanted, std::unique_ptr<Pin> pin);

  [[nodiscard]] const Driver& driver() const;
  [[nodiscard]] bool may_go_to(ibv_qp_state next) const;
  [[nodiscard]] bool refuses_posts() const;
  [[nodiscard]] Path path_for(const ibv_ah_attr& vector) const;
  void keep(const ibv_qp_attr& values, int mask);
  void renew_engine();
  void start_engine();
  void complete(const Completion& done);
  void send_datagram(const ibv_send_wr& work, const Work& as_ours);
  void receive_datagram(const mad::Packet& packet);

  Context& owner_;
  Xrcd* domain_;
  std::unique_ptr<Pin> pin_;
  ibv_qp_attr attributes_{};
  ibv_qp_state true_state_ = IBV_QPS_RESET;  ///< `state` is the last that the driver knew.
  bool knows_of_error_ = false;
  bool was_reset_ = false;
  bool has_misplaced_work_ = false;

  std::vector<Work> works_;
  std::vector<ref::Receive> receives_;
  std::optional<ref::QueuePair> engine_;
  data::TickClock clock_;
  ref::ReceiveQueue datagram_receives_;
  std::optional<ref::UdQueuePair> datagrams_;
};

}  // namespace fpgacm::fake
