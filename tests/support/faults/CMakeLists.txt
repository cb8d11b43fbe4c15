if(TARGET runner)
  add_library(job_faults MODULE job_faults.c)
  target_link_libraries(job_faults PRIVATE runner)
  set_target_properties(job_faults PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/lib)
endif()

add_library(file_faults MODULE file_faults.c)
target_link_libraries(file_faults PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(file_faults PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/lib)
