fpgacm_host_library(data
  SOURCES
    app.cpp
  LINKS fpgacm::ref fpgacm::text)
