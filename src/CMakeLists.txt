find_package(fmt REQUIRED)
find_package(PkgConfig REQUIRED)

add_subdirectory(text)
add_subdirectory(transport)
add_subdirectory(data)
add_subdirectory(device)
add_subdirectory(host)
add_subdirectory(cli)
