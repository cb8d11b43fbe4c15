# Each target has a folder under corpus/, which ctest replays with any compiler. With DDLB_FUZZ
# there is a libFuzzer program too; run.sh builds and runs those.
option(DDLB_FUZZ "Build the libFuzzer targets, which need Clang" OFF)
find_package(ZLIB REQUIRED)
if(DDLB_FUZZ)
  target_compile_options(store PRIVATE -fsanitize=fuzzer-no-link)
  target_link_options(store INTERFACE -fsanitize=fuzzer-no-link)
  add_custom_target(fuzzers)
endif()

# Further arguments are definitions for the source.
function(add_fuzz_target name source)
  add_library(${name}_fuzz_target OBJECT ${source} fuzz.c)
  target_compile_definitions(${name}_fuzz_target PRIVATE ${ARGN})
  target_link_libraries(${name}_fuzz_target PUBLIC store ZLIB::ZLIB)

  add_executable(replay_${name} replay.c)
  target_link_libraries(replay_${name} PRIVATE ${name}_fuzz_target)
  add_test(NAME replay_${name} COMMAND replay_${name} ${CMAKE_CURRENT_SOURCE_DIR}/corpus/${name})
  set_tests_properties(replay_${name} PROPERTIES ENVIRONMENT "${test_environment}" TIMEOUT 300)

  if(DDLB_FUZZ)
    add_executable(fuzz_${name})
    target_link_libraries(fuzz_${name} PRIVATE ${name}_fuzz_target)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    add_dependencies(fuzzers fuzz_${name})
  endif()
endfunction()

add_fuzz_target(raw_csv fuzz_importer.c IMPORTER=raw_csv_importer)
add_fuzz_target(ddlb_csv fuzz_importer.c IMPORTER=ddlb_csv_importer)
add_fuzz_target(nccl_json fuzz_importer.c IMPORTER=nccl_json_importer)
add_fuzz_target(nccl_text fuzz_importer.c IMPORTER=log_importer)
add_fuzz_target(osu fuzz_importer.c IMPORTER=log_importer)
add_fuzz_target(csv_cell fuzz_csv_cell.c)
add_fuzz_target(journal fuzz_journal.c)

if(TARGET runner)
  enable_language(CXX) # for the TOML parser's library
  add_fuzz_target(ddlb_json fuzz_config.c)
  add_fuzz_target(cloudai_toml fuzz_config.c)
  add_fuzz_target(model_config fuzz_config.c MODEL)
  foreach(name ddlb_json cloudai_toml model_config)
    target_link_libraries(${name}_fuzz_target PUBLIC runner)
  endforeach()
  if(DDLB_FUZZ)
    target_compile_options(runner PRIVATE -fsanitize=fuzzer-no-link)
  endif()
endif()
