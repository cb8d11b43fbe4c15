# It needs no MPI, so a laptop can calibrate on a cluster's results.
add_executable(calibrate calibrate.c)
target_link_libraries(calibrate PRIVATE store)

# NAME.c is a baseline or a probe that a benchmark script runs.
if(TARGET runner)
  file(GLOB sources CONFIGURE_DEPENDS *.c)
  list(FILTER sources EXCLUDE REGEX "/calibrate\\.c$")
  foreach(source IN LISTS sources)
    cmake_path(GET source STEM name)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE runner)
  endforeach()
endif()
