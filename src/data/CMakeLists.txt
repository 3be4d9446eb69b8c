fpgacm_host_library(data LINKS fpgacm::ref fpgacm::text fpgacm::deflate PkgConfig::fpgacm_rdma)
