# Gives fpgacm::device, and where they were built, fpgacm::host and fpgacm::replay.
# The other targets are their parts, and may change.
include(${CMAKE_CURRENT_LIST_DIR}/Dependencies.cmake OPTIONAL)
include(${CMAKE_CURRENT_LIST_DIR}/targets.cmake)
