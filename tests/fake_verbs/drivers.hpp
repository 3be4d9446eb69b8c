// What each driver does differently, as read in Linux 6.12 and rdma-core 44. None of it was seen on
// a card. A number that the driver passes on from firmware is a common one.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <ostream>
#include <string_view>

namespace fpgacm::fake {

enum class Reset : std::uint8_t { kWorks, kRefusesInit, kMisplacesWork };

/// The names of its `hw_counters`; empty for one that it lacks.
struct CounterNames {
  std::string_view bad_icrc;
  std::string_view no_receive;
  std::string_view out_of_sequence;
  std::string_view no_access;
};

struct Driver {
  std::string_view name;
  std::uint32_t vendor_id = 0;
  int max_qp_wr = 0;
  int max_reads = 0;
  bool has_uc = false;
  bool has_xrc = false;
  bool has_dma_buf = false;
  /// A post in the error state gets EINVAL, where others take it and flush it.
  bool refuses_posts_in_error = false;
  Reset reset = Reset::kWorks;
  /// It picks the command for a modify by the state of its last modify or query.
  bool keeps_stale_state = false;
  /// A failed send stops only the send queue of a UD queue pair.
  bool has_sqe = false;
  /// Of an entry. Queues count as locked memory, as regions do: ib_umem_get.
  std::size_t wqe_size = 0;
  std::size_t cqe_size = 0;
  CounterNames counters;

  friend std::ostream& operator<<(std::ostream& out, const Driver& each) {
    return out << each.name;
  }
};

inline constexpr Driver kMlx4{
    .name = "mlx4",
    .vendor_id = 0x02c9,
    .max_qp_wr = 16'351,        // mlx4_ib_query_device: the card's, less MLX4_IB_SQ_MAX_SPARE.
    .max_reads = 16,            // mlx4_ib_query_device
    .has_uc = true,             // _mlx4_ib_create_qp
    .has_xrc = true,            // mlx4_ib_query_device
    .has_dma_buf = false,       // mlx4_ib_dev_ops has no reg_user_mr_dmabuf.
    .keeps_stale_state = true,  // _mlx4_ib_modify_qp
    .has_sqe = true,            // to_mlx4_state
    .wqe_size = 64,             // create_qp_common pins it, and mlx4_ib_db_map_user a doorbell.
    .cqe_size = 64,             // mlx4_ib_get_cq_umem
    .counters = {"", "rq_num_rnr", "rq_num_oos", "rq_num_rae"}};  // mlx4_ib_fill_diag_counters

inline constexpr Driver kMlx5{
    .name = "mlx5",
    .vendor_id = 0x02c9,
    .max_qp_wr = 8192,          // mlx5_ib_calc_max_qp_wr: a quarter of the card's.
    .max_reads = 16,            // mlx5_ib_query_device
    .has_uc = true,             // check_qp_type
    .has_xrc = true,            // mlx5_ib_query_device
    .has_dma_buf = true,        // mlx5_ib_reg_user_mr_dmabuf
    .keeps_stale_state = true,  // mlx5_ib_modify_qp, __mlx5_ib_modify_qp
    .has_sqe = true,            // to_mlx5_state
    .wqe_size = 64,             // _create_user_qp pins it, and mlx5_ib_db_map_user a doorbell.
    .cqe_size = 64,             // create_cq_user
    .counters = {"rx_icrc_encapsulated", "out_of_buffer", "out_of_sequence",
                 "resp_remote_access_errors"}};  // mlx5_ib_fill_counters

inline constexpr Driver kBnxtRe{
    .name = "bnxt_re",
    .vendor_id = 0x14e4,
    .max_qp_wr = 4351,               // bnxt_qplib_get_dev_attr, with WQEs of variable size.
    .max_reads = 126,                // bnxt_qplib_get_dev_attr
    .has_uc = false,                 // bnxt_re_init_qp_type: EOPNOTSUPP.
    .has_xrc = false,                // bnxt_re_query_device
    .has_dma_buf = true,             // bnxt_re_reg_user_mr_dmabuf
    .refuses_posts_in_error = true,  // The provider's bnxt_re_post_send and _recv, before 47.
    .reset = Reset::kMisplacesWork,  // The provider's bnxt_re_modify_qp, before 47.
    .has_sqe = true,                 // __to_ib_qp_state
    .wqe_size = 128,                 // bnxt_re_get_rq_slots; bnxt_re_init_user_qp pins it.
    .cqe_size = 32,                  // bnxt_re_create_cq
    .counters = {"", "rx_out_of_buffer", "oos_drop_count",
                 "res_rx_invalid_rkey"}};  // bnxt_re_ib_get_hw_stats

inline constexpr Driver kIrdma{
    .name = "irdma",
    .vendor_id = 0x8086,
    .max_qp_wr = 4063,             // irdma_sc_dev_init: IRDMA_MAX_QP_WRS.
    .max_reads = 127,              // icrdma_init_hw
    .has_uc = false,               // irdma_validate_qp_attrs, irdma_ucreate_qp: EOPNOTSUPP.
    .has_xrc = false,              // irdma_query_device
    .has_dma_buf = true,           // irdma_reg_user_mr_dmabuf
    .reset = Reset::kRefusesInit,  // irdma_modify_qp_roce takes RESET for ERR.
    .has_sqe = false,              // irdma_modify_qp_roce takes SQE for ERR too.
    .wqe_size = 32,                // irdma_vmapped_qp registers it as a region.
    .cqe_size = 32,                // ucreate_cq
    .counters = {}};               // irdma_hw_stat_names has none of these.

inline constexpr std::array kDrivers{kMlx4, kMlx5, kBnxtRe, kIrdma};

}  // namespace fpgacm::fake
