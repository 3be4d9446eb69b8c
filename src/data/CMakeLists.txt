pkg_check_modules(deflate REQUIRED IMPORTED_TARGET GLOBAL libdeflate)
pkg_check_modules(verbs REQUIRED IMPORTED_TARGET GLOBAL libibverbs)

fpgacm_host_library(data
  SOURCES
    app.cpp
    soft_adapter.cpp
    soft_endpoint.cpp echo.cpp files.cpp record.cpp rping.cpp stream_receiver.cpp stream_sender.cpp
    verbs_adapter.cpp verbs_attributes.cpp verbs_device.cpp verbs_endpoint.cpp
  LINKS fpgacm::ref fpgacm::text PkgConfig::deflate PkgConfig::verbs)
    app.cpp app_runner.cpp echo.cpp files.cpp record.cpp rping.cpp stream_receiver.cpp stream_sender.cpp
    soft_adapter.cpp soft_endpoint.cpp
  LINKS fpgacm::ref fpgacm::text PkgConfig::deflate)
