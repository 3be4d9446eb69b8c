pkg_check_modules(deflate REQUIRED IMPORTED_TARGET GLOBAL libdeflate)

fpgacm_host_library(data
  SOURCES
    app.cpp
    soft_adapter.cpp
    soft_endpoint.cpp echo.cpp files.cpp record.cpp rping.cpp stream_receiver.cpp stream_sender.cpp
  LINKS fpgacm::ref fpgacm::text PkgConfig::deflate)
