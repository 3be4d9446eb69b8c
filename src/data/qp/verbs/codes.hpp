// Our words for work and its outcome, and libibverbs' codes for them.
#pragma once

#include <infiniband/verbs.h>

#include <fpgacm/work.hpp>

namespace fpgacm::data {

inline Completion::Status status_of(ibv_wc_status status) {
  using Status = Completion::Status;
  switch (status) {
    case IBV_WC_SUCCESS: return Status::kSuccess;
    case IBV_WC_WR_FLUSH_ERR: return Status::kFlushed;
    case IBV_WC_LOC_LEN_ERR: return Status::kTooLong;
    case IBV_WC_RETRY_EXC_ERR: return Status::kNoAck;
    case IBV_WC_RNR_RETRY_EXC_ERR: return Status::kNoReceive;
    case IBV_WC_REM_ACCESS_ERR: return Status::kRemoteAccess;
    case IBV_WC_REM_INV_REQ_ERR: return Status::kRemoteInvalid;
    default: return Status::kFailed;
  }
}

inline ibv_wr_opcode opcode_of(const Work& work) {
  if (work.op == Work::Op::kRead) return IBV_WR_RDMA_READ;
  if (work.op == Work::Op::kSend) return work.immediate ? IBV_WR_SEND_WITH_IMM : IBV_WR_SEND;
  return work.immediate ? IBV_WR_RDMA_WRITE_WITH_IMM : IBV_WR_RDMA_WRITE;
}

inline int flags_of(Access access) {
  int flags = IBV_ACCESS_LOCAL_WRITE;
  if (access == Access::kRemoteWrite || access == Access::kRemoteReadWrite) {
    flags |= IBV_ACCESS_REMOTE_WRITE;
  }
  if (access == Access::kRemoteRead || access == Access::kRemoteReadWrite) {
    flags |= IBV_ACCESS_REMOTE_READ;
  }
  return flags;
}

}  // namespace fpgacm::data
