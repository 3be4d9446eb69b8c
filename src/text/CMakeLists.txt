fpgacm_host_library(text
  SOURCES format.cpp json.cpp parse.cpp reject_text.cpp
  LINKS fpgacm::mad fmt::fmt)
