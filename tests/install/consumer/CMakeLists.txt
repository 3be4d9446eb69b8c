# A user's project that finds an installed fpgacm.
cmake_minimum_required(VERSION 3.22)
project(consumer C CXX)
find_package(fpgacm REQUIRED COMPONENTS host device)

add_executable(handshake ../../../examples/handshake.cpp)
target_link_libraries(handshake PRIVATE fpgacm::host)
add_executable(device ../device.c)
target_link_libraries(device PRIVATE fpgacm::device)
