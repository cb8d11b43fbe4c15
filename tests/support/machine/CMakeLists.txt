if(NOT TARGET runner)
  return()
endif()

# In a folder of its own, so that only a test that asks for it takes it for the driver's.
add_library(stand_in_nvml SHARED stand_in_nvml.c)
set_target_properties(stand_in_nvml PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/nvml)
target_compile_options(stand_in_nvml PRIVATE -Wno-missing-prototypes)

add_executable(machine_probe machine_probe.c)
target_link_libraries(machine_probe PRIVATE runner)
# The real NCCL would add lines to the logs that the tests write.
target_link_options(machine_probe PRIVATE LINKER:--as-needed)
add_dependencies(machine_probe stand_in_nvml)
