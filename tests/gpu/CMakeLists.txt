# The GPU's test programs, built twice: for a real GPU, and into stand-in/bin for a host with none.
if(NOT TARGET cuda_headers)
  add_test(NAME gpu_checks COMMAND sh -c "echo 'This build has no CUDA.'; exit 77")
  set_tests_properties(gpu_checks PROPERTIES SKIP_RETURN_CODE 77)
  return()
endif()
enable_language(CXX)
find_package(MPI REQUIRED COMPONENTS C)

add_executable(gpu_device_test device_test.c)
target_link_libraries(gpu_device_test PRIVATE runner_test_support)
add_executable(gpu_bare_loop bare_loop.c)
target_link_libraries(gpu_bare_loop PRIVATE runner cuda_headers ${CUBLASLT_LIBRARY})

file(GLOB sources CONFIGURE_DEPENDS stand_in/*.c stand_in/*.cpp)
add_library(stand_in SHARED ${sources})
set_target_properties(stand_in PROPERTIES CXX_STANDARD 17 CXX_EXTENSIONS OFF
  LIBRARY_OUTPUT_DIRECTORY stand-in/lib)
target_link_libraries(stand_in
  PRIVATE cuda_headers PkgConfig::GLIB PkgConfig::OPENBLAS MPI::MPI_C m ${CMAKE_DL_LIBS})
target_compile_options(stand_in PRIVATE -O2) # a debug build would take minutes

# The same sources and the same runner, with the stand-in ahead of the real libraries.
function(add_stand_in_program name source)
  add_executable(stand_in_${name} ${source})
  set_target_properties(stand_in_${name} PROPERTIES
    OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY stand-in/bin)
  target_link_options(stand_in_${name} PRIVATE LINKER:--no-as-needed
    LINKER:--wrap=dlopen,--wrap=g_file_get_contents,--wrap=g_get_host_name,--wrap=clock_gettime)
  target_link_libraries(stand_in_${name} PRIVATE stand_in ${ARGN})
endfunction()
add_stand_in_program(gpu_device_test device_test.c runner_test_support)
add_stand_in_program(gpu_bare_loop bare_loop.c runner cuda_headers)
add_stand_in_program(ddlb-run ${PROJECT_SOURCE_DIR}/runner/main.c runner)
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/stand-in)
file(CREATE_LINK ../../../share ${CMAKE_CURRENT_BINARY_DIR}/stand-in/share SYMBOLIC)

# Compiled again, against a header that calls this MPI CUDA-aware.
target_sources(stand_in_ddlb-run PRIVATE ${PROJECT_SOURCE_DIR}/runner/drivers/mpi/mpi_transport.c)
target_include_directories(stand_in_ddlb-run PRIVATE stand_in)

add_executable(heat_test heat_test.c)
target_link_libraries(heat_test PRIVATE runner_test_support)
add_test(NAME heat_test COMMAND heat_test)
add_test(NAME gpu_checks COMMAND ${DDLB_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/run.py checks)
set_tests_properties(gpu_checks PROPERTIES
  ENVIRONMENT "${test_environment}" TIMEOUT 3600 SKIP_RETURN_CODE 77)
