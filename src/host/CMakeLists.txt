fpgacm_host_library(host
  LINKS fpgacm::data fpgacm::cm fpgacm::sa fpgacm::transport fpgacm::fabric fpgacm::soft_device fpgacm::text
        PkgConfig::fpgacm_rdma)
