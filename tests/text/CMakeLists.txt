find_package(nlohmann_json REQUIRED)

fpgacm_tests(text LINKS fpgacm::text nlohmann_json::nlohmann_json)
