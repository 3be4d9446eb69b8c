# A user's project in C alone. WANTED lists the components that it asks for, if any.
cmake_minimum_required(VERSION 3.22)
project(c_consumer C)
find_package(fpgacm REQUIRED ${WANTED})

add_executable(device ../device.c)
target_link_libraries(device PRIVATE fpgacm::device)
