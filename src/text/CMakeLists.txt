fpgacm_host_library(text
  SOURCES format.cpp parse.cpp reject_text.cpp
  LINKS fpgacm::mad fmt::fmt)
